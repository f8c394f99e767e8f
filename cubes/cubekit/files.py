"""Writing and editing remote files."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Callable

from pyinfra.context import state

from .shell import Commands, Shell, action

Edit = Callable[[str], str]

_READ = """
    [ -e "$path" ] || exit 0
    stat -L -c %a -- "$path"
    base64 -- "$path"
"""

# The traps let the script finish when `apply` cuts the connection. Its output
# is held back for the same reason.
_WRITE = """
    trap '' HUP PIPE
    mkdir -p -- "$(dirname -- "$path")"
    path=$(readlink -f -- "$path")
    work=$(mktemp -d "${path%/*}/.nopy.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    if [ -e "$path" ]; then
        cp -p "$path" "$work/old"
        cp -p "$path" "$work/new"
    fi
    base64 -d >"$work/new"
    chmod "$mode" "$work/new"
    mv -f "$work/new" "$path"
    sh -c "$apply" >"$work/log" 2>&1 && exit 0
    if [ -e "$work/old" ]; then mv -f "$work/old" "$path"; else rm "$path"; fi
    sh -c "$recover" >>"$work/log" 2>&1 || true
    cat "$work/log" >&2
    echo "the change to $path was undone" >&2
    exit 1
"""


@action
def file(
    *,
    path: str,
    content: str | Edit,
    mode: str = "",
    user: str = "",
    apply: Shell | None = None,
    recover: Shell | None = None,
) -> Commands:
    """Give a file its content: a text, or a function of the text it has now.

    The content travels on standard input and lands atomically. With `user`, that
    user does the writing and a relative path starts at their home. Without
    `mode`, a file keeps the one it has.

    After a change, `apply` validates and reloads. If it fails, the old file is
    put back and `recover` runs, so that the next deploy tries again.
    """
    read = Shell(_READ, user=user, path=path)
    # In a check, the user may be one that an earlier cube has yet to add.
    found = read.output() if state.is_executing or read.succeeds() else ""
    old_mode, _, encoded = found.partition("\n")
    old = b64decode(encoded).decode(errors="surrogateescape")
    new = content if isinstance(content, str) else content(old)
    mode = mode or old_mode or "644"
    if (new, mode) != (old, old_mode):
        yield Shell(
            _WRITE,
            user=user,
            stdin=b64encode(new.encode(errors="surrogateescape")).decode(),
            path=path,
            mode=mode,
            apply=str(apply or ""),
            recover=str(recover or ""),
        ).command()


def appended(text: str, addition: str) -> str:
    """Return the text with more lines after it, even if its last line was not ended."""
    separator = "\n" if text and not text.endswith("\n") else ""
    return f"{text}{separator}{addition}\n"


def with_line(line: str) -> Edit:
    """Return an edit that appends a line unless the file has it."""
    return lambda text: text if line in text.splitlines() else appended(text, line)


def with_first_line(line: str) -> Edit:
    """Return an edit that adds a line at the top, or moves it there."""
    first = f"{line}\n"
    return lambda text: first + "".join(old for old in text.splitlines(True) if old != first)
