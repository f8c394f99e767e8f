"""Bar the owner of a database from logging in, or drop both."""

from catalog import execute, look_up
from cubekit.login import become_root
from cubekit.postgres import NOT_INSTALLED, managed_cluster
from cubekit.shell import keeping
from pyinfra.context import host

database: str = host.data.DATABASE
owner: str = host.data.OWNER or database

become_root()
cluster = managed_cluster()
if cluster is not NOT_INSTALLED:
    facts = look_up(cluster, database, owner)
    has_no_other_use = facts.uses_elsewhere == "0"
    if host.data.PURGE:
        if facts.owner:
            execute(cluster, f"Drop the database {database}", f'drop database "{database}" with (force)')
        if facts.logs_in and has_no_other_use:
            execute(cluster, f"Drop the role {owner}", f'drop role "{owner}"')
    elif facts.owner:
        keeping(f"the database {database}")
        if facts.logs_in == "t" and has_no_other_use:
            execute(cluster, f"Bar the role {owner} from logging in", f'alter role "{owner}" nologin')
