"""A change that the host undoes by itself, unless it is applied and proven."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from pyinfra.api.command import FunctionCommand, StringCommand
from pyinfra.api.exceptions import PyinfraError
from pyinfra.api.host import Host
from pyinfra.api.operation import OperationMeta, operation
from pyinfra.api.state import State
from pyinfra.context import host, state

from .login import PENDING, Login, run_as_root
from .shell import Commands, script, succeeds, warn

_PROGRAM = Path(__file__).with_name("transaction.sh").read_text()
# The record is renamed when the host undoes it, and its program then says so.
_CONTINUE = f'record={PENDING}; [ -d $record ] || record=${{record%/*}}/undone; sh "$record/transaction.sh"'
_BEGIN = """
    program=$(cat)
    umask 077
    mkdir -p "${record%/*}"
    cd "$(mktemp -d "${record%/*}/new.XXXXXX")"
    new=$PWD
    trap 'rm -rf "$new"' EXIT
    printf '%s\\n' "$program" >transaction.sh
    printf '%s\\n' "$save" >save
    printf '%s\\n' "$apply" >apply
    printf '%s\\n' "$undo" >undo
    sh "$new/transaction.sh" begin"""


@dataclass
class _Change:
    """The operations of one transaction, and whether the host needs it."""

    applied: str
    id: str = field(default_factory=lambda: uuid4().hex)
    operations: list[OperationMeta] = field(default_factory=list)
    needless: bool = False

    def decide(self) -> None:
        self.needless = False  # Or the operations would be skipped rather than asked.
        changes = any(meta.will_change for meta in self.operations)
        self.needless = not changes and (not self.applied or succeeds(self.applied))


@contextmanager
def transaction(
    name: str,
    *,
    paths: Sequence[str] = (),
    save: str = "",
    apply: str = "",
    applied: str = "",
    undo: str = "",
    keep_login: Login | None = None,
    hint: str = "",
    **arguments: Any,
) -> Iterator[None]:
    """Make the operations of a `with` block, and the command `apply` after them, all or nothing.

    Nothing runs unless an operation has a change or the probe `applied` fails. Then
    the host copies `paths` and runs `save`. It puts the copies back and runs `undo`
    when `apply` fails, when it hears nothing for a minute, and when it boots. So
    slow work belongs before the block or in `apply`, which gets `arguments`. The
    three commands may keep notes in the folder `$record`.

    With `keep_login`, the change stays only if that user then logs in afresh and
    becomes root. `hint` says what to do if not.
    """
    change = _Change(applied)
    start = script(_BEGIN, record=PENDING, save=save, apply=apply, undo=undo)
    _begin(name=f"{name}: keep a way back", change=change, command=f"{start} {change.id} {shlex.join(paths)}")
    first = len(host.op_hash_order)
    with host.when(lambda: not change.needless):
        yield
    change.operations = [state.get_op_data_for_host(host, key).operation_meta for key in host.op_hash_order[first:]]
    user = keep_login.user if keep_login and keep_login.server else ""
    _finish(name=name, change=change, user=user, hint=hint, **arguments)


@operation()
def _begin(*, change: _Change, command: str) -> Commands:
    if state.is_executing:
        change.decide()
        if not change.needless:
            yield StringCommand(command, _stdin=_PROGRAM)


@operation()
def _finish(*, change: _Change, user: str, hint: str) -> Commands:
    if not state.is_executing:
        change.decide()
    if change.needless:
        return
    if user:
        yield f"{_CONTINUE} apply {change.id}"
        yield FunctionCommand(_commit_from_fresh_login, (change, user, hint), {})
    else:
        yield f"{_CONTINUE} apply {change.id} commit"


def _commit_from_fresh_login(state: State, host: Host, change: _Change, user: str, hint: str) -> bool:
    # The operation's own, which is the new one if the change was to that password.
    password = dict(host.current_op_global_arguments or {}).get("_sudo_password")
    host.disconnect()
    try:
        host.connect(show_errors=False, raise_exceptions=True)
        # The answer counts, not the status: a forced command may exit with 0.
        _, answer = run_as_root(f"{_CONTINUE} commit {change.id}", _sudo_password=password, _timeout=30)
        if "committed" in answer.stdout_lines:
            return True
        reason = answer.output
    except (PyinfraError, OSError) as error:
        reason = str(error)
    warn(f"this change would lock {user} out: a fresh login did not become root: {reason}")
    warn(f"the host undoes it within a minute; {hint}")
    return False
