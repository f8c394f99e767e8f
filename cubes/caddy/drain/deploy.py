"""Take a backend out of a site, or put it back."""

from cubekit.login import become_root
from draining import set_drained
from pyinfra.context import host

become_root()
set_drained(
    host.data.DOMAIN,
    host.data.BACKEND,
    host.data.DRAINED,
    wait=host.data.WAIT,
    force=host.data.FORCE,
    hold_sole=host.data.HOLD_SOLE,
)
