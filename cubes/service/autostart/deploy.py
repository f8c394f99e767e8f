"""Start a systemd unit at boot, or stop doing so."""

import sys

from pyinfra.context import host

sys.path.append("../..")
from cubekit.shell import Shell, ensure, require
from cubekit.systemd import service

STOPPED = """
    case $(systemctl is-enabled -- "$unit") in enabled*) exit 1 ;; esac
    case $(systemctl is-active -- "$unit") in inactive | failed) ;; *) exit 1 ;; esac
"""

unit: str = host.data.SERVICE_NAME or host.data.APP

require(
    name=f"Require the unit {unit}",
    that=Shell('test "$(systemctl show --value -p LoadState -- "$unit")" != not-found', unit=unit),
    problem=f"there is no unit {unit}",
    hint="check the spelling, or install its unit file first",
)
if host.data.AUTOSTART:
    service(unit)
else:
    ensure(
        name=f"Stop and disable {unit}",
        do=Shell('systemctl disable --now -- "$unit"', unit=unit),
        unless=Shell(STOPPED, unit=unit),
    )
