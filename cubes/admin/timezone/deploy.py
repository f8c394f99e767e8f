"""Set the time zone."""

from cubekit.apt import packages
from cubekit.files import edit_file
from cubekit.login import become_root
from cubekit.shell import output, require, script, succeeds
from pyinfra.context import host
from zone_setting import NOTE, PRESENT, set_zone

become_root()
zone: str = host.data.TIMEZONE
path = f"/usr/share/zoneinfo/{zone}"

packages(name="Install the time zones", names=["tzdata"])
require(
    name=f"Require the time zone {zone}",
    that=script('[ "$(head -c 4 "$path")" = TZif ]', path=path),
    problem=f"there is no time zone {zone}",
    hint="choose one from `timedatectl list-timezones`",
)
# The files are compared, since a zone may be another's alias.
if not succeeds(script('test /etc/localtime -ef "$path"', path=path)):
    present = output(PRESENT)
    # Without a link to a zone, systemd takes it for UTC.
    former = "Etc/UTC" if present.startswith("/") else present
    edit_file(name="Note the former time zone", path=NOTE, content=lambda noted: noted or f"{former}\n")
    set_zone(f"Change the time zone from {former} to {zone}", zone)
