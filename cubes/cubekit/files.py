"""Editing a file that is someone else's, or that holds a secret.

`files.put` would write it in place, by way of a readable copy in /tmp, and
`files.line` shows no diff in a check.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable
from difflib import unified_diff

from pyinfra.api.command import StringCommand
from pyinfra.api.operation import operation
from pyinfra.context import host, state

from .shell import Commands, output, script

Edit = Callable[[str], str]

_READ = """
    [ -e "$path" ] || exit 0
    stat -L -c %a -- "$path"
    base64 -- "$path"
"""

# The size tells a whole text from one that a lost connection has cut short.
_WRITE = """
    text=$(cat)
    [ ${#text} = "$size" ]
    mkdir -p -- "$(dirname -- "$path")"
    path=$(readlink -f -- "$path")
    work=$(mktemp -d "${path%/*}/.nopy.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    [ ! -e "$path" ] || cp -p "$path" "$work/new"
    printf %s "$text" | base64 -d >"$work/new"
    chmod "$mode" "$work/new"
    mv -f "$work/new" "$path"
"""


@operation()
def edit_file(*, path: str, content: str | Edit, mode: str = "", secret: bool = False, then: str = "") -> Commands:
    """Give a file its content: a text, or a function of the text that it has now.

    The content travels on standard input and lands atomically, behind a link too.
    Without `mode`, a file keeps the one it has. The command `then` follows a write
    at once. A check shows the lines that change, or none if the file is `secret`.
    A function that returns nothing for a missing file does not create it.
    """
    old_mode, old = _read(path)
    if host in state.failed_hosts:
        return  # A file that cannot be read is not an empty one.
    new = content if isinstance(content, str) else content(old)
    if not (old_mode or new or isinstance(content, str)):
        return
    mode = mode or old_mode or "644"
    if (new, mode) == (old, old_mode):
        return
    if _shows_diffs():
        host.log(f"Will {'modify' if old_mode else 'create'} {path} (mode {mode})")
        if not secret:
            _show_changed_lines(old, new)
    text = b64encode(new.encode(errors="surrogateescape")).decode()
    yield StringCommand(f"{script(_WRITE, path=path, mode=mode, size=str(len(text)))}\n{then}", _stdin=text)


@operation()
def remove_file(*, path: str, secret: bool = False) -> Commands:
    """Remove a text file. A check shows the lines that go, or none if the file is `secret`."""
    mode, old = _read(path)
    if not mode:
        return
    if _shows_diffs():
        host.log(f"Will remove {path}")
        if not secret:
            _show_changed_lines(old, "")
    yield script('rm -f -- "$path"', path=path)


def _read(path: str) -> tuple[str, str]:
    """Return the mode and the text of a file, both empty if it is missing."""
    mode, _, encoded = output(script(_READ, path=path)).partition("\n")
    return mode, b64decode(encoded).decode(errors="surrogateescape")


def _shows_diffs() -> bool:
    return getattr(state.config, "DIFF", False)  # Older releases of pyinfra lack the setting.


def _show_changed_lines(old: str, new: str) -> None:
    # Without context: the lines nearby may hold the user's own secrets.
    for line in list(unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm=""))[2:]:
        text = line if line.startswith("@") else f"{line[0]} {line[1:]}"
        host.log(f"  {text.encode(errors='replace').decode()}")


def appended(text: str, addition: str) -> str:
    """Return the text with more lines after it, even if its last line was not ended."""
    separator = "\n" if text and not text.endswith("\n") else ""
    return f"{text}{separator}{addition}\n"


def with_line(line: str) -> Edit:
    """Return an edit that appends a line unless the file has it."""
    return lambda text: text if line in text.splitlines() else appended(text, line)


def without_line(line: str) -> Edit:
    """Return an edit that takes a line away."""
    return lambda text: "".join(old for old in text.splitlines(True) if old.rstrip("\n") != line)


def with_first_line(line: str) -> Edit:
    """Return an edit that adds a line at the top, or moves it there."""
    return lambda text: f"{line}\n{without_line(line)(text)}"
