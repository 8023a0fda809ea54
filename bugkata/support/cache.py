"""Results that are slow to make. A damaged or unwritable cache only costs time."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import msgpack

from bugkata import __version__
from bugkata.support import files
from bugkata.support.problem import Problem

T = TypeVar("T")


def folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(home, "bugkata")


def remembered(subject: str, inputs: str, kind: type[T], make: Callable[[], T]) -> T:
    """Give what `make` last gave for a subject, if the inputs are the same."""
    path = folder() / files.digest(subject)[:32]
    with contextlib.suppress(OSError, ValueError, msgspec.MsgspecError):
        seal, _, data = path.read_bytes().partition(b"\n")
        if seal.decode() == files.digest(__version__, inputs, data):
            return msgpack.decode(data, type=kind)
    made = make()
    with contextlib.suppress(Problem, UnicodeError):
        data = msgpack.encode(made)
        files.write(path, f"{files.digest(__version__, inputs, data)}\n".encode() + data)
    return made
