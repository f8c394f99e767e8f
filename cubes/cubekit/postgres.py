"""The host's PostgreSQL server."""

from typing import NamedTuple

from .shell import output, script

ENDPOINT = "/usr/local/sbin/postgres-endpoint"

_LIST = "pg_lsclusters -h | sort -k 3n"
# Sets $1 to $4 to the fields of the first Cluster, and fails without one.
FIND_CLUSTER = f"set -- $({_LIST}); [ $# -gt 3 ]"


class Cluster(NamedTuple):
    """A server, as Debian's tools name it."""

    version: str
    name: str
    port: str
    status: str

    @property
    def settings(self) -> str:
        return f"/etc/postgresql/{self.version}/{self.name}"

    @property
    def own_settings(self) -> str:
        return f"{self.settings}/conf.d/nopy.conf"

    @property
    def online(self) -> bool:
        return self.status.startswith("online")


# What a check has to go by before the server is installed.
NOT_INSTALLED = Cluster("VERSION", "main", "5432", "down")


def clusters() -> list[Cluster]:
    """Return the host's clusters. The cubes manage the first, which has the lowest port."""
    listing = output(script(f"! command -v pg_lsclusters >/dev/null || {_LIST}"))
    return [Cluster(*line.split()[:4]) for line in listing.splitlines()]


def managed_cluster() -> Cluster:
    """Return the cluster that the cubes manage, or NOT_INSTALLED."""
    return next(iter(clusters()), NOT_INSTALLED)
