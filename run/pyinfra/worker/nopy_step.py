"""Runs one step through pyinfra's own command line, and reports what its state shows.

nopy judges the result: pyinfra's exit status cannot be trusted.
"""

import atexit
import functools
import gc
import getpass
import importlib
import io
import logging
import os
import re
import sys
import threading
import traceback
from contextlib import suppress
from importlib.metadata import EntryPoint, distribution
from typing import Any

import gevent
import nopy_check
import nopy_limit
import nopy_output
import nopy_reading
import nopy_reuse
import pyinfra
from nopy_channel import channel
from nopy_patch import Function, around
from pyinfra.api.exceptions import PyinfraError
from pyinfra.api.state import State, StateStage
from pyinfra.api.util import PYINFRA_INSTALL_DIR
from pyinfra.context import ctx_host, ctx_state
from pyinfra_cli import exceptions, util

# What nopy is told at the end.
result: dict[str, Any] = {}
ended = False
# Who hears of Python's audit events during the step. A hook could never be removed.
listeners: list[Function] = []
EVENTS = frozenset(nopy_reading.EVENTS | nopy_reuse.LASTING_EVENTS)


def ask_password(prompt: str = "Password: ", stream: object = None) -> str:
    """Stands in for getpass, so that nopy can ask once for the whole run."""
    answer = channel.ask("prompt", prompt=prompt)
    if "error" in answer:
        raise PyinfraError(answer["error"])
    return str(answer["password"])


def filter_log(record: logging.LogRecord) -> bool:
    """Note a committed image. Unless more is asked for, drop the lines that are the same for every step."""
    if found := re.search(r"build complete, image ID: (?:\x1b\[1m)?(\w+)", str(record.msg)):
        result["image"] = found[1]
    routine = f"{os.sep}pyinfra_cli{os.sep}" in record.pathname
    return not (channel.job["terse"] and routine and record.levelno == logging.INFO)


def prepare() -> EntryPoint:
    """Import pyinfra's command line, hooked for the step, and return its entry point."""
    for module in (getpass, *(m for name, m in sys.modules.items() if name.startswith("pyinfra."))):
        if hasattr(module, "getpass"):
            vars(module).update(getpass=ask_password)
    pyinfra.logger.addFilter(filter_log)
    # pyinfra blames an error on the innermost file that is not its own.
    vars(exceptions).update(PYINFRA_INSTALL_DIR=(PYINFRA_INSTALL_DIR, os.path.dirname(__file__)))
    # A script may print a command's output, whatever its encoding.
    sys.stdout.reconfigure(errors="surrogateescape", line_buffering=True)  # type: ignore[union-attr]

    @around(util, "_parallel_load_hosts")
    def and_note(load: Function, *arguments: Any) -> None:
        nopy_output.tell("doing", "loading the script")
        try:
            load(*arguments)
        except Exception as error:
            frames = traceback.walk_tb(getattr(error, "exception", error).__traceback__)
            result["place"] = nopy_output.place_in_cube(reversed(list(frames)))
            raise
        result["loaded"] = True

    # pyinfra adds the same handler for each step.
    gevent.signal_handler = functools.cache(gevent.signal_handler)  # type: ignore[assignment, misc]
    importlib.import_module("pyinfra_cli.main")
    (entry_point,) = distribution("pyinfra").entry_points.select(group="console_scripts", name="pyinfra")
    return entry_point


def operations(state: State) -> list[dict[str, str]]:
    found = []
    for host, planned in state.ops.items():
        after_change = False
        for key, data in planned.items():
            meta, shared = data.operation_meta, state.op_meta[key]
            if channel.job["check"] and not meta.is_complete():
                with ctx_host.use(host):
                    nopy_check.predict(data, after_change)
                after_change = after_change or meta.did_change()
            if not meta.is_complete():
                status = "interrupted" if key in getattr(host.connector, "begun", ()) else "skipped"
            elif meta.did_error():
                caught = data.parent_op_hash and host not in state.failed_hosts
                status = "ignored" if caught or data.global_arguments["_ignore_errors"] else "failed"
            else:
                status = "changed" if meta.did_change() else "unchanged"
            name = ", ".join(sorted(shared.names)) + (f" ({', '.join(shared.args)})" if shared.args else "")
            place = nopy_output.places.get(key, "") if status == "failed" else ""
            found.append({"name": name, "host": host.name, "status": status, "place": place})
    return found


def finalize() -> None:
    """Do what a normal exit does for the step's own objects, and not for all of pyinfra's."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    owners = [item for item in gc.get_objects() if hasattr(type(item), "__del__")]
    files = [item for item in owners if issubclass(type(item), io.IOBase)] + [sys.stdout, sys.stderr]
    # Archives and temporary files finish their work in __del__, on top of plain files.
    plain = ("_io", "builtins", "socket", "gevent", "paramiko")
    wrappers = [item for item in owners if type(item).__module__.split(".")[0] not in plain]
    for items, method in ((files, "flush"), (wrappers, "__del__"), (files, "flush")):
        for item in items:
            with suppress(Exception):
                getattr(item, method)()


def note_state() -> None:
    state = ctx_state.get() if ctx_state.isset() else None
    if state and state.initialised:
        result.update(
            finished=state.current_stage == StateStage.Disconnect,
            hosts=[host.name for host in state.inventory if state.is_host_in_limit(host)],
            matched=sorted(nopy_limit.matched),
            connected=len(state.activated_hosts),
            failedHosts=sorted(host.name for host in state.failed_hosts),
            operations=operations(state),
        )


def audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in EVENTS:
        for listener in listeners:
            listener(event, arguments)


def is_undone(watch: nopy_reuse.Watch) -> bool:
    if not (result.get("clean") and channel.ask("again", cleanUp=True).get("again")):
        return False
    with suppress(Exception):
        return watch.has_tracked(ctx_state.get()) and watch.undo()
    return False


def run(entry_point: EntryPoint, descriptor: int) -> int:
    """Returns only if the worker can run another step, with the descriptor on which nopy will ask for that."""
    global ended
    channel.open(descriptor)
    watch = nopy_reuse.Watch() if channel.job["watch"] else None
    os.environ.update(channel.job.get("env", {}))
    sys.path += channel.job["pythonPath"]
    sys.argv = ["pyinfra", *channel.job["arguments"]]
    if channel.job["noteReading"]:
        listeners.append(nopy_reading.note_safely)
    if watch:
        listeners.append(watch.note)
    try:
        entry_point.load()()
    except SystemExit as stop:
        result["clean"] = not stop.code
    except BaseException:
        traceback.print_exc()
    note_state()
    if channel.job["noteReading"]:
        result["read"] = nopy_reading.result()
    listeners.clear()
    report = dict(result)
    if watch and is_undone(watch):
        channel.delivery.kill()
        sys.stdout.flush()
        sys.stderr.flush()
        channel.tell(result=report | {"reusable": True})
        return channel.detach()
    finalize()
    ended = True
    channel.tell(result=report)
    os._exit(0)
