"""The questions that `verify` asks about a module, each answered in a child process."""

from functools import partial

import pytest

from bugkata.calls.comparer import Candidate, Comparer, Finding, in_process
from bugkata.calls.player import Timer, load
from bugkata.calls.scenarios import Reference, Scenarios, compiled
from bugkata.calls.steps import digest, first_difference
from bugkata.isolate.journal import Journal
from bugkata.support import limits


class Examiner:
    def __init__(self, reference: Reference, journal: Journal) -> None:
        self._name, self._journal = reference.module, journal
        self._scenarios = Scenarios(reference)

    def first_finding(self, source: str) -> Finding | None:
        return Comparer(self._scenarios, self._candidate(source)).first()

    def results(self, source: str, bodies: list[str]) -> list[bool]:
        """Run witnesses or probes."""
        return [self._passes(source, body) for body in bodies]

    def behaviour(self, source: str) -> int:
        """Sum up what a module does wrong, scenario by scenario, to tell two modules apart."""
        recordings = self._scenarios.recordings
        replies = self._candidate(source)(recordings, len(recordings))
        return digest(
            (number, difference.step, answers[difference.step : difference.step + 1])
            for number, answers in enumerate(replies)
            if (difference := first_difference(recordings[number], answers))
        )

    def _candidate(self, source: str) -> Candidate:
        self._journal.begin(limits.SUITE_SECONDS)
        self._scenarios.recordings  # noqa: B018 - They get more time than one scenario does.
        beat = partial(self._journal.begin, limits.TEST_SECONDS)
        return in_process(partial(load, self._name, compiled(self._name, source)), beat)

    def _passes(self, source: str, body: str) -> bool:
        self._journal.begin(limits.TEST_SECONDS)
        scope = {**vars(load(self._name, compiled(self._name, source))), "pytest": pytest}
        try:
            with Timer(limits.SCENARIO_SECONDS / 2) as timer:
                exec(body, scope)
        except BaseException:
            return False
        return not timer.rang


def answer(journal: Journal, task: tuple[str, Reference, list[str], tuple[object, ...]]) -> None:
    question, reference, sources, more = task
    ask = getattr(Examiner(reference, journal), question)
    for source in sources:
        journal.add(ask(source, *more))
