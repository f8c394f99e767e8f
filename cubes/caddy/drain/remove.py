"""Put a backend back."""

from cubekit.login import become_root
from draining import set_drained
from pyinfra.context import host

become_root()
set_drained(host.data.DOMAIN, host.data.BACKEND, False, wait=0, force=host.data.FORCE)
