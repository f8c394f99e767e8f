"""Patches that keep pyinfra from losing a host key, showing a password or leaving a file behind."""

import fcntl
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

import nopy_step
import paramiko
from paramiko.hostkeys import HostKeyEntry, InvalidHostKey
from pyinfra import local as local_shell, logger
from pyinfra.connectors import docker, local
from pyinfra.connectors.sshuserclient import client
from pyinfra_cli import exceptions

SUDO_WITH_PASSWORD = re.compile(
    r"""(env SUDO_ASKPASS=\S+) PYINFRA_SUDO_PASSWORD=((?:[^\s'"]|'[^'\n]*'|"'")+) (sudo .*)""", re.DOTALL
)
READ_PASSWORD = """sh -c 'IFS= read -r PYINFRA_SUDO_PASSWORD && export PYINFRA_SUDO_PASSWORD && exec "$@"' sh"""


def append_host_key(_policy: object, connection: Any, hostname: str, key: paramiko.PKey) -> None:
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


def read_all_known_hosts() -> None:
    """paramiko gives up at a line such as @cert-authority, and would take any key for the hosts below it."""
    from_line = HostKeyEntry.from_line

    def or_skip(*arguments: Any) -> HostKeyEntry | None:
        with suppress(InvalidHostKey, ValueError):
            return from_line(*arguments)
        return None

    HostKeyEntry.from_line = or_skip  # type: ignore[method-assign,assignment]


def without_password(command: str) -> tuple[str, str]:
    """Move sudo's password off the command line, where any user can read it, to a line of input."""
    if found := SUDO_WITH_PASSWORD.match(command):
        return f"{READ_PASSWORD} {found[1]} {found[3]}", shlex.split(found[2])[0] + "\n"
    return command, ""


def send_sudo_password_as_input() -> None:
    exec_command, run_local_process = client.SSHClient.exec_command, local.run_local_process  # type: ignore[attr-defined]

    def exec_remotely(connection: Any, command: str, **options: Any) -> Any:
        command, line = (command, "") if options.get("get_pty") else without_password(command)  # a terminal echoes
        streams = exec_command(connection, command, **options)
        if line:
            streams[0].write(line)
        return streams

    def exec_locally(command: str, stdin: Any = None, **options: Any) -> Any:
        command, line = without_password(command)
        if line:
            stdin = stdin.readlines() if hasattr(stdin, "readlines") else stdin or []
            stdin = [line, *(stdin if isinstance(stdin, list | tuple) else [stdin])]
        return run_local_process(command, stdin=stdin, **options)

    client.SSHClient.exec_command = exec_remotely  # type: ignore[method-assign,assignment]
    local.run_local_process = exec_locally  # type: ignore[attr-defined,assignment]


def commit_no_image_in_a_check() -> None:
    disconnect = docker.DockerConnector.disconnect

    def discard(connector: Any) -> None:
        if not nopy_step.step.job["check"]:
            disconnect(connector)
        elif connector.container_id != connector.data["docker_identifier"]:  # pyinfra made this container
            local_shell.shell(shlex.join([getattr(connector, "docker_cmd", "docker"), "rm", "-f", connector.container_id]))

    docker.DockerConnector.disconnect = discard  # type: ignore[method-assign,assignment]


def show_error(error: Any, file: object = None) -> None:
    """pyinfra would also write the error, with any secret in it, to a log in the cube's folder."""
    place = "" if isinstance(error.exception, SyntaxError) else error.get_traceback_lines()[-1]
    logger.error("--> An exception occurred:\n\n%s%s", place, error.get_exception())


def apply() -> None:
    client.AcceptNewPolicy.missing_host_key = append_host_key  # type: ignore[method-assign,assignment]
    exceptions.UnexpectedInternalError.show = show_error  # type: ignore[method-assign,assignment]
    read_all_known_hosts()
    send_sudo_password_as_input()
    commit_no_image_in_a_check()
