"""The fixed clock of marking, by which a mark is the same on any day and in any time zone.

The command names an instant in its environment, each host is told of it, and each child sets its
clock to it. From there the clock ticks as usual. Outside marking, nothing here has any effect.
"""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from types import ModuleType
from typing import Any, TypeVar

T = TypeVar("T")

_VARIABLE = "BUGKATA_CLOCK"


@contextlib.contextmanager
def fixed_at(day: date) -> Iterator[None]:
    """In the pools that are started meanwhile, it is noon in UTC on this day."""
    before = os.environ.get(_VARIABLE, "")
    os.environ[_VARIABLE] = day.isoformat()
    try:
        yield
    finally:
        os.environ[_VARIABLE] = before


def call_on(day: date, function: Callable[[], T]) -> T:
    with fixed_at(day):
        return function()


def is_fixed() -> bool:
    return bool(os.environ.get(_VARIABLE))


def environment() -> dict[str, str]:
    """Give the variables that pass a fixed clock on to a host."""
    return {_VARIABLE: os.environ[_VARIABLE], "TZ": "UTC0"} if is_fixed() else {}


def instant(seed: int = 0) -> datetime:
    """Give the time at which a run starts. A suite that reads a clock is run with seeds 1 to 12.

    Those fall on the six days before the fixed one and the six after it, each at another hour.
    """
    day = date.fromisoformat(os.environ[_VARIABLE])
    if not seed:
        return datetime.combine(day, time(12), UTC)
    day += timedelta(days=seed - 7 if seed < 7 else seed - 6)
    return datetime.combine(day, time((2 * seed - 1) % 24, 30), UTC)


def prepare() -> None:
    """In a host: import what its children need, so that each of them need not."""
    if is_fixed():
        _time_machine()


def start(seed: int = 0) -> None:
    """In a child: set the clock. The first call must come before anything wraps `time`."""
    if is_fixed():
        _traveller().move_to(instant(seed))


@cache
def _traveller() -> Any:
    return _time_machine().travel(instant()).start()


@cache
def _time_machine() -> ModuleType:
    """time-machine imports pytest if it can. That is slow, and some hosts have no use for it."""
    pytest = sys.modules.setdefault("pytest", None)  # type: ignore[arg-type]
    try:
        import time_machine
    finally:
        if pytest is None:
            del sys.modules["pytest"]
    return time_machine
