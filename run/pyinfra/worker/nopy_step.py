"""Runs one step through pyinfra's own command line, and reports what its state shows.

Messages are lines of JSON. nopy judges the result: pyinfra's exit status cannot be trusted.
"""

import atexit
import gc
import getpass
import importlib
import io
import json
import logging
import os
import re
import socket
import sys
import threading
import traceback
from contextlib import suppress
from importlib.metadata import EntryPoint, distribution
from typing import Any, NoReturn

import gevent
import pyinfra
from nopy_patch import Function, around
from pyinfra.api.exceptions import PyinfraError
from pyinfra.api.state import State, StateStage
from pyinfra.connectors.util import CommandOutput
from pyinfra.context import ctx_host, ctx_state
from pyinfra_cli import util


class Step:
    """This process's one step, and its channel to nopy."""

    def __init__(self, descriptor: int) -> None:
        self.stream = socket.socket(fileno=descriptor).makefile("rwb")
        self.turn = threading.Lock()
        self.job = self.ask(pid=os.getpid())
        self.result: dict[str, Any] = {}

    def tell(self, **message: object) -> None:
        self.stream.write(json.dumps(message).encode() + b"\n")
        self.stream.flush()

    def ask(self, **message: object) -> Any:
        with self.turn:
            self.tell(**message)
            if not (answer := self.stream.readline()):
                os._exit(1)
            return json.loads(answer)


step: Step
ended = False


def ask_password(prompt: str = "Password: ", stream: object = None) -> str:
    """Stands in for getpass, so that nopy can ask once for the whole run."""
    answer = step.ask(prompt=prompt)
    if "error" in answer:
        raise PyinfraError(answer["error"])
    return str(answer["password"])


def screen(record: logging.LogRecord) -> bool:
    """Note a committed image. Unless more is asked for, drop the lines that are the same for every step."""
    if found := re.search(r"build complete, image ID: (?:\x1b\[1m)?(\w+)", str(record.msg)):
        step.result["image"] = found[1]
    routine = f"{os.sep}pyinfra_cli{os.sep}" in record.pathname
    return not (step.job["terse"] and routine and record.levelno == logging.INFO)


def prepare() -> EntryPoint:
    """Import pyinfra's command line, hooked for the step, and return its entry point."""
    for module in (getpass, *(m for name, m in sys.modules.items() if name.startswith("pyinfra."))):
        if hasattr(module, "getpass"):
            vars(module).update(getpass=ask_password)
    pyinfra.logger.addFilter(screen)

    @around(State, "set_stage")
    def when_told(set_stage: Function, state: State, stage: StateStage) -> None:
        if stage == StateStage.Prepare and state.active_hosts:
            step.ask(connected=True)  # a step that connected ahead waits here for its turn
            if step.job["check"]:
                state.check_for_changes = state.config.DIFF = True
        set_stage(state, stage)

    @around(util, "load_deploy_file")
    def and_note(load_deploy_file: Function, *arguments: Any) -> None:
        load_deploy_file(*arguments)
        step.result["loaded"] = True

    importlib.import_module("pyinfra_cli.main")
    (entry_point,) = distribution("pyinfra").entry_points.select(group="console_scripts", name="pyinfra")
    return entry_point


def predict(data: Any) -> None:
    """Complete an operation as it would end, so that a later `_if` can be judged by it."""
    conditions = data.global_arguments.get("_if") or []
    changes = data.operation_meta.will_change
    with suppress(Exception):  # a condition that needs real output may well be true
        changes = changes and all(met() for met in (conditions if isinstance(conditions, list) else [conditions]))
    data.operation_meta.set_complete(True, [None] if changes else [], CommandOutput([]))


def operations(state: State) -> list[dict[str, str]]:
    found = []
    for host, planned in state.ops.items():
        for key, data in planned.items():
            meta, shared = data.operation_meta, state.op_meta[key]
            if step.job["check"] and not meta.is_complete():
                with ctx_host.use(host):
                    predict(data)
            if not meta.is_complete():
                status = "skipped"
            elif meta.did_error():
                status = "ignored" if data.global_arguments["_ignore_errors"] else "failed"
            else:
                status = "changed" if meta.did_change() else "unchanged"
            name = ", ".join(sorted(shared.names)) + (f" ({', '.join(shared.args)})" if shared.args else "")
            found.append({"name": name, "host": host.name, "status": status})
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


def run(entry_point: EntryPoint, descriptor: int) -> NoReturn:
    global step, ended
    step = Step(descriptor)
    gevent.get_hub().NOT_ERROR += (PyinfraError,)  # pyinfra reports these itself, without a traceback
    sys.argv = ["pyinfra", *step.job["arguments"]]
    try:
        entry_point.load()()
    except SystemExit as stop:
        step.result["clean"] = not stop.code
    except BaseException:
        traceback.print_exc()
    state = ctx_state.get() if ctx_state.isset() else None
    if state and state.initialised:
        step.result.update(
            finished=state.current_stage == StateStage.Disconnect,
            hosts=len(state.inventory),
            connected=len(state.activated_hosts),
            failedHosts=sorted(host.name for host in state.failed_hosts),
            operations=operations(state),
        )
    finalize()
    ended = True
    step.tell(result=step.result)
    os._exit(0)
