"""Fetches read-only facts early. An answer is dropped as soon as anything may have changed the host."""

import itertools
import os
import stat
import sys
import time
from collections.abc import Iterable
from typing import Any

from nopy_channel import Message
from nopy_connector import Connector, Request
from nopy_facts import Query, current_fact, read_only, script_of
from nopy_memory import Memory
from nopy_patch import Function, around, setting
from pyinfra.api import FunctionCommand, facts
from pyinfra.api.exceptions import PyinfraError

# How many facts are asked at once: few after a change, and ever more while nothing changes.
MIN_LOOKAHEAD, FIRST_LOOKAHEAD, MAX_LOOKAHEAD, GROWTH = 4, 64, 512, 8
# Seconds for which an answer is used, since a host also changes by itself.
MAX_AGE = 2
# Python's events by which a script may change the host without pyinfra.
SIDE_EFFECT_EVENTS = {
    *("subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.posix_spawn", "os.kill", "socket.sendto"),
    *("os.chmod", "os.chown", "os.link", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink"),
    *("os.truncate", "os.utime"),
}
# Those after which it can do so at any time, with no further event.
CONNECTING_EVENTS = {"socket.connect", "sqlite3.connect", "ctypes.dlsym"}

# Commands by the keys of their queries.
Prefetches = dict[str, Message]


def last_write(file: Any) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None


class SideEffects:
    """Counts the times that the script has waited, or done something of its own."""

    count = 0
    # Whether the script has a way to the host on which Python reports nothing, such as a database connection.
    are_hidden = False
    # The files that it has opened for writing, which it may write to later.
    opened: frozenset[Any] = frozenset()
    # The packages whose compiled modules are Python's or pyinfra's own.
    own_packages: frozenset[str] = frozenset()

    @classmethod
    def audit(cls, event: str, arguments: tuple[Any, ...]) -> None:
        if event in SIDE_EFFECT_EVENTS:
            cls.count += 1
        elif event == "open" and arguments[2] & os.O_ACCMODE:
            cls.count += 1
            cls.opened |= {arguments[0]}
        elif event in CONNECTING_EVENTS or (event == "import" and cls.is_foreign_code(*arguments[:2])):
            cls.are_hidden = True

    @classmethod
    def is_foreign_code(cls, module: str, compiled_file: str | None) -> bool:
        return bool(compiled_file) and module.partition(".")[0] not in cls.own_packages

    @classmethod
    def so_far(cls) -> object:
        """Return something that compares equal only while there is no further side effect."""
        return object() if cls.are_hidden else (cls.count, [last_write(file) for file in cls.opened])

    @classmethod
    def during(cls, function: Function, *arguments: Any, **options: Any) -> Any:
        cls.count += 1
        try:
            return function(*arguments, **options)
        finally:
            cls.count += 1


class Prefetching(Connector):
    def prepare(self) -> None:
        super().prepare()
        self.memory = Memory(self.host)
        # The answers that still hold, each with its time, and the side effects that came before them.
        self.answers: dict[str, tuple[Request, float]] = {}
        self.answers_after: object = None
        # The callers that have had an answer. One that asks again is polling, and needs a fresh one.
        self.served: set[tuple[str, type, str | None]] = set()
        self.lookahead = FIRST_LOOKAHEAD
        # How often all answers have been invalidated.
        self.generation = 0

    def invalidate(self) -> None:
        self.answers.clear()
        self.served.clear()
        self.generation += 1

    def disconnect(self) -> None:
        self.invalidate()
        if self.ending:
            self.memory.keep()
        super().disconnect()

    def query_in(self, request: Request) -> Query | None:
        fact = current_fact.get()
        if not fact or not can_share_a_trip(request):
            return None
        return Query(fact, request, self.shell_request)

    def cache_answer(self, key: str, answer: Request) -> None:
        self.answers[key] = answer, time.monotonic()

    def drop_stale_answers(self) -> None:
        side_effects = SideEffects.so_far()
        if self.answers_after != side_effects:
            self.answers_after = side_effects
            self.answers.clear()

    def cached_answer(self, key: str) -> Request | None:
        self.drop_stale_answers()
        answer, since = self.answers.get(key, (None, 0))
        return answer if time.monotonic() - since < MAX_AGE else None

    def remembered(self) -> Prefetches:
        """Return the facts that came next in the step's last run."""
        upcoming = itertools.islice(self.memory.upcoming(), self.lookahead)
        return {key: message for key, message in upcoming if not self.cached_answer(key)}

    def exchange(self, before: Prefetches, requests: Iterable[tuple[str | None, Request]], after: Prefetches) -> None:
        """Send requests, with facts that may be wanted around them. A request has a key if it is a query."""
        needed = list(requests)
        first = needed[0][1]

        def optional(prefetch: Prefetches) -> list[tuple[str | None, Request]]:
            """Nobody has to type a password for a fact that may never be wanted."""
            return [
                (key, Request({}, **asked, optional=asked["as"] != first.message["as"]))
                for key, asked in prefetch.items()
            ]

        leading, trailing = optional(before), optional(after)
        if any(key is None for key, _ in needed):
            self.generation += 1
        self.drop_stale_answers()
        generation, side_effects = self.generation, SideEffects.count
        self.send([request for _, request in leading + needed + trailing])
        if first.status is None and not first.error:
            broken = [
                request for _, request in leading if request.error and not isinstance(request.error, PyinfraError)
            ]
            if broken:  # the host may have run more than it could tell
                first.error, first.status = broken[0].error, broken[0].status
            else:
                self.send([request for _, request in needed + trailing])
        is_stale = (generation, side_effects) != (self.generation, SideEffects.count)
        for key, request in leading + needed + trailing:
            self.take_result(key, request)
        if is_stale:  # by another greenlet
            self.invalidate()
        self.lookahead = min(self.lookahead * GROWTH, MAX_LOOKAHEAD)

    def take_result(self, key: str | None, request: Request) -> None:
        if request.error or (key is None and request.status is not None):
            self.invalidate()
        elif key and request.succeeded:
            self.cache_answer(key, request)

    def execute(self, request: Request) -> Request:
        if query := self.query_in(request):
            return self.answer(query)
        self.invalidate()
        if request.message.get("kept") or "script" not in request.message:  # an operation's change
            self.exchange({}, [(None, request)], {})
            self.lookahead = MIN_LOOKAHEAD
            return request
        self.memory.note_command()
        following = self.remembered() if can_share_a_trip(request) and not self.ending else {}
        self.exchange({}, [(None, request)], following)
        return request

    def answer(self, query: Query) -> Request:
        """Answer a script, or an operation that is not plain."""
        self.memory.note(query, is_needed=True)
        caller = (query.key, query.fact.kind, self.host.current_op_hash)
        if caller in self.served or len(self.state.inventory) > 1:  # another host may change this one
            self.invalidate()
        self.served.add(caller)
        if answer := self.cached_answer(query.key):
            return answer
        answer = Request({}, **query.message)
        self.exchange({}, [(query.key, answer)], self.remembered())
        return answer


def can_share_a_trip(request: Request) -> bool:
    """A zero byte would have nopy refuse the whole line, and not just its own command."""
    alone = request.timeout or request.echo is not None or request.message.get("terminal")
    return not alone and b"\0" not in script_of(request.message)


def apply() -> None:
    for owner, name in ((time, "sleep"), (FunctionCommand, "execute")):
        around(owner, name)(SideEffects.during)
    SideEffects.own_packages = frozenset(sys.modules) | sys.stdlib_module_names
    sys.addaudithook(SideEffects.audit)

    @around(facts, "_get_fact")
    def noting_its_kind(
        get_fact: Function,
        state: Any,
        host: Any,
        kind: type,
        args: Any = None,
        kwargs: Any = None,
        *rest: Any,
        **options: Any,
    ) -> Any:
        fact = read_only(kind, args, kwargs)
        with setting(current_fact, fact):
            value = get_fact(state, host, kind, args, kwargs, *rest, **options)
        return fact.watch(kind, value) if fact and fact.watch else value
