"""Running the tests that replay leaves in question, and confirming each catch.

A catch needs an answer that differed and a failure that repeats. The failing test must also
pass on a decoy: another bug, which gives it the right answers.
"""

from collections.abc import Mapping, Sequence
from random import SystemRandom
from typing import NamedTuple

from bugkata.grade.trials import Trial, replay
from bugkata.isolate.pool import Ticker
from bugkata.judge.baseline import BLIND, REPEATS, Baseline
from bugkata.run.messages import Request
from bugkata.run.runner import Run

_UNSTEADY_REPEATS = 4
# If the first test that a mutant misleads passes, trying some more is cheaper than the whole suite.
_UNTRIED = 15


class _Form(NamedTuple):
    """How a failure is repeated. Its decoy is run in the same way, to look the same."""

    test: str | None
    """The test that runs alone, or None for the whole suite."""
    is_swapped: bool


class _Retest(NamedTuple):
    request: Request
    form: _Form
    trial: Trial | None
    """The trial whose failure must repeat, or None for a decoy."""


class Catcher:
    def __init__(
        self, baseline: Baseline, trials: Sequence[Trial], tick: Ticker | None = None
    ) -> None:
        self._baseline, self._trials, self._tick = baseline, trials, tick
        self._passed_decoy: set[_Form] = set()

    def settle(self) -> None:
        """Find out which valid tests fail in each trial."""
        baseline = self._baseline
        if not baseline.valid and not any(verdict.wrong for verdict in baseline.verdicts.values()):
            return
        replay(baseline, self._trials, self._part(0, 20))
        pending = [trial for trial in self._trials if trial.everything or trial.suspects]
        while pending:
            before = baseline.independent, baseline.is_suspect
            self._search(pending)
            self._confirm([trial for trial in pending if trial.failing])
            if before != (baseline.independent, baseline.is_suspect):
                self._start_again(replays=before[0] != baseline.independent)
            pending = list(filter(self._is_open, self._trials))
        for trial in self._trials:
            trial.failing = [key for key in trial.failing if key in baseline.valid]

    def _part(self, start: int, end: int) -> Ticker | None:
        """Show a step's progress as a stretch of the whole work, in per cent."""
        tick = self._tick
        return tick and (lambda done, total: tick(start + (end - start) * done // total, 100))

    def _is_open(self, trial: Trial) -> bool:
        if trial.run is None:
            return trial.everything or bool(trial.suspects)
        return bool(trial.failing) and trial.catcher not in self._baseline.valid

    def _start_again(self, replays: bool) -> None:
        """Drop every result, since the suite has turned out to be less simple than it seemed."""
        self._passed_decoy.clear()
        for trial in self._trials:
            trial.run, trial.catcher, trial.failing = None, None, []
        if replays:
            replay(self._baseline, self._trials, self._part(0, 20))

    def _search(self, trials: list[Trial]) -> None:
        """Run the suspects alone where that is safe, and else the whole suite."""
        for trial in trials:
            trial.run, trial.catcher, trial.failing = None, None, []
        selections = {trial: only for trial in trials if (only := self._selection(trial))}
        self._run(selections, self._part(20, 50))
        self._run(dict.fromkeys(filter(self._needs_whole_suite, trials)), self._part(50, 80))

    def _selection(self, trial: Trial) -> list[str]:
        """List the tests to try on their own, or none if the whole suite must run."""
        baseline = self._baseline
        if trial.everything or not baseline.independent:
            return []
        if trial.thorough or not trial.different:
            suspects = sorted(trial.suspects, key=baseline.places.__getitem__)
        else:
            suspects = [*trial.different, *filter(baseline.is_plain, trial.untried[:_UNTRIED])]
        chosen = [
            key
            for key in suspects
            if key not in trial.unrepeated
            and (key in baseline.valid or baseline.verdicts[key].wrong)
        ]
        return [] if trial.thorough and len(chosen) == len(baseline.tests) > _UNTRIED else chosen

    def _needs_whole_suite(self, trial: Trial) -> bool:
        """Tests may share state that no call shows, so a difference must be offered to all."""
        if trial.run is None or trial.run.shared:
            return True
        return not trial.failing and bool(trial.different or trial.doubtful)

    def _run(self, selections: Mapping[Trial, list[str] | None], tick: Ticker | None) -> None:
        baseline, requests = self._baseline, []
        for trial, only in selections.items():
            request = self._request(trial, only, trial.patient)
            requests.append(request._replace(stop_on=frozenset()) if trial.thorough else request)
        runs = baseline.runner.run(requests, tick)
        for (trial, only), run in zip(selections.items(), runs, strict=True):
            trial.run, trial.alone = run, only is not None
            trial.hangs |= bool(run.stopped)
            trial.failing = [key for key in baseline.failing(run) if key not in trial.unrepeated]
            baseline.reject(self._unexplained(trial), BLIND)

    def _request(self, trial: Trial, only: list[str] | None, patient: bool) -> Request:
        """Ask for a run that ends at the first failure."""
        request, valid = self._baseline.request(trial.variant, only, patient), self._baseline.valid
        return request._replace(
            stop_on=frozenset(valid.intersection(only or valid) - trial.unrepeated),
            with_others=request.with_others and not trial.hangs,
        )

    def _unexplained(self, trial: Trial) -> list[str]:
        """List the tests that failed before the variant had given anyone another answer."""
        is_in_order = trial.thorough or not self._baseline.independent
        if trial.alone or trial.everything or not (trial.failing and is_in_order and trial.run):
            return []
        places = self._baseline.places
        first = min(map(places.__getitem__, trial.suspects), default=0)
        early = [key for key in trial.failing if places[key] < first]
        return [key for key in early if key in trial.run.tests and not trial.run.tests[key].cut]

    def _confirm(self, trials: list[Trial]) -> None:
        """Repeat one failure of each trial, among decoys for the tests that failed."""
        retests, decoys = self._plan(trials)
        runs = self._baseline.runner.run([each.request for each in retests], self._part(80, 100))
        self._passed_decoy.update(decoys)
        for retest, run in zip(retests, runs, strict=True):
            if retest.trial:
                self._after_repeat(retest.trial, run)
            else:
                self._after_decoy(retest.form, run)
        for trial in trials:
            if self._form(trial) not in self._passed_decoy:
                trial.catcher = None

    def _plan(self, trials: list[Trial]) -> tuple[list[_Retest], dict[_Form, int]]:
        """List the runs that confirm some trials, and the number of decoys of each form."""
        baseline, retests, decoys = self._baseline, [], dict[_Form, int]()
        for trial in trials:
            trial.catcher = self._choose(
                trial, {form.test for form in (*decoys, *self._passed_decoy)}
            )
            if trial.catcher:
                form, is_unsteady = self._form(trial), baseline.is_unsteady(trial.catcher)
                repeats = _UNSTEADY_REPEATS if is_unsteady else 1
                retests += [self._retest(trial, form)._replace(trial=trial)] * repeats
                if is_unsteady or form not in self._passed_decoy:
                    decoys[form] = max(decoys.get(form, 0), REPEATS if is_unsteady else 1)
        for form, count in decoys.items():
            retests += self._decoys(form, count)
        # Against the suite's order, so that a failure which an earlier test caused cannot repeat.
        retests.sort(key=lambda retest: -baseline.places.get(retest.form.test or "", 0))
        if max(decoys.values(), default=0) > 1:  # A test that counts its runs cannot guess these.
            SystemRandom().shuffle(retests)
        return retests, decoys

    def _form(self, trial: Trial) -> _Form:
        return _Form(trial.catcher if trial.alone else None, self._baseline.can_swap(trial.variant))

    def _choose(self, trial: Trial, with_decoy: set[str | None]) -> str | None:
        """Pick the failure that costs least to confirm."""
        baseline, outcomes = self._baseline, trial.run.tests if trial.run else {}
        failing = [key for key in trial.failing if key in baseline.valid]

        def cost(key: str) -> tuple[object, ...]:
            is_cut = key in outcomes and outcomes[key].cut
            return (
                baseline.is_unsteady(key),
                is_cut,
                key not in with_decoy,
                baseline.tests[key].calls,
            )

        return min(failing, key=cost, default=None) if trial.alone else next(iter(failing), None)

    def _retest(self, trial: Trial, form: _Form) -> _Retest:
        request = self._request(trial, [form.test] if form.test else None, patient=True)
        if form.test:
            request = request._replace(record="digest")
        if not form.is_swapped:
            request = request._replace(base=None, with_others=False)
        return _Retest(request, form, None)

    def _decoys(self, form: _Form, count: int) -> list[_Retest]:
        baseline = self._baseline
        spared = [
            trial
            for trial in self._trials
            if trial.spares(form.test) and (baseline.can_swap(trial.variant) or not form.is_swapped)
        ]
        choices = [*spared[: count - 1 or 1], Trial(baseline.correct.control, thorough=False)]
        return [self._retest(choices[number % len(choices)], form) for number in range(count)]

    def _after_repeat(self, trial: Trial, run: Run) -> None:
        baseline, key = self._baseline, trial.catcher
        if key is None or key in baseline.failing(run):
            return
        first = trial.run.tests.get(key) if trial.run else None
        trial.catcher = None
        if first and first.cut and not trial.patient:
            trial.patient = True
        elif trial.alone and key not in baseline.gaps and not (first and first.cut):
            baseline.independent = False
        elif key in run.tests and not (
            trial.doubtful or key in baseline.gaps or (first and first.cut)
        ):
            baseline.reject([key], BLIND)
        else:
            trial.unrepeated.add(key)

    def _after_decoy(self, form: _Form, run: Run) -> None:
        baseline, test = self._baseline, form.test
        if test is None:
            if failing := baseline.failing(run):
                self._passed_decoy.discard(form)
                baseline.reject(failing, BLIND)
            return
        outcome = run.tests.get(test)
        is_alike = outcome and (
            test in baseline.gaps or outcome.asked == baseline.tests[test].asked
        )
        if not (outcome and outcome.status == "passed" and is_alike):
            baseline.independent = False
