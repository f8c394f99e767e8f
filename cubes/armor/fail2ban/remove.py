"""Remove fail2ban.

The jail cannot go alone: the package's own would take over, without IGNORE_IPS.
"""

from cubekit.apt import remove_packages
from cubekit.files import remove_file
from cubekit.login import become_root
from cubekit.shell import output, require, script
from jail_file import JAIL
from pyinfra.context import host

OTHER_JAILS = """
    for file in /etc/fail2ban/jail.local /etc/fail2ban/jail.d/*.conf /etc/fail2ban/jail.d/*.local; do
        [ ! -f "$file" ] || [ "$file" = "$jail" ] || dpkg-query -S "$file" >/dev/null 2>&1 || echo "$file"
    done
"""
BANNED = "banned=$(fail2ban-client get sshd banip 2>/dev/null) || exit 0; echo $banned"

become_root()
others = output(script(OTHER_JAILS, jail=JAIL)).split()
require(
    name="Require that fail2ban has no other work",
    that=not others,
    problem=f"refusing to remove fail2ban: it also has jails in {', '.join(others)}",
    hint=f"move those files away first, or delete {JAIL} and restart fail2ban yourself",
)
if not host.data.PURGE:
    banned = output(script(BANNED)).split()
    require(
        name="Require that no ban would be lifted",
        that=not banned,
        problem=f"refusing to lift bans: fail2ban holds {len(banned)}, such as that of {''.join(banned[:1])}",
        hint="set PURGE=true to lift them",
    )
remove_packages(name="Remove fail2ban", names=["fail2ban"], purge=host.data.PURGE)
remove_file(name="Remove the jail", path=JAIL)
