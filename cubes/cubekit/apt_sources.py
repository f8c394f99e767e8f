"""The files that name apt's repositories: a .list has one on each line, and a .sources one in each stanza.

`apt modernize-sources` turns NAME.list into a stanza at the end of NAME.sources. It drops the
comments, so a stanza is known by its key, and it may have neighbours that are someone else's.
"""

import re
from base64 import b64decode
from typing import NamedTuple

from .shell import output, script

_READ = """
    for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources; do
        [ ! -f "$file" ] || printf '%s %s\\n' "$file" "$(base64 -w 0 "$file")"
    done
"""
# apt's words for false.
_OFF = {"no", "false", "without", "off", "disable", "0"}


class Entry(NamedTuple):
    """A line of a .list, or a stanza of a .sources."""

    file: str
    text: str
    urls: list[str]
    suites: list[str]
    keys: list[str]
    enabled: bool = True

    def names(self, url: str, suite: str) -> bool:
        """Say whether apt reads that suite of that repository because of this entry."""
        return self.enabled and suite in self.suites and url.rstrip("/") in [own.rstrip("/") for own in self.urls]


def read_entries() -> list[Entry]:
    """Return the entries of all files that apt reads."""
    entries = []
    for row in output(script(_READ)).splitlines():
        file, _, encoded = row.rpartition(" ")
        text = b64decode(encoded).decode(errors="surrogateescape")
        entries += _stanzas(file, text) if file.endswith(".sources") else _lines(file, text)
    return entries


def _lines(file: str, text: str) -> list[Entry]:
    entries = []
    for line in text.splitlines():
        if found := re.match(r"\s*deb\S*\s+(\[[^\]]*\])?\s*(\S+)\s+(\S+)", line.partition("#")[0]):
            keys = re.findall(r"signed-by=([^\s\]]+)", found[1] or "")
            entries.append(Entry(file, line, [found[2]], [found[3]], ",".join(keys).split(",")))
    return entries


def _stanzas(file: str, text: str) -> list[Entry]:
    entries = []
    for stanza in filter(str.strip, re.split(r"\n(?:\r?\n)+", text)):
        unfolded = re.sub(r"\n[ \t]", " ", re.sub(r"(?m)^#.*\n?", "", stanza))
        pairs = (line.partition(":") for line in unfolded.splitlines())
        fields = {name.strip().lower(): value.split() for name, _, value in pairs}
        keys = ",".join(fields.get("signed-by", [])).split(",")
        enabled = "".join(fields.get("enabled", [])).lower() not in _OFF
        entries.append(Entry(file, stanza.strip("\n"), fields.get("uris", []), fields.get("suites", []), keys, enabled))
    return entries


def with_stanza(text: str, key_path: str, stanza: str) -> str:
    """Return the text of a .sources with one stanza, or none, in the place of those that a key signs."""
    stanzas = [stanza if key_path in entry.keys else entry.text for entry in _stanzas("", text)]
    return "\n".join(f"{kept}\n" for kept in dict.fromkeys(stanzas) if kept)
