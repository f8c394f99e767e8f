"""Imports pyinfra, less some work that its libraries would waste. This comes before all else."""

import functools
import importlib
import sys
from importlib import metadata

from nopy_patch import replaced


def patch_for_gevent() -> None:
    """pyinfra_cli does that on import, and gevent would read every package's entry points for each module."""
    read_once = functools.cache(metadata.entry_points)
    with replaced(metadata, entry_points=lambda **wanted: read_once().select(**wanted)):
        importlib.import_module("pyinfra_cli")


def import_paramiko_without_invoke() -> None:
    """paramiko does without that large package, and pyinfra puts its own stand-in in its place."""
    if "invoke" not in sys.modules:
        sys.modules["invoke"] = None  # type: ignore[assignment]
        try:
            importlib.import_module("paramiko")
        finally:
            del sys.modules["invoke"]


patch_for_gevent()
import_paramiko_without_invoke()
