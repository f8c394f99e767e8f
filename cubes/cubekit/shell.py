"""Remote scripts, and the two operations built on them."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Generator
from functools import cache, wraps
from textwrap import dedent
from typing import NamedTuple, ParamSpec

from pyinfra import logger
from pyinfra.api.arguments import ConnectorArguments
from pyinfra.api.arguments_typed import PyinfraOperation
from pyinfra.api.command import StringCommand
from pyinfra.api.exceptions import DeployError
from pyinfra.api.host import Host
from pyinfra.api.operation import operation
from pyinfra.context import host, state

Commands = Generator[StringCommand, None, None]
P = ParamSpec("P")


def words(text: str) -> list[str]:
    """Split a list that is separated by spaces or commas."""
    return text.replace(",", " ").split()


class Connection(NamedTuple):
    """The two ends of the SSH connection, as the host sees them; empty without SSH."""

    client: str = ""
    client_port: str = ""
    server: str = ""
    server_port: str = ""


def _as_root(user: str) -> ConnectorArguments:
    # pyinfra hands an inventory's sudo password to operations, but not to probes.
    return {"_sudo": user != "root", "_sudo_password": host.data.get("_sudo_password")}


@cache
def _login(target: Host) -> tuple[str, Connection]:
    # Asked without sudo, which would change the user and drop the variable.
    ok, output = target.run_shell_command(StringCommand('echo "$(id -un) ${SSH_CONNECTION-}"'))
    if not ok:
        raise DeployError(f"cannot run commands on {target.name}: {output.output}")
    user, *ends = output.stdout_lines[-1].split()
    if user != "root":
        ok, output = target.run_shell_command(StringCommand("true"), **_as_root(user))
        if not ok:
            raise DeployError(
                f"{user} cannot use sudo on {target.name}: {output.output}\n"
                "connect as root, or as a user who may use sudo"
            )
    return user, Connection(*ends)


def login_user() -> str:
    """Return the name of the user who is connected."""
    return _login(host.inventory.get_host(host.name))[0]


def ssh_connection() -> Connection:
    """Return the addresses and ports of the connection that is in use."""
    return _login(host.inventory.get_host(host.name))[1]


class Shell:
    """A POSIX script that runs as root, or as `user` in that user's home.

    It stops at its first failing command. Each keyword becomes a quoted shell
    variable, so a value is never read as code. Keywords show on the remote
    command line; a secret goes in `stdin`, which does not.
    """

    def __init__(self, script: str, /, *, user: str = "", stdin: str = "", **values: str) -> None:
        lines = ["set -e", "export LC_ALL=C.UTF-8 LANGUAGE=", "umask 022", "cd" if user else "cd /"]
        lines += [f"{name}={shlex.quote(value)}" for name, value in values.items()]
        self._text = "\n".join([*lines, dedent(script).strip()])
        if user:
            self._text = shlex.join(["runuser", "-u", user, "--", "sh", "-c", self._text])
        if stdin:
            # Ending before the input has arrived would break the sender's pipe.
            self._text = f"trap 'cat >/dev/null' EXIT\n{self._text}"
        self._stdin = stdin

    def __str__(self) -> str:
        return self._text

    def command(self) -> StringCommand:
        """Return the script as a command for an operation to yield."""
        arguments = _as_root(login_user())
        arguments["_stdin"] = self._stdin
        return StringCommand(self._text, **arguments)

    def succeeds(self) -> bool:
        """Run a script that changes nothing, and say whether it exits with 0."""
        command = self.command()
        return host.run_shell_command(command, **command.connector_arguments)[0]

    def output(self) -> str:
        """Run a script that changes nothing, and return what it prints."""
        command = self.command()
        ok, output = host.run_shell_command(command, **command.connector_arguments)
        if not ok:
            raise DeployError(f"cannot inspect {host.name}: {output.output}")
        return output.stdout


def _failure(message: str) -> StringCommand:
    return StringCommand(f"printf '%s\\n' {shlex.quote(message)} >&2; exit 1", _sudo=False)


def action(commands: Callable[P, Commands]) -> PyinfraOperation[P]:
    """Make an operation that fails with a DeployError's message, where pyinfra would print a stack."""

    @wraps(commands)
    def reporting(*args: P.args, **kwargs: P.kwargs) -> Commands:
        try:
            yield from commands(*args, **kwargs)
        except DeployError as error:
            if not state.is_executing:
                raise
            yield _failure(str(error))

    return operation()(reporting)


@action
def ensure(*, do: Shell, unless: Shell) -> Commands:
    """Run `do` unless the probe `unless` succeeds."""
    if not unless.succeeds():
        yield do.command()


@action
def require(*, that: Shell | bool, problem: str, hint: str) -> Commands:
    """Fail the cube unless a condition holds.

    A check only warns: it changes nothing, so it cannot tell whether an earlier
    cube of the plan would have met the condition.
    """
    if that if isinstance(that, bool) else that.succeeds():
        return
    if not state.is_executing:
        logger.warning("%sas things stand, this would fail: %s", host.print_prefix, problem)
    yield _failure(f"{problem}\n{hint}")
