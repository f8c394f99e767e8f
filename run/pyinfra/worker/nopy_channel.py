"""A step's channel to nopy. Messages are lines of JSON, and each host's calls go on side by side."""

import itertools
import json
import os
import signal
import socket
from collections.abc import Iterator
from typing import Any

import gevent
from gevent.lock import Semaphore
from gevent.queue import Queue

Message = dict[str, Any]


class Channel:
    def open(self, descriptor: int) -> None:
        """Greet nopy, and wait for the job."""
        self.socket = socket.socket(fileno=descriptor)
        self.lines = self.socket.makefile("rb")
        self.turn = Semaphore()
        self.numbers = itertools.count(1)
        self.calls: dict[int, Queue[Message]] = {}
        self.tell(pid=os.getpid())
        self.job = self.receive()
        self.delivery = gevent.spawn(self.deliver)

    def detach(self) -> int:
        """Forget the step, and return the descriptor."""
        self.lines.close()
        descriptor = self.socket.detach()
        vars(self).clear()
        return descriptor

    def tell(self, **message: object) -> None:
        with self.turn:
            self.socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self) -> Message:
        if not (line := self.lines.readline()):
            os.killpg(0, signal.SIGKILL)  # nopy is gone, and nothing that the step started may deploy on
        message: Message = json.loads(line)
        return message

    def deliver(self) -> None:
        while True:
            reply = self.receive()
            if reply["id"] in self.calls:
                self.calls[reply["id"]].put(reply)

    def call(self, verb: str, **details: object) -> Iterator[Message]:
        """Yield the replies to a call. The last one says how it ended."""
        number = next(self.numbers)
        replies: Queue[Message] = Queue()
        self.calls[number] = replies
        try:
            self.tell(id=number, verb=verb, **details)
            while (reply := replies.get()).get("more"):
                yield reply
            yield reply
        finally:
            del self.calls[number]

    def ask(self, verb: str, **details: object) -> Message:
        (reply,) = self.call(verb, **details)
        return reply


channel = Channel()
