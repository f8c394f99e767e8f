"""Publish the pages in public/."""

from pyinfra.context import host
from pyinfra.facts.server import User
from pyinfra.operations import files

files.sync(
    name="Upload the pages",
    src="public",
    dest=host.data.ROOT,
    user="root",
    group="root",
    mode="644",
    dir_mode="755",
    _sudo=host.get_fact(User) != "root",
)
