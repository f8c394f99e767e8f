"""Give the shop a database, and let the hosts of this network log in to it."""

import io

from pyinfra.context import config, host
from pyinfra.facts.server import Command
from pyinfra.operations import files, server, systemd

config.SUDO = True
settings = host.get_fact(Command, "ls -d /etc/postgresql/*/main")
files.put(name="Listen to others", src=io.StringIO("listen_addresses = '*'\n"), dest=f"{settings}/conf.d/shop.conf")
files.line(name="Let the shop in", path=f"{settings}/pg_hba.conf", line="host shop shop samenet scram-sha-256")
systemd.service(name="Run PostgreSQL", service="postgresql")

# The password travels on standard input, where other users of the host cannot see it.
LOG_IN = "PGPASSWORD=$(cat) psql -h 127.0.0.1 -U shop -tAc 'select 1' 2>/dev/null || true"
if not host.get_fact(Command, LOG_IN, _stdin=host.data.DB_PASSWORD):
    server.shell(
        name="Create the database and its owner",
        commands="psql -q -v ON_ERROR_STOP=1",
        _stdin=[
            r"select 'create role shop login' where 'shop' not in (select rolname from pg_roles) \gexec",
            r"select 'create database shop owner shop' where 'shop' not in (select datname from pg_database) \gexec",
            f"alter role shop password '{host.data.DB_PASSWORD}';",
        ],
        _sudo_user="postgres",
        _chdir="/",
    )
