"""Install the Caddy web server."""

from caddy_source import KEY_PATH, VENDOR
from cubekit.apt import distribution, packages, repository
from cubekit.caddy import CADDYFILE, IMPORT_SITES, SITES, TLS_FILE, TLS_OFF, reloading
from cubekit.files import edit_file, with_line
from cubekit.login import become_root
from pyinfra.context import host
from pyinfra.operations import systemd

RELEASES_WITHOUT_CADDY = {"bullseye", "focal", "jammy"}

tls = {True: "auto", "true": "auto", False: "off", "false": "off"}.get(host.data.TLS, host.data.TLS)


def with_choice(text: str) -> str:
    """Record the choice. With none, as when caddy:spa pulls this cube in, keep the present one."""
    if tls == "off":
        # The directive stays for the sites that import it, until each is deployed again.
        return with_line(TLS_OFF)(text)
    if not tls and text:
        return text
    return "# automatic\n" if tls in ("", "auto") else f"tls {tls}\n"


become_root()
if distribution().release in RELEASES_WITHOUT_CADDY:
    repository(
        VENDOR,
        url="https://dl.cloudsmith.io/public/caddy/stable/deb/debian",
        suite="any-version main",
        key_url="https://dl.cloudsmith.io/public/caddy/stable/gpg.key",
        key_path=KEY_PATH,
    )
packages(name="Install Caddy", names=["caddy", "ca-certificates", "curl"])
with reloading(
    "Reload Caddy",
    paths=[TLS_FILE, CADDYFILE],
    sites=f"{SITES}/*.caddy",
    hint="choose a TLS that gives every site a certificate; `journalctl -u caddy` says why this one did not",
):
    edit_file(name="Choose the certificates", path=TLS_FILE, content=with_choice)
    edit_file(name="Import the folder of sites", path=CADDYFILE, content=with_line(IMPORT_SITES))
systemd.service(name="Enable and start Caddy", service="caddy", enabled=True)
