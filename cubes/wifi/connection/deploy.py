"""Connect to a Wi-Fi network."""

from cubekit.login import become_root
from cubekit.wifi import profile, radio
from pyinfra.context import host

become_root()
profile(
    host.data.CONNECTION_NAME or host.data.SSID,
    device=radio(host.data.INTERFACE),
    ssid=host.data.SSID,
    password="" if host.data.OPEN else host.data.PASSWORD,
    autoconnect=host.data.AUTOCONNECT,
    activate=host.data.ACTIVATE,
    settings={
        "wifi": {"mode": "infrastructure"},
        "ipv4": {"method": "auto"},
        "ipv6": {"method": "auto"},
    },
)
