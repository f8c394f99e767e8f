"""Patches that keep an upload from being read by others, left behind or stopped by a running program."""

import inspect
import shlex
import tempfile
from collections.abc import Iterator
from types import FrameType
from typing import Any

from nopy_channel import channel
from nopy_patch import Function, around
from pyinfra import logger
from pyinfra.api import FileUploadCommand, QuoteString, StringCommand, connect
from pyinfra.api.arguments import CONNECTOR_ARGUMENT_KEYS
from pyinfra.api.util import get_file_io
from pyinfra.connectors.local import LocalConnector


class Destination(str):
    """An upload's path. pyinfra sets the mode only afterwards, so `narrow` says what chmod must do before."""

    narrow = ""


# The scripts that may be on hosts, each with the arguments of its operation.
scripts: list[tuple[Any, str, dict[str, Any]]] = []


def operations_under_way() -> Iterator[tuple[str, FrameType]]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        module = frame.f_globals.get("__name__", "")
        if module.startswith("pyinfra.operations."):
            yield f"{module.rpartition('.')[2]}.{frame.f_code.co_name}", frame


def narrowing(put: dict[str, Any]) -> str:
    """Given the variables of files.put, return the mode that hides the file from those who are not to read it."""
    mode = put["mode"]
    if not mode or mode is True:
        return ""
    if not str(mode).isdigit():
        return str(mode)
    bits = int(str(mode), 8)
    if bits & 0o044 == 0o044:
        return ""
    regroups = put["group"] and put["group"] != (put["remote_file"] or {}).get("group")
    return "g" * bool(regroups or not bits & 0o040) + "o" * (not bits & 0o004) + "-r"


def note_script(command: Any, host: Any, arguments: dict[str, Any]) -> None:
    if command.is_script:
        kept = (set(CONNECTOR_ARGUMENT_KEYS) & arguments.keys()) - {"_stdin", "_success_exit_codes", "_chdir"}
        scripts.append((host, command.dest, {key: arguments[key] for key in kept}))


def replace_running(connector: LocalConnector, source: Any, path: str, **options: Any) -> bool:
    """Replace a program on this machine as nopy does on a host. Say whether it was running, and that has worked."""
    with get_file_io(source) as file, tempfile.NamedTemporaryFile() as copy:
        content = file.read()
        size = copy.write(content.encode() if isinstance(content, str) else content)
        copy.flush()
        script = (
            f"exec <{shlex.quote(copy.name)}; file={shlex.quote(path)} size={size}; {channel.job['replaceRunning']}"
        )
        return connector.run_shell_command(StringCommand("sh -c", QuoteString(script)), **options)[0]


def apply() -> None:
    @around(FileUploadCommand, "__init__")
    def with_purpose(initialise: Function, command: Any, *arguments: Any, **options: Any) -> None:
        initialise(command, *arguments, **options)
        callers = dict(operations_under_way())
        command.is_script = bool(callers.keys() & {"server.script", "server.script_template"})
        if "files.put" in callers and (narrow := narrowing(callers["files.put"].f_locals)):
            command.dest = Destination(command.dest)
            command.dest.narrow = narrow

    @around(FileUploadCommand, "execute")
    def noted(execute: Function, command: Any, state: Any, host: Any, arguments: dict[str, Any]) -> Any:
        note_script(command, host, arguments)
        return execute(command, state, host, arguments)

    @around(LocalConnector, "put_file")
    def narrowed(put_file: Function, connector: Any, source: Any, path: Any, **options: Any) -> Any:
        """A new file is private already, as a copy of a temporary one."""
        options.pop("remote_temp_filename", None)
        if isinstance(path, Destination):
            quoted = QuoteString(path)
            chmod = StringCommand("! test -e", quoted, "|| chmod --", QuoteString(path.narrow), quoted)
            succeeded, output = connector.run_shell_command(chmod, **options)
            if not succeeded:
                raise OSError(output.stderr)
        try:
            return put_file(connector, source, path, **options)
        except OSError:
            if replace_running(connector, source, str(path), **options):
                return True
            raise

    @around(connect, "disconnect_all")
    def without_scripts(disconnect_all: Function, state: Any) -> None:
        gone = set()
        for host, path, arguments in scripts:
            try:
                if host not in gone:
                    host.run_shell_command(StringCommand("rm -f", QuoteString(path)), **arguments)
            except Exception as error:
                gone.add(host)
                logger.warning("%sCould not remove %s: %s", host.print_prefix, path, error)
        disconnect_all(state)
