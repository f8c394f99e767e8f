"""What the server knows of a database and its owner. The manifest lets no name through that needs escaping."""

from typing import NamedTuple

from cubekit.login import as_user
from cubekit.postgres import Cluster
from cubekit.shell import output, require, script
from pyinfra.operations import server

_PSQL = 'psql -XqAt -v ON_ERROR_STOP=1 -p "$port" -d postgres'


class Facts(NamedTuple):
    """`logs_in` is t or f, or empty without the role. `owner` is empty without the database.

    `uses_elsewhere` counts what the role owns or was granted outside the database.
    """

    logs_in: str = ""
    owner: str = ""
    uses_elsewhere: str = ""
    default_encoding: str = ""


def query(cluster: Cluster, sql: str) -> str:
    """Run SQL that changes nothing, and return its rows. It travels on standard input."""
    return output(script(_PSQL, port=cluster.port), _stdin=sql, **as_user("postgres"))


def execute(cluster: Cluster, name: str, sql: str) -> None:
    """Add an operation that runs SQL."""
    server.shell(name=name, commands=script(_PSQL, port=cluster.port), _stdin=sql, **as_user("postgres"))


def look_up(cluster: Cluster, database: str, owner: str) -> Facts:
    """Fail unless the server runs, or if the database is someone else's."""
    require(
        name="Require a running server",
        that=cluster.online,
        problem="PostgreSQL is not running",
        hint="run db:postgres first",
    )
    if not cluster.online:
        return Facts()
    sql = f"""select
        (select rolcanlogin from pg_roles where rolname = '{owner}'),
        (select pg_get_userbyid(datdba) from pg_database where datname = '{database}'),
        (select count(*) from pg_shdepend where pg_get_userbyid(refobjid) = '{owner}'
            and not exists (select from pg_database d where datname = '{database}' and d.oid in (dbid, objid)))
            + (select count(*) from pg_auth_members
                where '{owner}' in (pg_get_userbyid(member), pg_get_userbyid(roleid)))
            + (select count(*) from pg_roles where rolname = '{owner}' and rolsuper),
        (select pg_encoding_to_char(encoding) from pg_database where datname = 'template1')"""
    facts = Facts(*query(cluster, sql).split("|"))
    require(
        name=f"Require that {database} has no other owner",
        that=facts.owner in ("", owner),
        problem=f"the database {database} belongs to {facts.owner}",
        hint=f"set OWNER={facts.owner}, or hand it over with REASSIGN OWNED",
    )
    return facts
