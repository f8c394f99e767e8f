"""The files of a repository."""

from cubekit.apt import source_list
from cubekit.shell import require, script

MARK = "Written by the cube apt:repo"


def key_path(name: str) -> str:
    """Return the file of the signing key."""
    return f"/etc/apt/keyrings/nopy-{name}.gpg"


def require_own_list(name: str) -> None:
    """Fail if the list of that name is someone else's."""
    path = source_list(name)
    require(
        name=f"Require that no other {path} is in the way",
        that=script('[ ! -e "$path" ] || grep -qF "$mark" "$path"', path=path, mark=MARK),
        problem=f"{path} was not written by this cube",
        hint="choose another REPO_NAME, or delete the file yourself",
    )
