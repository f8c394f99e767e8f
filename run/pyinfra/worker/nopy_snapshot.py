"""Notes what some modules hold, however deep, and puts it back: their globals, classes, caches and containers."""

import functools
import operator
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from itertools import compress, count
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

CACHE = type(functools.cache(id))
LEAVES = {str, bytes, int, float, bool, type(None), ModuleSpec, SourceFileLoader}
CONTAINERS = (dict, list, set, deque, bytearray)


class Snapshot:
    def __init__(self, covers: Callable[[str], bool], left_out: Iterable[object]) -> None:
        """`covers` tells by a module's name whether it, its classes and its functions are looked into."""
        self.covers = covers
        self.seen = {id(item): item for item in left_out}
        # Each container beside its copy. For a class or a cell, a view of it is compared.
        self.owners: list[Any] = []
        self.views: list[Any] = []
        self.copies: list[Any] = []
        self.caches: list[Any] = []

    def add(self, *roots: object) -> None:
        left = list(roots)
        while left:
            item = left.pop()
            if type(item) not in LEAVES and id(item) not in self.seen:
                self.seen[id(item)] = item
                left += self.note(item)

    def keep(self, owner: object, view: object, copy: object) -> None:
        self.owners.append(owner)
        self.views.append(view)
        self.copies.append(copy)

    def note(self, item: Any) -> Iterable[object]:
        """Return what the item holds. Only its type is asked, since pyinfra's proxies pose as other things."""
        kind = type(item)
        if issubclass(kind, dict):
            self.keep(item, item, dict(item))
            return list(item.values())
        if issubclass(kind, CONTAINERS):
            self.keep(item, item, next(base for base in CONTAINERS if issubclass(kind, base))(item))
            return list(item)
        if issubclass(kind, tuple | frozenset):
            return list(item)
        if issubclass(kind, ModuleType):
            return [vars(item)] if self.covers(item.__name__) else []
        if issubclass(kind, type):
            if not self.covers(str(item.__module__)):
                return []
            self.keep(item, vars(item), dict(vars(item)))
            return list(vars(item).values())
        if kind is FunctionType:
            if not self.covers(item.__globals__.get("__name__", "")):
                return [vars(item).get("__wrapped__")]
            # Only decorators set a function's attributes, but one may be a cache.
            return [*vars(item).values(), item.__defaults__, item.__kwdefaults__, item.__closure__]
        if kind is CellType:
            with suppress(ValueError):  # an empty one belongs to a call that has returned
                self.keep(item, item, CellType(item.cell_contents))
                return [item.cell_contents]
        if kind in (MethodType, classmethod, staticmethod):
            return [item.__func__]
        if kind is property:
            return [item.fget]
        if kind is CACHE:
            self.caches.append(item)
        with suppress(AttributeError):
            return [object.__getattribute__(item, "__dict__")]
        return []

    def changed(self) -> list[int]:
        return list(compress(count(), map(operator.ne, self.views, self.copies)))

    def update(self, *roots: object) -> None:
        """Take the present as what is to be put back, and look into further things."""
        for index in reversed(self.changed()):
            owner = self.owners.pop(index)
            del self.views[index], self.copies[index]
            self.add(*self.note(owner))
        self.add(*roots)

    def restore(self) -> None:
        for index in self.changed():
            put_back(self.owners[index], self.copies[index])
        for cache in self.caches:
            cache.cache_clear()


def put_back(owner: Any, copy: Any) -> None:
    if isinstance(owner, CellType):
        owner.cell_contents = copy.cell_contents
    elif isinstance(owner, type):
        for name in vars(owner).keys() - copy.keys():
            type.__delattr__(owner, name)
        for name, value in copy.items():
            if name not in vars(owner) or vars(owner)[name] is not value:
                type.__setattr__(owner, name, value)
    elif isinstance(owner, dict):  # never emptied, as it may be the globals of running code
        for key in owner.keys() - copy.keys():
            del owner[key]
        owner.update(copy)
    else:
        owner.clear()
        (owner.update if isinstance(owner, set) else owner.extend)(copy)
