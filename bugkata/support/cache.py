"""Results that are slow to make. A damaged or unwritable cache only costs time."""

import contextlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from bugkata import __version__
from bugkata.support import files
from bugkata.support.problem import Problem

T = TypeVar("T")


def remembered(subject: str, inputs: str, make: Callable[[], T]) -> T:
    """Give what `make` last gave for a subject, if the inputs are the same. It must suit JSON."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    path = Path(home, "bugkata", f"{files.digest(subject)[:32]}.json")
    with contextlib.suppress(OSError, ValueError):
        seal, _, text = path.read_text(encoding="ascii").partition("\n")
        if seal == files.digest(__version__, inputs, text):
            cached: T = json.loads(text)
            return cached
    made = make()
    text = json.dumps(made)
    with contextlib.suppress(Problem):
        files.write(path, f"{files.digest(__version__, inputs, text)}\n{text}")
    return made
