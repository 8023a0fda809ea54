"""Judging variants. Every command that asks whether a suite fails on a variant comes here.

Each variant gets a plain run: the whole suite, in its own order. If no test fails, that is the
verdict. If one does, the failure must repeat before it counts. For a suite that is too slow for
that, the shortcut settles what it can first.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from random import SystemRandom
from typing import NamedTuple

from bugkata.engine.baseline import DECOYS_IF_UNSTEADY, Baseline
from bugkata.engine.guessing import Shortcut, is_too_slow
from bugkata.engine.trial import Trial, TrialResult
from bugkata.isolate.pool import Ticker
from bugkata.run.messages import Request
from bugkata.run.runner import Run

_TRIALS_AT_ONCE = 200
"""For each host. The variants and runs of no more trials than these are in memory."""
_REPEATS_IF_UNSTEADY = 4
_MOST_BLOCKED_TESTS = 20


def judge(
    baseline: Baseline,
    trials: Sequence[Trial],
    results: dict[Trial, TrialResult],
    tick: Ticker | None = None,
    may_batch: Callable[[Trial], bool] = lambda _: True,
    last_killers: Mapping[Trial, str] | None = None,
) -> Baseline:
    """Put a result for each trial into `results`, which keeps what is there if it is interrupted.

    Give the baseline that they rest on. That is a new one if a test has turned out to vary.
    A mutant for which `may_batch` is false survives only by a plain run of its own.
    The shortcut begins with a mutant's last killer, if it has one.
    """
    unique = list(dict.fromkeys(trials))
    return _Judge(baseline, unique, results, tick).run(may_batch, last_killers or {})


class _Failure(NamedTuple):
    """A plain run in which a test has failed, but not yet often enough to count."""

    trial: Trial
    request: Request
    run: Run
    test: str


class _Judge:
    def __init__(
        self,
        baseline: Baseline,
        trials: list[Trial],
        results: dict[Trial, TrialResult],
        tick: Ticker | None,
    ) -> None:
        self._baseline, self._trials, self._results, self._tick = baseline, trials, results, tick
        self._flukes: dict[Trial, set[str]] = defaultdict(set)
        """The tests that have failed on a trial's variant once, and then did not."""
        self._blocked: dict[Trial, dict[str, str]] = {}
        """The tests in which the confinement has stopped a variant, and what it stopped."""
        self._shown = 0

    def run(
        self, may_batch: Callable[[Trial], bool], last_killers: Mapping[Trial, str]
    ) -> Baseline:
        size = _TRIALS_AT_ONCE * len(self._baseline.runner.pool)
        self._settle_without_a_run()
        for is_bug in (True, False):
            trials = [trial for trial in self._pending() if trial.is_bug == is_bug]
            # Results that are there already count too, so that they change no other's way.
            if is_too_slow(self._baseline, sum(t.is_bug == is_bug for t in self._trials)):
                shortcut = Shortcut(self._baseline, self._results, self._run, last_killers)
                shortcut.take(trials, size, may_batch)
        while trials := self._pending()[:size]:
            self._confirm(self._run_plainly(trials))
            self._settle_without_a_run()
        return self._baseline

    def _pending(self) -> list[Trial]:
        return [trial for trial in self._trials if trial not in self._results]

    def _settle_without_a_run(self) -> None:
        """Wrong tests catch nothing, but a run on a known bug shows what they believe."""
        for trial in self._pending() if not self._baseline.valid else ():
            if not (self._baseline.wrong and trial.is_bug):
                self._results[trial] = TrialResult()

    def _run_plainly(self, trials: list[Trial]) -> list[_Failure]:
        """Settle the trials that one run decides, and give the failures that are still in doubt."""
        baseline = self._baseline
        requests = list(map(self._plain_request, trials))
        doubtful = []
        for trial, request, run in zip(trials, requests, self._run(requests), strict=True):
            failing = baseline.failing(run, request)
            if blocked := baseline.blocked(run, failing):
                self._leave_out(trial, blocked)
            elif not failing and trial in self._blocked:
                self._results[trial] = TrialResult(blocked=min(self._blocked[trial].values()))
            elif not failing or baseline.is_conclusive(run):
                self._results[trial] = baseline.result(run, failing)
            else:
                test = min(failing, key=baseline.is_unsteady)
                doubtful.append(_Failure(trial, request, run, test))
        return doubtful

    def _plain_request(self, trial: Trial) -> Request:
        request = self._baseline.request_for(trial, repeat=True, also_ignored=self._flukes[trial])
        if blocked := self._blocked.get(trial):
            return request._replace(only=[k for k in self._baseline.tests if k not in blocked])
        return request

    def _leave_out(self, trial: Trial, blocked: dict[str, str]) -> None:
        """Have only the other tests judge a variant. If it is stopped on import, none can."""
        blocked = self._blocked[trial] = self._blocked.get(trial, {}) | blocked
        if len(blocked) > _MOST_BLOCKED_TESTS or not blocked.keys() < self._baseline.tests.keys():
            self._results[trial] = TrialResult(blocked=min(blocked.values()))

    def _confirm(self, failures: list[_Failure]) -> None:
        """Repeat each failure in new processes, mixed with runs on decoys, which must pass.

        The order is random, so a test that counts its runs cannot tell which is which.
        """
        if not failures:
            return
        baseline = self._baseline
        asked: list[tuple[_Failure | None, Request]] = [(None, r) for r in self._decoys(failures)]
        for failure in failures:
            again = failure.request._replace(
                last=failure.test, fail_fast=False, is_hurried=True, repeat=False
            )
            asked += [(failure, again)] * self._repeats_needed(failure)
        SystemRandom().shuffle(asked)
        runs = self._run([request for _, request in asked], are_repeats=True)

        failed_on_decoys: set[str] = set()
        for (repeated, request), run in zip(asked, runs, strict=True):
            failing = baseline.failing(run, request)
            if repeated is None:
                failed_on_decoys.update(failing)
            elif repeated.test not in failing:
                self._flukes[repeated.trial].add(repeated.test)
        flukes = set()
        for trial, request, run, test in failures:
            if test in self._flukes[trial]:
                flukes.add(test)
            else:
                self._results[trial] = baseline.result(run, baseline.failing(run, request))
        self._revise(baseline.after_decoy(failed_on_decoys).doubting(flukes))

    def _repeats_needed(self, failure: _Failure) -> int:
        if self._baseline.is_unsteady(failure.test):
            return _REPEATS_IF_UNSTEADY
        outcome = failure.run.tests.get(failure.test)
        has_hung = outcome is not None and outcome.cut
        return 1 if has_hung or failure.run.ended.repeated == failure.test else 2

    def _decoys(self, failures: list[_Failure]) -> list[Request]:
        """Ask for runs on correct code that looks like the variants on which the tests failed."""
        unsteady = [failure for failure in failures if self._baseline.is_unsteady(failure.test)]
        models = (unsteady * DECOYS_IF_UNSTEADY)[:DECOYS_IF_UNSTEADY] or failures[:1]
        return [
            self._baseline.request_like(failure.trial, number)
            for number, failure in enumerate(models)
        ]

    def _revise(self, revised: Baseline) -> None:
        """Judge again whatever rests on a test that is no longer trusted as it was."""
        before = self._baseline
        distrusted = (revised.ignored - before.ignored) | (revised.unsteady - before.unsteady)
        for trial, result in list(self._results.items()):
            if not distrusted.isdisjoint(result.failing):
                del self._results[trial]
        self._baseline = revised

    def _run(self, requests: list[Request], are_repeats: bool = False) -> list[Run]:
        """Show progress meanwhile. It takes each first run to settle its trial, and never falls."""

        def tick(done: int, _: int) -> None:
            settled = len(self._results) + (0 if are_repeats else done)
            self._shown = max(self._shown, min(settled, len(self._trials)))
            if self._tick:
                self._tick(self._shown, len(self._trials))

        return self._baseline.runner.run(requests, tick)
