"""Forget a Wi-Fi network."""

from cubekit.login import become_root
from cubekit.wifi import remove_profile
from pyinfra.context import host

remove_profile(host.data.CONNECTION_NAME or host.data.SSID, become_root())
