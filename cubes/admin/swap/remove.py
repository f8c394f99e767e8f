"""Remove a swap file."""

from cubekit.files import edit_file
from cubekit.login import become_root
from cubekit.shell import ensure
from pyinfra.context import host
from swap_file import FSTAB, about_swap, is_entry, require_swap_or_missing

path: str = host.data.SWAP_FILE

become_root()
require_swap_or_missing(path)
ensure(
    name=f"Turn {path} off and delete it",
    do=about_swap(path, '    discard "$new"; discard "$path"'),
    unless=about_swap(path, '    [ ! -e "$new" ] && [ ! -e "$path" ]'),
)
edit_file(
    name="No longer turn it on at boot",
    path=FSTAB,
    content=lambda text: "".join(line for line in text.splitlines(True) if not is_entry(line, path)),
)
