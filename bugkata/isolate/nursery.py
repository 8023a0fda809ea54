"""A child that gets ready once, and then supervises forks of itself."""

import gc
import os
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from bugkata.isolate import channel, system
from bugkata.isolate.journal import Attempt, Journal
from bugkata.isolate.supervisor import supervise
from bugkata.support import limits


class Nursery:
    Serve = Callable[[Callable[[Journal, Any], None]], NoReturn]

    def __init__(self, prepare: "Callable[[Nursery.Serve], None]", output: Path) -> None:
        """`prepare` runs in the child, and ends by passing the work for each fork to `serve`."""
        near, far = socket.socketpair()
        system.private_descriptors.append(near.fileno())
        self._pid = os.fork()
        if self._pid == 0:
            try:
                system.confine(output)
                prepare(lambda work: _serve(work, far, output))
            finally:
                os._exit(1)
        far.close()
        self._socket, self._stream = near, near.makefile("rwb")
        near.settimeout(limits.SUITE_SECONDS)
        self._ready = channel.receive_reply(self._stream) is not None  # type: ignore[arg-type]
        near.settimeout(None)

    def supervise(self, argument: object) -> Attempt | None:
        """Give what a fork did, or None if the child is not serving."""
        if not self._ready:
            return None
        try:
            channel.send_task(self._stream, argument)  # type: ignore[arg-type]
        except OSError:
            return None
        reply = channel.receive_reply(self._stream)  # type: ignore[arg-type]
        return reply if isinstance(reply, Attempt) else None

    def close(self) -> None:
        system.private_descriptors.remove(self._socket.fileno())
        self._socket.close()
        system.kill(self._pid)
        os.waitpid(self._pid, 0)
        system.sweep()


def _serve(work: Callable[[Journal, Any], None], far: socket.socket, output: Path) -> NoReturn:
    system.private_descriptors.append(far.fileno())
    tasks, replies = far.makefile("rb"), far.makefile("wb")
    gc.freeze()
    channel.send_reply(replies, "ready")
    while task := channel.receive_task(tasks):
        channel.send_reply(replies, supervise(work, task, output))
    os._exit(0)
