"""No longer install updates every day."""

from cubekit.apt import remove_packages
from cubekit.files import remove_file
from cubekit.login import become_root
from pyinfra.context import host
from unattended_file import SETTINGS

become_root()
# The package turns itself on, so it has to go too.
remove_packages(name="Remove unattended-upgrades", names=["unattended-upgrades"], purge=host.data.PURGE)
remove_file(name="Remove the settings", path=SETTINGS)
