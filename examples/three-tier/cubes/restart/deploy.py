"""Restart a service."""

from pyinfra.context import host
from pyinfra.operations import systemd

systemd.service(name="Restart the service", service=host.data.UNIT, restarted=True, daemon_reload=True, _sudo=True)
