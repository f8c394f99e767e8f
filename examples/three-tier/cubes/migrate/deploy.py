"""Apply each .sql file of this folder once, in a transaction that also records it."""

from pathlib import Path

from pyinfra.context import config, host
from pyinfra.facts.server import Command
from pyinfra.operations import server

config.SUDO, config.SUDO_USER = True, "postgres"
PSQL = "cd / && psql shop -qtA -v ON_ERROR_STOP=1 --single-transaction -f -"
PREPARE = "set role shop; create table if not exists migrations (name text primary key);"

applied = host.get_fact(Command, f"{PSQL} 2>/dev/null || true", _stdin="select name from migrations") or ""
for migration in sorted(Path().glob("*.sql")):
    if migration.stem not in applied.splitlines():
        record = f"insert into migrations values ('{migration.stem}');"
        server.shell(name=f"Apply {migration}", commands=PSQL, _stdin=[PREPARE, record, migration.read_text()])
