"""Asks for read-only facts before they are wanted. An answer counts only until anything may have changed the host."""

import itertools
import os
import stat
import sys
import time
from collections.abc import Iterable
from typing import Any

from nopy_channel import Message
from nopy_connector import Connector, Request
from nopy_facts import Question, asking, read_only, script_of
from nopy_memory import Memory
from nopy_patch import Function, around, setting
from pyinfra.api import FunctionCommand, facts
from pyinfra.api.exceptions import PyinfraError

# How many facts are asked at once: few after a change, and ever more while nothing changes.
FEW, MANY, MOST, GROWTH = 4, 64, 512, 8
# Seconds for which an answer is believed, as the host lives on.
FRESH = 2
# Python's events by which a script may reach the host behind pyinfra's back.
REACHING_OUT = {
    *("subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.posix_spawn", "os.kill", "socket.sendto"),
    *("os.chmod", "os.chown", "os.link", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink"),
    *("os.truncate", "os.utime"),
}
# Those after which it can do so at any time, with no further event.
OPENING_A_WAY = {"socket.connect", "sqlite3.connect", "ctypes.dlsym"}

# Commands by the keys of their questions.
Early = dict[str, Message]


def last_write(file: Any) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None


class Disturbances:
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
        if event in REACHING_OUT:
            cls.count += 1
        elif event == "open" and arguments[2] & os.O_ACCMODE:
            cls.count += 1
            cls.opened |= {arguments[0]}
        elif event in OPENING_A_WAY or (event == "import" and cls.is_foreign_code(*arguments[:2])):
            cls.are_hidden = True

    @classmethod
    def is_foreign_code(cls, module: str, compiled_file: str | None) -> bool:
        return bool(compiled_file) and module.partition(".")[0] not in cls.own_packages

    @classmethod
    def so_far(cls) -> object:
        """Return something that compares equal only while there is no further disturbance."""
        return object() if cls.are_hidden else (cls.count, [last_write(file) for file in cls.opened])

    @classmethod
    def during(cls, function: Function, *arguments: Any, **options: Any) -> Any:
        cls.count += 1
        try:
            return function(*arguments, **options)
        finally:
            cls.count += 1


class AskingAhead(Connector):
    def prepare(self) -> None:
        super().prepare()
        self.memory = Memory(self.host)
        # The answers that still hold, each with its time, and the disturbances before them.
        self.known: dict[str, tuple[Request, float]] = {}
        self.known_after: object = None
        # Who has had an answer. One who asks again is waiting for it to change.
        self.served: set[tuple[str, type, str | None]] = set()
        self.reach = MANY
        # How often all answers have been made void.
        self.era = 0

    def void(self) -> None:
        self.known.clear()
        self.served.clear()
        self.era += 1

    def disconnect(self) -> None:
        self.void()
        if self.ending:
            self.memory.keep()
        super().disconnect()

    def question_in(self, request: Request) -> Question | None:
        fact = asking.get()
        if not fact or not can_share_a_trip(request):
            return None
        return Question(fact, request, self.shell_request)

    def know(self, key: str, answer: Request) -> None:
        self.known[key] = answer, time.monotonic()

    def heed_disturbances(self) -> None:
        disturbances = Disturbances.so_far()
        if self.known_after != disturbances:
            self.known_after = disturbances
            self.known.clear()

    def recall(self, key: str) -> Request | None:
        self.heed_disturbances()
        answer, since = self.known.get(key, (None, 0))
        return answer if time.monotonic() - since < FRESH else None

    def remembered(self) -> Early:
        """Return the facts that came next in the step's last run."""
        upcoming = itertools.islice(self.memory.upcoming(), self.reach)
        return {key: message for key, message in upcoming if not self.recall(key)}

    def exchange(self, before: Early, requests: Iterable[tuple[str | None, Request]], after: Early) -> None:
        """Send requests, with facts that may be wanted around them. A request has a key if it asks a question."""
        needed = list(requests)
        first = needed[0][1]

        def optional(early: Early) -> list[tuple[str | None, Request]]:
            """Nobody has to type a password for a fact that may never be wanted."""
            return [
                (key, Request({}, **asked, optional=asked["as"] != first.message["as"])) for key, asked in early.items()
            ]

        leading, trailing = optional(before), optional(after)
        if any(key is None for key, _ in needed):
            self.era += 1
        self.heed_disturbances()
        era, disturbances = self.era, Disturbances.count
        self.send([request for _, request in leading + needed + trailing])
        if first.status is None and not first.error:
            broken = [
                request for _, request in leading if request.error and not isinstance(request.error, PyinfraError)
            ]
            if broken:  # the host may have run more than it could tell
                first.error, first.status = broken[0].error, broken[0].status
            else:
                self.send([request for _, request in needed + trailing])
        disturbed = (era, disturbances) != (self.era, Disturbances.count)
        for key, request in leading + needed + trailing:
            self.take_result(key, request)
        if disturbed:  # by another greenlet
            self.void()
        self.reach = min(self.reach * GROWTH, MOST)

    def take_result(self, key: str | None, request: Request) -> None:
        if request.error or (key is None and request.status is not None):
            self.void()
        elif key and request.succeeded:
            self.know(key, request)

    def execute(self, request: Request) -> Request:
        if question := self.question_in(request):
            return self.answer(question)
        self.void()
        if request.message.get("kept") or "script" not in request.message:  # an operation's change
            self.exchange({}, [(None, request)], {})
            self.reach = FEW
            return request
        self.memory.note_command()
        following = self.remembered() if can_share_a_trip(request) and not self.ending else {}
        self.exchange({}, [(None, request)], following)
        return request

    def answer(self, question: Question) -> Request:
        """Answer a script, or an operation that is not plain."""
        self.memory.note(question, is_needed=True)
        asker = (question.key, question.fact.kind, self.host.current_op_hash)
        if asker in self.served or len(self.state.inventory) > 1:  # another host may change this one
            self.void()
        self.served.add(asker)
        if answer := self.recall(question.key):
            return answer
        answer = Request({}, **question.message)
        self.exchange({}, [(question.key, answer)], self.remembered())
        return answer


def can_share_a_trip(request: Request) -> bool:
    """A zero byte would have nopy refuse the whole line, and not just its own command."""
    alone = request.timeout or request.echo is not None or request.message.get("terminal")
    return not alone and b"\0" not in script_of(request.message)


def apply() -> None:
    for owner, name in ((time, "sleep"), (FunctionCommand, "execute")):
        around(owner, name)(Disturbances.during)
    Disturbances.own_packages = frozenset(sys.modules) | sys.stdlib_module_names
    sys.addaudithook(Disturbances.audit)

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
        with setting(asking, fact):
            value = get_fact(state, host, kind, args, kwargs, *rest, **options)
        return fact.watch(kind, value) if fact and fact.watch else value
