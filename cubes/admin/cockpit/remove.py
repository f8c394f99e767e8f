"""Remove the Cockpit web console."""

from cubekit.apt import remove_packages
from cubekit.login import become_root
from pyinfra.context import host

become_root()
# The package cockpit only names the others.
remove_packages(
    name="Remove Cockpit", names=["cockpit", "cockpit-ws", "cockpit-system", "cockpit-bridge"], purge=host.data.PURGE
)
