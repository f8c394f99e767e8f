"""Prints as JSON which pyinfra this Python has, and what keeps it from loading the parts that the worker needs."""

import importlib
import importlib.metadata
import json
import platform
import sys

report = {"Python": platform.python_version(), "Path": sys.path.copy()}
try:
    report["Pyinfra"] = importlib.metadata.version("pyinfra")
    for module in ("pyinfra_cli", "gevent", "paramiko", "pyinfra.connectors.ssh"):
        importlib.import_module(module)
except Exception as error:
    report["Fault"] = f"{type(error).__name__}: {error}"
print("nopy-probe", json.dumps(report))
