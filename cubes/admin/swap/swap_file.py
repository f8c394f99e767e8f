"""A swap file, and its line in /etc/fstab."""

from cubekit.shell import require, script

FSTAB = "/etc/fstab"

# swapoff reads the pages back, and the kernel kills programs if they do not fit.
FUNCTIONS = """
    used() {
        swapon --show=NAME,USED --noheadings --bytes | awk -v path="$(readlink -m "$1")" '$1 == path { print $2 }'
    }
    is_on() { [ -n "$(used "$1")" ]; }
    turn_off() {
        is_on "$1" || return 0
        if [ $(($(used "$1") / 1024)) -gt "$(awk '$1 == "MemAvailable:" { print $2 }' /proc/meminfo)" ]; then
            echo "refusing to turn $1 off: what it holds does not fit in memory; stop some programs first" >&2
            exit 1
        fi
        swapoff "$1"
    }
    discard() { turn_off "$1"; rm -f "$1"; }
"""
SWAP_OR_MISSING = """
    [ ! -L "$path" ] || exit 1
    [ -e "$path" ] || exit 0
    [ -f "$path" ] && [ "$(blkid -p -o value -s TYPE "$path")" = swap ]
"""


def about_swap(path: str, commands: str, **values: str) -> str:
    """Return a script that knows FUNCTIONS, the file, and the name `$new` under which it is made."""
    return script(FUNCTIONS + commands, path=path, new=f"{path}.nopy-new", **values)


def require_swap_or_missing(path: str) -> None:
    """Fail if something other than a swap file has the path."""
    require(
        name=f"Require that {path} holds no data",
        that=script(SWAP_OR_MISSING, path=path),
        problem=f"{path} exists, and is not a swap file",
        hint="check SWAP_FILE",
    )


def is_entry(line: str, path: str) -> bool:
    """Say whether a line of /etc/fstab is that of the swap file."""
    return line.split()[:3:2] == [path, "swap"]
