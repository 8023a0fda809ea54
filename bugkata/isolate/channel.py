"""Messages between a process and the one that it has started.

Tasks are pickled. Replies are MessagePack, and are checked, because their sender may have
run untrusted code.
"""

import pickle
from typing import IO, Any

import msgspec
from msgspec import msgpack

from bugkata.isolate.journal import SIZE, Attempt

_REPLIES = msgpack.Decoder(Attempt | str | None)


def send_task(stream: IO[bytes], task: object) -> None:
    _send(stream, pickle.dumps(task, pickle.HIGHEST_PROTOCOL))


def receive_task(stream: IO[bytes]) -> Any:
    """Give the next task, or None if the sender is gone."""
    size = int.from_bytes(stream.read(4))
    data = stream.read(size)
    return pickle.loads(data) if size and len(data) == size else None


def send_reply(stream: IO[bytes], reply: Attempt | str) -> None:
    """Send what a child did, or a sentence on why the machine could not run it."""
    _send(stream, msgpack.encode(reply))


def receive_reply(stream: IO[bytes]) -> Attempt | str | None:
    """Give the next reply, or None if the sender is gone or makes no sense."""
    try:
        size = min(int.from_bytes(stream.read(4)), 2 * SIZE)
        reply: Attempt | str | None = _REPLIES.decode(stream.read(size))
    except (msgspec.MsgspecError, OSError, ValueError):
        return None
    return reply


def _send(stream: IO[bytes], data: bytes) -> None:
    stream.write(len(data).to_bytes(4) + data)
    stream.flush()
