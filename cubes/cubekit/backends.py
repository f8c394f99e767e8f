"""The backends of a site of caddy:proxy, and which of them are drained.

A reload of Caddy can drop a connection that is just being made, and closes every WebSocket.
So a backend is drained by a file that Caddy looks for at each request, and the site has a
route ready for each single backend being out. Only other cases need a reload.
"""

import re
from typing import NamedTuple

from .caddy import SITES, Site
from .shell import output, script

# Seconds between two health checks.
HEALTH_INTERVAL = 2
# Each route checks its backends by itself, so with more of them the checks would become a load.
_MOST_READY_ROUTES = 8


class Backends(NamedTuple):
    """What a site passes its requests to."""

    site: Site
    addresses: list[str]
    health_path: str
    # The markers that exist, also those of backends which the site no longer has.
    markers: frozenset[str]

    @property
    def file(self) -> str:
        return f"{self.site.stem}+backends"

    def marker(self, address: str) -> str:
        """Return the file whose presence drains a backend."""
        return f"{self.site.stem}+drained-{re.sub(r'[^a-z0-9.-]', '_', address)}"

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
        if len(self.drained) > bool(ready):
            lines += self._route("*", without=self.drained)
        for number, address in enumerate(ready, 1):
            marker = self.marker(address).removeprefix(SITES)
            lines += [f"@drained{number} file {{", f"\troot {SITES}", f"\ttry_files {marker}", "}"]
            lines += self._route(f"@drained{number}", without=[address])
        # Even when it is not reached, this route keeps Caddy counting the requests of every backend.
        return "".join(f"{line}\n" for line in [*lines, *self._route("*", without=[])])

    def _route(self, matcher: str, *, without: list[str]) -> list[str]:
        addresses = [address for address in self.addresses if address not in without]
        if not addresses:
            return [f"respond {matcher} 503"]
        # A request that reaches no backend is tried at another, for longer than a health check takes to come round.
        options = [f"lb_try_duration {HEALTH_INTERVAL + 2}s"]
        if self.health_path:
            options += [f"health_uri {self.health_path}", f"health_interval {HEALTH_INTERVAL}s"]
        return [f"reverse_proxy {matcher} {' '.join(addresses)} {{", *(f"\t{option}" for option in options), "}"]


_READ = """
    ! grep -qsF "import $stem+backends" "$stem.caddy" || grep -E '^# (backends|health):' "$stem+backends" || true
    ls -d "$stem"+drained-* 2>/dev/null || true
"""


def backends_on_host(site: Site) -> Backends:
    """Read a site's backends. It has no addresses unless caddy:proxy wrote it."""
    lines = output(script(_READ, stem=site.stem)).splitlines()
    notes = {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}
    markers = frozenset(line for line in lines if line.startswith(SITES))
    return Backends(site, notes.get("# backends", "").split(), notes.get("# health", ""), markers)
