"""Install the Cockpit web console."""

from cubekit.apt import packages
from cubekit.login import become_root
from pyinfra.operations import systemd

become_root()
# Its recommended packages would bring NetworkManager, which can take over the network.
packages(name="Install Cockpit", names=["cockpit"], recommends=False)
systemd.service(name="Enable and start Cockpit", service="cockpit.socket", enabled=True)
