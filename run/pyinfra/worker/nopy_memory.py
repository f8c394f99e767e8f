"""The read-only facts that a step asked for in its last run, in their order. It holds no answer."""

import bisect
import itertools
from collections.abc import Iterator
from typing import Any

from nopy_channel import Message, channel
from nopy_facts import Query, script_of

MAX_ENTRIES = 2000


class Memory:
    """An entry is a fact, or None for a command that the script ran itself, which invalidates all answers."""

    def __init__(self, host: Any) -> None:
        self.host = host
        self.recalled: list[Message | None] = channel.job.get("memory") or []
        self.places: dict[str, list[int]] = {}
        for place, entry in enumerate(self.recalled):
            self.places.setdefault(entry["key"] if entry else "", []).append(place)
        self.next = 0
        self.noted: list[Query | None] = []
        self.is_needed = False

    def move_past(self, key: str) -> None:
        if places := self.places.get(key):
            self.next = places[min(bisect.bisect_left(places, self.next), len(places) - 1)] + 1

    def note(self, query: Query, is_needed: bool = False) -> None:
        """is_needed tells that nothing but memory could have foreseen the fact."""
        self.move_past(query.key)
        self.noted.append(query)
        self.is_needed |= is_needed

    def note_command(self) -> None:
        self.move_past("")
        self.noted.append(None)

    def upcoming(self) -> Iterator[tuple[str, Message]]:
        if len(self.host.inventory) == 1:  # or another host may change this one
            for entry in itertools.takewhile(bool, self.recalled[self.next :]):
                assert entry
                yield entry["key"], entry["command"]

    def keep(self) -> None:
        """Offer nopy what was noted. It leaves out all that may hold a secret."""
        if "memory" not in channel.job or not self.is_needed or len(self.host.inventory) > 1:
            return
        noted = [query for query in self.noted[:MAX_ENTRIES] if not query or has_only_a_script(query)]
        facts = [entry_of(query) if query else None for query in noted]
        channel.ask("remember", facts=facts, cleanUp=True)


def has_only_a_script(query: Query) -> bool:
    """Input, variables and passwords are where secrets travel."""
    has_password = any(name.endswith("_password") for name in query.message["as"])
    return not (has_password or "stdin" in query.message or query.arguments.get("_env"))


def entry_of(query: Query) -> Message:
    given = query.fact.arguments
    texts = [
        str(value) for name, value in given.items() if name != "path" and name[0] != "_" and not isinstance(value, bool)
    ]
    if not query.fact.is_builtin:  # its command may hold more than its arguments
        texts = [script_of(query.message).decode(errors="replace")]
    paths = [query.path, str(query.arguments.get("_chdir") or "")]
    return {"key": query.key, "command": query.prefetch, "paths": paths, "texts": texts}
