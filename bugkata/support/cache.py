"""Results that are slow to make. A damaged or unwritable cache only costs time."""

import contextlib
import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import msgpack

from bugkata import __version__
from bugkata.support import files, limits
from bugkata.support.problem import Problem

T = TypeVar("T")


def folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(home, "bugkata")


def remembered(subject: str, inputs: str, kind: type[T], make: Callable[[], T]) -> T:
    """Give what `make` last gave for a subject, if the inputs are the same."""
    stored = load(subject, inputs, kind)
    if stored is not None:
        return stored
    made = make()
    store(subject, inputs, made)
    return made


def load(subject: str, inputs: str, kind: type[T]) -> T | None:
    with contextlib.suppress(OSError, ValueError, msgspec.MsgspecError, zlib.error):
        seal, _, data = _path(subject).read_bytes().partition(b"\n")
        if seal.decode() == files.digest(__version__, inputs, data):
            with contextlib.suppress(OSError):
                _path(subject).touch()
            return msgpack.decode(zlib.decompress(data), type=kind)
    return None


def store(subject: str, inputs: str, value: object) -> None:
    with contextlib.suppress(Problem, UnicodeError, OSError):
        data = zlib.compress(msgpack.encode(value), level=1)
        files.write(_path(subject), f"{files.digest(__version__, inputs, data)}\n".encode() + data)
        _evict()


def _path(subject: str) -> Path:
    return folder() / files.digest(subject)[:32]


def _evict() -> None:
    """Delete the entries that were used longest ago, until the rest are within the limit."""
    entries = [(path.stat(), path) for path in folder().iterdir() if path.is_file()]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > limits.CACHE_BYTES:
            path.unlink()
