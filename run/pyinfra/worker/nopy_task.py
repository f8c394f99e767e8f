"""A deploy script that runs a shell task. The values travel on standard input, so that none is on a command line."""

import json
import os
import shlex
from typing import Any

from pyinfra.context import host
from pyinfra.operations import python, server

RUN_VARIABLES = ("NOPY_RUN", "NOPY_ON_FAILURE")

task: dict[str, Any] = host.data.nopy_task


def as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def arguments(command: str) -> dict[str, Any]:
    exports = [f"export {key}={shlex.quote(as_text(host.data.get(key)))}" for key in task["keys"]]
    exports += [f"export {name}={shlex.quote(os.environ[name])}" for name in RUN_VARIABLES if name in os.environ]
    return {"_stdin": "\n".join([*exports, f"{{ {command}; }} </dev/null"]), "_sudo": task["sudo"]}


def show(lines: list[str]) -> None:
    for line in lines:
        print(f"[{host.name}] {line}")


if "unless" not in task or not host.run_shell_command("sh", **arguments(task["unless"]))[0]:
    ran = server.shell(name=task["name"], commands="sh", **arguments(task["run"]))
    python.call(name="Show the output", function=lambda: show(ran.stdout_lines + ran.stderr_lines))
