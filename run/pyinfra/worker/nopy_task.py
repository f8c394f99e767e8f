"""A deploy script that runs a shell task. The values travel on standard input, so that none is on a command line."""

import hashlib
import json
import os
import shlex
from typing import Any

from pyinfra.api.exceptions import DeployError
from pyinfra.context import host
from pyinfra.operations import python, server

RUN_VARIABLES = ("NOPY_RUN", "NOPY_ON_FAILURE")

task: dict[str, Any] = host.data.nopy_task
mark: dict[str, str] | None = host.data.get("nopy_mark")


def as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def sudo_arguments() -> dict[str, Any]:
    if "account" in task:
        return {"_sudo": True, "_sudo_user": task["account"]}
    return {"_sudo": task["sudo"] and not host.run_shell_command('[ "$(id -u)" = 0 ]', _sudo=False)[0]}


sudo = sudo_arguments()


def arguments(command: str) -> dict[str, Any]:
    exports = [f"export {key}={shlex.quote(as_text(host.data.get(key)))}" for key in task["keys"]]
    exports += [f"export {name}={shlex.quote(os.environ[name])}" for name in RUN_VARIABLES if name in os.environ]
    return {"_stdin": "\n".join([*exports, f"{{ {command}; }} </dev/null"]), **sudo}


def show(lines: list[str]) -> None:
    for line in lines:
        print(f"[{host.name}] {line}")


def on_mark(verb: str) -> list[str]:
    """Runs one of the scripts for the mark which says that the task has begun and not succeeded."""
    if mark is None:
        return []
    name = hashlib.sha256(host.name.encode()).hexdigest()[:16]
    succeeded, output = host.run_shell_command("sh", _stdin=f"host={name}\n{mark[verb]}", _sudo=False)
    if not succeeded:
        raise DeployError(f"cannot keep track of the task: {output.stderr}")
    return list(output.stdout_lines)


def leave_mark() -> None:
    on_mark("put")


def finish(lines: list[str]) -> None:
    show(lines)
    on_mark("drop")


if "unless" not in task or not host.run_shell_command("sh", **arguments(task["unless"]))[0]:
    if mark is not None:
        python.call(name="Note that it begins", function=leave_mark)
    ran = server.shell(name=task["name"], commands="sh", **arguments(task["run"]))
    python.call(name="Show the output", function=lambda: finish(ran.stdout_lines + ran.stderr_lines))
elif mark is not None and (paths := on_mark("find")):
    raise DeployError(mark["unfinished"].replace("\n", "; ") + f"{' and '.join(paths)} on {host.name}")
