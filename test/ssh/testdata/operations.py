"""Operations that depend on each other in many ways, for nopy and for stock pyinfra. They keep to the folder ROOT."""

import atexit
import io
import json
import os
from pathlib import Path

import pyinfra
from pyinfra import config, host
from pyinfra.api import operation
from pyinfra.facts.files import File
from pyinfra.operations import files, python, server

ROOT, RESULTS = os.environ["ROOT"], os.environ["RESULTS"]
done = []


def do(function, *arguments, **options):
    done.append(function(*arguments, _ignore_errors=True, **options))
    return done[-1]


@atexit.register
def report():
    outcomes = [
        [n, op.did_succeed(), op.did_change(), len(op._commands), op.stdout_lines, len(op.stderr_lines)]
        for n, op in enumerate(done)
        if op.is_complete()
    ]
    Path(RESULTS).write_text("".join(json.dumps(outcome).replace(ROOT, "") + "\n" for outcome in outcomes))


def at(name):
    return f"{ROOT}/{name}"


def text(content):
    return io.StringIO(content)


# A fact that was asked ahead must not outlive a change to its path, under any name.
do(files.directory, at("a"), mode="750")
do(files.link, at("alias"), target=at("a"))
do(files.put, text("one\n"), at("a/file"), mode="640")
do(files.put, text("one\n"), at("alias/file"), mode="640")
do(files.line, at("alias/file"), "two")
do(files.line, at("a/file"), "two")
do(files.replace, at("a/file"), "one", "uno")
do(files.line, at("a/file"), "uno", present=False)
do(server.shell, f"ln -f {at('a/file')} {at('hard')}")
do(files.file, at("hard"), mode="600")
do(files.file, at("a/file"), mode="600")
do(files.file, at("gone"))
do(files.file, at("gone"), present=False)
do(files.file, at("gone"), present=False)
do(server.shell, f"mkdir -p {at('by-shell')}")
do(files.directory, at("by-shell"))
do(files.directory, at("by-shell"), present=False)
do(files.directory, at("a"), mode="750")
do(python.call, lambda: os.makedirs(at("by-python"), exist_ok=True))
do(files.directory, at("by-python"))
do(files.directory, at("by-condition"), _if=lambda: os.makedirs(at("by-condition"), exist_ok=True) is None)

# Contents and names
do(files.put, io.BytesIO(bytes(range(256)) * 3), at("deep/er/bytes"))
do(files.put, io.BytesIO(bytes(range(256)) * 2000), at("large"), mode="604")
do(files.put, text("%s \\n \\c -n é"), at("it's a $name"), mode="u=rw,g=r,o=")
do(files.put, text(""), at("empty"), mode="400")
do(files.put, "tree/run.sh", at("a"), mode=True)
do(files.put, text("root\n"), at("by-sudo"), mode="600", _sudo=True)
do(files.put, io.BytesIO(b"x" * 100_000), at("large-by-sudo"), _sudo=True)
do(files.template, "tree/template.j2", at("rendered"), word="it's")
do(files.block, at("rendered"), content="in a block")
do(files.sync, "tree", at("synced"))
do(files.file, at("synced/extra"))
do(files.sync, "tree", at("synced"), delete=True)
do(files.get, at("large"), at("downloaded"))
do(files.get, at("by-sudo"), at("downloaded-by-sudo"), _sudo=True)
do(server.script, "tree/run.sh", args=("x",))
# Its data names its temporary file, which stock pyinfra leaves behind for the next run.
do(server.script_template, "tree/template.j2", word="templated", unique=os.urandom(8).hex())

# A failure belongs to its own command and operation, and nothing after it runs.
do(server.shell, [f"echo 1 >>{at('order')}", "echo out; echo err >&2; false", f"echo 2 >>{at('order')}"])
do(server.shell, ["false", f"echo 3 >>{at('order')}"], _continue_on_error=True)
do(server.shell, ["exit 3", "echo accepted", "exit 4", "echo never"], _success_exit_codes=[0, 3])
do(files.put, text("x"), at("no/folder"), create_remote_dir=False, mode="600")
do(files.put, "missing", at("missing"), assume_exists=True)
do(files.directory, at("owned"), user="no-such-user", mode="700")
do(files.sync, "tree", at("half"), user="no-such-user")
do(files.get, at("missing"), RESULTS + ".missing")

# A command is on its own.
do(server.shell, ["cd /; umask 077; export LEAK=1", 'echo "${LEAK-}"; umask; test "$PWD" != /'])
if pyinfra.__version__ != "3.1.1":  # which never closes the input
    do(server.shell, "cat")
do(server.shell, ["printf 'no line end'", "printf 'a\\r\\n\\n\\036\\n'", "echo 'open"])
do(server.shell, ["(sleep 0.2; echo late) &", "echo next"])
do(server.shell, ["trap '' TERM; kill 0; echo survived", "grep SigIgn /proc/self/status", "ls /proc/self/fd"])
do(server.shell, 'cat; echo "$A"; pwd', _stdin=["in", "put"], _env={"A": "a b"}, _chdir=at("a"))
do(server.shell, "echo ${BASH_VERSION:+bash}", _shell_executable="bash")
config.SHELL = None
do(server.shell, "echo ${BASH_VERSION:+the login shell}")
config.SHELL = "sh"
do(server.shell, "test -t 0 && echo terminal >&2", _get_pty=True)


@operation()
def custom():
    for _ in range(2):
        if not host.get_fact(File, path=at("custom")):
            yield f"echo once >>{at('custom')}"


do(custom)
changed = do(files.file, at("trigger"))
do(server.shell, f"echo triggered >>{at('order')}", _if=changed.did_change)
do(python.call, lambda: files.file(at("nested")))

# The sync ends the deploy: it raises an error after it has made some commands, which still run.
do(files.file, at("last/sub"))
do(files.directory, at("last"), mode="700")
done.append(files.sync("tree", at("last"), mode="750"))
done.append(files.file(at("never")))
