"""Prints as JSON which pyinfra this Python has, and what keeps it from loading the parts that the worker needs."""

import importlib
import importlib.metadata
import json
import platform
from pathlib import Path

folders = []
report: dict[str, object] = {"Python": platform.python_version()}
try:
    distribution = importlib.metadata.distribution("pyinfra")
    report["Pyinfra"] = distribution.version
    folders.append(str(distribution.locate_file("")))
    for name in ("pyinfra_cli", "gevent", "paramiko"):
        folders.append(str(Path(*importlib.import_module(name).__path__).parent))
    importlib.import_module("pyinfra.connectors.ssh")
except Exception as error:
    report["Fault"] = f"{type(error).__name__}: {error}"
print("nopy-probe", json.dumps({**report, "Folders": folders}))
