"""Judging variants. Every command that asks whether a suite fails on a variant comes here.

Each variant gets a plain run: the whole suite, in its own order. If no test fails, that is the
verdict. If one does, the failure must repeat before it counts. Mostly the run has seen to that
itself, so one run is all that a variant needs. Any other failure is repeated in new processes.

For a suite that is too slow for all those runs, the shortcut settles what it can first.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from random import SystemRandom
from typing import NamedTuple

from bugkata.engine.baseline import DECOYS_IF_UNSTEADY, Baseline
from bugkata.engine.evidence import Evidence
from bugkata.engine.shortcut import Shortcut, is_too_slow
from bugkata.engine.trial import LastRun, Trial, TrialResult
from bugkata.isolate.pool import Ticker
from bugkata.run.messages import SESSION_END, Request

# For each host, no more variants than these are in memory, and no more outcomes of tests.
_TRIALS_AT_ONCE = 200
_OUTCOMES_AT_ONCE = 100_000
_REPEATS_IF_UNSTEADY = 4
_MOST_BLOCKED_TESTS = 20


def judge(
    baseline: Baseline,
    trials: Sequence[Trial],
    results: dict[Trial, TrialResult],
    tick: Ticker | None = None,
    may_batch: Callable[[Trial], bool] = lambda _: True,
    last_runs: Mapping[Trial, LastRun] | None = None,
) -> Baseline:
    """Put a result for each trial into `results`, which keeps what is there if it is interrupted.

    Give the baseline that they rest on. That is a new one if a test has turned out to vary.
    A mutant for which `may_batch` is false survives only by a plain run of its own.
    """
    unique = list(dict.fromkeys(trials))
    return _Judge(baseline, unique, results, tick).run(may_batch, last_runs or {})


class _Failure(NamedTuple):
    """A plain run in which a test has failed, but not yet often enough to count."""

    trial: Trial
    evidence: Evidence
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
        self, may_batch: Callable[[Trial], bool], last_runs: Mapping[Trial, LastRun]
    ) -> Baseline:
        fitting = 1 + _OUTCOMES_AT_ONCE // (1 + len(self._baseline.tests))
        size = min(_TRIALS_AT_ONCE, fitting) * len(self._baseline.runner.pool)
        self._settle_without_a_run()
        for is_bug in (True, False):
            trials = [trial for trial in self._pending() if trial.is_bug == is_bug]
            # Results that are there already count too, so that they change no other's way.
            if is_too_slow(self._baseline, sum(t.is_bug == is_bug for t in self._trials)):
                shortcut = Shortcut(self._baseline, self._results, self._run, last_runs)
                shortcut.take(trials, size, may_batch)
        while trials := self._pending()[:size]:
            self._confirm(self._run_plainly(trials))
            self._settle_without_a_run()
        return self._baseline

    def _pending(self) -> list[Trial]:
        return [trial for trial in self._trials if trial not in self._results]

    def _settle_without_a_run(self) -> None:
        """If no test is valid, nothing is caught. A bug still shows what wrong tests expect."""
        if self._baseline.valid:
            return
        for trial in self._pending():
            if not (self._baseline.wrong and trial.is_bug):
                self._results[trial] = TrialResult()

    def _run_plainly(self, trials: list[Trial]) -> list[_Failure]:
        """Settle the trials that one run decides, and give the failures that are still in doubt."""
        doubtful = []
        runs = self._run(list(map(self._plain_request, trials)), shows_progress=True)
        for trial, evidence in zip(trials, runs, strict=True):
            if evidence.blocked:
                self._leave_out(trial, evidence.blocked)
            elif not evidence.failing and trial in self._blocked:
                self._results[trial] = TrialResult(blocked=min(self._blocked[trial].values()))
            elif not evidence.failing or evidence.is_conclusive:
                self._results[trial] = evidence.result()
            else:
                steady = [key for key in evidence.failing if key not in self._baseline.unsteady]
                doubtful.append(_Failure(trial, evidence, (steady or evidence.failing)[0]))
        return doubtful

    def _plain_request(self, trial: Trial) -> Request:
        request = self._baseline.plain_request(trial, repeat=True, also_ignored=self._flukes[trial])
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
        asked: list[tuple[_Failure | None, Request]] = [(None, r) for r in self._decoys(failures)]
        for failure in failures:
            asked += [(failure, self._repeat_request(failure))] * self._repeats_needed(failure)
        SystemRandom().shuffle(asked)
        runs = self._run([request for _, request in asked])

        failed_on_decoys: set[str] = set()
        for (repeated, _), evidence in zip(asked, runs, strict=True):
            if repeated is None:
                failed_on_decoys.update(evidence.failing)
            elif repeated.test not in evidence.failing:
                self._flukes[repeated.trial].add(repeated.test)
        flukes = set()
        for trial, evidence, test in failures:
            if test in self._flukes[trial]:
                flukes.add(test)
            else:
                self._results[trial] = evidence.result()
        self._revise(self._baseline.after_decoy(failed_on_decoys).with_unsteady(flukes))

    def _repeat_request(self, failure: _Failure) -> Request:
        """Ask for the same run as far as the test that failed, whatever fails on the way.

        An unsteady test gets whole runs, as its decoys are, so that it cannot tell them apart.
        """
        request = failure.evidence.request
        if failure.test == SESSION_END:  # Any test that failed by chance would hide that verdict.
            request = request._replace(ignored=frozenset(self._baseline.tests))
        last = "" if failure.test in self._baseline.unsteady else failure.test
        return request._replace(last=last, fail_fast=False, is_hurried=True, repeat=False)

    def _repeats_needed(self, failure: _Failure) -> int:
        """The less is known of a failure, the more often it must be seen."""
        if failure.test in self._baseline.unsteady:
            return _REPEATS_IF_UNSTEADY
        return 1 if failure.evidence.has_recurred(failure.test) else 2

    def _decoys(self, failures: list[_Failure]) -> list[Request]:
        """Ask for runs on correct code that looks like the variants on which the tests failed."""
        unsteady = [failure for failure in failures if failure.test in self._baseline.unsteady]
        models = (unsteady * DECOYS_IF_UNSTEADY)[:DECOYS_IF_UNSTEADY] or failures[:1]
        return [
            self._baseline.decoy_request(failure.trial, number)._replace(is_hurried=True)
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

    def _run(self, requests: list[Request], shows_progress: bool = False) -> list[Evidence]:
        """With `shows_progress`, each run counts as a trial that is settled."""
        baseline = self._baseline

        def tick(done: int, _: int) -> None:
            settled = len(self._results) + (done if shows_progress else 0)
            self._shown = max(self._shown, min(settled, len(self._trials)))
            if self._tick:
                self._tick(self._shown, len(self._trials))

        runs = baseline.runner.run(requests, tick)
        return [Evidence(baseline, *pair) for pair in zip(requests, runs, strict=True)]
