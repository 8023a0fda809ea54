"""What a supervised child does, however it was started."""

import os
import pkgutil
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bugkata.isolate import clock
from bugkata.isolate.journal import Journal, Stop
from bugkata.isolate.system import FORKS, native
from bugkata.support.limits import MB, Limits

Work = Callable[[Journal, Any], None] | str
"""A function that takes a journal and one argument, or its name as `module:function`."""

_is_confined = False


def out_of_memory(limits: Limits) -> Stop:
    return Stop("memory", f"uses more than {limits.memory_bytes // MB} MB of memory")


def confine(output: Path, limits: Limits) -> None:
    """Send all that this process prints to a file, set its clock, and limit what it may use."""
    global _is_confined
    if _is_confined and FORKS:  # A fork of a confined process has only its output to clear.
        os.ftruncate(1, 0)
        return
    _is_confined = True
    sink = os.open(output, os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND)
    os.dup2(sink, 1)
    os.dup2(sink, 2)
    os.close(sink)
    clock.start()
    native.limit_self(limits)


def perform(
    journal: Journal, work: Work, argument: object, output: Path, limits: Limits, reuse: bool
) -> None:
    """Do the work, and end the process unless it may be reused."""
    try:
        journal.adopt()
        confine(output, limits)
        function = pkgutil.resolve_name(work) if isinstance(work, str) else work
        journal.begin(limits.import_seconds)
        function(journal, argument)
        if not reuse:
            journal.finish()
        journal.pause()
    except MemoryError:
        journal.give_up(out_of_memory(limits))
    except BaseException as error:
        what = traceback.format_exception_only(error)[-1].strip()
        journal.give_up(Stop("exit", f"ends the run with {what}"))
