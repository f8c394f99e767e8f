"""Go back to the former time zone."""

from cubekit.files import remove_file
from cubekit.login import become_root
from cubekit.shell import output, script
from zone_setting import NOTE, set_zone

become_root()
if former := output(script('[ ! -e "$note" ] || cat "$note"', note=NOTE)):
    set_zone(f"Go back to the time zone {former}", former)
remove_file(name="Forget the former time zone", path=NOTE)
