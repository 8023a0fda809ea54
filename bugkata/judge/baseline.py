"""The suite on correct modules: which tests are valid, and what each of them does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from bugkata.isolate.system import FORKS
from bugkata.run.messages import COLLECTION, Allowance, Outcome, Request, Unrun
from bugkata.run.runner import Run, Runner, function_of
from bugkata.run.variants import Variant
from bugkata.suite.staging import Suite
from bugkata.support import limits
from bugkata.support.problem import Problem

REPEATS = 12
_TRACING_SLACK = 8
_UNSTEADY = {"clock", "outside", "child", "thread", "tampering"}

_LEFT_OPEN = (
    "It relies on something that the rules leave open, on which correct solutions differ. "
    "The specification lists those things."
)
VARIES = (
    "Its outcome varies from run to run on a correct {0}. Take chance and time out of it, or "
    "check what it expects after each random move."
)
BLIND = (
    "It passes in one run and fails in another, although the {0} gives it the same answers. "
    "Test what the calls return, not a clock, a file, the source text or the test runner."
)


class Ungradable(Problem):
    """The suite gives no test to grade. The text may quote whatever the suite raised."""

    def __init__(self, text: str, tampering: list[str]) -> None:
        super().__init__(text)
        self.tampering = tampering


@dataclass
class Verdict:
    id: str
    status: Literal["valid", "invalid", "skipped"]
    reason: str | None = None
    wrong: bool = False
    """It fails on every correct module."""


@dataclass(frozen=True)
class Correct:
    """The modules on which a valid test passes."""

    reference: Variant
    control: Variant
    """The reference with harmless edits."""
    solutions: Sequence[Variant]
    noun: str
    """What to call one: a board, or a module."""


class Baseline:
    """Tests are named by their keys."""

    def __init__(self, runner: Runner, suite: Suite, correct: Correct) -> None:
        self.runner, self.suite, self.correct = runner, suite, correct
        self.left_out: frozenset[str] = frozenset()
        self.reference, others = self._run_on_correct_modules()
        self.tests = self.reference.tests
        self.places = {key: number for number, key in enumerate(self.tests)}
        self.tampering = [
            f"{suite.shown(each.id) or 'On import, the suite'} {each.evidence}."
            for each in self._outcomes().values()
            if each.evidence
        ]
        self.verdicts = self._judge(others)
        self.valid = {key for key, verdict in self.verdicts.items() if verdict.status == "valid"}
        self.gaps = {key: each.gap for key, each in self._outcomes().items() if each.gap}
        """Why some of a test's calls are not recorded, by its key or by COLLECTION."""
        self.independent = not any("shared" in test.senses for test in self.tests.values())
        """No test was seen to affect another, so each may run without the rest."""
        self.forks = True
        self.is_suspect = False
        """Some test has varied, and nothing was noticed that explains it."""
        self.lines = {
            key: {end for _, end in [*recording.arcs, *recording.fixture_arcs]}
            for key, recording in self.reference.recordings.items()
        }
        for recording in self.reference.recordings.values():
            self.lines[COLLECTION].update(end for _, end in recording.import_arcs)
        self._allowances = {patient: self._allow(patient) for patient in (False, True)}
        self._repeat()

    def request(
        self, variant: Variant, only: list[str] | None = None, patient: bool = False
    ) -> Request:
        """Ask for a run on a faulty module, of some tests or of all."""
        allowances, swaps = self._allowances[patient], self.can_swap(variant)
        is_plain = bool(only) and all(map(self.is_plain, only or ()))
        return Request(
            code=variant.code,
            left_out=self.left_out,
            only=only,
            base=self.correct.reference.code if swaps else None,
            with_others=swaps and is_plain and not variant.is_amended,
            allowances=allowances,
            record="digest" if self.gaps else "count",
        )

    def can_swap(self, variant: Variant) -> bool:
        """Tell whether collecting the suite on a variant would go just as on the reference."""
        collection = self.reference.collection
        if variant.lines is None or not self.forks or collection.gap:
            return False
        if variant.is_amended and (collection.calls or "signature" in collection.senses):
            return False
        return variant is self.correct.control or variant.lines.isdisjoint(self.lines[COLLECTION])

    def failing(self, run: Run) -> list[str]:
        """List the valid tests that fail in a run, in their order."""
        failed = set()
        if run.unrun or run.refusal:
            failed = {key for key in self.valid if run.load_error(key) is not None}
        for key, outcome in run.tests.items():
            if outcome.status in ("failed", "stopped"):
                failed.update([key] if key in self.verdicts else self._stand_ins(outcome))
        return sorted(failed & self.valid, key=self.places.__getitem__)

    def is_unsteady(self, key: str) -> bool:
        """Tell whether a test's outcome may depend on something that no seed can fix."""
        senses = {*self.tests[key].senses, *self.reference.collection.senses}
        return self.is_suspect or not _UNSTEADY.isdisjoint(senses)

    def is_plain(self, key: str) -> bool:
        """Tell whether a test is valid, and does nothing but make calls that are recorded."""
        return key in self.valid and key not in self.gaps and not self.is_unsteady(key)

    def reject(self, keys: Iterable[str], reason: str) -> None:
        for key in self.valid.intersection(keys):
            self.is_suspect |= not set(self.tests[key].senses) - {"signature"}
            self.valid.remove(key)
            self.verdicts[key] = Verdict(
                self.verdicts[key].id, "invalid", reason.format(self.correct.noun)
            )

    def objections(self, run: Run) -> list[str]:
        """List the valid tests that do not pass in a run of the whole suite."""
        return [key for key in self.valid if _objection(key, run) is not None]

    def _outcomes(self) -> dict[str, Outcome]:
        return {COLLECTION: self.reference.collection, **self.tests}

    def _allow(self, patient: bool) -> dict[str, Allowance]:
        slowest = max((test.seconds for test in self.tests.values()), default=0)
        return {
            key: Allowance(
                round((1 + patient) * limits.on_variant(test.seconds, slowest), 2),
                limits.calls_on_variant(test.calls, patient),
                test.calls,
            )
            for key, test in self.tests.items()
        }

    def _repeat(self) -> None:
        """Run the control, and run again with other seeds if any test goes by chance or a clock."""
        wrong = [key for key, verdict in self.verdicts.items() if verdict.wrong]
        if not self.valid and not wrong:
            return
        control = self.request(self.correct.control, patient=True)._replace(record="digest")
        outcomes = [self.reference.collection, *map(self.tests.__getitem__, [*self.valid, *wrong])]
        varies = [{*each.senses} - {"shared", "private", "signature"} for each in outcomes]
        # A test that draws other moves may take far longer, so it gets a correct module's limits.
        again = Request(self.correct.reference.code, self.left_out, allowances={})
        again = again._replace(base=None if varies[0] else control.base)
        repeats = [again._replace(seed=seed) for seed in range(1, REPEATS + 1) if any(varies)]
        warm_up = (
            [control._replace(only=[])] * (len(self.runner.pool) - 1) * (FORKS and not repeats)
        )
        run, *others = self.runner.run([control, *repeats, *warm_up * bool(control.base)])
        if control.base and (objections := self.objections(run)):
            [run] = self.runner.run([control._replace(base=None)])
            if set(objections) - set(self.objections(run)):  # A fork is not like a fresh run.
                self.forks, self.is_suspect = False, True
                others = self.runner.run([each._replace(base=None) for each in repeats])
        for other in others[: len(repeats)]:
            self.reject(self.objections(other), VARIES)
            for key in wrong:
                if _objection(key, other) is None:
                    reason = f"{VARIES.format(self.correct.noun)}\n{self.tests[key].reason}"
                    self.verdicts[key] = Verdict(self.verdicts[key].id, "invalid", reason)
        self.reject(self.objections(run), BLIND)
        for key in self.valid:
            if run.tests[key].asked != self.tests[key].asked:
                self.gaps.setdefault(key, "it makes other calls each time")

    def _stand_ins(self, outcome: Outcome) -> list[str]:
        """Match a case of a function whose number of cases depends on the module."""
        cases = [case for case in self.verdicts if function_of(case) == function_of(outcome.key)]
        same = [case for case in cases if self.tests[case].id == outcome.id]
        return same or (cases[:1] if self.valid.issuperset(cases) else [])

    def _run_on_correct_modules(self) -> tuple[Run, list[Run]]:
        """Repeat until all leave out the same tests, for one may affect those after it."""

        def run_all() -> list[Run]:
            first = Request(self.correct.reference.code, self.left_out, explain=True, record="all")
            others = [
                Request(each.code, self.left_out, explain=True) for each in self.correct.solutions
            ]
            run, *rest = self.runner.run([first, *others])
            cut = {key for key in run.stopped if key in run.tests and run.tests[key].cut}
            is_slow = run.refusal and run.tests and not any(each.refusal for each in rest)
            if is_slow or cut.difference(
                *(each.stopped for each in rest)
            ):  # Tracing may be all that made it too slow.
                left_out = self.left_out.union(*(each.stopped for each in rest))
                [again] = self.runner.run([first._replace(slack=_TRACING_SLACK, left_out=left_out)])
                again.tests = {k: o for k, o in run.tests.items() if k in left_out} | again.tests
                again.stopped += [key for key in run.stopped if key in left_out]
                run = again
            return [run, *rest]

        runs = run_all()
        while len({frozenset(run.stopped) for run in runs}) > 1 and not runs[0].refusal:
            self.left_out |= {step for run in runs for step in run.stopped}
            earlier, runs = runs, run_all()
            for old, new in zip(earlier, runs, strict=True):
                new.tests, new.unrun = old.tests | new.tests, old.unrun | new.unrun
                new.imported |= old.imported
        self.left_out |= set(runs[0].stopped)
        return runs[0], runs[1:]

    def _judge(self, others: list[Run]) -> dict[str, Verdict]:
        if self.reference.refusal:
            raise Ungradable(f"The suite cannot be run. {self.reference.refusal}", self.tampering)
        unrun = self.reference.unrun.values()
        if not self.tests and (broken := [each for each in unrun if each.status == "broken"]):
            faults = "\n".join(map(self._in_words, broken))
            raise Ungradable(
                f"No test could be loaded. Correct this and try again.\n{faults}", self.tampering
            )
        if not self.tests:
            advice = "A test is a function whose name starts with test_, or such a method."
            notes = list(map(self._in_words, unrun))
            notes += [notice.text for notice in self.suite.warnings]
            raise Ungradable("\n".join([f"No tests were found. {advice}", *notes]), self.tampering)
        return {key: self._verdict(key, others) for key in self.tests}

    def _in_words(self, unrun: Unrun) -> str:
        name = self.suite.shown(unrun.id)
        return unrun.reason if unrun.reason.startswith(name) else f"{name}: {unrun.reason}"

    def _verdict(self, key: str, others: list[Run]) -> Verdict:
        outcome = self.tests[key]
        name, reason = self.suite.shown(outcome.id), outcome.reason
        objections = [text for run in others if (text := _objection(key, run)) is not None]
        if outcome.status == "skipped":
            return Verdict(name, "skipped", reason)
        if outcome.status == "stopped":
            return Verdict(name, "invalid", f"It {reason}.")
        alike = all(key in run.tests and run.tests[key].error == outcome.error for run in others)
        if (
            outcome.status == "failed"
            and outcome.error
            and alike
            and "private" not in outcome.senses
        ):
            reason = f"It fails on the corrected {self.correct.noun}.\n{reason}"
            return Verdict(name, "invalid", reason, wrong=True)
        if outcome.status == "failed" or objections:
            return Verdict(name, "invalid", f"{_LEFT_OPEN}\n{reason or objections[0]}")
        return Verdict(name, "valid")


def _objection(key: str, run: Run) -> str | None:
    """Say why a test does not pass in a run, or give None if it does."""
    if (why := run.load_error(key)) is not None:
        return why
    outcome = run.tests.get(key)
    if outcome is None:
        return "Its cases differ from one to the other."
    return None if outcome.status == "passed" else outcome.reason
