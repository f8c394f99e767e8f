"""Take a site away. What it served stays."""

from cubekit.caddy import remove_site
from cubekit.login import become_root
from pyinfra.context import host

become_root()
remove_site(host.data.DOMAIN)
