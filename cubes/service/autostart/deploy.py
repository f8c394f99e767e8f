"""Start a systemd unit at boot, or stop doing so."""

from cubekit.login import become_root
from cubekit.shell import require, script
from pyinfra.context import host
from unit_switch import switch

login = become_root()
unit: str = host.data.SERVICE_NAME or host.data.APP

require(
    name=f"Require the unit {unit}",
    that=script('[ "$(systemctl show --value -p LoadState -- "$unit")" != not-found ]', unit=unit),
    problem=f"there is no unit {unit}",
    hint="check the spelling, or install its unit file first",
)
switch(unit, login, start=host.data.AUTOSTART)
