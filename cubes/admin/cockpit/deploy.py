"""Install the Cockpit web console."""

import sys

sys.path.append("../..")
from cubekit.apt import packages
from cubekit.systemd import service

# Its recommended packages would bring NetworkManager, which can take over the network.
packages(name="Install Cockpit", names=["cockpit"], recommends=False)
service("cockpit.socket")
