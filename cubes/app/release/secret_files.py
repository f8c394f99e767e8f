"""The files that the config names under secretSources and envFiles, in any profile."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import IO

from pyinfra.api.exceptions import DeployError


class SecretFiles:
    """Knows such a file by its inode, so under any path, and a copy of it by its name and content."""

    def __init__(self) -> None:
        told = json.loads(os.environ.get("NOPY_PRIVATE_FILES", "{}"))
        self.unreadable_profiles = [Path(path) for path in told.get("unreadableProfiles", [])]
        self.paths = [path for path in map(Path, told.get("files", [])) if os.path.lexists(path)]
        statuses = [path.lstat() for path in self.paths] + [path.stat() for path in self.paths if path.exists()]
        self.inodes = {(status.st_dev, status.st_ino) for status in statuses}

    def has_copy(self, name: str, size: int, open_file: Callable[[], IO[bytes]]) -> bool:
        for path in self.paths:
            if path.name == name and path.is_file() and path.stat().st_size == size:
                with open_file() as file:
                    if file.read() == path.read_bytes():
                        return True
        return False

    def require_known(self, source: Path) -> None:
        """Refuse a folder with a profile that cannot be read, since its secrets are likely there too."""
        for profile in self.unreadable_profiles:
            if profile.parent.resolve().is_relative_to(source.resolve()):
                raise DeployError(
                    f"cannot read {profile}, so its secret files might be shipped with {source}\n"
                    "mend it (`nopy validate --profile NAME` says what is wrong), or ship a folder such as dist"
                )
