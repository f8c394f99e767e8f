"""Prints the API's answer, and fails if there is none."""

import os
from http.client import HTTPConnection

connection = HTTPConnection("127.0.0.1", int(os.environ["API_PORT"]))
connection.request("GET", "/")
print(connection.getresponse().read().decode())
