"""The backends of a site of caddy:proxy, and which of them are drained.

A reload of Caddy can drop a connection that is just being made, and closes every WebSocket.
So a backend is drained by a file that Caddy looks for at each request, and the site has a
route ready for each single backend being out. Only other cases need a reload.
In the same way, a file has the site hold its requests while a sole backend restarts.
"""

import re
from typing import NamedTuple

from .caddy import SITES, Site
from .shell import output, script

# Seconds between two health checks.
HEALTH_INTERVAL = 2
# Each route checks its backends by itself, so with more of them the checks would become a load.
_MOST_READY_ROUTES = 8
# Seconds for a site that was never held. It is what app:roll asks for by default, which then takes no reload.
_HOLD_TIMEOUT = 60
# Caddy 2.6 has only a GET wait for a backend that is barred, and no other request may be sent twice. So the probe has
# this limit, which is never reached: while it is the latest that a request has seen, the request itself is unsent.
_PROBED = 1000000


class Backends(NamedTuple):
    """What a site passes its requests to."""

    site: Site
    addresses: list[str]
    health_path: str
    health_host: str
    hold_timeout: int
    # The markers that exist, also those of backends which the site no longer has.
    markers: frozenset[str]

    @property
    def file(self) -> str:
        return f"{self.site.stem}+backends"

    def marker(self, address: str) -> str:
        """Return the file whose presence drains a backend."""
        return f"{self.site.stem}+drained-{re.sub(r'[^a-z0-9.-]', '_', address)}"

    @property
    def hold_marker(self) -> str:
        """The file whose presence has requests wait for a sole backend."""
        return f"{self.site.stem}+held"

    @property
    def drained(self) -> list[str]:
        return [address for address in self.addresses if self.marker(address) in self.markers]

    def routes(self) -> str:
        """Return the text of `file`."""
        ready = self.addresses if len(self.addresses) <= _MOST_READY_ROUTES else []
        lines = [
            "# Written by the cubes caddy:proxy and caddy:drain.",
            f"# backends: {' '.join(self.addresses)}",
            f"# health: {self.health_path}",
        ]
        if self.health_host:
            lines.append(f"# health host: {self.health_host}")
        if len(self.drained) > bool(ready):
            lines += self._route("*", without=self.drained)
        for number, address in enumerate(ready, 1):
            lines += _file_matcher(f"@drained{number}", self.marker(address))
            lines += self._route(f"@drained{number}", without=[address])
        if len(self.addresses) == 1:
            lines += [f"# hold: {self.hold_timeout}", *self._holding_route()]
        # Even when it is not reached, this route keeps Caddy counting the requests of every backend.
        return "".join(f"{line}\n" for line in [*lines, *self._route("*", without=[])])

    def _route(self, matcher: str, *, without: list[str]) -> list[str]:
        addresses = [address for address in self.addresses if address not in without]
        if not addresses:
            return [f"respond {matcher} 503"]
        # A request that reaches no backend is tried at another, for longer than a health check takes to come round.
        return _proxy(matcher, addresses, [f"lb_try_duration {HEALTH_INTERVAL + 2}s", *self._health_checks()])

    def _holding_route(self) -> list[str]:
        """Return a route on which a request waits while the backend is stopped or fails.

        Caddy loses a body when it tries a request again, so a probe without one goes first. A failure of
        either bars the backend until a health check has seen it too.
        """
        path = self.health_path or "/"
        waiting = [f"lb_try_duration {self.hold_timeout}s"]
        probe = ["method GET", f"rewrite {path if '?' in path else path + '?'}", f"unhealthy_request_count {_PROBED}"]
        probe += _block("handle_response", ["vars probed true"])
        if self.health_host:
            probe.append(f"header_up Host {self.health_host}")
        if self.health_path:
            waiting.append(f"fail_duration {HEALTH_INTERVAL + 1}s")
            probe.append("unhealthy_status 5xx")
        unsent = f"vars {{http.reverse_proxy.upstream.max_requests}} {_PROBED}"
        retries = [*_block("lb_retry_match", ["method GET"]), *_block("lb_retry_match", [unsent])]
        small = [*_block("file", _looking_for(self.hold_marker)), "header_regexp Content-Length ^[0-9]{1,6}$"]
        return [
            *_file_matcher("@held", self.hold_marker),
            # The backend may stop just after the probe. A body that is named stays in memory, and survives that.
            *_block("@held_and_small", small),
            "vars @held_and_small body {http.request.body}",
            *_proxy("@held", self.addresses, waiting + probe),
            *_proxy("@held", self.addresses, waiting + retries + self._health_checks()),
        ]

    def _health_checks(self) -> list[str]:
        if not self.health_path:
            return []
        headers = _block("health_headers", [f"Host {self.health_host}"]) if self.health_host else []
        return [f"health_uri {self.health_path}", f"health_interval {HEALTH_INTERVAL}s", *headers]


def _file_matcher(name: str, path: str) -> list[str]:
    return _block(f"{name} file", _looking_for(path))


def _looking_for(path: str) -> list[str]:
    return [f"root {SITES}", f"try_files {path.removeprefix(SITES)}"]


def _proxy(matcher: str, addresses: list[str], options: list[str]) -> list[str]:
    return _block(f"reverse_proxy {matcher} {' '.join(addresses)}", options)


def _block(head: str, lines: list[str]) -> list[str]:
    return [f"{head} {{", *(f"\t{line}" for line in lines), "}"]


_READ = """
    ! grep -qsF "import $stem+backends" "$stem.caddy" || grep -E '^# [a-z ]+:' "$stem+backends" || true
    ls -d "$stem"+drained-* "$stem+held" 2>/dev/null || true
"""


def backends_on_host(site: Site) -> Backends:
    """Read a site's backends. It has no addresses unless caddy:proxy wrote it."""
    lines = output(script(_READ, stem=site.stem)).splitlines()
    notes = {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}
    return Backends(
        site,
        addresses=notes.get("# backends", "").split(),
        health_path=notes.get("# health", ""),
        health_host=notes.get("# health host", ""),
        hold_timeout=int(notes.get("# hold", _HOLD_TIMEOUT)),
        markers=frozenset(line for line in lines if line.startswith(SITES)),
    )
