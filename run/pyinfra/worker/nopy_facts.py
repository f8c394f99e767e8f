"""Which facts are declared read-only. Only those may be asked before pyinfra wants them."""

import functools
import json
from base64 import b64decode, b64encode
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from nopy_channel import Message
from nopy_connector import Request
from nopy_patch import Function
from pyinfra.api import QuoteString, StringCommand
from pyinfra.facts.files import File, FindFilesBase

# pyinfra's facts that only read, and whose answer does not depend on the time.
READ_ONLY_MODULES = {"apk", "crontab", "deb", "files", "pacman", "rpm", "systemd"}
READ_ONLY_FACTS = {"apt.AptSources"} | {
    f"server.{name}"
    for name in ("Arch", "Crontab", "Groups", "Home", "Hostname", "Kernel", "Os", "TmpDir", "User", "Users", "Which")
}
# Those with facts that open a file which they are given.
OPENING_MODULES = {"deb", "files", "rpm"}


@dataclass
class Fact:
    """A read-only fact with its arguments."""

    kind: type
    arguments: dict[str, Any]
    # What else has to see the value that pyinfra makes of the answer.
    watch: Function | None = None

    @property
    def is_builtin(self) -> bool:
        return self.kind.__module__.startswith("pyinfra.facts.")

    @property
    def opened(self) -> str | None:
        """The path whose content it may read."""
        module = self.kind.__module__.rpartition(".")[2]
        if not self.is_builtin or module not in OPENING_MODULES or issubclass(self.kind, File | FindFilesBase):
            return None
        return next((str(self.arguments[name]) for name in ("path", "package", "name") if name in self.arguments), None)


# The read-only fact that this greenlet is asking for.
current_fact: ContextVar[Fact | None] = ContextVar("current_fact", default=None)


def read_only(kind: Any, positional: Any, named: dict[str, Any] | None) -> Fact | None:
    """Return a call of a fact, if it is declared read-only: here, or by its own class."""
    package, _, module = kind.__module__.rpartition(".")
    listed = package == "pyinfra.facts" and (
        module in READ_ONLY_MODULES or f"{module}.{kind.__name__}" in READ_ONLY_FACTS
    )
    if not listed and vars(kind).get("read_only") is not True:
        return None
    names = kind.command.__code__.co_varnames[1:] if hasattr(kind.command, "__code__") else ()
    arguments = dict(zip(names, positional or (), strict=False)) | (named or {})
    # With these, the shell reads an argument as code.
    if listed and (
        arguments.get("interpolate_variables") or arguments.get("args") or not arguments.get("quote_path", 1)
    ):
        return None
    return Fact(kind, arguments)


def key_of(message: Message) -> str:
    return json.dumps(message, sort_keys=True)


def script_of(message: Message) -> bytes:
    return b64decode(message.get("script", ""))


def with_script(message: Message, script: bytes) -> Message:
    return message | {"script": b64encode(script).decode()}


class Query:
    """The command of a read-only fact. An answer serves nothing but a query with the same key."""

    def __init__(self, fact: Fact, request: Request, make_request: Function) -> None:
        self.fact, self.arguments, self.make_request = fact, request.arguments, make_request
        self.message: Message = request.message | {"readOnly": True, "contained": fact.is_builtin}
        self.key = key_of(request.message)
        self.path = str(fact.arguments.get("path", ""))

    @functools.cached_property
    def prefetch(self) -> Message:
        """The command for asking ahead. It fails at a pipe or a device, where it might wait or take another's input."""
        if not (opened := self.fact.opened):
            return self.message
        path = QuoteString(opened)
        test = StringCommand("{ ! test -e", path, "|| test -f", path, "|| test -d", path, "; }")
        first = script_of(self.make_request(test, self.arguments).message)
        return with_script(self.message, b"(%s) || exit; %s" % (first, script_of(self.message)))
