"""Forget the visits that are older than a month."""

import time
from contextlib import closing

import psycopg2  # type: ignore[import-untyped]

while True:
    with closing(psycopg2.connect("")) as database, database, database.cursor() as cursor:
        cursor.execute("delete from visits where at < now() - interval '1 month'")
    time.sleep(60)
