"""Turn on the firewall."""

import re
import sys

from pyinfra import logger
from pyinfra.context import host
from pyinfra.operations import server, systemd
from ufw_rules import is_open, parse, private_entrance, restriction

sys.path.append("../..")
from cubekit.apt import packages
from cubekit.login import become_root, ssh_ports
from cubekit.shell import output, require, script, words
from cubekit.transaction import transaction

WEB = ["80/tcp", "443/tcp", "443/udp"]
WEB_COMMENT = "nopy web"
FILES = ["/etc/ufw/user.rules", "/etc/ufw/user6.rules", "/etc/ufw/ufw.conf", "/etc/default/ufw"]

READ = """
    cat $files 2>/dev/null | grep -E '^(### tuple|DEFAULT_INPUT_POLICY)' || true
    ufw status 2>/dev/null | grep ^Status || true
    [ -z "$server" ] || ip -o address show to "${server%%%*}" | awk '{ print "Interface:", $2 }'
"""

login = become_root()
found = output(script(READ, files=" ".join(FILES), server=login.server))
rules = parse(found)
active = "Status: active" in found
denies = bool(re.search('^DEFAULT_INPUT_POLICY="(DROP|REJECT)"', found, re.MULTILINE))
entrance = private_entrance(rules, login.client, re.findall(r"^Interface: (\S+)", found, re.MULTILINE))
ssh = [f"{number}/tcp" for number in ssh_ports(login)]
extra = words(host.data.ALLOW_PORTS)


def unrestricted(ports: list[str]) -> list[str]:
    """Return the ports that are yet to be opened, less those that an administrator has restricted."""
    chosen = []
    for port in ports:
        if is_open(rules, port) or port in extra:
            continue
        # By its number alone: 443/udp would be a way around a rule for 443/tcp.
        if rule := restriction(rules, port.partition("/")[0]) or entrance:
            host.log(f"not opening {port}, which this rule restricts: {rule}", logger.warning)
        else:
            chosen.append(port)
    return chosen


def each(name: str, command: str, ports: list[str], comment: str = "") -> None:
    """Run a command of ufw for each port."""
    if ports:
        loop = f'for port in $ports; do ufw {command} "$port" ${{comment:+comment "$comment"}}; done'
        server.shell(name=f"{name} {', '.join(ports)}", commands=script(loop, ports=" ".join(ports), comment=comment))


closed = [port for port in extra if not is_open(rules, port)]
for port in closed:
    require(
        name=f"Require that {port} is not restricted",
        that=not restriction(rules, port),
        problem=f"refusing to open {port}, which this rule restricts: {restriction(rules, port)}",
        hint="take it out of ALLOW_PORTS, or remove the rule with `ufw delete`",
    )

packages(name="Install ufw", names=["ufw"])
with transaction(
    "Prove that SSH gets through",
    paths=FILES,
    undo="ufw reload" if active else "ufw disable",
    keep_login=login,
    hint=f"see which of `ufw show added` bars {login.client} from port {login.server_port}",
):
    # A firewall that is on already lets this login in, and is to let no one else in.
    each("Allow SSH on", "allow", [] if active and denies else unrestricted(ssh), "nopy ssh")
    if host.data.ALLOW_HTTP:
        each("Allow the web on", "allow", [port for port in unrestricted(WEB) if port not in ssh], WEB_COMMENT)
    else:
        ours = {f"{rule.ports}/{rule.protocol}" for rule in rules if rule.hex_comment == WEB_COMMENT.encode().hex()}
        asked = [port for port in ours if port in ssh + extra or port.partition("/")[0] in extra]
        each("Close", "delete allow", sorted(ours.difference(asked)))
    each("Allow", "allow", closed)
    if not denies:
        server.shell(name="Deny all else that comes in", commands="ufw default deny incoming")
    if not active:
        server.shell(name="Turn the firewall on", commands="ufw --force enable")
    systemd.service(name="Turn it on at boot", service="ufw", enabled=True)
