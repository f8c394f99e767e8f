"""Ban addresses that keep failing to log in."""

import sys

from pyinfra.context import host

sys.path.append("../..")
from cubekit.apt import packages
from cubekit.files import file
from cubekit.shell import Shell, words
from cubekit.sshd import listening_ports
from cubekit.systemd import service

jail = f"""\
# Written by the cube armor:fail2ban.
[sshd]
enabled = true
backend = systemd
journalmatch = _SYSTEMD_UNIT=ssh.service + _COMM=sshd + _COMM=sshd-session
port = {",".join(listening_ports()) or "ssh"}
banaction = nftables-multiport
maxretry = {host.data.MAX_RETRIES}
findtime = 10m
bantime = {host.data.BAN_TIME}
"""
if host.data.IGNORE_IPS.strip():
    jail += f"ignoreip = {' '.join(words(host.data.IGNORE_IPS))}\n"

RESTART = """
    fail2ban-client --test
    systemctl restart fail2ban
    for _ in $(seq 60); do
        fail2ban-client status sshd >/dev/null 2>&1 && exit 0
        sleep 0.5
    done
    fail2ban-client status sshd
"""

packages(name="Install fail2ban", names=["fail2ban", "python3-systemd", "nftables"])
file(
    name="Watch sshd in the journal",
    path="/etc/fail2ban/jail.d/nopy-sshd.local",
    content=jail,
    apply=Shell(RESTART),
    recover=Shell("systemctl start fail2ban"),
)
service("fail2ban")
