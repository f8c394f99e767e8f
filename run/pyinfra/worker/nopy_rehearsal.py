"""Saves round trips by running plain operations against predicted facts, and sending all their commands at once.

Each predicted fact travels in its own place, as a check. The host stops at the first check that differs or command that
fails, so it runs only what pyinfra would have had it run. In each operation's turn, pyinfra then gets its results.
"""

import functools
import itertools
import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import nopy_connector
import nopy_prefetch
import nopy_uploads
from nopy_channel import channel
from nopy_connector import Request
from nopy_facts import Query
from nopy_forecast import DIFFERS, Forecast, Prediction
from nopy_operation import Operation, running
from nopy_patch import Function, around, setting
from nopy_prefetch import GROWTH, MIN_LOOKAHEAD, Prefetches, Prefetching, can_share_a_trip
from pyinfra.api import FileUploadCommand, Host, StringCommand
from pyinfra.api.state import State
from pyinfra.facts.server import TmpDir
from pyinfra.operations import files

# How much may be sent on predictions, in commands and kilobytes: little at first, and ever more while they come true.
MIN_WEIGHT, MAX_WEIGHT = 48, 2048


class Stop(BaseException):
    """Ends a run of an operation: a command has failed, a prediction was wrong, or it has to wait for its turn."""


@dataclass
class Step:
    """A command, a check, or with neither the end of an operation."""

    operation: Operation
    command: Any = None
    prediction: Prediction | None = None
    request: Request | None = None


def weight_of(request: Request) -> int:
    return 1 + request.upload_size // 1024


def is_same(command: Any, other: Any) -> bool:
    if isinstance(command, FileUploadCommand):
        return isinstance(other, FileUploadCommand) and command.dest == other.dest
    return type(other) is type(command) and command.get_raw_value() == other.get_raw_value()


class Rehearsing(Prefetching):
    def prepare(self) -> None:
        super().prepare()
        self.operations: dict[str, Operation] = {}
        # The operation whose turn it is.
        self.current: Operation | None = None
        self.forecast = Forecast()
        # The queries and the steps of the trip that is under way.
        self.sent: dict[str, Query] = {}
        self.sent_steps: dict[Request | None, Step] = {}
        # Whether the host's last step changed something, or None before its first.
        self.expects_changes: bool | None = channel.job["expectChanges"]
        # Until the host says otherwise, all that the step manages is taken to be new.
        self.all_new = self.expects_changes is not False
        self.has_changed = False
        self.max_weight = MIN_WEIGHT
        self.clear_steps()

    def clear_steps(self) -> None:
        self.steps: list[Step] = []
        self.weight = 0
        # The forecast once the steps' commands have run, if there are any.
        self.afterwards: Forecast | None = None
        # The predictions since the last command.
        self.predicted: dict[str, Prediction] = {}

    @functools.cached_property
    def order(self) -> list[str]:
        return list(self.state.get_op_order())

    def after(self, operation: Operation) -> Iterator[Operation]:
        """Yield the plain operations that follow. Between two, another host or a callback could change this host."""
        if len(self.state.inventory) == 1 and not self.state.callback_handlers:
            for key in self.order[self.order.index(operation.key) + 1 :]:
                following = self.operations.get(key)
                if not following or not following.is_plain or not following.function.is_idempotent:
                    return
                yield following

    def execute(self, request: Request) -> Request:
        operation = running.get()
        if not operation or operation.host is not self.host:
            return super().execute(request)
        query = self.query_in(request)
        if operation.is_dry_run:
            if query:
                operation.note_query(query)
            request.end(0)
            return request
        if not query or operation.is_rendering:
            self.flush_or_stop(operation)
            return super().execute(request)
        operation.note_query(query)
        place = (operation.position, query.key)
        if operation.position >= len(operation.history):
            operation.answers[place] = self.answer_for(operation, query)
        elif place not in operation.answers:
            self.restart(operation)
        return operation.answers[place]

    def answer_for(self, operation: Operation, query: Query) -> Request:
        key = query.key
        if answer := operation.cut_short.pop(key, None):
            operation.tries = 0
            return answer
        if key not in self.predicted and not self.afterwards and (answer := self.cached_answer(key)):
            return answer
        if key not in self.predicted and operation.tries and self.weight < self.max_weight:
            lines = (self.afterwards or self.forecast).predict(query, self.all_new)
            if lines is not None:
                self.predicted[key] = Prediction(query, lines)
                self.steps.append(Step(operation, prediction=self.predicted[key]))
                self.weight += 1
        if prediction := self.predicted.get(key):
            query.fact.watch = prediction.watch
            return prediction.answer
        answer = Request({}, **query.message)
        self.flush_or_stop(operation, (query, answer))
        return answer

    def restart(self, operation: Operation) -> None:
        """The operation gave other commands this time, so a local file has changed. It starts from the host's state."""
        operation.history, operation.tries = [], 0
        raise Stop

    def request_for(self, command: Any, operation: Operation) -> Request | None:
        """Return the request of a command that can wait."""
        if command.connector_arguments:
            return None
        if type(command) is StringCommand:
            request = self.shell_request(command, operation.arguments)
            request.message.update(contained=operation.module == "files", kept=True)
            return request if can_share_a_trip(request) else None
        if type(command) is FileUploadCommand and "\0" not in str(command.dest):
            try:
                request = self.upload_request(command.src, command.dest, operation.arguments)
            except OSError:  # an earlier command may make the file
                return None
            nopy_uploads.note_script(command, self.host, operation.arguments)
            return request
        return None

    def play(self, operation: Operation, commands: Iterator[Any]) -> Any:
        """Turn commands into steps. Return the first that cannot wait, once all before it have run."""
        with setting(running, operation):
            for command in commands:
                if operation.position < len(operation.history):
                    if not is_same(operation.history[operation.position], command):
                        self.restart(operation)
                    operation.position += 1
                    continue
                if not (request := self.request_for(command, operation)):
                    self.flush_or_stop(operation)
                    operation.tries = 0
                    return command
                weight = weight_of(request)
                is_too_much = self.weight + weight > self.max_weight
                if is_too_much and (operation is not self.current or self.has_predictions()):
                    self.flush_or_stop(operation)
                if operation.tries:
                    operation.note_checksum_query(command)
                self.steps.append(Step(operation, command=command, request=request))
                self.weight, self.predicted = self.weight + weight, {}
                self.afterwards = self.afterwards or self.forecast.fork()
                if operation.is_rehearsed:
                    self.afterwards.apply(command)
                operation.position += 1
        if operation.queries is None and operation.tries:
            operation.queries = operation.seen
        self.steps.append(Step(operation))
        return None

    def has_predictions(self) -> bool:
        return any(step.prediction for step in self.steps)

    def rehearse_after(self, operation: Operation) -> None:
        """Add the steps of the operations that follow, as far as each can be run to its end."""
        targets = operation.targets()
        for following in self.after(operation):
            targets += following.targets()
            if not following.tries or following.reads_any_of(targets):
                return
            kept = len(self.steps)
            try:
                with closing(following.start()) as commands:
                    self.play(following, commands)
            except (Stop, Exception):  # it meets the same in its own turn
                self.drop(self.steps[kept:])
                del self.steps[kept:]
                return

    def drop(self, steps: list[Step]) -> None:
        """pyinfra keeps the temporary folder for good, and must not keep one that was only predicted."""
        if any(step.prediction and step.prediction.query.fact.kind is TmpDir for step in steps):
            folders = Host._get_temp_directory.cache
            for key in [key for key in folders if repr(self.host) in key]:
                del folders[key]

    def flush_or_stop(self, operation: Operation, wanted: tuple[Query, Request] | None = None) -> None:
        """Have the host run all steps so far, and stop the operation's run unless they went as it assumed."""
        if operation is not self.current or not self.flush(wanted):
            raise Stop

    def upcoming(self, operation: Operation, key: str | None) -> Iterator[tuple[Operation, Query]]:
        """Yield the likely facts from one of an operation's on, or without a key from the next operation on."""
        if key:
            yield from ((operation, query) for query in operation.upcoming(key))
        if not key or operation.function.is_idempotent:
            for following in self.after(operation):
                yield from ((following, query) for query in following.upcoming())

    def prefetch(self, queries: Iterator[Query]) -> Prefetches:
        asked = {query.key: query for query in queries}
        self.sent |= asked
        return {key: query.prefetch for key, query in asked.items()}

    def facts_before(self, first: Step) -> Prefetches:
        """Return what to ask before a first check. Should that differ, the answers lead to better predictions."""
        assert first.prediction
        if self.all_new and self.expects_changes:
            return {}
        upcoming = itertools.islice(self.upcoming(first.operation, first.prediction.query.key), self.lookahead)
        unforeseen = self.prefetch(
            query
            for operation, query in upcoming
            if (self.forecast.predict(query) is None if operation.is_rehearsed else not self.has_changed)
            or (query.fact.kind is TmpDir and self.all_new)
        )
        asked = unforeseen if self.has_changed else unforeseen | self.remembered()
        return {
            key: message
            for key, message in asked.items()
            if not self.cached_answer(key) and key != first.prediction.query.key
        }

    def facts_after(self, operation: Operation, key: str | None) -> Prefetches:
        """Return what to ask at the end of a trip. Where there are changes, the next will likely drop most answers."""
        upcoming = itertools.islice(self.upcoming(operation, key), self.lookahead)
        if not self.afterwards:
            asked = self.prefetch(query for _, query in upcoming) | self.remembered()
            return {
                other: message for other, message in asked.items() if other != key and not self.cached_answer(other)
            }
        nearest = [query for _, query in itertools.islice(upcoming, MIN_LOOKAHEAD) if query.key != key]
        if not operation.is_rehearsed:
            self.lookahead = MIN_LOOKAHEAD
            return self.prefetch(iter(nearest))
        unforeseen = (query for owner, query in upcoming if owner.tries and self.afterwards.predict(query) is None)
        return self.prefetch(itertools.chain(nearest, unforeseen))

    def flush(self, wanted: tuple[Query, Request] | None = None) -> bool:
        """Send the steps, and then a query. Report whether all went as the operations assumed."""
        steps = self.steps
        for step in steps:
            if step.prediction:
                step.request = step.prediction.check()
        sent = [step for step in steps if step.request]
        # The empty key marks a check, whose output is no answer as it stands.
        requests = [("" if step.prediction else None, step.request) for step in sent if step.request]
        before = self.facts_before(sent[0]) if sent and sent[0].prediction else {}
        after: Prefetches = {}
        if wanted:
            assert self.current
            query, answer = wanted
            self.sent[query.key] = query
            requests.append((query.key, answer))
            after = self.facts_after(self.current, query.key)
        elif sent and not steps[-1].request:
            after = self.facts_after(steps[-1].operation, None)
        if not self.afterwards:
            after = {key: message for key, message in after.items() if key not in before}
        self.clear_steps()
        self.sent_steps = {step.request: step for step in sent}
        if requests:
            with self.beginning(sent):
                self.exchange(before, requests, after)
        self.sent, self.sent_steps = {}, {}
        for number, step in enumerate(steps):
            if not self.settle(step):
                self.drop(steps[number:])
                self.max_weight = MIN_WEIGHT
                return False
        if sent:
            self.max_weight = min(self.max_weight * GROWTH, MAX_WEIGHT)
        return True

    @contextmanager
    def beginning(self, sent: list[Step]) -> Iterator[None]:
        """Count the operations of a trip as begun, unless the host then says that it stopped before them."""
        commands = [(step.operation.key, step.request) for step in sent if step.command and step.request]
        earlier = set(self.begun)
        self.begun |= {key for key, _ in commands}
        yield
        if not any(step.request and step.request.error for step in sent):
            self.begun = earlier | {key for key, request in commands if request.status is not None}

    def take_result(self, key: str | None, request: Request) -> None:
        super().take_result(key, request)
        step = self.sent_steps.get(request)
        if step and step.prediction and request.status in (0, DIFFERS):
            step.prediction.settle(request)
            query, answer = step.prediction.query, step.prediction.answer
            self.cache_answer(query.key, answer)
            self.forecast.learn(query, answer.output.stdout_lines)
        elif step and step.command and request.succeeded:
            self.has_changed = True
            if step.operation.is_rehearsed:
                self.forecast.apply(step.command)
        elif key in self.sent and request.succeeded:
            self.forecast.learn(self.sent[key], request.output.stdout_lines)

    def settle(self, step: Step) -> bool:
        """Give an operation the result of its step. Report whether the host went on."""
        operation, request = step.operation, step.request
        if not request:
            operation.is_finished = True
            return True
        if step.command:
            outcome = Request.result if isinstance(step.command, StringCommand) else self.transferred
            step.command.execute = lambda *_: outcome(request)
            operation.history.append(step.command)
            operation.unreported.append(step.command)
            operation.is_finished = not request.succeeded
        elif step.prediction and not request.succeeded:
            self.all_new = False
            operation.tries = max(operation.tries - 1, 0) if request.status == DIFFERS else 0
            if request.error:
                operation.cut_short[step.prediction.query.key] = request
        return request.succeeded

    def advance(self, operation: Operation, commands: Iterator[Any]) -> Any:
        """Run an operation to its end, or return the command that pyinfra must run for it."""
        try:
            command = self.play(operation, commands)
        except Exception:
            self.flush_or_stop(operation)  # an error counts only if the facts behind it are true
            raise
        if command is None:
            if operation.tries and len(self.steps) > 1 and self.host not in self.state.failed_hosts:
                self.rehearse_after(operation)
            self.flush()
        return command

    def performed(self, operation: Operation) -> Iterator[Any]:
        """Yield an operation's commands. Those that have run only report their results."""
        self.current = operation
        if operation.tries and not operation.is_finished and operation.reads_any_of(operation.targets()):
            operation.tries = 0
        while not operation.is_finished:
            try:
                with suppress(Stop), closing(operation.start()) as commands:
                    while (command := self.advance(operation, commands)) is not None:
                        yield from operation.report()
                        yield command
            except Exception:
                yield from operation.report()
                raise
        for query in operation.seen.values():
            self.memory.note(query)
        yield from operation.report()

    def commands_of(self, operation: Operation) -> Iterator[Any]:
        state, host = self.state, self.host
        its_turn = host.executing_op_hash == operation.key and not host.nested_executing_op_hash
        shown = state.print_input or state.print_output or state.print_fact_input or state.print_fact_output
        if len(state.inventory) > 1:
            self.invalidate()
        return (
            self.performed(operation) if its_turn and not shown and operation.is_plain else iter(operation.generate())
        )


def log_only_when_confirmed(_record: logging.LogRecord) -> bool:
    """Keep an operation from logging before its turn, on an unconfirmed prediction, or twice."""
    if operation := running.get():
        connector = operation.host.connector
        if operation is not connector.current or connector.has_predictions():
            with setting(running, None):
                connector.flush_or_stop(operation)
        operation.tries = 0
    return True


def apply() -> None:
    Host._get_temp_directory.cache.clear()  # a pyinfra without this does not fit
    nopy_prefetch.apply()
    logging.getLogger("pyinfra").addFilter(log_only_when_confirmed)

    @around(files, "get_template")
    def once(get_template: Function, *arguments: Any) -> Any:
        template = functools.partial(get_template, *arguments)
        operation = running.get()
        if operation and (operation.is_rehearsed or operation.is_dry_run):
            return SimpleNamespace(render=functools.partial(operation.render, template))
        return template()

    @around(State, "set_op_data_for_host")
    def rehearsing(set_op_data: Function, state: State, host: Any, key: str, data: Any) -> None:
        set_op_data(state, host, key, data)
        if isinstance(connector := host.connector, Rehearsing):
            try:
                operation = connector.operations[key] = Operation(key, data)
            except (AttributeError, KeyError):  # this pyinfra plans differently, so nothing is rehearsed
                return
            data.command_generator = lambda: connector.commands_of(operation)

    nopy_connector.chosen = Rehearsing
