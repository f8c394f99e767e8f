"""Turn on the firewall."""

import sys

from pyinfra.context import host

sys.path.append("../..")
from cubekit.apt import packages
from cubekit.shell import Shell, ensure, words
from cubekit.sshd import listening_ports
from cubekit.systemd import service

WEB = ["80/tcp", "443/tcp", "443/udp"]
OPEN = 'ufw show added | grep -qE "^ufw (allow|limit) $port( comment |$)"'

# A rule that denies the very same port has to go first, or ufw skips the new one.
OPEN_FIRST = """
    ufw allow "$port"
    ufw delete allow "$port"
    ufw prepend allow "$port" comment 'nopy ssh'
"""

ssh_ports = listening_ports()
extra_ports = words(host.data.ALLOW_PORTS)

packages(name="Install ufw", names=["ufw"])
for port in (f"{number}/tcp" for number in ssh_ports):
    ensure(
        name=f"Allow SSH on {port}",
        do=Shell(OPEN_FIRST, port=port),
        unless=Shell(OPEN, port=port),
    )
for port in WEB:
    if host.data.ALLOW_HTTP:
        ensure(
            name=f"Allow the web on {port}",
            do=Shell("""ufw allow "$port" comment 'nopy web' """, port=port),
            unless=Shell(OPEN, port=port),
        )
    elif port not in extra_ports and port.removesuffix("/tcp") not in ssh_ports:
        ensure(
            name=f"Close {port} if this cube opened it",
            do=Shell('ufw delete allow "$port"', port=port),
            unless=Shell("""! ufw show added | grep -F " $port comment 'nopy web'" """, port=port),
        )
for port in extra_ports:
    ensure(
        name=f"Allow {port}",
        do=Shell('ufw allow "$port"', port=port),
        unless=Shell(OPEN, port=port),
    )
ensure(
    name="Deny all else that comes in",
    do=Shell("ufw default deny incoming"),
    unless=Shell("""grep -qE '^DEFAULT_INPUT_POLICY="(DROP|REJECT)"' /etc/default/ufw"""),
)
ensure(
    name="Turn the firewall on",
    do=Shell("ufw --force enable"),
    unless=Shell("ufw status | grep -qx 'Status: active'"),
)
service("ufw")
