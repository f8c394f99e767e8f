"""Put a site in front of its backends."""

from cubekit.backends import backends_on_host
from cubekit.caddy import reloading, site_for, static_files, write_site
from cubekit.files import edit_file, remove_file
from cubekit.login import become_root
from cubekit.shell import output, require, script, succeeds, warn
from cubekit.values import items
from pyinfra.context import host

# Without curl, as in a check before Caddy is installed, nothing can be said.
ONE_ANSWERS = """
    command -v curl || exit 0
    set -f
    for address in $addresses; do
        ! curl -qfsg --noproxy '*' --max-time 2 -o /dev/null ${name:+-H "Host: $name"} "http://$address$path" || exit 0
    done
    exit 1
"""

site = site_for(host.data.DOMAIN)
addresses = [address.lower() for address in items(host.data.BACKENDS)]
health_path: str = host.data.HEALTH_PATH
health_host: str = host.data.HEALTH_PATH_HOST
prefixes = [path.rstrip("/") for path in items(host.data.BACKEND_PATHS)]
application: str = host.data.SITE_OF
owner_file = f"{site.stem}+application"

become_root()
if application:
    owner = output(script('cat "$file" 2>/dev/null || true', file=owner_file))
    require(
        name="Require that the site is no other application's",
        that=owner in ("", application),
        problem=f"{site.names[0]} serves {owner}, and a site has only one application",
        hint=f"give {application} its own DOMAIN; to hand the site over, first run caddy:proxy with the new BACKENDS",
    )
backends = backends_on_host(site)._replace(addresses=addresses, health_path=health_path, health_host=health_host)
for address in backends.drained:
    warn(f"{address} stays drained until caddy:drain puts it back")
if health_path and not succeeds(script(ONE_ANSWERS, addresses=" ".join(addresses), path=health_path, name=health_host)):
    warn(f"no backend answers at HEALTH_PATH={health_path}; until one does, the site is down")
with reloading(
    "Reload Caddy",
    paths=[site.file, backends.file],
    sites=site.file,
    hint="check that BACKENDS answer at HEALTH_PATH; to go ahead all the same, uninstall the site first",
):
    edit_file(name=f"List the backends {', '.join(addresses)}", path=backends.file, content=backends.routes())
    write_site(
        host.data.DOMAIN,
        "site.caddy.j2",
        backends_file=backends.file,
        backend_paths=[prefix + below for prefix in prefixes for below in ("", "/*")],
        static_files=static_files(host.data.STATIC_ROOT),
    )
if application:
    edit_file(name=f"Note that it serves {application}", path=owner_file, content=f"{application}\n")
else:
    remove_file(name="Forget which application it served", path=owner_file)
