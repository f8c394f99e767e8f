"""What --check needs besides pyinfra's dry run: diffs that are safe to show, and a judgement of each `_if`."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from nopy_channel import channel
from nopy_patch import Function, around
from pyinfra.api.operation import OperationMeta
from pyinfra.api.state import State, StateStage
from pyinfra.connectors.util import CommandOutput
from pyinfra.operations import files

# What the condition that is being judged has asked of earlier operations.
asked: set[str] = set()


class NoOutput(CommandOutput):
    """The output of an operation that has not run."""

    @property
    def stdout_lines(self) -> list[str]:
        asked.add("output")
        return []

    stderr_lines = stdout_lines


def may_hold(condition: Function, after_change: bool) -> bool:
    """A false condition counts only if it rests on what changes, or if nothing has run that could sway it."""
    asked.clear()
    with suppress(Exception):
        return bool(condition()) or (after_change and asked != {"did_change"})
    return True


def predict(data: Any, after_change: bool) -> None:
    """Complete an operation as it would end, so that a later `_if` can be judged by it."""
    conditions = data.global_arguments.get("_if") or []
    conditions = conditions if isinstance(conditions, list) else [conditions]
    changes = data.operation_meta.will_change and all(may_hold(condition, after_change) for condition in conditions)
    data.operation_meta.set_complete(True, [None] if changes else [], NoOutput([]))


def note_use(method: str) -> None:
    @around(OperationMeta, method)
    def noted(original: Function, *arguments: Any, **options: Any) -> Any:
        asked.add(method)
        return original(*arguments, **options)


def show_safe_diffs() -> None:
    @around(files, "generate_color_diff")
    def of_plain_text(diff: Function, old: list[str], new: list[str]) -> Any:
        if channel.job["secret"]:  # the host's file may hold an earlier secret, which nopy cannot know
            return ["(no lines are shown, as the cube has a secret)"]
        if any(mark == "\0" or "\udc80" <= mark <= "\udcff" for mark in {*"".join(old), *"".join(new)}):
            return ["(a binary file)"]
        return diff(old, new)

    @around(files, "get_file_io")
    @contextmanager
    def in_any_encoding(get_file_io: Function, source: Any, _mode: str) -> Iterator[Any]:
        with get_file_io(source) as file:
            content = file.read()
        yield io.StringIO(content if isinstance(content, str) else content.decode(errors="surrogateescape"), None)


def apply() -> None:
    if hasattr(files, "generate_color_diff"):  # early versions of pyinfra 3 have no diffs
        show_safe_diffs()

    @around(State, "set_stage")
    def checking(set_stage: Function, state: State, stage: StateStage) -> None:
        if stage == StateStage.Prepare and channel.job["check"]:
            state.check_for_changes = state.config.DIFF = True
            if channel.job["secret"]:
                state.print_fact_output = False
            for method in ("did_change", "did_succeed", "did_error"):
                note_use(method)
        set_stage(state, stage)
