"""Caddy's own repository, for the releases that lack its package."""

VENDOR = "caddy-stable"
KEY_PATH = f"/etc/apt/keyrings/{VENDOR}.asc"
