"""The fork server: imports pyinfra once, then forks a worker for each request.

The parent never connects, starts a thread or sees a job, so a child inherits
nothing from another step. With --once, this process is the worker itself.
A worker that has undone its step waits for the next on that step's channel.
"""

import _socket
import gc
import os
import signal
import struct
import sys

import gevent
import nopy_check
import nopy_connector
import nopy_limit
import nopy_output
import nopy_project
import nopy_reading
import nopy_reuse
import nopy_safety
import nopy_speed
import nopy_step
import nopy_uploads
from gevent.monkey import get_original
from pyinfra.api.exceptions import PyinfraError

# Descriptors that nopy passes: a pipe that closes when nopy ends, and a socket.
LIFELINE, SOCKET = 3, 4
close = get_original("os", "close")


def next_request(requests: _socket.socket) -> tuple[bool, int, int]:
    """Wait for a step. Return whether any worker will be used again, and the step's channel and output."""
    requests.setblocking(True)
    reusing, attachments, _, _ = requests.recvmsg(1, _socket.CMSG_SPACE(8))
    if not attachments:
        os._exit(0)
    channel, output = struct.unpack("ii", attachments[0][2])
    return reusing == b"\1", channel, output


def write_to(output: int) -> None:
    os.dup2(output, 1)
    os.dup2(output, 2)
    close(output)


def serve() -> int:
    """Fork for each request. Returns only in a child, with its channel to nopy."""
    requests = _socket.socket(fileno=SOCKET)
    fork = get_original("os", "fork")
    set_handler = get_original("signal", "signal")
    set_handler(signal.SIGCHLD, signal.SIG_IGN)  # the kernel reaps; results come over the channel
    while True:
        reusing, channel, output = next_request(requests)
        if reusing:
            nopy_reuse.snapshot()
            gc.freeze()
        if fork() == 0:
            requests.close()
            set_handler(signal.SIGCHLD, signal.SIG_DFL)
            os.setsid()
            write_to(output)
            return channel
        close(channel)
        close(output)


def die_with_nopy() -> None:
    """Runs on a real thread, so that it works while a script hogs the event loop."""
    os.read(LIFELINE, 1)
    if not nopy_step.ended:  # a finished step may leave a daemon behind
        os.killpg(0, signal.SIGKILL)


def main() -> None:
    # These come before the command line, which copies some of the names that they patch.
    nopy_output.apply()
    nopy_uploads.apply()
    nopy_connector.apply()
    nopy_project.apply()
    nopy_limit.apply()
    nopy_check.apply()
    entry_point = nopy_step.prepare()
    nopy_reading.apply()
    nopy_safety.apply()
    nopy_speed.apply()
    gc.freeze()
    channel = SOCKET if "--once" in sys.argv else serve()
    os.set_inheritable(LIFELINE, False)
    get_original("_thread", "start_new_thread")(die_with_nopy, ())
    gc.set_threshold(50_000)  # most steps end before a collection would pay
    gc.enable()
    gevent.get_hub().NOT_ERROR += (PyinfraError,)  # pyinfra reports these itself, without a traceback
    sys.addaudithook(nopy_step.audit)
    while True:
        os.set_inheritable(channel, False)
        requests = _socket.socket(fileno=nopy_step.run(entry_point, channel))
        _, channel, output = next_request(requests)
        requests.close()
        write_to(output)


main()
