"""Prints each use of pyinfra in a folder's Python files that this pyinfra lacks. It runs none of them."""

import ast
import importlib
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyinfra.api import Config
from pyinfra.api.arguments import all_argument_meta


def imported(module: str, name: str) -> Any:
    names = vars(importlib.import_module(module))
    return names[name] if name in names else importlib.import_module(f"{module}.{name}")


def check_call(call: ast.Call, names: dict[str, Any]) -> None:
    keywords = {keyword.arg for keyword in call.keywords if keyword.arg}
    if unknown := {keyword for keyword in keywords if keyword.startswith("_")} - all_argument_meta.keys():
        raise TypeError(f"no global argument {unknown}")
    module, _, function = ast.unparse(call.func).removesuffix("._inner").partition(".")
    if inspect.ismodule(names.get(module)):
        operation = getattr(names[module], function)._inner
        inspect.signature(operation).bind_partial(**dict.fromkeys(keywords - all_argument_meta.keys()))


def faults(tree: ast.AST) -> Iterator[tuple[int, Exception]]:
    names: dict[str, Any] = {}
    for node in ast.walk(tree):
        try:
            if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("pyinfra"):
                names |= {alias.asname or alias.name: imported(node.module, alias.name) for alias in node.names}
            elif isinstance(node, ast.Call):
                check_call(node, names)
            elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "state.config":
                getattr(Config(), node.attr)
        except (ImportError, AttributeError, TypeError) as error:
            yield getattr(node, "lineno", 0), error


for path in sorted(Path(sys.argv[1]).rglob("*.py")):
    for line, error in faults(ast.parse(path.read_text())):
        print(f"{path}:{line}: {error}")
