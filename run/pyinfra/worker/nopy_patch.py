"""The one way in which the worker changes pyinfra and paramiko."""

from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def around(owner: object, name: str) -> Callable[[Function], None]:
    """Put the decorated function in the place of owner.name. It gets the original as its first argument."""
    original = getattr(owner, name)
    return lambda wrapper: setattr(owner, name, lambda *arguments, **options: wrapper(original, *arguments, **options))
