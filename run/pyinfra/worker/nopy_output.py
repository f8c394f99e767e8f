"""Tells nopy whose words each line is, so that it can show a script's own and keep the rest for the log."""

import logging
import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile
from types import FrameType
from typing import Any

import click
import gevent
import pyinfra
from nopy_channel import channel
from nopy_patch import Function, around
from pyinfra.api import StringCommand, operations
from pyinfra.api.state import State
from pyinfra.api.util import PYINFRA_INSTALL_DIR
from pyinfra.connectors import util
from pyinfra_cli.log import LogHandler

# The greenlets in which an operation's command is running. A fact's output, which may be a whole file, is not kept.
running_commands: set[object] = set()
# Where the script asked for each operation.
places: dict[str, str] = {}


def tell(kind: str, text: str) -> None:
    channel.tell(printed=kind, text=text)


def is_kept() -> bool:
    return gevent.getcurrent() in running_commands


def relayed(kind: str, lines: Iterable[bytes]) -> Iterator[bytes]:
    """Yield a local command's lines, and tell them in batches."""
    pending: list[bytes] = []

    def flush() -> None:
        text, pending[:] = b"".join(pending), []
        if text:
            tell(kind, text.decode(errors="replace").removesuffix("\n") + "\n")

    for line in lines:
        if not pending:
            gevent.spawn_later(0.05, flush)
        pending.append(line)
        if len(pending) == 1000:
            flush()
        yield line
    flush()


def place_in_cube(frames: Iterable[tuple[FrameType, int]]) -> str:
    """Return the file and line of the first frame that is the user's own."""
    for frame, line in frames:
        path = frame.f_code.co_filename
        is_library = any(folder in path for folder in ("/site-packages/", "/cubekit/", os.path.dirname(__file__)))
        if path.startswith(channel.job["cube"] + os.sep) and not is_library:
            return f"{path}:{line}"
    return ""


def kind_of(record: logging.LogRecord) -> str:
    """What an operation or a fact says, such as a diff, counts as the script's."""
    path = record.pathname
    if record.funcName == "log":  # host.log speaks for its caller
        paths = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
        path = next(other for other in dropwhile(path.__ne__, paths) if other != record.pathname)
    inner = path.removeprefix(PYINFRA_INSTALL_DIR)
    own = inner == path or inner.startswith((f"{os.sep}operations{os.sep}", f"{os.sep}facts{os.sep}"))
    return "script" if own else "detail"


def sort_messages() -> None:
    @around(LogHandler, "emit")
    def by_author(_emit: Function, handler: logging.Handler, record: logging.LogRecord) -> None:
        try:
            tell(kind_of(record), click.unstyle(handler.format(record)).removeprefix("    ") + "\n")
        except Exception:
            handler.handleError(record)

    @around(click, "echo")
    def by_caller(echo: Function, message: object = "", *arguments: Any, nl: bool = True, **options: Any) -> None:
        caller = sys._getframe(2).f_globals["__name__"]
        if caller.partition(".")[0] not in ("pyinfra", "pyinfra_cli", "nopy_connector") or not hasattr(channel, "job"):
            echo(message, *arguments, nl=nl, **options)
        elif message:
            tell("detail", click.unstyle(str(message)) + "\n" * nl)

    with suppress(AttributeError):  # early versions of pyinfra 3 call click themselves
        pyinfra.api.output.set_echo(click.echo)


def follow_operations() -> None:
    @around(State, "set_op_data_for_host")
    def with_place(set_op_data: Function, state: State, host: Any, key: str, data: Any) -> None:
        set_op_data(state, host, key, data)
        places[key] = place_in_cube(traceback.walk_stack(sys._getframe()))

    @around(operations, "run_host_op")
    def announced(run_host_op: Function, state: State, host: Any, key: str) -> Any:
        if not state.failed_hosts:  # nopy goes on showing the one that failed
            tell("doing", ", ".join(sorted(state.op_meta[key].names)))
        return run_host_op(state, host, key)

    @around(StringCommand, "execute")
    def kept(execute: Function, command: StringCommand, state: State, *arguments: Any, **options: Any) -> Any:
        if not state.print_output:
            running_commands.add(gevent.getcurrent())
        try:
            return execute(command, state, *arguments, **options)
        finally:
            running_commands.discard(gevent.getcurrent())

    @around(util, "read_output_buffers")
    def of_local_commands(read: Function, stdout: Any, stderr: Any, *arguments: Any, **options: Any) -> Any:
        if is_kept():
            stdout, stderr = relayed("stdout", stdout), relayed("stderr", stderr)
        return read(stdout, stderr, *arguments, **options)


def apply() -> None:
    sort_messages()
    follow_operations()
