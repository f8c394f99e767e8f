"""Serve a web application through Caddy."""

from cubekit.caddy import reloading, site_for, static_files, write_site
from cubekit.login import become_root
from pyinfra.context import host

site = site_for(host.data.DOMAIN)

become_root()
with reloading(
    "Reload Caddy",
    paths=[site.file],
    sites=site.file,
    hint="first fill ROOT or start the application at PORT; to go ahead all the same, uninstall the site first",
):
    write_site(host.data.DOMAIN, "site.caddy.j2", static_files=static_files(host.data.ROOT), port=host.data.PORT)
