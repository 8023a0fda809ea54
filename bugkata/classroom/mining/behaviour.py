"""What one program does wrong. It answers in a process of its own, and is judged here."""

import contextlib
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from bugkata.author.examining import results, scenario_mark
from bugkata.calls import excerpts
from bugkata.calls.comparer import BATCH, Comparer, Finding
from bugkata.calls.probes import Probes
from bugkata.calls.scenarios import called
from bugkata.calls.steps import Raised, Reply, Step, first_difference
from bugkata.grade.board import Board, stage_source
from bugkata.grade.check import inspection, scenarios_of
from bugkata.grade.referee import Referee
from bugkata.isolate.pool import Pool, Wrapper
from bugkata.kata.manifest import Kata

_WITNESSES_TRIED = 8


class Behaviour(NamedTuple):
    marks: tuple[int, ...]
    """What it does wrong in each scenario or test, where 0 is nothing."""
    blatant: bool


class Judge:
    """It goes by the kata's scenarios, or else by its suite. `behaviour` may run in any thread."""

    def __init__(self, pool: Pool, kata: Kata, sandbox: Wrapper | None) -> None:
        self._pool, self._kata, self._sandbox = pool, kata, sandbox
        self._scenarios = scenarios_of(kata.reference)
        self._referee = None if kata.scenarios else Referee(pool, kata)
        recorded = self._referee.recorded.recordings.values() if self._referee else ()
        self._recordings = [*recorded] or self._scenarios.recordings
        self._inspection = inspection(kata, self._recordings)

    def behaviour(self, source: str) -> Behaviour:
        """Raise Unusable if the program does not load, or brings its process down."""
        ours = self._recordings
        with self._board(source) as board:
            board.inspect(self._inspection)
            if self._referee:
                theirs = board.replay([[step.code for step in steps] for steps in ours])
                marks = map(excerpts.mark, ours, theirs)
                calls = excerpts.successes(ours, theirs, lambda code: called(code)[1])
            else:
                replies = list(board(ours, BATCH))
                marks = map(scenario_mark, ours, replies)
                calls = (
                    call for pair in zip(ours, replies, strict=False) for call in _calls(*pair)
                )
        return Behaviour(tuple(marks), excerpts.is_blatant(calls))

    def fault(self, source: str, behaviour: Behaviour) -> tuple[int, ...]:
        """Keep the marks that count: with no scenarios, those of the tests that fail."""
        if not (self._referee and any(behaviour.marks)):
            return behaviour.marks
        with self._board(source) as board:
            failed = {each.key for each in self._referee.failures(board)}
        keys = self._referee.recorded.recordings
        pairs = zip(keys, behaviour.marks, strict=False)
        return tuple((mark or 1) * (key in failed) for key, mark in pairs)

    def finding(self, source: str) -> Finding | None:
        """Find a test that fails on a program and passes on every correct module."""
        kata = self._kata
        with self._board(source) as board:
            if self._referee:
                found = [each.finding for each in self._referee.failures(board)]
            else:
                comparer = Comparer(self._scenarios, board)
                found = list(map(comparer.finding, list(islice(comparer.failures(), 2))))
            found = sorted(found, key=lambda each: len(each["witness"]))
            found = [each for each in found if each["witness"]][:_WITNESSES_TRIED]
            bodies = [each["witness"] for each in found]
            on_it = Probes(self._scenarios.fixed, board).run(bodies)
        table = results(self._pool, kata, [kata.fixed, *kata.solutions], bodies)
        for number, each in enumerate(found):
            if all(row[number] for row in table) and not on_it[number][0]:
                return each
        return None

    @contextlib.contextmanager
    def _board(self, source: str) -> Iterator[Board]:
        with Pool(1, warm=False, sandbox=self._sandbox) as pool:
            yield Board(pool, stage_source(source, self._kata))


def _calls(steps: list[Step], replies: list[Reply]) -> Iterator[tuple[str, bool]]:
    """Name each call of a scenario up to the first wrong one, and tell whether it was right."""
    difference = first_difference(steps, replies)
    for number, step in enumerate(steps[: difference.step + 1] if difference else steps):
        if not isinstance(step.answer, Raised):
            yield called(step.code)[1], not difference or number < difference.step
