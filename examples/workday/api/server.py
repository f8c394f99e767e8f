"""An API with one answer."""

import json
import os
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer


class Greeter(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Access-Control-Allow-Origin", "*")
        self.end_headers()
        self.wfile.write(json.dumps({"greeting": "Hello"}).encode())


TCPServer.allow_reuse_address = True
with TCPServer(("127.0.0.1", int(os.environ["API_PORT"])), Greeter) as server:
    print("listening on port", os.environ["API_PORT"])
    server.serve_forever()
