"""Remove packages with apt."""

import re

from cubekit.apt import remove_packages
from cubekit.login import become_root
from cubekit.shell import output, require, script, words
from pyinfra.context import host

# The host cannot undo a removal, and a fresh login says nothing about the next boot.
WAY_IN = re.compile(
    r"openssh-(server|sftp-server)|dropbear.*|systemd(-sysv|-resolved|-boot.*)?|udev|dbus|lib(pam|nss)-.*|sssd.*"
    r"|ifupdown.*|netplan.*|network-manager|dhcpcd.*|isc-dhcp-client|iproute2|wpasupplicant|iwd|firmware-.*"
    r"|tailscale|wireguard.*|openvpn|linux-image-.*|grub.*"
)
# dpkg knows a program by only one of /bin and /usr/bin.
OWNERS = """
    for program in "$(getent passwd "$account" | cut -d: -f7)" $sudo; do
        for path in "$program" "$(readlink -f "$program")"; do
            dpkg-query -S "${path#/usr}" "/usr${path#/usr}" 2>/dev/null | sed -n '/^diversion/!s/:.*//p'
        done
    done
"""

login = become_root()
names = [re.split("[=/]", name)[0] for name in words(host.data.PACKAGES)]

if login.server:
    owners = output(script(OWNERS, account=login.user, sudo="" if login.user == "root" else "/usr/bin/sudo")).split()
    bare = [name.partition(":")[0] for name in names]
    needed = " ".join(name for name in bare if name in owners or WAY_IN.fullmatch(name))
    require(
        name="Require that logins do not need the packages",
        that=not needed,
        problem=f"refusing to remove {needed}: that could lock {login.user} out, now or at the next boot",
        hint="take it out of PACKAGES, and remove it from the host's console once something else does its job",
    )
remove_packages(name="Remove the packages", names=names, purge=host.data.PURGE)
