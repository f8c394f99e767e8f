"""Apply each file of migrations/ once, all in one transaction."""

from contextlib import closing
from pathlib import Path

import psycopg2  # type: ignore[import-untyped]

with closing(psycopg2.connect("")) as database, database, database.cursor() as cursor:
    cursor.execute("create table if not exists migrations (name text primary key)")
    for migration in sorted(Path("migrations").glob("*.sql")):
        cursor.execute("insert into migrations values (%s) on conflict do nothing", [migration.stem])
        if cursor.rowcount:
            cursor.execute(migration.read_text())
            print(f"applied {migration}")
