"""Compiles the scripts that standard input names, as pyinfra would, and prints their faults as JSON."""

import json
import os
import sys

faults = []
for path in map(os.fsdecode, sys.stdin.buffer.read().split(b"\0")[:-1]):
    try:
        with open(path, encoding="utf-8") as script:
            compile(script.read(), path, "exec")
    except SyntaxError as error:
        faults.append(f"{path}:{error.lineno or 1}: {error.msg}")
    except (OSError, ValueError, RecursionError, MemoryError) as error:
        faults.append(f"{path}: {error}")
json.dump(faults, sys.stdout)
