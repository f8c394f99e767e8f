"""Patches that keep pyinfra from losing a host key, showing a password or leaving something behind."""

import fcntl
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

import paramiko
from nopy_patch import Function, around
from paramiko.hostkeys import HostKeyEntry, InvalidHostKey
from pyinfra import logger
from pyinfra.api.state import StateStage
from pyinfra.connectors import docker, local, ssh
from pyinfra.connectors.sshuserclient import client
from pyinfra.local import shell
from pyinfra_cli import exceptions

SUDO_WITH_PASSWORD = re.compile(
    r"""(env SUDO_ASKPASS=\S+) PYINFRA_SUDO_PASSWORD=((?:[^\s'"]|'[^'\n]*'|"'")+) (sudo .*)""", re.DOTALL
)
READ_PASSWORD = """sh -c 'IFS= read -r PYINFRA_SUDO_PASSWORD && export PYINFRA_SUDO_PASSWORD && exec "$@"' sh"""


def keep_every_host_key() -> None:
    @around(client.AcceptNewPolicy, "missing_host_key")
    def append(_original: Function, _policy: object, connection: Any, hostname: str, key: paramiko.PKey) -> None:
        """Append under a lock. pyinfra may rewrite the file, losing the keys that other steps add."""
        path = Path(connection._host_keys_filename)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with path.open("a+b") as known_hosts:
            fcntl.flock(known_hosts, fcntl.LOCK_EX)
            size = known_hosts.seek(0, os.SEEK_END)
            line_is_open = size > 0 and os.pread(known_hosts.fileno(), 1, size - 1) != b"\n"
            known_hosts.write(b"\n" * line_is_open + str(HostKeyEntry([hostname], key).to_line()).encode())
        connection.get_host_keys().add(hostname, key.get_name(), key)
        logger.warning("Added the host key of %s to %s", hostname, path)

    @around(HostKeyEntry, "from_line")
    def or_skip(from_line: Function, *arguments: Any) -> Any:
        """paramiko gives up at a line such as @cert-authority, and would take any key for the hosts below it."""
        with suppress(InvalidHostKey, ValueError):
            return from_line(*arguments)
        return None


def without_password(command: str) -> tuple[str, str]:
    """Move sudo's password off the command line, where any user can read it, to a line of input."""
    if found := SUDO_WITH_PASSWORD.match(command):
        return f"{READ_PASSWORD} {found[1]} {found[3]}", shlex.split(found[2])[0] + "\n"
    return command, ""


def send_sudo_password_as_input() -> None:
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
    keep_every_host_key()
    send_sudo_password_as_input()
    ask_for_sudo_password_in_any_language()
    commit_only_finished_images()
    write_no_debug_log()
