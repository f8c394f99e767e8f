"""Patches that keep pyinfra's own connectors from showing a password, hanging or leaving something behind."""

import re
import shlex
from collections.abc import Iterable
from typing import Any

from nopy_patch import Function, around
from pyinfra import logger
from pyinfra.api.state import StateStage
from pyinfra.connectors import docker, local, ssh, util
from pyinfra.connectors.sshuserclient import client
from pyinfra.local import shell
from pyinfra_cli import exceptions

WORD = r"""(?:[^\s'"]|'[^'\n]*'|"'")+"""
SUDO_WITH_PASSWORD = re.compile(rf"(env SUDO_ASKPASS=\S+) PYINFRA_SUDO_PASSWORD=({WORD}) (sudo .*)", re.DOTALL)
SU_WITH_PASSWORD = re.compile(rf"((?:[\w.-]+ )*)env PYINFRA_SU_PASSWORD=({WORD}) {WORD} (\| su .*)", re.DOTALL)
# A container's connector passes the command to a shell, inside a command of its own.
WRAPPED = re.compile(r"((?:\w+ exec -i \S+ )?sh -c )('.*PYINFRA_SU.*')", re.DOTALL)
READ_PASSWORD = """sh -c 'IFS= read -r PYINFRA_SUDO_PASSWORD && export PYINFRA_SUDO_PASSWORD && exec "$@"' sh"""


def without_password(command: str) -> tuple[str, str]:
    """Move the passwords of sudo and su off the command line, where any user can read them, to lines of input."""
    prefix = lines = ""
    if found := WRAPPED.fullmatch(command):
        inner, lines = without_password(shlex.split(found[2])[0])
        return found[1] + shlex.quote(inner) if lines else command, lines
    if found := SUDO_WITH_PASSWORD.match(command):
        prefix, command, lines = f"{READ_PASSWORD} {found[1]} ", found[3], shlex.split(found[2])[0] + "\n"
    if found := SU_WITH_PASSWORD.match(command):
        command, lines = f"{found[1]}head -n 1 {found[3]}", lines + shlex.split(found[2])[0] + "\n"
    return prefix + command, lines


def send_passwords_as_input() -> None:
    @around(client.SSHClient, "exec_command")
    def remotely(exec_command: Function, connection: Any, command: str, *arguments: Any, **options: Any) -> Any:
        command, line = (command, "") if options.get("get_pty") else without_password(command)  # a terminal echoes
        streams = exec_command(connection, command, *arguments, **options)
        if line:
            streams[0].write(line)
        return streams

    @around(local, "run_local_process")
    def locally(run_local_process: Function, command: str, stdin: Any = None, **options: Any) -> Any:
        command, line = without_password(command)
        if line:
            stdin = stdin.readlines() if hasattr(stdin, "readlines") else stdin or []
            stdin = [line, *(stdin if isinstance(stdin, list | tuple) else [stdin])]
        return run_local_process(command, stdin=stdin, **options)


def ask_for_sudo_password_in_any_language() -> None:
    """pyinfra asks only when sudo demands a password in English."""

    def retry_once_asked(retry: Function, host: Any, arguments: Any, execute: Function) -> Any:
        status, output = retry(host, arguments, execute)
        known = arguments.get("_sudo_password") or host.connector_data.get("prompted_sudo_password")
        if status == 1 and arguments.get("_sudo") and not known and output.output.startswith("sudo"):
            host.run_shell_command("env LC_ALL=C sudo -n true")
            if host.connector_data.get("prompted_sudo_password"):
                return retry(host, arguments, execute)
        return status, output

    for connector in (ssh, local):
        around(connector, "execute_command_with_sudo_retry")(retry_once_asked)


def read_output_as_bytes() -> None:
    @around(util, "read_buffer")
    def leniently(read_buffer: Function, name: str, lines: Iterable[Any], *arguments: Any, **options: Any) -> None:
        """At a line that is not UTF-8 pyinfra would stop reading, and lose the rest or wait for ever."""
        decoded = (line if isinstance(line, str) else line.decode(errors="surrogateescape") for line in lines)
        read_buffer(name, decoded, *arguments, **options)


def commit_only_finished_images() -> None:
    @around(docker.DockerConnector, "disconnect")
    def discard(disconnect: Function, connector: Any) -> None:
        if connector.state.current_stage == StateStage.Disconnect:  # not after a check, a failure or a signal
            disconnect(connector)
        elif connector.container_id != connector.data["docker_identifier"]:  # pyinfra made this container
            shell(shlex.join([getattr(connector, "docker_cmd", "docker"), "rm", "-f", connector.container_id]))


def write_no_debug_log() -> None:
    @around(exceptions.UnexpectedInternalError, "show")
    def show(_original: Function, error: Any, file: object = None) -> None:
        """pyinfra would also write the error, with any secret in it, to a file in the cube's folder."""
        place = "" if isinstance(error.exception, SyntaxError) else error.get_traceback_lines()[-1]
        logger.error("--> An exception occurred:\n\n%s%s", place, error.get_exception())


def apply() -> None:
    read_output_as_bytes()
    send_passwords_as_input()
    ask_for_sudo_password_in_any_language()
    commit_only_finished_images()
    write_no_debug_log()
