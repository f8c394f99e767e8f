"""Patches that only save time. Where one does not fit the installed pyinfra, it is left out."""

import functools
import inspect
import socket
from contextlib import suppress
from typing import Any

import paramiko


def find_connectors_once() -> None:
    from pyinfra.api import connectors

    connectors.entry_points = functools.cache(connectors.entry_points)  # type: ignore[attr-defined]
    connectors.get_all_connectors()


def warm_caches() -> None:
    import jinja2

    jinja2.Environment(keep_trailing_newline=True).from_string("{% if a %}{{ a }}{% endif %}").render(a=1)
    inspect.stack()


def send_packets_at_once() -> None:
    """Nagle's algorithm would hold back every remote command for some 40 ms."""
    initialise = paramiko.Transport.__init__

    def with_no_delay(transport: Any, *arguments: Any, **options: Any) -> None:
        initialise(transport, *arguments, **options)
        with suppress(AttributeError, OSError):  # a proxy is no TCP socket
            transport.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    paramiko.Transport.__init__ = with_no_delay  # type: ignore[method-assign,assignment]


def apply() -> None:
    for patch in (find_connectors_once, warm_caches, send_packets_at_once):
        with suppress(Exception):
            patch()
