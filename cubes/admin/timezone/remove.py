"""Go back to the former time zone."""

from cubekit.files import remove_file
from cubekit.login import become_root
from cubekit.shell import output, script
from former_zone import NOTE
from pyinfra.operations import server

become_root()
if former := output(script('[ ! -e "$note" ] || cat "$note"', note=NOTE)):
    server.timezone(name=f"Go back to the time zone {former}", timezone=former)
remove_file(name="Forget the former time zone", path=NOTE)
