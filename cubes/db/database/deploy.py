"""Create a PostgreSQL database and its owner.

`postgres.role` would put the password on a command line, set it at every run, and not restore a login.
`postgres.database` fails a check while the server is down.
"""

import os
from base64 import b64decode

from catalog import execute, look_up, query
from cubekit.login import become_root
from cubekit.postgres import managed_cluster
from pyinfra.context import host
from scram import verifier

ITERATIONS = 4096
# The server could otherwise log a statement with the password's hash in it.
UNLOGGED = """
    set log_statement = none; set log_min_error_statement = panic;
    set log_min_duration_statement = -1; set log_min_duration_sample = -1;
"""

database: str = host.data.DATABASE
owner: str = host.data.OWNER or database
password: str = host.data.DB_PASSWORD or ""


def has_password() -> bool:
    """Compare on the host, with the salt that it has."""
    role = f"from pg_authid where rolname = '{owner}' and rolpassword like 'SCRAM-SHA-256$%'"
    iterations, _, salt = query(cluster, f"select split_part(rolpassword, '$', 2) {role}").partition(":")
    if not salt:
        return False
    wanted = verifier(password, b64decode(salt), int(iterations))
    return query(cluster, f"{UNLOGGED} select rolpassword = '{wanted}' {role}") == "t"


become_root()
cluster = managed_cluster()
facts = look_up(cluster, database, owner)
if facts.logs_in != "t":
    execute(cluster, f"Let the role {owner} log in", f'{"alter" if facts.logs_in else "create"} role "{owner}" login')
if password and not (facts.logs_in and has_password()):
    hashed = verifier(password, os.urandom(16), ITERATIONS)
    execute(cluster, f"Set the password of {owner}", f"{UNLOGGED} alter role \"{owner}\" password '{hashed}'")
if not facts.owner:
    # A host without a locale gives its server the encoding SQL_ASCII, which hardly any application expects.
    unicode = "" if facts.default_encoding == "UTF8" else "template template0 encoding 'UTF8' locale 'C.UTF-8'"
    execute(cluster, f"Create the database {database}", f'create database "{database}" owner "{owner}" {unicode}')
