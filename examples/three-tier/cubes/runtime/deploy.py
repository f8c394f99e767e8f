"""Add the account that the application runs as."""

from pyinfra.operations import server

server.user(name="Add the user shop", user="shop", system=True, home="/opt/shop", ensure_home=False, _sudo=True)
