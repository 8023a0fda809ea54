"""A copy of a module, or of a mutant, on which scenarios can be played without harm."""

import contextlib
import marshal
import sys
import time
from collections.abc import Callable
from itertools import count
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from bugkata.audit.transcript import Fact, transcript
from bugkata.calls.harmless import Guard
from bugkata.calls.player import Hang, Timer
from bugkata.calls.snapshot import Snapshot
from bugkata.calls.vary import Scenario

_MOST_LINES = 20_000
_COST_OF_A_CALL = 30
_MANY_CALLS, _COST_OF_MANY_CALLS = 300, 1500
_SECONDS = 0.25
_PLACE = ("__file__", "__package__", "__path__", "__spec__", "__loader__")


def refuse_to_sleep() -> None:
    """Treat a long sleep as a hang, from now on in this process."""

    def sleep(seconds: float) -> None:
        if seconds > _SECONDS:
            raise Hang

    vars(time)["sleep"] = sleep


class Sample(NamedTuple):
    facts: list[Fact] | None
    ran: frozenset[int]
    cost: int
    """Roughly the number of lines that it takes to play."""


class Specimen:
    """It is loaded again whenever a scenario has changed the module's variables."""

    def __init__(self, model: ModuleType, code: bytes, guard: Guard) -> None:
        """`model` is the module as imported, which gives it its place in a package."""
        self._model, self._code, self._guard = model, marshal.loads(code), guard
        self._load()

    def variant(self, code: bytes) -> "Specimen":
        return Specimen(self._model, code, self._guard)

    def play(self, lines: Scenario, private: bool = False) -> list[Fact] | None:
        """Give a scenario's transcript, or None if it hangs or tries to act on the world."""
        return self._safely(lambda: transcript(self.module, lines, private))

    def trace(self, lines: Scenario, private: bool) -> Sample:
        """Play a scenario, and note which of the module's lines it runs."""
        sample, calls = self._trace(lines, private)
        if calls >= _MANY_CALLS:  # A library may only have been filling its caches.
            sample, calls = self._trace(lines, private)
        return sample._replace(cost=sample.cost + calls // _MANY_CALLS * _COST_OF_MANY_CALLS)

    def _trace(self, lines: Scenario, private: bool) -> tuple[Sample, int]:
        """Also count the calls of other modules' functions."""
        ran: list[int] = []
        space, calls = vars(self.module), count()

        def on_call(frame: FrameType, *_: object) -> Any:
            if frame.f_globals is space:
                return on_event
            next(calls)
            return None

        def on_event(frame: FrameType, *_: object) -> Any:
            ran.append(frame.f_lineno)
            if len(ran) > _MOST_LINES:
                raise Hang
            return on_event

        def traced() -> list[Fact]:
            sys.settrace(on_call)
            try:
                return transcript(self.module, lines, private)
            finally:
                sys.settrace(None)

        facts = self._safely(traced)
        cost = len(ran) + _COST_OF_A_CALL * len(lines) if facts else _MOST_LINES
        return Sample(facts, frozenset(ran), cost), next(calls)

    def _load(self) -> None:
        name = self._model.__name__
        self.module = sys.modules[name] = ModuleType(name)
        vars(self.module).update((k, v) for k, v in vars(self._model).items() if k in _PLACE)
        with contextlib.suppress(Exception, Hang):  # Then its scenarios crash, and give no test.
            exec(self._code, vars(self.module))
        self._state = Snapshot({name})
        self._state.add([self.module])

    def _safely(self, work: Callable[[], list[Fact]]) -> list[Fact] | None:
        sys.modules[self.module.__name__] = self.module
        facts, refusals = None, self._guard.refusals
        with Timer(_SECONDS) as timer, self._guard:
            facts = work()
        if self._state.changed():
            self._load()
        return None if timer.rang or self._guard.refusals > refusals else facts
