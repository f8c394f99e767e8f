"""A shop that counts its visitors."""

import os
import signal
import socket
import sys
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

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.do_GET()


if __name__ == "__main__":
    # At a stop it closes its port at once, and finishes the requests that it has.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ThreadingHTTPServer(("", int(os.environ["PORT"])), Shop) as server:
        server.daemon_threads = False
        server.serve_forever()
