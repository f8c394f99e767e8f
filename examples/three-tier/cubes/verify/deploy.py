"""Fail unless the application answers. A release that does is the one to roll back to."""

from pyinfra.context import host
from pyinfra.facts.server import Command
from pyinfra.operations import files

# A fact changes nothing, so asking does not count as a change.
host.get_fact(Command, "curl -fsS --max-time 5 --retry 10 --retry-delay 1 --retry-all-errors 127.0.0.1:8000/health")
current = host.get_fact(Command, "readlink /opt/shop/current")
files.link(name="Note the release as good", path="/opt/shop/good", target=current, _sudo=True)
