"""The versions of pytest that bugkata can drive. pyproject.toml allows the same ones."""

import re
import sys

from bugkata.support.problem import Problem

_OLDEST = (8, 1)
_FIRST_UNKNOWN = (10, 0)


def require_known_pytest() -> None:
    from _pytest import __version__  # Unlike pytest itself, this is quick to import.

    numbers = tuple(map(int, re.findall(r"\d+", __version__)[:2]))
    if not _OLDEST <= numbers < _FIRST_UNKNOWN:
        raise Problem(
            f"bugkata works with pytest 8.1 to 9, and this Python has {__version__}. Change that "
            f'with: {sys.executable} -m pip install "pytest>=8.1,<10"'
        )
