"""Saves round trips: a plain operation's commands travel together, and with them the facts that will be wanted next.

Commands wait only until their operation asks for a fact or ends. pyinfra then gets each with its result, so a failure
belongs to the right command and operation. Whatever may change the host first makes every known fact void.
"""

import functools
import itertools
import time
from collections.abc import Iterator
from typing import Any

import gevent
import nopy_connector
import nopy_uploads
from nopy_channel import channel
from nopy_connector import Connector, Request
from nopy_guess import Group, Operation, file_opened_by, is_read_only, key_of
from nopy_patch import Function, around, replaced
from pyinfra.api import FileUploadCommand, StringCommand, facts
from pyinfra.api.state import State

# How many groups of facts are asked at once: one after a change, and ever more while nothing changes.
GROWTH, WIDEST = 8, 128
# Seconds for which an answer is believed, as the host lives on.
FRESH = 2
LOOKING = {"readOnly": True, "contained": True}


class CommandFailed(BaseException):
    """Ends an operation that has run on past a command which then failed."""


class BatchingConnector(Connector):
    # While facts are being guessed, what takes note of them.
    guessing: Function | None = None
    # True while a read-only fact is being asked.
    reading = False
    # The file whose content that fact may read.
    opened: str | None = None
    # The plain operation that is making commands, and the greenlet in which it does.
    operation: Operation | None = None
    greenlet: object = None

    def prepare(self) -> None:
        super().prepare()
        self.operations: dict[str, Operation] = {}
        self.order: list[str] = []
        self.waiting: list[tuple[Any, Request]] = []
        self.settled: list[Any] = []
        self.known: dict[str, Request] = {}
        self.known_since = 0.0
        self.width = 1 if channel.job["expectChanges"] else GROWTH

    def execute(self, request: Request) -> Request:
        if self.guessing:
            if self.reading:
                self.guessing(request.message, self.opened)
            request.end(0)
            return request
        if self.greenlet is not gevent.getcurrent():
            self.known.clear()
            return super().execute(request)
        if not self.reading:
            self.flush({})
            self.known.clear()
            return super().execute(request)
        key = key_of(request.message)
        if key in self.known and time.monotonic() - self.known_since < FRESH:
            return self.known[key]
        return self.flush({key: request.message}, wanted=key)[key]

    def groups_from(self, wanted: str | None) -> Iterator[Group]:
        """Yield the guesses that start at a fact of this operation, or else at the next operation."""
        assert self.operation
        if wanted:
            groups = list(itertools.dropwhile(lambda group: wanted not in group, self.operation.guesses))
            if not groups:
                return
            yield dict(itertools.dropwhile(lambda item: item[0] != wanted, groups[0].items()))
            yield from groups[1:]
        # Between two operations another host may change this one.
        if len(self.state.inventory) == 1 and (self.operation.function.is_idempotent or not wanted):
            self.order = self.order or self.state.get_op_order()
            for key in self.order[self.order.index(self.operation.key) + 1 :]:
                operation = self.operations.get(key)
                if not operation or not operation.is_plain or not operation.function.is_idempotent:
                    return
                yield from operation.guesses

    def flush(self, asked: Group, wanted: str | None = None, look_ahead: bool = False) -> dict[str, Request]:
        """Send the waiting commands, and after them some facts."""
        commands, self.waiting = self.waiting, []
        if commands:
            self.width = 1
        if wanted or (commands and look_ahead):
            for group in itertools.islice(self.groups_from(wanted), self.width):
                asked = asked | group | asked
            self.width = min(self.width * GROWTH, WIDEST)
        answers = {key: Request({}, **message, **LOOKING, optional=key != wanted) for key, message in asked.items()}
        if commands or answers:
            self.send([request for _, request in commands] + list(answers.values()))
            self.known = {key: answer for key, answer in answers.items() if answer.succeeded}
            self.known_since = time.monotonic()
        for command, request in commands:
            outcome = Request.result if isinstance(command, StringCommand) else self.transferred
            command.execute = lambda *_, request=request, outcome=outcome: outcome(request)
            self.settled.append(command)
            if not request.succeeded:
                raise CommandFailed
        return answers

    def request_for(self, command: Any, operation: Operation) -> Request | None:
        """Return the request of a command that can wait."""
        if command.connector_arguments:
            return None
        if type(command) is StringCommand:
            request = self.shell_request(command, operation.arguments)
            request.message.update(contained=operation.module == "files", kept=True)
            return request
        if type(command) is FileUploadCommand:
            try:
                request = self.upload_request(command.src, command.dest, operation.arguments)
            except OSError:  # an earlier command may make the file
                return None
            nopy_uploads.note_script(command, self.host, operation.arguments)
            return request
        return None

    def run_until_pyinfra_must(self, commands: Iterator[Any], operation: Operation) -> Any:
        """Return the first command that cannot wait, or None at the end. All before it have then run."""
        with replaced(self, operation=operation, greenlet=gevent.getcurrent()):
            try:
                for command in commands:
                    if not (request := self.request_for(command, operation)):
                        self.flush({})
                        self.known.clear()
                        return command
                    self.waiting.append((command, request))
                    self.known.clear()
            except Exception:
                self.flush({})
                raise
            self.flush({}, look_ahead=True)
        return None

    def batched(self, operation: Operation) -> Iterator[Any]:
        commands = operation.generate()
        while True:
            command = None
            try:
                command = self.run_until_pyinfra_must(commands, operation)
            except CommandFailed:
                commands.close()
            except Exception:
                yield from self.take_settled()
                raise
            yield from self.take_settled()
            if command is None:
                return
            yield command

    def take_settled(self) -> list[Any]:
        settled, self.settled = self.settled, []
        return settled

    def commands_of(self, operation: Operation) -> Iterator[Any]:
        state, host = self.state, self.host
        its_turn = host.executing_op_hash == operation.key and not host.nested_executing_op_hash
        shown = state.print_input or state.print_output or state.print_fact_input or state.print_fact_output
        plain = its_turn and not shown and operation.is_plain
        if not plain or len(state.inventory) > 1:
            self.known.clear()
        return self.batched(operation) if plain else iter(operation.generate())


def apply() -> None:
    @around(facts, "_get_fact")
    def noting_its_kind(
        get_fact: Function,
        state: State,
        host: Any,
        fact: type,
        args: Any = None,
        kwargs: Any = None,
        *rest: Any,
        **options: Any,
    ) -> Any:
        connector = host.connector
        ask = functools.partial(get_fact, state, host, fact, args, kwargs, *rest, **options)
        if not isinstance(connector, BatchingConnector) or not (
            connector.guessing or connector.greenlet is gevent.getcurrent()
        ):
            return ask()
        with replaced(connector, reading=is_read_only(fact), opened=file_opened_by(fact, args, kwargs)):
            return ask()

    @around(State, "set_op_data_for_host")
    def batching(set_op_data: Function, state: State, host: Any, key: str, data: Any) -> None:
        set_op_data(state, host, key, data)
        if isinstance(connector := host.connector, BatchingConnector):
            try:
                operation = connector.operations[key] = Operation(key, data)
            except (AttributeError, KeyError):  # this pyinfra plans differently, so nothing is ever asked ahead
                return
            data.command_generator = lambda: connector.commands_of(operation)

    nopy_connector.chosen = BatchingConnector
