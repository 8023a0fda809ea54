"""A child that gets ready once, and then supervises forks of itself. It needs Linux."""

import contextlib
import gc
import math
import os
import select
import socket
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import IO, cast

from bugkata.isolate import channel, supervisor
from bugkata.isolate.child import Work, confine
from bugkata.isolate.journal import Attempt
from bugkata.isolate.supervisor import supervise
from bugkata.isolate.system import native
from bugkata.support.limits import KATA, Limits

if sys.platform == "linux":
    from bugkata.isolate import linux

_CHECK_SECONDS = 0.02

Serve = Callable[[Work], None]
"""Takes the work for each fork.

It returns only if the forks would share a thread, a child, an open file or a socket.
"""


class ForkServer:
    def __init__(
        self, prepare: Callable[[Serve], None], output: Path, limits: Limits = KATA
    ) -> None:
        """`prepare` runs in the child, and ends by calling the function that it is given."""
        near, far = socket.socketpair()
        linux.private_descriptors.append(near.fileno())
        self._pid = os.fork()
        if self._pid == 0:
            try:
                linux.detach()
                confine(output, limits)
                files = linux.open_files()
                prepare(lambda work: _serve(work, far, output, limits, files))
            finally:
                os._exit(1)
        far.close()
        self._socket, self._stream = near, cast("IO[bytes]", near.makefile("rwb"))
        near.settimeout(limits.suite_seconds)  # The child may stop halfway through a reply.
        self._ready = self._receive(limits.suite_seconds) is not None

    def supervise(self, argument: object) -> Attempt | None:
        """Give what a fork did, or None if the child is not serving."""
        if not self._ready:
            return None
        try:
            channel.send_task(self._stream, argument)
        except OSError:
            return None
        reply = self._receive()
        return reply if isinstance(reply, Attempt) else None

    def _receive(self, seconds: float = math.inf) -> Attempt | str | None:
        """Give the child's next reply, or None if it sends none within so many seconds."""
        deadline = monotonic() + seconds
        while not select.select([self._socket], [], [], _CHECK_SECONDS)[0]:
            supervisor.exit_if_requested()
            if monotonic() > deadline:
                return None
        return channel.receive_reply(self._stream)

    def close(self) -> None:
        """End the child. Every other child of this process is ended too."""
        linux.private_descriptors.remove(self._socket.fileno())
        self._socket.close()
        native.kill(self._pid)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(self._pid, 0)
        linux.sweep()


def _serve(work: Work, far: socket.socket, output: Path, limits: Limits, files: set[int]) -> None:
    if threading.active_count() > 1 or linux.descendants() or not linux.open_files() <= files:
        return
    linux.private_descriptors.append(far.fileno())
    tasks, replies = far.makefile("rb"), far.makefile("wb")
    gc.freeze()
    channel.send_reply(replies, "ready")
    while task := channel.receive_task(tasks):
        channel.send_reply(replies, supervise(work, task, output, limits))
    os._exit(0)
