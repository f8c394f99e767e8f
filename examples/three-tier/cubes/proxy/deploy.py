"""Spread the visitors over the backends. Draining one needs no reload, which could drop a connection."""

from pyinfra.operations import files

files.template(name="List the backends", src="Caddyfile.j2", dest="/etc/caddy/Caddyfile", mode="644", _sudo=True)
