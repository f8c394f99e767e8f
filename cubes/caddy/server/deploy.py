"""Install the Caddy web server."""

import sys

from pyinfra.context import host

sys.path.append("../..")
from cubekit.apt import distribution, packages, repository
from cubekit.caddy import CADDYFILE, RELOAD, SITES, TLS_FILE, TLS_OFF
from cubekit.files import file, with_line
from cubekit.systemd import service

RELEASES_WITHOUT_CADDY = {"bullseye", "focal", "jammy"}
DIRECTIVES = {"auto": "# automatic", "true": "# automatic", "off": TLS_OFF, "false": TLS_OFF}

tls = str(host.data.TLS).lower() if isinstance(host.data.TLS, bool) else host.data.TLS


def with_choice(text: str) -> str:
    """Keep the present choice when none is made, as when caddy:spa pulls this cube in."""
    if text and not tls:
        return text
    return DIRECTIVES.get(tls or "auto", f"tls {tls}") + "\n"


if distribution().release in RELEASES_WITHOUT_CADDY:
    repository(
        "caddy-stable",
        url="https://dl.cloudsmith.io/public/caddy/stable/deb/debian",
        suite="any-version main",
        key_url="https://dl.cloudsmith.io/public/caddy/stable/gpg.key",
        key_path="/etc/apt/keyrings/caddy-stable.asc",
    )
packages(name="Install Caddy", names=["caddy", "ca-certificates"])
file(name="Choose the certificates", path=TLS_FILE, content=with_choice, apply=RELOAD)
file(
    name="Import the folder of sites",
    path=CADDYFILE,
    content=with_line(f"import {SITES}/*.caddy"),
    apply=RELOAD,
)
service("caddy")
