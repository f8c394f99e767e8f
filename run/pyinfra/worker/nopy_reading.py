"""Notes the local files that a step reads, lists, looks for or uploads, for its fingerprint."""

import glob
import os
import shlex
import site
import sys
import sysconfig
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from nopy_patch import Function, around
from pyinfra.api.command import RsyncCommand

# Python's own folders, the worker's, and the kernel's.
NOT_THE_USERS = tuple(
    os.path.join(os.path.abspath(folder), "")
    for folder in (
        *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
        *site.getsitepackages(),
        site.getusersitepackages(),
        os.path.dirname(__file__),
        "/proc",
        "/sys",
    )
)
# Python's events, each with the positions of the paths that it changes.
CHANGES = {"os.remove": (0,), "os.rename": (0, 1), "os.symlink": (1,), "os.link": (1,), "shutil.rmtree": (0,)}
EVENTS = {"open", "exec", "os.listdir", "os.scandir", "os.mkdir", *CHANGES}
# Python has no event for these tests of whether a file is there.
LOOKUPS = {os.path: ("exists", "lexists", "isfile", "isdir"), Path: ("exists", "is_file", "is_dir")}

# When each path was first read. One that ends in a slash stands for all below it.
read: dict[str, int] = {}
written: set[str] = set()
not_found: set[str] = set()


def absolute(path: Any) -> str:
    """Return "" for a descriptor."""
    return "" if isinstance(path, int) else os.path.abspath(os.fsdecode(path or "."))


def starts_at_descriptor(arguments: tuple[Any, ...]) -> bool:
    """Such a path, as rmtree uses for each entry, is not the working folder's file of that name."""
    return any(isinstance(argument, int) and argument >= 0 for argument in arguments)


def note_read(path: str) -> None:
    if path and not f"{path}/".startswith(NOT_THE_USERS) and "/__pycache__/" not in path:
        read.setdefault(path, time.time_ns())


def note(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "exec":  # a module may be loaded without its source being opened
        if arguments[0].co_filename.endswith(".py"):
            note_read(absolute(arguments[0].co_filename))
    elif event in CHANGES:
        if not starts_at_descriptor(arguments):
            written.update(absolute(arguments[position]) for position in CHANGES[event])
    elif event == "os.mkdir":
        if not os.path.exists(arguments[0]):
            written.add(absolute(arguments[0]))
    elif event == "open" and arguments[2] & os.O_ACCMODE != os.O_RDONLY:
        if not os.path.isdir(arguments[0]):  # tempfile names the folder in the place of its new file
            written.add(absolute(arguments[0]))
    elif event == "open" or "importlib" not in sys._getframe(3).f_code.co_filename:  # an import lists all of sys.path
        note_read(absolute(arguments[0]))


def note_safely(event: str, arguments: tuple[Any, ...]) -> None:
    """A hook's exception would take the place of the call's own result."""
    if event in EVENTS:
        with suppress(OSError, TypeError, ValueError, AttributeError):
            note(event, arguments)


def and_note_absence(look_up: Function, path: Any, **options: Any) -> Any:
    found = look_up(path, **options)
    caller = sys._getframe(2).f_code.co_filename
    if not found and not caller.startswith(("<", *NOT_THE_USERS)):
        # As it was spelled: it may be a secret that is no path at all, and only that form is masked.
        with suppress(OSError, TypeError):
            not_found.add(os.path.join(os.getcwd(), os.fsdecode(path)))
    return found


def apply() -> None:
    for owner, names in LOOKUPS.items():
        for name in names:
            around(owner, name)(and_note_absence)

    @around(RsyncCommand, "execute")
    def and_note_source(execute: Function, command: Any, *arguments: Any) -> Any:
        for word in shlex.split(os.path.expandvars(command.src)):  # a shell reads it
            pattern = os.path.expanduser(word)
            for path in glob.glob(pattern) or [pattern]:
                note_read(absolute(path) + "/")
        return execute(command, *arguments)


def is_own_work(path: str) -> bool:
    while written and path != "/":
        if path in written:
            return True
        path = path.rpartition("/")[0] or "/"
    return False


def result() -> dict[str, int]:
    """Return what was read and not written. A folder that the step itself has changed gets no time."""
    for path in not_found:
        if not os.path.lexists(path):  # or else the step's commands may have made it
            note_read(path)
    changed = {os.path.dirname(path) for path in written}
    return {path: 0 if path in changed else when for path, when in list(read.items()) if not is_own_work(path)}
