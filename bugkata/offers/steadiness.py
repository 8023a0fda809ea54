"""Noticing that a test which passes now may fail tomorrow, or on another machine."""

import dis
import sys
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any, Self

_OUTSIDE = {
    *("now", "today", "utcnow", "random", "getrandbits", "urandom", "hash"),
    *("getcwd", "getpid", "listdir", "lstat", "open", "scandir", "stat"),
}
"""Built-in functions that read the clock, chance or the machine, as all of `time` does too."""
_NO_PART_OF_A_RESULT = {"asyncio", "importlib", "logging", "selectors", "threading", "_pytest"}


class Watch:
    """Watches the calls that are made within a `with` block."""

    def __init__(self, package: str) -> None:
        self._package = package
        self.reads_outside = False
        """They read the clock, chance or a file."""
        self._makes_a_set = self._sorts = False

    @property
    def may_follow_a_set(self) -> bool:
        """The package makes a set and sorts nothing. Each Python orders strings in one anew."""
        return self._makes_a_set and not self._sorts

    def __enter__(self) -> Self:
        sys.setprofile(self._note)
        return self

    def __exit__(self, *_: object) -> None:
        sys.setprofile(None)

    def _note(self, frame: FrameType, event: str, function: Any) -> None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if event == "call" and package == self._package:
            self._makes_a_set |= _makes_a_set(frame.f_code)
        elif event == "c_call" and package not in _NO_PART_OF_A_RESULT:
            self.reads_outside |= function.__module__ == "time" or function.__name__ in _OUTSIDE
            self._sorts |= function.__name__ in ("sort", "sorted")


@lru_cache(maxsize=1000)
def _makes_a_set(code: CodeType) -> bool:
    is_named = not {"set", "frozenset"}.isdisjoint(code.co_names)
    return is_named or any(each.opname == "BUILD_SET" for each in dis.get_instructions(code))
