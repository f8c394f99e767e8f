"""Undo shop:drain."""

from pyinfra.context import host
from pyinfra.operations import files

files.file(name="Enable the backend", path=f"/var/lib/shop/drained/{host.data.BACKEND}", present=False, _sudo=True)
