"""Judging variants. Every command that asks whether a suite fails on a variant comes here.

A shortcut may find a failure sooner. Only a plain run may say that there is none: the whole
suite, in its own order, on a fresh import of the variant.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

from bugkata.engine.baseline import Baseline
from bugkata.engine.confirming import Confirmer, Failure
from bugkata.engine.guessing import Guesser
from bugkata.engine.trial import Trial, TrialResult
from bugkata.engine.validity import after_decoy
from bugkata.isolate.pool import Ticker
from bugkata.run.messages import Request
from bugkata.run.runner import Run
from bugkata.source.subject import Variant

_TRIALS_AT_ONCE = 100
"""For each host. The variants and runs of no more trials than these are in memory."""


def judge(
    baseline: Baseline,
    trials: Sequence[Trial],
    results: dict[Trial, TrialResult],
    tick: Ticker | None = None,
) -> Baseline:
    """Put a result for each trial into `results`, which keeps what is there if it is interrupted.

    Give the baseline that they rest on. That is a new one if a test has failed on a decoy.
    """
    while True:
        pending = [trial for trial in dict.fromkeys(trials) if trial not in results]
        corrected = _Pipeline(baseline, results, len(set(trials)), tick).run(pending)
        if corrected is baseline:
            return baseline
        needs_more_repeats = corrected.has_varied and not baseline.has_varied
        for trial, result in list(results.items()):
            if result.failing and (needs_more_repeats or set(result.failing) - corrected.valid):
                del results[trial]
        baseline = corrected


class _Pipeline:
    def __init__(
        self, baseline: Baseline, results: dict[Trial, TrialResult], total: int, tick: Ticker | None
    ) -> None:
        self._baseline, self._results, self._total, self._tick = baseline, results, total, tick
        self._guesser, self._confirmer = Guesser(baseline), Confirmer(baseline)
        self._passed_guess: list[Trial] = []
        """The mutants on which the guess found no failure."""
        self._need_plain_run: list[Trial] = []

    def run(self, trials: list[Trial]) -> Baseline:
        baseline = self._baseline
        for trial in trials:  # Wrong tests catch nothing, but a bug shows what they believe.
            if not (baseline.valid or (baseline.wrong and trial.is_bug)):
                self._results[trial] = TrialResult()
        trials = [trial for trial in trials if trial not in self._results]
        size = _TRIALS_AT_ONCE * len(baseline.runner.pool)
        for start in range(0, len(trials), size):
            self._guess(trials[start : start + size])
        self._run_batches(self._batches(self._passed_guess))
        return self._run_plainly(self._need_plain_run)

    def _guess(self, trials: list[Trial]) -> None:
        """Run the tests that are most likely to fail, and confirm the failures that they find."""
        baseline = self._baseline
        variants = {trial: baseline.subject.variant(trial.edits) for trial in trials}
        requests = self._guesser.requests(variants)
        done = self._run(list(requests.values()), is_guess=True)
        runs = dict(zip(requests, done, strict=True))
        failures = []
        for trial in trials:
            request, run, variant = requests.get(trial), runs.get(trial), variants[trial]
            if request and run and (failing := baseline.failing(run, request.only)):
                can_swap = self._guesser.can_swap(trial, variant)
                failures.append(Failure(trial, variant, request, run, failing, can_swap))
            elif request and run and request.only is None and request.base is None:
                self._settle(trial, run, [])  # The guess was a plain run.
            elif self._may_share_a_run(trial):
                self._passed_guess.append(trial)
            else:
                self._need_plain_run.append(trial)
        for failure in self._confirmer.alone(failures):
            self._settle(failure.trial, failure.run, failure.failing)
        self._need_plain_run += [each.trial for each in failures if each.trial not in self._results]

    def _may_share_a_run(self, trial: Trial) -> bool:
        """Tell whether a trial may go in a batch. Only a mutant inside a function may.

        A mutant of a top-level value may not: another mutant could overwrite it, and so hide it.
        """
        subject = self._baseline.subject
        return not trial.is_bug and subject.function_around(trial.edits[0]) is not None

    def _batches(self, mutants: list[Trial]) -> list[list[Trial]]:
        """Put mutants together, at most one of each function, so that few can hide each other."""
        by_function = defaultdict(list)
        for trial in mutants:
            edit = trial.edits[0]
            by_function[edit.file, self._baseline.subject.function_around(edit)].append(trial)
        return [list(filter(None, row)) for row in zip_longest(*by_function.values())]

    def _run_batches(self, batches: list[list[Trial]]) -> None:
        """A batch that passes a plain run survives. One that fails is halved."""
        size = 4 * len(self._baseline.runner.pool)
        while batches:
            now, batches = batches[:size], batches[size:]
            edits = [[edit for trial in batch for edit in trial.edits] for batch in now]
            variants = map(self._baseline.subject.variant, edits)
            runs = self._run([self._plain_request(each, is_bug=False) for each in variants])
            for batch, run in zip(now, runs, strict=True):
                if not self._baseline.failing(run):
                    self._results.update(dict.fromkeys(batch, TrialResult()))
                elif len(batch) == 1:
                    self._need_plain_run += batch
                else:
                    batches += [batch[::2], batch[1::2]]

    def _run_plainly(self, trials: list[Trial]) -> Baseline:
        """Give each trial a plain run of its own. Stop if a test turns out to be invalid."""
        baseline = self._baseline
        unrepeated: dict[Trial, set[str]] = defaultdict(set)
        while trials:
            variants = [baseline.subject.variant(trial.edits) for trial in trials]
            requests = []
            for trial, variant in zip(trials, variants, strict=True):
                request = self._plain_request(variant, trial.is_bug)
                requests.append(request._replace(stop_on=request.stop_on - unrepeated[trial]))
            failures = []
            runs = self._run(requests)
            for trial, variant, request, run in zip(trials, variants, requests, runs, strict=True):
                if failing := [k for k in baseline.failing(run) if k not in unrepeated[trial]]:
                    failures.append(Failure(trial, variant, request, run, failing))
                else:
                    self._settle(trial, run, [])
            repeated, failing_on_decoys = self._confirmer.plainly(failures)
            if failing_on_decoys:
                return after_decoy(baseline, failing_on_decoys)
            for first, again in zip(failures, repeated, strict=True):
                if again.failing:
                    self._settle(again.trial, again.run, again.failing)
                unrepeated[first.trial].update(first.failing)
            trials = [trial for trial in trials if trial not in self._results]
        return baseline

    def _plain_request(self, variant: Variant, is_bug: bool) -> Request:
        request = self._baseline.request(variant)
        return request if is_bug else request._replace(stop_on=frozenset(self._baseline.valid))

    def _settle(self, trial: Trial, run: Run, failing: list[str]) -> None:
        timed_out = bool(failing) and failing[0] in run.tests and run.tests[failing[0]].cut
        agreeing = sorted(key for key in self._baseline.wrong if run.objection(key) is None)
        self._results[trial] = TrialResult(tuple(failing), timed_out, tuple(agreeing))

    def _run(self, requests: list[Request], is_guess: bool = False) -> list[Run]:
        """Show progress meanwhile. A trial that has had its guess counts as half done."""
        waiting = [*self._passed_guess, *self._need_plain_run]
        guessed_earlier = sum(trial not in self._results for trial in waiting)

        def tick(done: int, _: int) -> None:
            guessed = guessed_earlier + done if is_guess else guessed_earlier
            if self._tick:
                self._tick(min(len(self._results) + guessed // 2, self._total), self._total)

        return self._baseline.runner.run(requests, tick)
