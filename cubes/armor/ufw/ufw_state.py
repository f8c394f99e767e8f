"""Reading and changing the firewall."""

import re
from typing import NamedTuple

from cubekit.login import Login
from cubekit.shell import output, script
from pyinfra.operations import server
from ufw_rules import Rule, parse

# The comments by which the cube knows its own rules.
SSH_COMMENT = "nopy ssh"
PORT_COMMENT = "nopy port"
WEB_COMMENT = "nopy web"
FILES = ["/etc/ufw/user.rules", "/etc/ufw/user6.rules", "/etc/ufw/ufw.conf", "/etc/default/ufw"]

READ = """
    cat $files 2>/dev/null | grep -E '^(### tuple|DEFAULT_INPUT_POLICY)' || true
    ufw status 2>/dev/null | grep ^Status || true
    [ -z "$server" ] || ip -o address show to "${server%%%*}" | awk '{ print "Interface:", $2 }'
"""


class Firewall(NamedTuple):
    """The firewall as it is now."""

    incoming: list[Rule]
    has_other_rules: bool
    active: bool
    denies: bool
    login_interfaces: list[str]

    def marked(self, comment: str) -> list[str]:
        """Return the ports of the rules that have a comment."""
        return sorted({rule.port for rule in self.incoming if rule.hex_comment == comment.encode().hex()})

    def plainly_allows(self, port: str) -> bool:
        """Say whether there is the very rule that `ufw allow PORT` makes."""
        return any(rule.action == "allow" and rule.for_everyone and rule.port == port for rule in self.incoming)


def read_firewall(login: Login) -> Firewall:
    """Read ufw's files and state. Without ufw, the firewall is off and has no rules."""
    found = output(script(READ, files=" ".join(FILES), server=login.server))
    incoming = parse(found)
    return Firewall(
        incoming=incoming,
        has_other_rules=found.count("### tuple") > len(incoming),
        active="Status: active" in found,
        denies=bool(re.search('^DEFAULT_INPUT_POLICY="(DROP|REJECT)"', found, re.MULTILINE)),
        login_interfaces=re.findall(r"^Interface: (\S+)", found, re.MULTILINE),
    )


def each(name: str, command: str, ports: list[str], comment: str = "") -> None:
    """Run a command of ufw for each port."""
    if ports:
        loop = f'for port in $ports; do ufw {command} "$port" ${{comment:+comment "$comment"}}; done'
        server.shell(name=f"{name} {', '.join(ports)}", commands=script(loop, ports=" ".join(ports), comment=comment))
