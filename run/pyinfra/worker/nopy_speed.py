"""Patches that only save time. Where one does not fit the installed pyinfra, it is left out."""

import importlib
import inspect
import os
import re
import shlex
import signal
import sys
import typing
from contextlib import suppress
from subprocess import PIPE
from types import FrameType, SimpleNamespace
from typing import Any

import click
import gevent
import gevent.os
import pyinfra
from gevent.fileobject import FileObjectPosix
from nopy_channel import channel
from nopy_patch import Function, around, replaced
from pyinfra.context import ctx_config


def remembering(function: Function) -> Function:
    """Unlike functools.cache, this can be put back to what it held before a step."""
    answers: dict[object, Any] = {}

    def remembered(*arguments: Any, **options: Any) -> Any:
        key = (arguments, *options.items())
        if key not in answers:
            answers[key] = function(*arguments, **options)
        return answers[key]

    return remembered


def work_once_for_all_steps() -> None:
    from pyinfra.api import arguments, connectors
    from pyinfra.connectors import base

    connectors.entry_points = remembering(connectors.entry_points)
    connectors._load_connector = remembering(connectors._load_connector)
    type_hints = remembering(typing.get_type_hints)
    for module in (arguments, base):
        vars(module).update(get_type_hints=type_hints)
    for connector in connectors.get_all_connectors().values():
        type_hints(connector.data_cls)
    arguments.all_global_arguments()


def load_lazy_modules() -> None:
    import jinja2

    jinja2.Environment(keep_trailing_newline=True).from_string("{% if a %}{{ a }}{% endif %}").render(a=1)
    for name in ("encodings.idna", "gevent.resolver.thread", "gevent.threadpool"):
        importlib.import_module(name)


def parse_fixed_texts_once() -> None:
    """Each fact splits the pattern of its command again, and each step would compile the same expressions."""
    from pyinfra.api import command
    from pyinfra.facts import files

    split = remembering(lambda text: tuple(shlex.split(text)))
    vars(command).update(shlex=SimpleNamespace(**{**vars(shlex), "split": split}))
    files.File().command("/")
    files.Sha1File().command("/")
    files.FindInFile().command("/", "")
    re.compile(files.STAT_REGEX)


def look_up_global_arguments_at_once() -> None:
    """For every fact and operation, pyinfra searches all of a host's data once for each of thirty arguments."""
    from pyinfra.api import arguments

    names = {name for name, _ in arguments.all_global_arguments()}

    def at_once(pop: Function, state: Any, host: Any, given: dict[str, Any]) -> Any:
        data = SimpleNamespace(**{name: getattr(host.data, name) for name in names & host.data.dict().keys()})
        return pop(state, SimpleNamespace(data=data, current_deploy_kwargs=host.current_deploy_kwargs), given)

    def of_the_operation(pop: Function, state: Any, host: Any, given: dict[str, Any]) -> Any:
        """An operation's fact mostly has just the operation's arguments, which pyinfra has settled and checked."""
        settled = host.current_op_global_arguments or {}
        if settled.keys() != names or not all(given[name] is value for name, value in settled.items()):
            return at_once(pop, state, host, given)
        config = ctx_config.get() or state.config
        return settled | {"_env": arguments.generate_env(config, settled["_env"])}, list(settled)

    if pyinfra.__version__.startswith("3.10."):  # the one that is known to want no more than this
        around(sys.modules["pyinfra.api.operation"], "pop_global_arguments")(at_once)
        around(sys.modules["pyinfra.api.facts"], "pop_global_arguments")(of_the_operation)


def parse_only_the_given_options() -> None:
    """click would work out the default of each of forty options again."""
    command = sys.modules["pyinfra_cli.main"].cli
    defaults = command.make_context("pyinfra", ["host", "deploy.py"]).params

    @around(command, "parse_args")
    def of_the_given(parse: Function, context: click.Context, words: list[str]) -> Any:
        given = {"-v", *words}  # which may be -vvv
        wanted = [
            parameter
            for parameter in command.params
            if isinstance(parameter, click.Argument) or parameter.envvar or given.intersection(parameter.opts)
        ]
        with replaced(command, params=wanted):
            rest = parse(context, words)
        context.params = defaults | context.params
        return rest


def make_no_table_of_results() -> None:
    """Unless more is asked for, its lines would be dropped."""

    @around(sys.modules[sys.modules["pyinfra_cli.main"].cli.callback.__module__], "print_results")
    def if_shown(print_results: Function, *arguments: Any) -> None:
        if not channel.job["terse"]:
            print_results(*arguments)


def order_operations_without_reading_source() -> None:
    """pyinfra needs only each frame's file and line, and inspect would search every module for its text."""
    from pyinfra.api import util

    def stack() -> list[tuple[FrameType]]:
        frames, frame = [], sys._getframe().f_back
        while frame:
            frames.append((frame,))
            frame = frame.f_back
        return frames

    def getframeinfo(frame: FrameType) -> inspect.Traceback:
        return inspect.Traceback(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name, None, None)

    vars(util).update(stack=stack, getframeinfo=getframeinfo)


def batch_round_trips() -> None:
    import nopy_rehearsal

    nopy_rehearsal.apply()


class SpawnedShell:
    """As much of Popen as pyinfra uses for a local command."""

    def __init__(self, command: str) -> None:
        (stdin, to_stdin), (from_stdout, stdout), (from_stderr, stderr) = os.pipe(), os.pipe(), os.pipe()
        self.stdin = FileObjectPosix(to_stdin, "wb")
        self.stdout, self.stderr = FileObjectPosix(from_stdout, "rb"), FileObjectPosix(from_stderr, "rb")
        actions = [(os.POSIX_SPAWN_DUP2, end, number) for number, end in enumerate((stdin, stdout, stderr))]
        restored = (signal.SIGPIPE, signal.SIGXFSZ)
        gevent.get_hub().loop.install_sigchld()  # first, or the exit of a quick command could go unseen
        try:
            words = ["/bin/sh", "-c", command]
            self.pid = gevent.os.posix_spawn(words[0], words, os.environ, file_actions=actions, setsigdef=restored)
        finally:
            for end in (stdin, stdout, stderr):
                os.close(end)

    def wait(self) -> None:
        self.returncode = os.waitstatus_to_exitcode(gevent.os.waitpid(self.pid, 0)[1])


def spawn_local_commands_without_forking() -> None:
    """gevent's Popen copies the whole interpreter for each command."""
    from pyinfra.connectors import util

    usual = {"shell": True, "stdin": PIPE, "stdout": PIPE, "stderr": PIPE}

    @around(util, "Popen")
    def spawn(popen: Function, command: str, **options: Any) -> Any:
        return SpawnedShell(command) if options == usual else popen(command, **options)


def apply() -> None:
    for patch in (
        work_once_for_all_steps,
        load_lazy_modules,
        parse_fixed_texts_once,
        look_up_global_arguments_at_once,
        parse_only_the_given_options,
        make_no_table_of_results,
        order_operations_without_reading_source,
        batch_round_trips,
        spawn_local_commands_without_forking,
    ):
        with suppress(Exception):
            patch()
