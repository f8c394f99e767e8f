"""Serve a web application through Caddy."""

import sys

from pyinfra.context import host
from pyinfra.facts.files import FileContents
from pyinfra.operations import files

sys.path.append("../..")
from cubekit.caddy import SITES, TLS_FILE, TLS_OFF, reloading
from cubekit.login import become_root
from cubekit.shell import words

become_root()
domains = list(dict.fromkeys(words(host.data.DOMAIN.lower())))
path = f"{SITES}/{domains[0].replace('*', '_')}.caddy"
plain = TLS_OFF in (host.get_fact(FileContents, path=TLS_FILE) or [])

with reloading(
    "Reload Caddy",
    paths=[path],
    sites=path,
    hint=f"first fill ROOT or start the application at PORT; to go ahead all the same, delete {path}",
):
    files.template(
        name=f"Serve {', '.join(domains)}",
        src="site.caddy.j2",
        dest=path,
        mode="644",
        create_remote_dir=False,
        addresses=[f"http://{domain}" if plain else domain for domain in domains],
        tls_file="" if plain else TLS_FILE,
        root=host.data.ROOT,
        port=host.data.PORT,
    )
