"""Where the Caddy cubes keep their configuration."""

from .shell import Shell

CADDYFILE = "/etc/caddy/Caddyfile"
SITES = "/etc/caddy/nopy"

# Holds the `tls` directive that each site imports, or a comment in its place.
TLS_FILE = f"{SITES}/tls"
TLS_OFF = "# off"

# Validating opens logs and creates keys, which have to belong to the service's user.
RELOAD = Shell(
    """
    runuser -u caddy -- caddy validate --adapter caddyfile --config "$config"
    systemctl reload-or-restart caddy
    """,
    config=CADDYFILE,
)
