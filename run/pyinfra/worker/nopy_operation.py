"""An operation as pyinfra has planned it: how far it may be run ahead, and how far it has got."""

import functools
import logging
import os
from contextlib import suppress
from contextvars import ContextVar
from copy import deepcopy
from io import BytesIO, StringIO
from pathlib import PurePath
from typing import Any

from nopy_connector import Request
from nopy_facts import Query
from nopy_patch import replaced, setting
from pyinfra.api import FileUploadCommand
from pyinfra.facts.files import Sha1File
from pyinfra.facts.server import TmpDir

# With one of these, an operation runs the user's own code, or needs each result at once.
NOT_PLAIN = ("_if", "_retries", "_timeout", "_continue_on_error", "_get_pty", "_stdin", "interpolate_variables")
# Operations that change nothing on this machine while they only make commands.
DRY_RUN_MODULES = {"apk", "apt", "crontab", "dnf", "files", "pacman", "server", "systemd", "yum"}
NO_DRY_RUN = {"get", "rsync"}
# Those of `files` whose commands are quick, and change only the paths that they are given.
REHEARSED = {"directory", "file", "line", "link", "put", "replace", "sync", "template"}
MAX_FACTS = 20_000

# The plain operation that is making commands in this greenlet.
running: ContextVar["Operation | None"] = ContextVar("running", default=None)


def is_data(value: Any) -> bool:
    if type(value) in (list, tuple, set, dict):
        return all(map(is_data, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, str | int | float | PurePath) or type(value) in (StringIO, BytesIO)


def as_folder(path: str) -> str:
    return os.path.join(os.path.realpath(path), "")


def is_among(local: str, targets: list[str], cube: str) -> bool:
    """A relative target starts in a home: this user's, or any folder above the file and outside the cube."""
    places = [target for target in targets if target.startswith("/")]
    if relative := [target for target in targets if not target.startswith("/")]:
        above = [folder for folder in PurePath(local).parents if not folder.is_relative_to(os.path.realpath(cube))]
        homes = [PurePath(os.path.realpath(os.path.expanduser("~"))), *above]
        places += [os.path.join(os.path.normpath(home / path), "") for home in homes for path in relative]
    return any(local.startswith(place) or place.startswith(local) for place in places)


class Operation:
    """An operation on one host."""

    def __init__(self, key: str, data: Any) -> None:
        self.key, self.generate, self.arguments = key, data.command_generator, data.global_arguments
        cells = dict(zip(self.generate.__code__.co_freevars, self.generate.__closure__, strict=True))
        names = ("func", "args", "kwargs", "host", "current_deploy_data")
        self.function, self.args, self.kwargs, host, self.deploy_data = (cells[name].cell_contents for name in names)
        self.host = host.inventory.get_host(host.name)
        self.package, _, self.module = self.function.__module__.rpartition(".")
        self.named = dict(zip(self.function.__code__.co_varnames, self.args, strict=False)) | self.kwargs
        self.is_rehearsed = self.module == "files" and self.function.__name__ in REHEARSED

        # The facts that it is likely to ask for, once a run has shown them, and those that the present run has met.
        self.queries: dict[str, Query] | None = None
        self.seen: dict[str, Query] = {}
        self.reached = 0
        self.is_dry_run = self.is_rendering = False
        self.rendered: str | None = None

        # The commands that the host has run, and the answers that led to them, by the number of commands before each.
        self.history: list[Any] = []
        self.answers: dict[tuple[int, str], Request] = {}
        self.position = 0
        # The commands that have run, and that pyinfra has yet to be shown.
        self.unreported: list[Any] = []
        # A check that an error has cut short, by its query's key.
        self.cut_short: dict[str, Request] = {}
        self.is_finished = False
        # How often it may still start over. At none, it waits for each answer.
        self.tries = 8 if self.is_rehearsed else 0

    @property
    def is_plain(self) -> bool:
        """Whether it is pyinfra's own, and only facts and its arguments decide what it does."""
        special = any(self.named.get(name) or self.arguments.get(name) for name in NOT_PLAIN)
        return self.package == "pyinfra.operations" and not special and is_data([self.args, self.kwargs])

    def targets(self) -> list[str]:
        """Return the local paths that a rehearsed operation could change or link to, were the host this machine."""
        paths = [str(self.named[name]) for name in ("path", "dest", "force_backup_dir") if self.named.get(name)]
        if paths and (target := self.named.get("target")):
            paths.append(os.path.join(os.path.dirname(paths[0]), str(target)))
        paths = [os.path.join(str(self.arguments.get("_chdir") or ""), path).removeprefix("~/") for path in paths]
        return [as_folder(path) if path.startswith("/") else path for path in paths]

    def reads_any_of(self, targets: list[str]) -> bool:
        """Whether its local files may be among some targets, so that it must not read them early."""
        cube, source = self.host.state.cwd or "", self.named.get("src")
        sources = [os.path.join(cube, source)] if isinstance(source, str | PurePath) else []
        if self.function.__name__ == "template":  # it may include others
            sources.append(cube)
        return any(is_among(as_folder(source), targets, cube) for source in sources)

    def start(self) -> Any:
        """Return its commands from the first. Of an earlier run, only what has led to a command still counts."""
        self.position, self.seen = 0, {}
        self.answers = {place: answer for place, answer in self.answers.items() if place[0] < len(self.history)}
        return self.generate()

    def report(self) -> list[Any]:
        unreported, self.unreported = self.unreported, []
        return unreported

    def note_query(self, query: Query) -> None:
        if self.is_dry_run and len(self.seen) > MAX_FACTS:
            raise OverflowError
        self.seen.setdefault(query.key, query)

    def note_checksum_query(self, command: Any) -> None:
        """Were an upload's file there already, its sum would decide."""
        if isinstance(command, FileUploadCommand) and self.queries is None:
            with replaced(self, is_dry_run=True):
                self.host.get_fact(Sha1File, path=str(command.dest))

    def upcoming(self, key: str | None = None) -> list[Query]:
        """Return the facts that it is likely to ask for, from one on."""
        if self.queries is None:
            self.queries = self.dry_run()
        if key in self.queries:
            self.reached = max(self.reached, list(self.queries).index(key))
        return list(self.queries.values())[self.reached :]

    def dry_run(self) -> dict[str, Query]:
        """Run it against a host that has nothing, only to see which facts it asks for."""
        if self.module not in DRY_RUN_MODULES or self.function.__name__ in NO_DRY_RUN:
            return {}
        host = self.host
        seen: dict[str, Query] = {}
        inside = {"in_op": True, "current_op_hash": self.key, "current_op_global_arguments": self.arguments}
        with (
            suppress(Exception),
            setting(running, self),
            replaced(self, is_dry_run=True, seen=seen),
            replaced(host, **inside, current_op_deploy_data=self.deploy_data),
            replaced(host, _get_temp_directory=functools.cache(lambda: host.get_fact(TmpDir) or "/tmp")),
            replaced(logging.getLogger("pyinfra"), disabled=True),
        ):
            for command in self.function(*deepcopy(self.args), **deepcopy(self.kwargs)):
                self.note_checksum_query(command)
        return seen

    def render(self, template: Any, data: dict[str, Any]) -> str:
        """Render its template only once, since that may ask the host, or alter its data."""
        if self.is_dry_run:
            return ""
        if self.rendered is None:
            with replaced(self, is_rendering=True):
                self.rendered = template().render(data)
        return self.rendered
