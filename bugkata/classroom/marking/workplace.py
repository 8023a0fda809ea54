"""The temporary folder that holds learners' code during a run."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import psutil

from bugkata.isolate.scratch import remove

_PREFIX = "bugkata-class-"


@contextlib.contextmanager
def workplace() -> Iterator[Path]:
    """Make the folder, and first clear any that a killed run left."""
    for old in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        owner = re.match(rf"{_PREFIX}(\d{{1,9}})-", old.name)
        if owner and not psutil.pid_exists(int(owner[1])):
            with contextlib.suppress(OSError):  # It may be another user's.
                remove(old)
    folder = Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{os.getpid()}-")).resolve()
    try:
        yield folder
    finally:
        remove(folder)
