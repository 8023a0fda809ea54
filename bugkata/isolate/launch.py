"""Starting a new Python that has the installed libraries on its path, and nothing else."""

import importlib.util
import os
import site
import sys
from pathlib import Path
from typing import IO

from bugkata.isolate.system import native

PACKAGE = Path(__file__).resolve().parent.parent

_BOOT = (
    "import sys; _, module, home, *rest = sys.argv; sys.path.insert(0, home); import bugkata;"
    "cut = rest.index('--'); sys.path[:] = rest[cut + 1 :]; del sys.argv[1:];"
    "__import__(module, fromlist=['main']).main(*rest[:cut])"
)


def command(module: str, arguments: list[str], path: list[str], at_home: bool) -> list[str]:
    """Give the command that calls a module's `main`. At home, .pth files work as for the user."""
    python = [sys.executable] if at_home else [native.python(), "-S"]
    boot = ["-P", "-X", "utf8", "-c", _BOOT, module, str(PACKAGE.parent)]
    return [*python, *boot, *arguments, "--", *path]


def libraries() -> list[str]:
    """List the entries of sys.path that hold Python's own modules or installed ones."""
    pytest = importlib.util.find_spec("pytest")
    beside_pytest = str(Path(pytest.origin).parent.parent) if pytest and pytest.origin else ""
    bases = (sys.base_prefix, sys.base_exec_prefix)
    own = tuple(os.path.normcase(Path(base, part)) for base in bases for part in ("lib", "DLLs"))
    return [
        entry
        for entry in sys.path
        if os.path.normcase(entry).startswith(own)
        or entry.endswith("-packages")
        or entry == beside_pytest != ""
    ]


def take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """In the new Python: move the pipes from its parent out of the way of print and input."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    site.setquit()
    return pipes
