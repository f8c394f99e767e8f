"""Tells from an operation's arguments which facts it will ask for, by running it against a host that has nothing.

A wrong guess only wastes time, since an answer serves nothing but the very same command.
"""

import functools
import json
import logging
from base64 import b64decode, b64encode
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from io import BytesIO, StringIO
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any

from nopy_channel import Message
from nopy_patch import replaced
from pyinfra.api import FileUploadCommand, QuoteString, StringCommand
from pyinfra.facts.files import File, FindFilesBase, Sha1File
from pyinfra.facts.server import TmpDir
from pyinfra.operations import files

# Facts that only read, and whose answer does not depend on the time.
READ_ONLY_MODULES = {"apk", "crontab", "deb", "files", "pacman", "rpm", "systemd"}
READ_ONLY_FACTS = {"apt.AptSources"} | {
    f"server.{name}"
    for name in ("Arch", "Crontab", "Groups", "Home", "Hostname", "Kernel", "Os", "TmpDir", "User", "Users", "Which")
}
# Those with facts that open a file which they are given.
OPENING_MODULES = {"deb", "files", "rpm"}
# Operations that change nothing on this machine while they only make commands.
GUESSED_MODULES = {"apk", "apt", "crontab", "dnf", "files", "pacman", "server", "systemd", "yum"}
NOT_GUESSED = {"get", "rsync"}
# With one of these, an operation runs the user's own code, or needs each result at once.
NOT_PLAIN = ("_if", "_retries", "_timeout", "_continue_on_error", "_get_pty", "_stdin", "interpolate_variables")

GROUP_SIZE = 4
MOST_FACTS = 20_000

# Facts that are wanted together, by their keys.
Group = dict[str, Message]


def key_of(message: Message) -> str:
    return json.dumps(message, sort_keys=True)


def is_read_only(fact: type) -> bool:
    package, _, module = fact.__module__.rpartition(".")
    return package == "pyinfra.facts" and (
        module in READ_ONLY_MODULES or f"{module}.{fact.__name__}" in READ_ONLY_FACTS
    )


def file_opened_by(fact: type, arguments: Sequence[Any] | None, options: dict[str, Any] | None) -> str | None:
    """Return the path whose content a fact may read. pyinfra's facts take it first."""
    if fact.__module__.rpartition(".")[2] not in OPENING_MODULES or issubclass(fact, File | FindFilesBase):
        return None
    named = [value for name, value in (options or {}).items() if name in ("path", "package", "name")]
    return next(map(str, [*(arguments or ()), *named]), None)


def is_data(value: Any) -> bool:
    if type(value) in (list, tuple, set, dict):
        return all(map(is_data, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, str | int | float | PurePath) or type(value) in (StringIO, BytesIO)


class Operation:
    """An operation on one host, as pyinfra planned it."""

    def __init__(self, key: str, data: Any) -> None:
        self.key, self.generate, self.arguments = key, data.command_generator, data.global_arguments
        cells = dict(zip(self.generate.__code__.co_freevars, self.generate.__closure__, strict=True))
        names = ("func", "args", "kwargs", "host", "current_deploy_data")
        self.function, self.args, self.kwargs, host, self.deploy_data = (cells[name].cell_contents for name in names)
        self.host = host.inventory.get_host(host.name)
        self.package, _, self.module = self.function.__module__.rpartition(".")

    @property
    def is_plain(self) -> bool:
        """Whether it is pyinfra's own, and only facts and its arguments decide what it does."""
        positional = dict(zip(self.function.__code__.co_varnames, self.args, strict=False))
        special = any({**self.arguments, **positional, **self.kwargs}.get(name) for name in NOT_PLAIN)
        return self.package == "pyinfra.operations" and not special and is_data([self.args, self.kwargs])

    @functools.cached_property
    def guesses(self) -> list[Group]:
        if self.module not in GUESSED_MODULES or self.function.__name__ in NOT_GUESSED:
            return []
        groups: list[Group] = [{}]
        seen: set[str] = set()

        def note(message: Message, opened: str | None) -> None:
            if len(seen) > MOST_FACTS:
                raise OverflowError
            if (key := key_of(message)) not in seen:
                seen.add(key)
                if len(groups[-1]) == GROUP_SIZE:
                    groups.append({})
                groups[-1][key] = self.guarded(message, opened) if opened else message

        host, blank = self.host, SimpleNamespace(render=lambda *_: "")
        inside = {"in_op": True, "current_op_hash": self.key, "current_op_global_arguments": self.arguments}
        with (
            suppress(Exception),
            replaced(host, **inside, current_op_deploy_data=self.deploy_data),
            replaced(host, _get_temp_directory=functools.cache(lambda: host.get_fact(TmpDir) or "/tmp")),
            replaced(host.connector, guessing=note),
            replaced(files, get_template=lambda *_: blank),
            replaced(logging.getLogger("pyinfra"), disabled=True),
        ):
            for command in self.function(*deepcopy(self.args), **deepcopy(self.kwargs)):
                if isinstance(command, FileUploadCommand):
                    host.get_fact(Sha1File, path=str(command.dest))  # were the file there, this would decide
                    groups.append({})
        return [group for group in groups if group]

    def guarded(self, message: Message, path: str) -> Message:
        """Have a guess fail at a pipe or a device, where it might wait for ever or take what is meant for another."""
        guard = StringCommand("( ! test -e", QuoteString(path), "|| test -f", QuoteString(path), ")")
        first = self.host.connector.shell_request(guard, self.arguments).message["script"]
        script = b"(%s) || exit; %s" % (b64decode(first), b64decode(message["script"]))
        return message | {"script": b64encode(script).decode()}
