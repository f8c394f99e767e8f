"""Add a swap file."""

from cubekit.files import appended, edit_file
from cubekit.login import become_root
from cubekit.shell import ensure
from pyinfra.context import host
from pyinfra.operations import files
from swap_file import FSTAB, about_swap, is_entry, require_swap_or_missing

# The old file goes only once the kernel has accepted the new one. Btrfs needs the attribute C.
CREATE = """
    discard "$new"
    free=$(df --output=avail -B1 "${path%/*}/" | tail -n 1)
    if [ "$free" -lt $((bytes + 256 * 1024 * 1024)) ]; then
        echo "no room for $path: $((free / 1024 / 1024))M are free, and 256M have to stay; choose a smaller SIZE" >&2
        exit 1
    fi
    trap 'rm -f "$new"' EXIT
    install -m 600 /dev/null "$new"
    chattr +C "$new" 2>/dev/null || true
    fallocate -l "$bytes" "$new" || dd if=/dev/zero of="$new" bs=1M count=$((bytes / 1024 / 1024))
    mkswap "$new"
    swapon "$new" || { echo "this host cannot swap to $path: containers and some file systems cannot" >&2; exit 1; }
    turn_off "$new"
    turn_off "$path"
    mv -f "$new" "$path"
"""
HAS_SIZE = '    [ -e "$path" ] && { [ -z "$size" ] || [ "$(stat -c %s "$path")" = "$bytes" ]; }'

path: str = host.data.SWAP_FILE
size: str = host.data.SIZE
wanted = size or "1G"
byte_count = str(int(wanted[:-1]) * 1024 ** {"M": 2, "G": 3}[wanted[-1]])


def with_entry(text: str) -> str:
    """Keep a line that the file has, with its options."""
    if any(is_entry(line, path) for line in text.splitlines()):
        return text
    return appended(text, f"{path} none swap sw,nofail 0 0")


become_root()
require_swap_or_missing(path)
ensure(
    name=f"Make {path} a swap file of {wanted}",
    do=about_swap(path, CREATE, bytes=byte_count),
    unless=about_swap(path, HAS_SIZE, size=size, bytes=byte_count),
)
files.file(name=f"Keep {path} private", path=path, mode="600", user="root", create_remote_dir=False)
ensure(name=f"Turn {path} on", do=about_swap(path, '    swapon "$path"'), unless=about_swap(path, '    is_on "$path"'))
edit_file(name="Turn it on at boot", path=FSTAB, content=with_entry)
