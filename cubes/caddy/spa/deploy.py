"""Serve a web application through Caddy."""

import sys

from pyinfra.context import host

sys.path.append("../..")
from cubekit.caddy import RELOAD, SITES, TLS_FILE, TLS_OFF
from cubekit.files import file
from cubekit.shell import Shell

domain: str = host.data.DOMAIN.lower()
root: str = host.data.ROOT

plain = Shell('grep -qxF "$off" "$path"', off=TLS_OFF, path=TLS_FILE).succeeds()
directives = [] if plain else [f"import {TLS_FILE}"]
directives.append("encode zstd gzip")
if root:
    directives += [
        f"root * {root}",
        "try_files {path} {path}/index.html /index.html",
        "file_server {\n\t\thide .git .env\n\t}",
    ]
else:
    directives.append(f"reverse_proxy localhost:{host.data.PORT}")

address = f"http://{domain}" if plain else domain
body = "".join(f"\t{directive}\n" for directive in directives)
file(
    name=f"Serve {domain}",
    path=f"{SITES}/{domain}.caddy",
    content=f"# Written by the cube caddy:spa.\n{address} {{\n{body}}}\n",
    apply=RELOAD,
)
