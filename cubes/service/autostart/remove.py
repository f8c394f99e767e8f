"""Stop a systemd unit, and no longer start it at boot."""

from cubekit.login import become_root
from pyinfra.context import host
from unit_switch import switch

switch(host.data.SERVICE_NAME or host.data.APP, become_root(), start=False)
