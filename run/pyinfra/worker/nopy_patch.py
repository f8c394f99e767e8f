"""The ways in which the worker changes pyinfra and paramiko."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

Function = Callable[..., Any]


def around(owner: object, name: str) -> Callable[[Function], None]:
    """Put the decorated function in the place of owner.name. It gets the original as its first argument."""
    original = getattr(owner, name)
    return lambda wrapper: setattr(owner, name, lambda *arguments, **options: wrapper(original, *arguments, **options))


@contextmanager
def replaced(owner: object, **attributes: Any) -> Iterator[None]:
    """Set attributes for a while."""
    before = {name: getattr(owner, name) for name in attributes}
    for name, value in attributes.items():
        setattr(owner, name, value)
    try:
        yield
    finally:
        for name, value in before.items():
            setattr(owner, name, value)


@contextmanager
def setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    """Set a variable of this greenlet for a while."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
