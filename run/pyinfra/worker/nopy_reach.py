"""Tells from its source whether the user's code can reach any state that nopy_snapshot does not put back.

Code that assigns to no attribute of another's object, and reads no private one, reaches only what it imports.
This guards against scripts as people write them. It is no sandbox.
"""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib.util import resolve_name
from types import CodeType, ModuleType

import pyinfra

# Modules that only compute, or read and write files. The snapshot covers their caches.
COMPUTING = {
    *("base64", "collections", "collections.abc", "dataclasses", "datetime", "difflib", "fnmatch", "glob", "hashlib"),
    *("hmac", "ipaddress", "itertools", "json", "math", "pathlib", "posixpath", "re", "shlex", "stat", "string"),
    *("stringprep", "textwrap", "typing", "unicodedata", "urllib.parse"),
}
# Modules of which only some names are as harmless. A change to os.environ shows as an audit event.
PARTLY = {
    "__future__": {"annotations"},
    "contextlib": {"AbstractContextManager", "ExitStack", "contextmanager", "nullcontext", "suppress"},
    "functools": {"cache", "cached_property", "lru_cache", "partial", "reduce"},
    "io": {"BytesIO", "StringIO"},
    "os": {
        *("environ", "fsdecode", "fsencode", "fspath", "getcwd", "getenv", "getpid", "listdir", "readlink", "sep"),
        *("stat", "urandom", "walk"),
    },
    "time": {"monotonic", "sleep", "time"},
    "urllib": set(),
    "uuid": {"NAMESPACE_URL", "UUID", "uuid4", "uuid5"},
}
REFLECTING = {
    *("__builtins__", "__import__", "__loader__", "__spec__", "breakpoint", "compile", "delattr", "eval", "exec"),
    *("getattr", "globals", "help", "input", "locals", "setattr", "vars"),
}
# How the attributes begin that are private, or lead to a frame.
HIDDEN = ("_", "ag_", "cr_", "gi_", "tb_")
DOCUMENTED = {"__init__", "__name__", "_asdict", "_inner", "_replace"}
# What belongs to one step, and so may be assigned to.
ASSIGNABLE = {"pyinfra.config", "pyinfra.context.config", "pyinfra.host.data", "pyinfra.context.host.data"}
CONTEXTS = (pyinfra.config, pyinfra.host, pyinfra.inventory, pyinfra.logger, pyinfra.state)

# A module as the source names it, and the attributes that are taken from it in turn.
Chain = tuple[str, ...]


@dataclass
class Reach:
    reflects: bool = False
    imported: set[Chain] = field(default_factory=set)
    used: set[Chain] = field(default_factory=set)


# By a digest, since a file's text may be one host's.
reaches: dict[bytes, Reach] = {}


def imports_in(nodes: list[ast.AST]) -> Iterator[tuple[str, Chain]]:
    """Yield each name that an import binds, with its meaning."""
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                yield alias.asname or module, (module,)
                yield "", (alias.name,)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield alias.asname or alias.name, ("." * node.level + (node.module or ""), alias.name)


def rebound_in(nodes: Iterable[ast.AST]) -> list[str]:
    """Return the name of each parameter, and of each assignment."""
    names = []
    for node in nodes:
        if isinstance(node, ast.arg):
            names.append(node.arg)
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.append(node.id)
    return names


def instances_in(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    """Yield each `self` that can only be an object of the file's own class."""
    for method in (member for node in nodes if isinstance(node, ast.ClassDef) for member in node.body):
        if isinstance(method, ast.FunctionDef) and [first.arg for first in method.args.args[:1]] == ["self"]:
            inside = list(ast.walk(method))
            if rebound_in(inside).count("self") == 1:
                yield from (node for node in inside if isinstance(node, ast.Name) and node.id == "self")


def plain_getattrs_in(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        match node:
            case ast.Call(ast.Name("getattr"), [_, ast.Constant(str(name)), *_]) if not name.startswith(HIDDEN):
                yield node.func


def reach_of(source: bytes) -> Reach:
    nodes = list(ast.walk(ast.parse(source)))
    meanings: dict[str, set[Chain]] = {}
    for name, chain in imports_in(nodes):
        meanings.setdefault(name, set()).add(chain)
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    names = [node for node in nodes if isinstance(node, ast.Name)]
    rebound, instances = set(rebound_in(nodes)), set(instances_in(nodes))

    def chains(node: ast.AST) -> set[Chain]:
        if isinstance(node, ast.Attribute):
            return {(*chain, node.attr) for chain in chains(node.value)}
        return meanings.get(node.id, set()) if isinstance(node, ast.Name) else set()

    def is_the_steps(owner: ast.expr) -> bool:
        meant = {".".join(chain) for chain in chains(owner)}
        is_context = bool(meant) and meant <= ASSIGNABLE and ast.unparse(owner).partition(".")[0] not in rebound
        return is_context or owner in instances

    def is_unsafe(node: ast.Attribute) -> bool:
        is_private = node.attr.startswith(HIDDEN) and node.attr not in DOCUMENTED
        if is_private and node.attr.startswith(("__", "_container", "_base_cls")):
            return True
        return (is_private or not isinstance(node.ctx, ast.Load)) and not is_the_steps(node.value)

    reflecting = {name for name in names if name.id in REFLECTING}.difference(plain_getattrs_in(nodes))
    has_finalizer = any(isinstance(node, ast.FunctionDef) and node.name == "__del__" for node in nodes)
    continued = {node.value for node in attributes}
    return Reach(
        reflects=bool(reflecting) or has_finalizer or any(map(is_unsafe, attributes)),
        imported=set().union(*meanings.values()),
        used={chain for node in (*names, *attributes) if node not in continued for chain in chains(node)},
    )


def is_pyinfras(name: str) -> bool:
    return name.partition(".")[0] == "pyinfra"


def is_harmless(module: ModuleType, name: str) -> bool:
    value = vars(module)[name]
    if module.__name__ in PARTLY:
        return name in PARTLY[module.__name__]
    if isinstance(value, str | bytes | int | float):
        return True
    if is_pyinfras(module.__name__):
        is_context = any(value is context for context in CONTEXTS)
        return is_context or (callable(value) and is_pyinfras(getattr(value, "__module__", None) or ""))
    return callable(value) and name in vars(module).get("__all__", [name])


def end_of(chain: Chain, package: str, own: set[str]) -> object:
    """Follow a chain until it leaves the modules. Raise LookupError where it goes astray."""
    value: object = sys.modules[resolve_name(chain[0], package)]
    for name in (*chain[1:], None):
        if not isinstance(value, ModuleType):
            break
        module = value.__name__
        if not (module in own or module in COMPUTING or module in PARTLY or is_pyinfras(module)):
            raise LookupError(module)
        if name:
            holder, value = value, vars(value)[name]
            if not (module in own or isinstance(value, ModuleType) or is_harmless(holder, name)):
                raise LookupError(name)
    return value


def stays_within(source: bytes, package: str, own: set[str]) -> bool:
    """`own` names the project's modules, each of which is judged too."""
    digest = hashlib.sha256(source).digest()
    if digest not in reaches:
        reaches[digest] = reach_of(source)
    reach = reaches[digest]
    try:
        for chain in reach.imported:
            end_of(chain, package, own)
        passes_a_module_on = any(isinstance(end_of(chain, package, own), ModuleType) for chain in reach.used)
    except (LookupError, ImportError):
        return False
    return not (reach.reflects or passes_a_module_on)


def template_reflects(code: CodeType) -> bool:
    """A template has the names of attributes as constants, and those of its filters."""
    return any(
        template_reflects(constant) if isinstance(constant, CodeType) else is_hidden(constant)
        for constant in code.co_consts
    )


def is_hidden(constant: object) -> bool:
    if not isinstance(constant, str) or constant == "_loop_vars":  # Jinja's own
        return False
    return constant == "attr" or (constant.startswith(HIDDEN) and constant.replace(".", "_").isidentifier())
