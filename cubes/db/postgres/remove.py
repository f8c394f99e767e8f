"""Remove the PostgreSQL server. Its data and settings stay, unless they are to be purged."""

from cubekit.apt import remove_packages, require_removable
from cubekit.login import become_root
from cubekit.postgres import ENDPOINT, clusters
from cubekit.shell import keeping, require, script
from pyinfra.context import host
from pyinfra.operations import files, server

become_root()
found = clusters()
require(
    name="Require a single cluster",
    that=len(found) < 2,
    problem=f"refusing to remove one of several clusters: {', '.join(f'{one.version}/{one.name}' for one in found)}",
    hint="first drop the others with pg_dropcluster",
)
names = ["postgresql", *(f"postgresql-{cluster.version}" for cluster in found)]
if host.data.PURGE and len(found) == 1:
    require_removable(name="Require that nothing else needs PostgreSQL", names=names)
    files.file(name="Delete the choice of networks", path=found[0].own_settings, present=False)
    server.shell(
        name=f"Delete the cluster {found[0].version}/{found[0].name} with all its databases",
        commands=script('pg_dropcluster --stop "$version" "$name"', version=found[0].version, name=found[0].name),
    )
remove_packages(name="Remove PostgreSQL", names=names, purge=host.data.PURGE)
files.file(name="Remove the script for the outputs", path=ENDPOINT, present=False)
if found and not host.data.PURGE:
    keeping("the data in /var/lib/postgresql")
