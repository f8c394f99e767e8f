"""Notes what a step reads of its project, so that a resume can tell whether that has changed."""

import os
import sys
from typing import Any

NOT_THE_USERS = {"__pycache__", "site-packages"}

paths: set[str] = set()


def note(event: str, arguments: tuple[Any, ...]) -> None:
    reads = event == "os.scandir" or (event == "open" and arguments[2] & os.O_ACCMODE == os.O_RDONLY)
    if reads and isinstance(arguments[0], (str, bytes, os.PathLike)):
        paths.add(os.path.abspath(os.fsdecode(arguments[0])))


def below(folder: str) -> list[str]:
    """Return the files and folders so far, from `folder`. A module may have been loaded without its source."""
    sources = {getattr(module, "__dict__", {}).get("__file__") or "" for module in list(sys.modules.values())}
    own = (path for path in paths | sources if f"{path}/".startswith(f"{folder}/"))
    return [os.path.relpath(path, folder) for path in own if not NOT_THE_USERS.intersection(path.split("/"))]
