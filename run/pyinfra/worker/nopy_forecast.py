"""Predicts what a host will answer about its files, and has the host check each prediction before anything rests on it.

So a wrong prediction costs a round trip, and no more.
"""

import posixpath
import re
import shlex
import stat
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from typing import Any

from nopy_connector import Request
from nopy_facts import Query, script_of, with_script
from pyinfra.api import FileUploadCommand
from pyinfra.facts.files import File, FindInFile, Sha1File
from pyinfra.facts.server import TmpDir

Lines = list[str]

# What pyinfra's `stat` prints before the times.
STAT = re.compile(r"user=(?P<user>[^=]*) group=(?P<group>[^=]*) mode=(?P<kind>.)(?P<mode>\S{9}) atime=")
NEW = "user=root group=root mode={} atime=0 mtime=0 ctime=0 size=0 new"
NEW_FILE, NEW_FOLDER = NEW.format("-rw-r--r--"), NEW.format("drwxr-xr-x")
# The status of a check that got another answer than the predicted one, and has printed it.
DIFFERS = 113


def folders_above(path: str) -> Iterator[str]:
    while (folder := posixpath.dirname(path)) != path:
        yield (path := folder)


class Forecast:
    """What the step has seen of the host's files, and done to them."""

    def __init__(self) -> None:
        # What `stat` prints for a path, or None where that cannot be told.
        self.stats: dict[str, Lines | None] = {}
        # The other answers about a path, by their keys.
        self.contents: dict[str, dict[str, Lines]] = {}
        self.made_folders: set[str] = set()

    def fork(self) -> "Forecast":
        other = Forecast()
        vars(other).update({name: copy(value) for name, value in vars(self).items()})
        return other

    def learn(self, query: Query, lines: Lines) -> None:
        if issubclass(query.fact.kind, File):
            self.stats[query.path] = lines
        else:
            self.contents[query.path] = {**self.contents.get(query.path, {}), query.key: lines}

    def stat(self, path: str, otherwise: Lines | None) -> Lines | None:
        if path in self.stats:
            return self.stats[path]
        is_empty = any(folder in self.made_folders or self.stats.get(folder) == [] for folder in folders_above(path))
        return [] if is_empty else otherwise

    def predict(self, query: Query, all_new: bool = False) -> Lines | None:
        """Return the likely answer. With all_new, a path of which nothing is known is taken to be missing."""
        kind, path = query.fact.kind, query.path
        if query.message["shell"] != "sh" or query.message["success"] != [0] or not query.fact.is_builtin:
            return None
        found = self.stat(path, [] if all_new else None)
        lines = self.contents.get(path, {}).get(query.key)
        if issubclass(kind, File):
            lines = found
        elif kind is TmpDir:
            lines = lines or [""]
        elif kind not in (FindInFile, Sha1File):
            return None
        elif not lines and found == []:
            lines = []
        elif not lines and kind is FindInFile and self.stats.get(path) == [NEW_FILE]:
            lines = [f"__pyinfra_exists_{path}"]
        return lines if lines is not None and len(lines) < 2 else None

    def apply(self, command: Any) -> None:
        """Note what a command of pyinfra's file operations does."""
        if isinstance(command, FileUploadCommand):
            self.create(str(command.dest))
            self.contents.pop(str(command.dest), None)
            return
        with suppress(ValueError):
            program, *words, path = shlex.split(command.get_raw_value())
            if program == "mkdir":
                for folder in (path, *folders_above(path)):
                    if self.stat(folder, None) == []:
                        self.made_folders.add(folder)
                    self.stats[folder] = self.stats.get(folder) or [NEW_FOLDER]
            elif program in ("touch", "echo"):
                self.create(path)
            elif program == "rm":
                self.remove(path, recursive="-rf" in words)
            elif program == "chmod" and words:
                self.alter(path, "mode", stat.filemode(int(words[-1], 8))[1:])
            elif program in ("chown", "chgrp") and words:
                user, _, group = words[-1].partition(":") if program == "chown" else ("", "", words[-1])
                self.alter(path, "user", user)
                self.alter(path, "group", group)
            else:
                self.stats[path] = None
                self.contents.pop(path, None)

    def create(self, path: str) -> None:
        self.stats[path] = self.stats.get(path) or [NEW_FILE]

    def remove(self, path: str, recursive: bool) -> None:
        below = [other for other in self.stats if other.startswith(f"{path}/")] if recursive else []
        for gone in (path, *below):
            self.stats[gone] = []
            self.contents.pop(gone, None)

    def alter(self, path: str, field: str, value: str) -> None:
        if value and (lines := self.stats.get(path)) and (found := STAT.match(lines[0])):
            self.stats[path] = [lines[0][: found.start(field)] + value + lines[0][found.end(field) :]]


class Watched(dict[str, Any]):
    """A predicted fact, which notes the fields that an operation reads."""

    read: set[str]

    def __getitem__(self, field: str) -> Any:
        self.read.add(field)
        return super().__getitem__(field)

    def get(self, field: str, default: Any = None) -> Any:
        self.read.add(field)
        return super().get(field, default)


class Prediction:
    """An answer that the host has yet to confirm."""

    def __init__(self, query: Query, lines: Lines) -> None:
        self.query, self.lines = query, lines
        self.text = "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")
        self.is_stat = issubclass(query.fact.kind, File)
        self.answer = Request({})
        self.answer.take("stdout", self.text)
        self.answer.end(0)
        self.read: set[str] = set()
        self.values: list[tuple[Any, Watched]] = []

    def watch(self, kind: type, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        watched = Watched(value)
        watched.read = self.read
        self.values.append((kind, watched))
        return watched

    def check(self) -> Request:
        """Return the fact's command, made to fail unless all that was read of the prediction is true."""
        message, fact = self.query.message, script_of(self.query.message)
        found = STAT.match(self.lines[0]) if self.is_stat and self.lines else None
        if found and self.read <= {"user", "group", "mode"}:
            user, group, mode = (
                shlex.quote(found[name]) if name in self.read else "*" for name in ("user", "group", "mode")
            )
            pattern = f"user={user}' group='{group}' mode={found['kind']}'{mode}"
            test = f"case ${{nopy_answer%% atime=*}} in {pattern}) ;; *) false ;; esac".encode(errors="surrogateescape")
        elif any(self.lines):  # a file's line or its sum may be secret, and so stays off the command line
            message = message | {"stdin": b64encode(self.text).decode()}
            test = b'IFS= read -r nopy_line && [ "$nopy_answer" = "$nopy_line\n." ]'
        else:
            test = b'[ "$nopy_answer" = "%s." ]' % self.text
        script = b"nopy_answer=$({ %s\n} </dev/null && echo .) || exit 1; " % fact
        if self.is_stat:
            script += b'printf %%s "${nopy_answer%%.}"; %s || exit %d' % (test, DIFFERS)
        else:  # where printf is a program, its arguments show
            script += b"%s && exit; { %s\n} </dev/null && exit %d; exit 1" % (test, fact, DIFFERS)
        return Request({}, **with_script(message, script))

    def settle(self, check: Request) -> None:
        """Put the host's own answer in the place of the predicted one, also for what an operation reads later."""
        if self.is_stat or not check.succeeded:
            self.answer.output = check.output
        if check.succeeded:
            for kind, watched in self.values:
                watched.update(kind().process(check.output.stdout_lines))
