"""Where a clone is."""

import re

from cubekit.login import as_user
from cubekit.shell import require, script
from pyinfra.api.exceptions import DeployError

SAME_ORIGIN = """
    test -e "$folder/.git" || exit 0
    origin=$(git -C "$folder" config remote.origin.url)
    test "${origin%.git}" = "${repo%.git}"
"""


def clone_folder(repo: str, app: str) -> str:
    """Return the folder of the clone: absolute, or relative to the user's home."""
    folder = app or re.split("[/:]", repo.rstrip("/"))[-1].removesuffix(".git")
    if not folder.strip("."):
        raise DeployError(f"cannot name a folder after {repo}\nset APP")
    return folder if folder.startswith("/") else f"./{folder}"


def require_no_other_clone(user: str, repo: str, folder: str) -> None:
    """Fail if the folder holds a clone of another repository."""
    require(
        name="Require that no other clone is in the way",
        that=script(SAME_ORIGIN, repo=repo, folder=folder),
        problem=f"{folder} is not a clone of {repo} that {user} owns",
        hint="choose another APP, or change the origin of the clone",
        **as_user(user),
    )
