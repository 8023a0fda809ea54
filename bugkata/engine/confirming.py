"""Confirming a failure: it repeats, and the same test passes on correct code that looks the same.

That correct code is a decoy. A test that goes by chance, or that tells variants from the correct
code by anything but their behaviour, fails on it too.
"""

from collections.abc import Hashable
from random import SystemRandom
from typing import NamedTuple, TypeVar

from bugkata.engine.baseline import Baseline
from bugkata.engine.trial import Trial
from bugkata.engine.validity import REPEATS
from bugkata.run.messages import Request
from bugkata.run.runner import Run
from bugkata.source.subject import Variant

K = TypeVar("K", bound=Hashable)

_UNSTEADY_REPEATS = 4


class Failure(NamedTuple):
    """A run in which some valid tests failed on a trial's variant."""

    trial: Trial
    variant: Variant
    request: Request
    run: Run
    failing: list[str]
    can_swap: bool = False


class Confirmer:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        self._passes_alone: dict[tuple[str, bool], bool] = {}
        """Whether a test passes by itself on a decoy, with and without a swap."""

    def alone(self, failures: list[Failure]) -> list[Failure]:
        """Keep the failures of which one repeats when its test runs by itself. That is quick."""
        baseline = self._baseline
        repeats: dict[Hashable, list[Request]] = {}
        tried: dict[Trial, list[str]] = {}
        for failure in failures:
            trial, swap, key = failure.trial, failure.can_swap, self._cheapest(failure)
            request = baseline.request(failure.variant, [key], swap=swap)
            repeats[trial] = [request] * self._repeats_needed(failure.run, key)
            # In a selection, a test may have failed only for want of one that was left out.
            tried[trial] = [key, *failure.failing] if failure.request.only else [key]
            for test in tried[trial]:
                is_unsteady = baseline.is_unsteady(test)
                is_known = (test, swap) in self._passes_alone and not is_unsteady
                if not is_known and (test, swap) not in repeats:
                    decoys = self._decoys(trial, is_unsteady)
                    repeats[test, swap] = [baseline.request(d, [test], swap=swap) for d in decoys]
        runs = self._repeat(repeats)
        confirmed = []
        for failure in failures:
            trial, swap, tests = failure.trial, failure.can_swap, tried[failure.trial]
            for test in tests:
                if (test, swap) in runs:
                    objections = {run.objection(test) for run in runs[test, swap]}
                    self._passes_alone[test, swap] = objections == {None}
            repeated = all(tests[0] in baseline.failing(run, tests[:1]) for run in runs[trial])
            if repeated and all(self._passes_alone[test, swap] for test in tests):
                confirmed.append(failure)
        return confirmed

    def plainly(self, failures: list[Failure]) -> tuple[list[Failure], list[str]]:
        """Repeat some plain runs. Give each failure with the tests that failed every time.

        Also give the tests that failed on a decoy, and so are not valid after all.
        """
        baseline = self._baseline
        repeats: dict[Hashable, list[Request]] = {}
        for failure in failures:
            is_unsteady = any(map(baseline.is_unsteady, failure.failing))
            repeats[failure.trial] = [failure.request] * (_UNSTEADY_REPEATS if is_unsteady else 1)
            form = ("decoy", failure.trial.is_bug, is_unsteady)
            if form not in repeats:
                repeats[form] = [
                    failure.request._replace(variant=decoy._replace(swap=None))
                    for decoy in self._decoys(failure.trial, is_unsteady)
                ]
        runs, repeated = self._repeat(repeats), []
        for failure in failures:
            always = set(failure.failing).intersection(
                *map(baseline.failing, runs.pop(failure.trial))
            )
            repeated.append(failure._replace(failing=[k for k in failure.failing if k in always]))
        on_decoys = [run for decoy_runs in runs.values() for run in decoy_runs]
        return repeated, sorted({key for run in on_decoys for key in baseline.failing(run)})

    def _repeats_needed(self, run: Run, key: str) -> int:
        """A run's own repeat will do, unless the tests before it were a selection."""
        if self._baseline.is_unsteady(key):
            return _UNSTEADY_REPEATS
        is_in_order = list(run.tests) == list(self._baseline.tests)[: len(run.tests)]
        return 0 if run.ended.repeated and (is_in_order or len(run.tests) == 1) else 1

    def _cheapest(self, failure: Failure) -> str:
        baseline, outcomes = self._baseline, failure.run.tests

        def cost(key: str) -> tuple[bool, bool, bool, int]:
            is_cut = key in outcomes and outcomes[key].cut
            needs_decoy = not self._passes_alone.get((key, failure.can_swap))
            return baseline.is_unsteady(key), is_cut, needs_decoy, baseline.tests[key].steps

        return min(failure.failing, key=cost)

    def _decoys(self, trial: Trial, is_unsteady: bool) -> list[Variant]:
        like = trial.edits[0] if trial.edits else None
        numbers = range(REPEATS if is_unsteady else 1)
        return [self._baseline.subject.decoy(like, number) for number in numbers]

    def _repeat(self, repeats: dict[K, list[Request]]) -> dict[K, list[Run]]:
        """Do the requests in an order that a test which counts cannot foresee."""
        named = [(name, request) for name, requests in repeats.items() for request in requests]
        SystemRandom().shuffle(named)
        runs: dict[K, list[Run]] = {name: [] for name in repeats}
        done = self._baseline.runner.run([request for _, request in named])
        for (name, _), run in zip(named, done, strict=True):
            runs[name].append(run)
        return runs
