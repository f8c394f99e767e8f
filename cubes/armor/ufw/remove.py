"""Turn off the firewall, and take the cube's rules away."""

from cubekit.kernel import SET_AGAIN
from cubekit.login import become_root
from cubekit.shell import require, words
from cubekit.transaction import transaction
from pyinfra.context import host
from pyinfra.operations import server
from ufw_state import FILES, PORT_COMMENT, SSH_COMMENT, WEB_COMMENT, each, read_firewall

login = become_root()
firewall = read_firewall(login)
ours = {port for comment in (SSH_COMMENT, WEB_COMMENT, PORT_COMMENT) for port in firewall.marked(comment)}
ours.update(filter(firewall.plainly_allows, words(host.data.ALLOW_PORTS)))

if firewall.active:
    limits = [str(rule) for rule in firewall.incoming if rule.action != "allow" or not rule.for_everyone]
    if firewall.has_other_rules:
        limits.append("a rule for outgoing or routed traffic")
    # The cube makes a rule for SSH only in a firewall that is not at work yet.
    if not firewall.marked(SSH_COMMENT):
        limits.append("the policy of a firewall that was set up by someone else")
    require(
        name="Require that no restriction would be lifted",
        that=not limits,
        problem=f"refusing to turn the firewall off, which would lift this: {''.join(limits[:1])}",
        hint="run `ufw disable` yourself first; to close single ports, deploy with CLOSE_PORTS",
    )

with transaction(
    "Prove that SSH gets through",
    paths=FILES,
    undo=f"ufw disable; ufw --force enable; {SET_AGAIN}" if firewall.active else "",
    keep_login=login,
    hint="see whether the login relies on a rule in /etc/ufw/before.rules",
):
    if firewall.active:
        server.shell(name="Turn the firewall off", commands="ufw disable")
    each("Remove the rules for", "delete allow", sorted(ours))
