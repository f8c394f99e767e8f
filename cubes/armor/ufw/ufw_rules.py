"""What ufw's rules say about a port."""

import re
from ipaddress import ip_address, ip_network
from typing import NamedTuple

ANYWHERE = ("0.0.0.0/0", "::/0")

# As ufw stores an incoming rule. The names of applications may come before the direction.
_STORED = re.compile(
    r"^### tuple ### (allow|limit|deny|reject)\S* (\S+) (\S+) (\S+) (\S+) (\S+)(?: \S+ \S+)?"
    r" in(?:_(\S+))?(?: comment=(\w+))?$",
    re.MULTILINE,
)


def _numbers(ports: str) -> set[int]:
    ranges = [part.split(":") for part in ports.replace("any", "1:65535").split(",")]
    return {number for ends in ranges for number in range(int(ends[0]), int(ends[-1]) + 1)}


class Rule(NamedTuple):
    """A rule for incoming traffic."""

    action: str
    protocol: str
    ports: str
    destination: str
    source_ports: str
    source: str
    interface: str
    hex_comment: str

    def __str__(self) -> str:
        interface = f" on {self.interface}" if self.interface else ""
        return f"{self.action} in{interface} from {self.source} to {self.destination} port {self.port}"

    @property
    def port(self) -> str:
        """The ports as ufw's commands spell them."""
        return f"{self.ports}/{self.protocol}".removesuffix("/any")

    @property
    def allows(self) -> bool:
        return self.action in ("allow", "limit")

    @property
    def for_everyone(self) -> bool:
        everywhere = self.source in ANYWHERE and self.destination in ANYWHERE
        return everywhere and self.source_ports == "any" and not self.interface

    def touches(self, port: str) -> bool:
        """Say whether the rule is about any part of a port such as 80, 80/tcp or 8000:8010/udp."""
        numbers, _, protocol = port.partition("/")
        same_protocol = self.protocol in ("any", protocol) or not protocol
        return same_protocol and not _numbers(self.ports).isdisjoint(_numbers(numbers))

    def covers(self, port: str) -> bool:
        """Say whether the rule is about all of a port."""
        numbers, _, protocol = port.partition("/")
        return self.protocol in ("any", protocol) and _numbers(self.ports) >= _numbers(numbers)


def parse(stored: str) -> list[Rule]:
    """Return the incoming rules in the text of user.rules and user6.rules, in order."""
    return [Rule(*fields) for fields in _STORED.findall(stored)]


def is_open(rules: list[Rule], port: str) -> bool:
    """Say whether a port is open to all but those whom a rule bans."""
    decisive = (rule for rule in rules if rule.for_everyone and (rule.covers if rule.allows else rule.touches)(port))
    return next((rule.allows for rule in decisive), False)


def restriction(rules: list[Rule], port: str) -> Rule | None:
    """Return a rule that closes a port, or that opens it to some only.

    A ban is no restriction: it stays ahead of a rule that is added.
    """
    for rule in rules:
        narrows = rule.ports != "any" and not rule.for_everyone if rule.allows else rule.for_everyone
        if narrows and rule.touches(port):
            return rule
    return None


def private_entrance(rules: list[Rule], client: str, interfaces: list[str]) -> Rule | None:
    """Return a rule that opens all ports to the client's network or interface, as for a VPN."""
    for rule in rules:
        if client and rule.allows and rule.ports == "any" and not rule.for_everyone:
            from_client = ip_address(client.partition("%")[0]) in ip_network(rule.source, strict=False)
            if from_client and rule.interface in ("", *interfaces):
                return rule
    return None
