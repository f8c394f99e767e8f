"""A shop that counts its visitors."""

import os
import socket
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg2  # type: ignore[import-untyped]

GREETING = "Welcome"


class Shop(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        # libpq takes the address and the login from PGHOST, PGUSER and PGPASSWORD.
        with closing(psycopg2.connect("")) as database, database, database.cursor() as cursor:
            if self.path != "/health":
                cursor.execute("insert into visits default values")
            cursor.execute("select count(*) from visits")
            (count,) = cursor.fetchone()
        page = f"{GREETING}, visitor {count}, from {socket.gethostname()}\n".encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        self.wfile.write(page)


if __name__ == "__main__":
    ThreadingHTTPServer(("", int(os.environ["PORT"])), Shop).serve_forever()
