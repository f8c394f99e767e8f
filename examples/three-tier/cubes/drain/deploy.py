"""Caddy avoids a backend while a file has its name."""

from pyinfra.context import host
from pyinfra.operations import files, server

files.file(name="Drain the backend", path=f"/var/lib/shop/drained/{host.data.BACKEND}", _sudo=True)
server.shell(name="Let its requests end", commands="sleep 1")
