"""Offer a Wi-Fi access point."""

from cubekit.apt import packages
from cubekit.login import become_root, carriers
from cubekit.shell import require
from cubekit.wifi import profile, radio
from pyinfra.context import host

login = become_root()
device = radio(host.data.INTERFACE)
address: str = host.data.AP_IP

require(
    name="Require an interface that does not carry this connection",
    that=device not in carriers(login),
    problem=f"refusing to make {device} an access point: it carries this SSH connection",
    hint="connect over another interface, or set INTERFACE to a second radio",
)
packages(name="Install DHCP and NAT", names=["dnsmasq-base", "nftables"])
profile(
    host.data.CONNECTION_NAME or host.data.SSID,
    device=device,
    ssid=host.data.SSID,
    password=host.data.PASSWORD,
    autoconnect=True,
    activate=True,
    settings={
        "wifi": {"mode": "ap", "band": "a" if host.data.BAND[0] in "5aA" else "bg"},
        "wifi-security": {"proto": "rsn;", "pairwise": "ccmp;", "group": "ccmp;"},
        "ipv4": {"method": "shared", "address1": address if "/" in address else f"{address}/24"},
        "ipv6": {"method": "disabled"},
    },
)
