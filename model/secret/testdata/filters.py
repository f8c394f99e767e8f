"""Prints, for each secret in the JSON list on standard input, what templates make of it."""

import base64
import json
import shlex
import sys

from jinja2 import Environment

jinja = Environment()
jinja.filters["quote"] = shlex.quote
jinja.filters["b64"] = lambda text: base64.b64encode(text.encode()).decode()
jinja.filters["b64url"] = lambda text: base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")
jinja.filters["b64lines"] = lambda text: base64.encodebytes(text.encode()).decode()

quotings = ["tojson", "forceescape", "quote"]
expressions = [
    *(f"s | {one}" for one in [*quotings, "e", "urlencode", "b64", "b64url", "b64lines", "b64 | urlencode"]),
    *(f"s | {one} | {two}" for one in quotings for two in [*quotings, "urlencode"]),
    *(f"('{pad}' ~ s ~ '{pad}') | {one}" for pad in ["a", "ab", "abc"] for one in ["b64", "b64url"]),
    "('user:' ~ s) | b64",
    "{'k': s} | urlencode",
    "{'k': s} | tojson | b64",
    "s | urlencode | b64",
]
templates = {expression: jinja.from_string("{{ " + expression + " }}") for expression in expressions}
secrets = json.load(sys.stdin)
json.dump([{name: template.render(s=secret) for name, template in templates.items()} for secret in secrets], sys.stdout)
