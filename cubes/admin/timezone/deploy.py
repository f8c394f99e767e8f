"""Set the time zone."""

from cubekit.apt import packages
from cubekit.files import edit_file
from cubekit.login import become_root
from cubekit.shell import require, script, succeeds
from former_zone import NOTE
from pyinfra.context import host
from pyinfra.facts.server import Timezone
from pyinfra.operations import server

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
# server.timezone follows links, and would set a zone that is another's alias at every run.
if not succeeds(script('test /etc/localtime -ef "$path"', path=path)):
    present: str = host.get_fact(Timezone)
    # Without a link to a zone, the fact is a path, and systemd takes the zone for UTC.
    former = "Etc/UTC" if present.startswith("/") else present
    edit_file(name="Note the former time zone", path=NOTE, content=lambda noted: noted or f"{former}\n")
    server.timezone(name=f"Change the time zone from {former} to {zone}", timezone=zone)
