"""No longer run a command on a schedule."""

from cubekit.files import remove_file
from cubekit.login import become_root
from cubekit.own_units import remove_unit
from pyinfra.context import host
from timer_files import own_files

become_root()
name: str = host.data.TIMER
paths = own_files(name)

remove_unit(f"{name}.timer")
remove_unit(f"{name}.service")
remove_file(name="Remove the command", path=paths.command)
remove_file(name="Remove its variables", path=paths.environment, secret=True)
