"""Turn on the firewall."""

from cubekit.apt import packages
from cubekit.kernel import SET_AGAIN
from cubekit.login import become_root, ssh_ports
from cubekit.shell import require, warn, words
from cubekit.transaction import transaction
from pyinfra.context import host
from pyinfra.operations import server, systemd
from ufw_rules import is_open, private_entrance, restriction
from ufw_state import FILES, PORT_COMMENT, SSH_COMMENT, WEB_COMMENT, each, read_firewall

WEB = ["80/tcp", "443/tcp", "443/udp"]

login = become_root()
firewall = read_firewall(login)
rules, active, denies = firewall.incoming, firewall.active, firewall.denies
entrance = private_entrance(rules, login.client, firewall.login_interfaces)
ssh = [f"{number}/tcp" for number in ssh_ports(login)]
extra = words(host.data.ALLOW_PORTS)
unwanted = words(host.data.CLOSE_PORTS)


def unrestricted(ports: list[str]) -> list[str]:
    """Return the ports that are yet to be opened, less those that an administrator has restricted."""
    chosen = []
    for port in ports:
        if is_open(rules, port) or port in extra + unwanted:
            continue
        # By its number alone: 443/udp would be a way around a rule for 443/tcp.
        if rule := restriction(rules, port.partition("/")[0]) or entrance:
            warn(f"not opening {port}, which this rule restricts: {rule}")
        else:
            chosen.append(port)
    return chosen


closed = [port for port in extra if not is_open(rules, port)]
for port in closed:
    require(
        name=f"Require that {port} is not restricted",
        that=not restriction(rules, port),
        problem=f"refusing to open {port}, which this rule restricts: {restriction(rules, port)}",
        hint="take it out of ALLOW_PORTS, or remove the rule with `ufw delete`",
    )

closing = [port for port in unwanted if firewall.plainly_allows(port)]
staying = [rule for rule in rules if rule.action != "allow" or rule.port not in closing]
for port in unwanted:
    opening = [str(rule) for rule in staying if rule.allows and rule.for_everyone and rule.touches(port)]
    require(
        name=f"Require that no other rule opens {port}",
        that=not opening,
        problem=f"cannot close {port}, which this rule opens: {''.join(opening[:1])}",
        hint="spell it in CLOSE_PORTS as `ufw show added` does, or remove the rule with `ufw delete`",
    )

packages(name="Install ufw", names=["ufw"])
with transaction(
    "Prove that SSH gets through",
    paths=FILES,
    apply=SET_AGAIN,
    undo=f"ufw {'reload' if active else 'disable'}; {SET_AGAIN}",
    keep_login=login,
    hint=f"see which of `ufw show added` bars {login.client} from port {login.server_port}",
):
    # A firewall that is on already lets this login in, and is to let no one else in.
    each("Allow SSH on", "allow", [] if active and denies else unrestricted(ssh), SSH_COMMENT)
    if host.data.ALLOW_HTTP:
        each("Allow the web on", "allow", [port for port in unrestricted(WEB) if port not in ssh], WEB_COMMENT)
    else:
        asked = ssh + extra + [port for port in WEB if port.partition("/")[0] in extra]
        closing += [port for port in firewall.marked(WEB_COMMENT) if port not in asked + closing]
    each("Close", "delete allow", closing)
    each("Allow", "allow", closed, PORT_COMMENT)
    if not denies:
        server.shell(name="Deny all else that comes in", commands="ufw default deny incoming")
    if not active:
        server.shell(name="Turn the firewall on", commands="ufw --force enable")
    systemd.service(name="Turn it on at boot", service="ufw", enabled=True)
