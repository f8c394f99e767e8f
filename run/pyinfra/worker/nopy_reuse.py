"""Makes a worker as it was before its step, so that it can run the same cube for another host.

What can be tracked is put back. A step that may have touched anything else is its worker's last.
"""

import functools
import gc
import importlib
import io
import linecache
import os
import sys
import warnings
from types import CodeType, FunctionType
from typing import Any

import gevent
import nopy_reach
import pyinfra
from greenlet import greenlet
from nopy_channel import channel
from nopy_connector import Connector
from nopy_reading import NOT_THE_USERS
from nopy_snapshot import Snapshot
from pyinfra.api import Config, Host, Inventory, State
from pyinfra.context import ctx_config, ctx_host

# Python's audit events for what outlasts a step: a program, a thread, a change to the environment.
LASTING_EVENTS = {
    *("os.fork", "os.forkpty", "os.posix_spawn", "os.system", "subprocess.Popen", "os.putenv", "os.unsetenv"),
    *("_thread.start_new_thread", "_thread.start_joinable_thread"),
}
# Packages that pyinfra uses, which a script cannot import without being its worker's last.
LIBRARIES = {*sys.stdlib_module_names, "click", "gevent", "jinja2", "markupsafe", "typeguard"}
FILES = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom, io.BufferedReader, io.FileIO)


def is_covered(module: str) -> bool:
    if module in ("nopy_reach", "nopy_reuse", "nopy_snapshot", "nopy_worker"):
        return False
    package = module.partition(".")[0]
    return module in nopy_reach.COMPUTING or package in ("pyinfra", "pyinfra_cli") or package.startswith("nopy_")


@functools.cache
def snapshot() -> Snapshot:
    """The fork server takes it once for all its children."""
    taken = Snapshot(is_covered, left_out=(channel, os.environ, sys.modules, sys.stdin, sys.stdout, sys.stderr))
    taken.add(*sys.modules.values(), sys.path, warnings.filters, linecache.cache, pyinfra.logger)
    return taken


def flush_files() -> None:
    """The collector may close a file before the buffer on top of it."""
    for file in [item for item in gc.get_objects() if type(item) in FILES]:
        if not file.closed:
            file.flush()


class Watch:
    """Follows one step, from before its job has any effect."""

    def __init__(self) -> None:
        self.snapshot = snapshot()
        self.modules, self.finders = set(sys.modules), set(sys.path_importer_cache)
        self.directory = os.getcwd()
        self.variables = {name: os.environ.get(name) for name in channel.job.get("env") or ()}
        # The name and the text of each of the user's files that has run.
        self.sources: list[tuple[str, bytes]] = []
        self.is_tainted = False

    def note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in LASTING_EVENTS or (event == "open" and isinstance(arguments[0], int)):
            self.is_tainted = True
        elif event == "exec":
            try:
                self.note_code(arguments[0], caller=sys._getframe(2).f_globals["__name__"])
            except Exception:  # it would take the place of the code's own result
                self.is_tainted = True

    def note_code(self, code: CodeType, caller: str) -> None:
        if caller.startswith("jinja2."):
            self.is_tainted |= nopy_reach.template_reflects(code)
        elif caller.startswith("pyinfra") or not code.co_filename.startswith(("<", *NOT_THE_USERS)):
            self.note_source(code.co_filename)

    def note_source(self, path: str) -> None:
        if not path.endswith(".py"):  # to open it would add it to the files that the step has read
            self.is_tainted = True
            return
        with open(path, "rb") as file:
            self.sources.append((path, file.read()))

    def own_modules(self) -> set[str]:
        """Return the project's modules, with the folders that serve as packages."""
        files = {file for file, _ in self.sources}
        new = {name: vars(sys.modules[name]) for name in sys.modules.keys() - self.modules}
        folders = {name for name, held in new.items() if "__path__" in held and not held.get("__file__")}
        return folders | {name for name, held in new.items() if held.get("__file__") in files}

    def has_tracked(self, state: State) -> bool:
        """Whether all that the step has done can be undone."""
        if self.is_tainted or not all(isinstance(host.connector, Connector) for host in state.inventory):
            return False
        own = self.own_modules()
        others = sys.modules.keys() - self.modules - own
        if not all(is_covered(name) or name.partition(".")[0] in LIBRARIES for name in others):
            return False
        packages = {vars(sys.modules[name]).get("__file__"): sys.modules[name].__package__ for name in own}
        return all(nopy_reach.stays_within(text, packages.get(file) or "", own) for file, text in self.sources)

    def undo(self) -> bool:
        """Report whether nothing of the step is left."""
        flush_files()
        self.put_process_back()
        # A module that the step has imported has no snapshot, so it is imported afresh.
        own = self.own_modules()
        unseen = [name for name in sys.modules if name not in self.modules and name not in own and is_covered(name)]
        for name in own.union(unseen):
            del sys.modules[name]
        self.snapshot.restore()
        ctx_config.reset()
        ctx_host.reset()
        gc.collect()
        if any(map(self.is_left_over, gc.get_objects())):
            return False
        if unseen:
            self.snapshot.update(*map(importlib.import_module, unseen))
        gc.freeze()
        return True

    def put_process_back(self) -> None:
        os.chdir(self.directory)
        sys.argv = []
        for name, value in self.variables.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
        for folder in sys.path_importer_cache.keys() - self.finders:  # each remembers its folder's files
            del sys.path_importer_cache[folder]

    def is_left_over(self, item: Any) -> bool:
        kind = type(item)
        if kind is FunctionType:
            return any(item.__code__.co_filename == file for file, _ in self.sources)
        if issubclass(kind, greenlet):
            return not item.dead and item not in (gevent.getcurrent(), gevent.get_hub(), channel.delivery)
        return issubclass(kind, (State, Inventory, Host, Config, *FILES)) and item is not channel.lines
