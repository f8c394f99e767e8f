"""Scripts for the tools that pyinfra has no operation for."""

import shlex
from collections.abc import Generator
from textwrap import dedent
from typing import Any

from pyinfra import logger
from pyinfra.api.command import StringCommand
from pyinfra.api.operation import operation
from pyinfra.context import host, state
from pyinfra.facts.server import Command

Commands = Generator[Any, None, None]


def words(text: str) -> list[str]:
    """Split a list that is separated by spaces or commas."""
    return text.replace(",", " ").split()


def script(text: str, /, **values: str) -> str:
    """Return a POSIX script that stops at its first failing command.

    Each keyword becomes a quoted shell variable, so a value is never read as code.
    Keywords show on the host's command line: a secret goes in `_stdin`.
    """
    variables = [f"{name}={shlex.quote(value)}" for name, value in values.items()]
    return "\n".join(["set -e; umask 022; export LC_ALL=C.UTF-8 LANGUAGE=", *variables, dedent(text).strip()])


class Probe(Command):
    """A command that changes nothing, so that nopy may ask it along with the facts before it."""

    read_only = True


def output(probe: str, **arguments: Any) -> str:
    """Run a command that changes nothing, and return what it prints. If it fails, so does the host."""
    return host.get_fact(Probe, command=probe, **arguments) or ""


def succeeds(probe: str, **arguments: Any) -> bool:
    """Run a command that changes nothing, and say whether it exits with 0."""
    return output(f"(\n{probe}\n) >/dev/null 2>&1; echo $?", **arguments).splitlines()[-1:] == ["0"]


@operation()
def ensure(*, do: str, unless: str) -> Commands:
    """Run the command `do` unless the probe `unless` succeeds."""
    if not succeeds(unless):
        yield do


def warn(text: str) -> None:
    host.log(text, logger.warning)


def keeping(what: str) -> None:
    """Say that a removal leaves data behind."""
    warn(f"keeping {what}; PURGE=true deletes it")


@operation()
def require(*, that: str | bool, problem: str, hint: str) -> Commands:
    """Fail the cube unless a condition holds or a probe succeeds.

    A check only warns: it changes nothing, so it cannot tell whether an earlier
    cube of the plan would have met the condition.
    """
    if that if isinstance(that, bool) else succeeds(that):
        return
    if not state.is_executing:
        warn(f"as things stand, this would fail: {problem}")
    report = shlex.join(["printf", r"%s\n", problem, hint])
    yield StringCommand(f"{report} >&2; exit 1", _sudo=False, _shell_executable="sh", _stdin="")
