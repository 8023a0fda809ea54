"""The one shortcut, for a suite that is too slow to run whole on every variant.

It runs a selection: the tests that reach the change. A test that fails there, and again by
itself, settles the trial. Mutants that pass their selections share plain runs, in batches.
Whatever is left gets a plain run of its own, so a poor selection costs only time.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import groupby, zip_longest
from typing import Protocol

from bugkata.engine.baseline import Baseline
from bugkata.engine.evidence import Evidence
from bugkata.engine.trial import LastRun, Trial, TrialResult
from bugkata.run.messages import Request, function_of
from bugkata.source.subject import Variant

_SECONDS_FOR_PLAIN_RUNS = 10
"""Of CPU time, which is about five seconds of waiting on two cores."""
_SECONDS_TO_START_A_RUN = 0.005
_LONG_TEST_SECONDS = 0.02


class RunAll(Protocol):
    def __call__(self, requests: list[Request], shows_progress: bool = False) -> list[Evidence]: ...


def is_too_slow(baseline: Baseline, trials: int) -> bool:
    seconds = _SECONDS_TO_START_A_RUN + sum(map(baseline.cost, baseline.tests))
    return trials * seconds > _SECONDS_FOR_PLAIN_RUNS


class Shortcut:
    def __init__(
        self,
        baseline: Baseline,
        results: dict[Trial, TrialResult],
        run: RunAll,
        last_runs: Mapping[Trial, LastRun],
    ) -> None:
        self._baseline, self._results, self._run = baseline, results, run
        self._last_runs = last_runs
        self._passes_alone: dict[str, bool] = {}
        self._case_numbers = {
            key: number
            for _, cases in groupby(baseline.tests, key=function_of)
            for number, key in enumerate(cases)
        }

    def take(self, trials: list[Trial], at_once: int, may_batch: Callable[[Trial], bool]) -> None:
        """Settle as many trials as it can. It needs a change that lies inside one function."""
        passed = []
        for start in range(0, len(trials), at_once):
            variants = {t: self._baseline.variant(t) for t in trials[start : start + at_once]}
            local = {
                trial: variant
                for trial, variant in variants.items()
                if len(trial.edits) == 1 and self._baseline.is_local(trial, variant)
            }
            passed += self._run_selections(local)
        self._run_batches([trial for trial in passed if not trial.is_bug and may_batch(trial)])

    def _run_selections(self, variants: dict[Trial, Variant]) -> list[Trial]:
        """Give the trials on which no selected test fails."""
        baseline = self._baseline
        selections = self._select(variants)
        requests = {
            trial: baseline.plain_request(trial, variants[trial], repeat=True)._replace(
                only=only, is_hurried=True
            )
            for trial, only in selections.items()
            if only
        }
        done = self._run(list(requests.values()), shows_progress=True)
        runs = dict(zip(requests, done, strict=True))
        suspects = {}
        for trial, evidence in runs.items():
            if evidence.blocked:
                continue
            if evidence.is_conclusive:
                self._results[trial] = evidence.result()
            elif steady := [key for key in evidence.failing if key not in baseline.unsteady]:
                suspects[trial] = min(steady, key=baseline.cost)
        for trial, alone in self._failing_alone(suspects, requests).items():
            self._results[trial] = (runs[trial] if trial.is_bug else alone).result()
        return [trial for trial in selections if not (trial in runs and runs[trial].failing)]

    def _failing_alone(
        self, suspects: dict[Trial, str], requests: dict[Trial, Request]
    ) -> dict[Trial, Evidence]:
        """Keep the trials whose test, run alone, fails on the variant but not on correct code.

        If a run could not put the correct function back, as after a hang, a decoy stands in.
        """
        alone = [requests[t]._replace(only=[key], is_hurried=False) for t, key in suspects.items()]
        runs = dict(zip(suspects, self._run(alone), strict=True))
        confirmed, unproved = [], {}
        for trial, key in suspects.items():
            evidence = runs[trial]
            if evidence.is_conclusive:
                confirmed.append(trial)
            elif evidence.has_recurred(key):
                unproved[trial] = key
        decoys = {
            key: self._baseline.decoy_request(trial)._replace(only=[key])
            for trial, key in unproved.items()
            if key not in self._passes_alone
        }
        for key, evidence in zip(decoys, self._run(list(decoys.values())), strict=True):
            self._passes_alone[key] = evidence.run.objection(key) is None
        confirmed += [trial for trial, key in unproved.items() if self._passes_alone[key]]
        return {trial: runs[trial] for trial in confirmed}

    def _select(self, variants: dict[Trial, Variant]) -> dict[Trial, list[str]]:
        mutants = {trial: self._tests_for_a_mutant(trial) for trial in variants if not trial.is_bug}
        return mutants | self._tests_for_bugs({t: v for t, v in variants.items() if t.is_bug})

    def _tests_for_a_mutant(self, trial: Trial) -> list[str]:
        """Put long tests last. The cases of a function tend to pass together, so mix them."""
        baseline, edit = self._baseline, trial.edits[0]
        lines = baseline.subject.file(edit.file).reach_of(edit)
        last_run = self._last_runs.get(trial, LastRun())
        tests = sorted(
            (baseline.reaching(edit.file, lines) & baseline.valid) - last_run.passed,
            key=lambda key: (self._is_long(key), self._case_numbers[key], baseline.positions[key]),
        )
        return sorted(tests, key=lambda key: key != last_run.killer)

    def _tests_for_bugs(self, variants: dict[Trial, Variant]) -> dict[Trial, list[str]]:
        """Every test that catches a bug is wanted, so all short tests run.

        A long one runs if it enters the changed function, unless a replay of its recorded calls
        gets the same answers on the bug.
        """
        baseline = self._baseline
        long_tests = [key for key in baseline.tests if self._is_long(key)]
        if not long_tests:
            return {}
        recorded = {key for key in long_tests if not baseline.unrecorded(key)}
        reaching = {}
        for trial in variants:
            edit = trial.edits[0]
            reaching[trial] = baseline.reaching(edit.file, baseline.subject.lines_around(edit))
        replays = baseline.replay([(variants[t], sorted(reaching[t] & recorded)) for t in variants])
        selections = {}
        for trial, differing in zip(variants, replays, strict=True):
            needed = (reaching[trial] - recorded) | set(differing)
            if left_out := set(long_tests) - needed:
                selections[trial] = [key for key in baseline.tests if key not in left_out]
        return selections

    def _is_long(self, key: str) -> bool:
        return self._baseline.cost(key) > _LONG_TEST_SECONDS

    def _run_batches(self, mutants: list[Trial]) -> None:
        """A batch that passes a plain run survives. One that fails is halved."""
        baseline, batches = self._baseline, self._batches(mutants)
        size = 4 * len(baseline.runner.pool)
        while batches := [batch for batch in batches if len(batch) > 1]:
            now, batches = batches[:size], batches[size:]
            together = [Trial(tuple(edit for t in batch for edit in t.edits)) for batch in now]
            runs = self._run(list(map(baseline.plain_request, together)))
            for batch, evidence in zip(now, runs, strict=True):
                if evidence.failing:
                    batches += [batch[::2], batch[1::2]]
                else:
                    self._results.update(dict.fromkeys(batch, TrialResult(in_batch=True)))

    def _batches(self, mutants: list[Trial]) -> list[list[Trial]]:
        """Put mutants together, at most one of each function, so that few can hide each other."""
        by_function = defaultdict(list)
        for trial in mutants:
            edit = trial.edits[0]
            by_function[edit.file, self._baseline.subject.function_around(edit)].append(trial)
        return [list(filter(None, row)) for row in zip_longest(*by_function.values())]
