"""Delete a clone. It may hold edits and an application's data, so that takes PURGE."""

from clone_place import clone_folder, require_no_other_clone
from cubekit.login import as_user, become_root
from cubekit.shell import keeping, require, script, succeeds
from cubekit.users import require_user
from pyinfra.context import host
from pyinfra.operations import server

HOLDS_NO_KEYS = """
    case $(readlink -m .ssh)/ in "$(readlink -f "$folder")"/*) exit 1 ;; esac
"""
# .git goes last, so that the run after an interrupted one still knows the folder for a clone.
DELETE = """
    find -H "$folder" -mindepth 1 -maxdepth 1 ! -name .git -exec rm -rf --one-file-system -- {} +
    rm -rf -- "$folder/.git"
    rmdir -- "$folder" 2>/dev/null || true
"""

user: str = host.data.USER
folder = clone_folder(host.data.REPO, host.data.APP)
in_home = as_user(user)

become_root()
require_user(user)
is_clone = succeeds(script('test -e "$folder/.git"', folder=folder), **in_home)
if is_clone and not host.data.PURGE:
    keeping(f"the clone in {folder}")
elif is_clone:
    require_no_other_clone(user, host.data.REPO, folder)
    require(
        name="Require a clone that holds no keys",
        that=script(HOLDS_NO_KEYS, folder=folder),
        problem=f"refusing to delete {folder}: it holds ~{user}/.ssh",
        hint="delete the files of the clone yourself",
        **in_home,
    )
    server.shell(name=f"Delete the clone in {folder}", commands=script(DELETE, folder=folder), **in_home)
    if folder.startswith("/"):
        # Root made it where the user cannot.
        empty = '[ -L "$folder" ] || [ ! -d "$folder" ] || mountpoint -q "$folder" || rmdir -- "$folder"'
        server.shell(name=f"Remove {folder}", commands=script(empty, folder=folder))
