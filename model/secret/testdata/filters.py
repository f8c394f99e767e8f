"""Prints, for each secret in the JSON list on standard input, what templates and pyinfra's patterns make of it."""

import base64
import json
import re
import shlex
import sys

from jinja2 import Environment
from pyinfra.operations.util.files import adjust_regex, sed_replace

jinja = Environment()
jinja.filters["quote"] = shlex.quote
jinja.filters["b64"] = lambda text: base64.b64encode(text.encode()).decode()
jinja.filters["b64url"] = lambda text: base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")
jinja.filters["b64lines"] = lambda text: base64.encodebytes(text.encode()).decode()
jinja.filters["re_escape"] = re.escape
jinja.filters["line"] = lambda text: adjust_regex(text, True)
jinja.filters["sed_search"] = lambda text: sed_replace("file", text, "new").get_raw_value()
jinja.filters["sed_insert"] = lambda text: sed_replace("file", "old", text).get_raw_value()

quotings = ["tojson", "forceescape", "quote"]
expressions = [
    *(f"s | {one}" for one in [*quotings, "e", "urlencode", "b64", "b64url", "b64lines", "b64 | urlencode"]),
    *(f"s | {one} | {two}" for one in quotings for two in [*quotings, "urlencode"]),
    *(f"('{pad}' ~ s ~ '{pad}') | {one}" for pad in ["a", "ab", "abc"] for one in ["b64", "b64url"]),
    *(f"s | {one}{two}" for one in ["re_escape", "line"] for two in ["", " | quote", " | sed_search | quote"]),
    "s | sed_insert | quote",
    "('user:' ~ s) | b64",
    "{'k': s} | urlencode",
    "{'k': s} | tojson | b64",
    "s | urlencode | b64",
]
templates = {expression: jinja.from_string("{{ " + expression + " }}") for expression in expressions}
secrets = json.load(sys.stdin)
json.dump([{name: template.render(s=secret) for name, template in templates.items()} for secret in secrets], sys.stdout)
