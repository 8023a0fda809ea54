"""What depends on the operating system, for the rest of bugkata.

On Linux a child is a fork. Elsewhere it is a new Python, since Windows has no fork and a fork
is not safe on macOS. BUGKATA_PORTABLE=1 takes that way on Linux too, for the project's own tests.
"""

import contextlib
import os
import site
import sys
from pathlib import Path
from typing import NamedTuple

if sys.platform == "win32":
    from bugkata.isolate import windows as native
else:
    from bugkata.isolate import posix as native

SWITCH = "BUGKATA_PORTABLE"
FORKS = sys.platform == "linux" and not os.environ.get(SWITCH)

__all__ = ["FORKS", "SWITCH", "Usage", "commands", "cores", "native", "own_folders"]


class Usage(NamedTuple):
    memory: int
    processes: int
    cpu: float | None = None
    """None where another process's CPU time cannot be relied on."""
    asleep: bool = False


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def own_folders(folder: Path) -> dict[str, str]:
    """Give the environment variables that keep a user's tests to a host's own folders."""
    home = folder / "home"
    homes = {"HOME": str(home), "USERPROFILE": str(home), "XDG_CACHE_HOME": str(home / ".cache")}
    return {"PYTHONUSERBASE": site.getuserbase(), **homes, **native.temporary(folder)}


def commands() -> list[tuple[int, str]]:
    """List the id and the command line of each live process below this one. It is slow."""
    import psutil

    found = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if command := process.cmdline():  # One that has ended has none.
                found.append((process.pid, " ".join(command)))
    return found
