"""Offer a Wi-Fi access point."""

import sys

from pyinfra.context import host

sys.path.append("../..")
from cubekit.apt import packages
from cubekit.login import become_root
from cubekit.shell import output, require, script
from cubekit.wifi import profile, radio

# The interface with the address that was dialled, and the one that replies leave by.
# A tunnel (link type 65534) or a relay on loopback rides on the default route in turn.
CARRIERS = """
    [ -n "$client" ] || exit 0
    device() { sed -n 's/.* dev \\([^ ]*\\).*/\\1/p'; }
    ip -o address show to "${server%%%*}" | awk '{ print $2 }'
    for name in $(ip -o route get "${client%%%*}" | device); do
        echo "$name"
        if [ "$name" = lo ] || grep -qx 65534 "/sys/class/net/$name/type"; then
            { ip -4 route show default; ip -6 route show default; } | device
        fi
    done
"""

login = become_root()
device = radio(host.data.INTERFACE)
carriers = output(script(CARRIERS, client=login.client, server=login.server)).split()
address: str = host.data.AP_IP

require(
    name="Require an interface that does not carry this connection",
    that=device not in carriers,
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
