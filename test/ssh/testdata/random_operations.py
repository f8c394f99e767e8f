"""Random operations on a few overlapping paths, for nopy and for stock pyinfra. They keep to the folder ROOT."""

import atexit
import io
import json
import os
import random
from pathlib import Path

from pyinfra import host, inventory
from pyinfra.api import operation
from pyinfra.facts.files import File, FindInFile, Sha1File
from pyinfra.operations import files, python, server

ROOT, NAME = os.environ["ROOT"], host.name
FOLDERS, FILES, WORDS = ("a", "b", "a/c", "alias"), ("f", "g"), ("one", "two", "it's")
FORCE = {"force": True, "force_backup": False}
chance = random.Random(os.environ["SEED"])
pick = chance.choice
done, seen = [], []
host.data.file_fact = File  # for a template that asks the host


@atexit.register
def report():
    outcomes = [
        [n, op.did_succeed(), op.did_change(), len(op._commands), op.stdout_lines]
        for n, op in enumerate(done)
        if op.is_complete()
    ]
    lines = [json.dumps([NAME, *line]).replace(ROOT, "") + "\n" for line in [*outcomes, *enumerate(seen)]]
    with open(os.environ["RESULTS"], "a") as results:
        results.writelines(lines)


def look(path):
    found = host.get_fact(File, path=path)
    seen.append([path, found and found["mode"], host.get_fact(Sha1File, path=path)])
    return bool(found)


@operation()
def custom(path, word):
    if not host.get_fact(FindInFile, path=path, pattern="custom"):
        yield f'echo custom "{word}" >>{path}'


def behind_pyinfras_back(path):
    if Path(path).is_file() and not os.environ.get("CHECKING"):  # a check calls _if too
        Path(path).chmod(0o604)
    return look(path)


def choices(home):
    folder, word, mode = f"{home}/{pick(FOLDERS)}", pick(WORDS), pick((None, "600", "644", "755"))
    path, other = f"{folder}/{pick(FILES)}", f"{home}/{pick(FOLDERS)}/{pick(FILES)}"
    owner = pick((None,) * 6 + ("nobody", "no-such-user"))
    if owner == "no-such-user":  # nopy narrows an upload's mode first, and pyinfra never gets as far as chmod
        mode = "755"
    return [
        (3, files.directory, {"path": folder, "mode": pick((None, "750", "755")), "user": owner, **FORCE}),
        (1, files.directory, {"path": folder, "present": False, **FORCE}),
        (2, files.file, {"path": path, "mode": mode, "user": owner, **FORCE}),
        (2, files.file, {"path": path, "present": False, **FORCE}),
        (1, files.link, {"path": f"{home}/alias", "target": pick(("a", "b")), **FORCE}),
        (1, files.link, {"path": f"{folder}/g", "target": "f", **FORCE}),
        (4, files.put, {"src": io.StringIO(f"{word}\n" * pick((1, 1, 1, 9000))), "dest": path, "mode": mode}),
        (1, files.put, {"src": other, "dest": f"{home}/copy", "assume_exists": True}),
        (2, files.template, {"src": "tree/f", "dest": path, "mode": mode, "user": owner, "word": word}),
        (1, files.template, {"src": "size.j2", "dest": path, "other": other}),
        (3, files.line, {"path": path, "line": word, "present": pick((True, True, False))}),
        (1, files.line, {"path": path, "line": word, "replace": "replaced"}),
        (1, files.replace, {"path": path, "text": "one", "replace": "two"}),
        (1, files.sync, {"src": "tree", "dest": f"{home}/{pick('ab')}", "delete": pick((True, False))}),
        (1, server.shell, {"commands": [f"echo shell >>{path}", pick(("true", "false")), f"cat {other}"]}),
        (1, custom, {"path": path, "word": word}),
        (1, python.call, {"function": lambda: look(path) and None}),
        (1, files.file, {"path": path, "mode": "640", "_if": lambda: behind_pyinfras_back(path), **FORCE}),
    ]


names = sorted(member.name for member in inventory)
for number in host.loop(range(int(os.environ["COUNT"]))):
    # The hosts take turns at each other's folders, so that one changes what the other has just seen.
    home = f"{ROOT}/{(names.index(NAME) + number // 2) % len(names)}"
    offered = choices(home)
    ((_, function, arguments),) = chance.choices(offered, [weight for weight, *_ in offered])
    if chance.random() < 0.15:
        arguments["_sudo"] = True
    if chance.random() < 0.1 and done:
        arguments.setdefault("_if", pick(done).did_change)
    if chance.random() < 0.1:
        look(f"{home}/{pick(FOLDERS)}/{pick(FILES)}")
    # A failure near the end must stop all that follows it.
    arguments["_ignore_errors"] = number < int(os.environ["COUNT"]) - 6
    done.append(function(name=str(number), **arguments))
