"""The suite on correct code: which tests are valid, and what each of them runs and calls.

A test is trusted in one of four degrees:

steady    Nothing but the code seems to decide its result. Its failure must repeat a few times.
unsteady  It has an effect that no seed fixes, or has once failed and then not. Its failure must
          repeat in several new processes, and it must pass on many decoys among them.
ignored   It has failed on correct code. It still runs, since a later test may rely on it.
left out  It hangs or crashes on correct code, so it does not run.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from bugkata.calls.steps import Step
from bugkata.engine.trial import Trial
from bugkata.isolate.pool import Pool
from bugkata.run.messages import (
    COLLECTION,
    OTHER_TESTS,
    SESSION_END,
    Allowance,
    NotRun,
    Outcome,
    Recording,
    Request,
    Trace,
    function_of,
)
from bugkata.run.replaying import Recordings, Replay
from bugkata.run.runner import Run, Runner
from bugkata.source.subject import Subject, Variant
from bugkata.suite.staging import Suite
from bugkata.support.problem import Problem

UNSTEADY_EFFECTS = {"clock", "outside", "child", "thread", "tampering"}
"""No seed fixes these, so a test that has one must repeat its result more often."""
VARYING_EFFECTS = UNSTEADY_EFFECTS | {"chance"}
"""A test that has one of these may have another result with another seed."""
DECOYS_IF_UNSTEADY = 12
"""How often a test that may vary must pass on correct code."""

_SHORT_TEST = Allowance(seconds=0.01, steps=500)
# What a kata's test is taken to cost, in seconds.
_COST_OF_A_TEST, _COST_OF_A_STEP, _COST_OF_A_PROPERTY_OR_PROCESS = 0.0004, 0.000_001, 0.1
_NOT_BY_BEHAVIOUR = (
    "It passes in one run on correct code and fails in another. "
    "Test what the calls return, not a clock, a file, the source text or the test runner."
)


class Ungradable(Problem):
    """The suite gives no test to grade. The text may quote whatever the suite raised."""

    def __init__(self, text: str, tampering: list[str]) -> None:
        super().__init__(text)
        self.tampering = tampering


@dataclass(frozen=True)
class Verdict:
    id: str
    status: Literal["valid", "invalid", "skipped"]
    reason: str | None = None
    wrong: bool = False
    """It fails on all correct code."""


@dataclass(frozen=True)
class Baseline:
    """Tests are named by their keys. `validity.establish` makes one, and it never changes."""

    runner: Runner
    suite: Suite
    subject: Subject
    reference: Run
    """The plain run on the correct code."""
    verdicts: Mapping[str, Verdict]
    left_out: frozenset[str]
    ignored: frozenset[str]
    unsteady: frozenset[str]
    traces: Mapping[str, Trace]
    untraced: frozenset[str] = frozenset()
    """The valid tests that cannot be traced to their end, and so may run any line."""
    suspended: Sequence[tuple[str, int]] = ()
    """The generator and coroutine functions that collection has called, by file and line."""
    recorded: Run | None = None
    """The run that recorded a kata's calls."""
    can_fork: bool = False
    """The suite passes in a fork that is made after collection, so a function may be swapped in."""

    @property
    def tests(self) -> dict[str, Outcome]:
        return self.reference.tests

    @cached_property
    def valid(self) -> set[str]:
        return {key for key, verdict in self.verdicts.items() if verdict.status == "valid"}

    @cached_property
    def wrong(self) -> set[str]:
        return {key for key, verdict in self.verdicts.items() if verdict.wrong}

    @cached_property
    def positions(self) -> dict[str, int]:
        return {key: number for number, key in enumerate([*self.tests, SESSION_END])}

    @cached_property
    def tampering(self) -> list[str]:
        """Give a sentence for each test that reaches into the interpreter or the runner."""
        return [
            f"{self.suite.shown(outcome.id) or 'On import, the suite'} {outcome.evidence}."
            for outcome in self.reference.outcomes.values()
            if outcome.evidence
        ]

    @property
    def recordings(self) -> Mapping[str, Recording]:
        return self.recorded.recordings if self.recorded else {}

    @cached_property
    def gaps(self) -> dict[str, str]:
        """Say, by test, why its recording is not all that it does with a kata's code."""
        keys = [COLLECTION, *self.tests]
        gaps = {key: why for key in keys if (why := self.unrecorded(key))}
        [differing] = self.replay([(self.subject.reference, keys)])
        return dict.fromkeys(differing, "its answers depend on more than its calls") | gaps

    def unrecorded(self, key: str) -> str:
        """Say why some of a test's calls were not recorded, or give "" if all were."""
        if not self.recorded or key not in self.recordings:
            return "its calls could not be recorded"
        if key in self.valid and self.recorded.objection(key) is not None:
            return "it notices that its calls are being recorded"
        if "child" in self.reference.outcomes[key].effects:
            return "it starts a process"
        return self.recordings[key].gap

    def calls(self, key: str) -> list[Step]:
        return self.recordings[key].steps if key in self.recordings else []

    @property
    def runs_the_subject(self) -> bool:
        """Tell whether anything imports the code under test."""
        traces = self.traces.values()
        return bool(self.untraced) or any(trace.arcs or trace.shared_arcs for trace in traces)

    def require_tests(self) -> None:
        """Raise Ungradable if the suite gives no test at all."""
        if self.reference.refusal:
            raise Ungradable(f"The suite cannot be run. {self.reference.refusal}", self.tampering)
        if self.tests:
            return
        unrun = self.reference.unrun.values()
        if broken := [unrun_file for unrun_file in unrun if unrun_file.status == "broken"]:
            lines = [
                "No test could be loaded. Correct this and try again.",
                *map(self._why, broken),
            ]
        else:
            advice = "A test is a function whose name starts with test_, or such a method."
            lines = [f"No tests were found. {advice}", *map(self._why, unrun)]
            lines += [notice.text for notice in self.suite.warnings]
        raise Ungradable("\n".join(lines), self.tampering)

    def listed_tests(self) -> list[Verdict]:
        """List every file that gave no test, and then every test."""
        unrun = []
        for unrun_file in self.reference.unrun.values():
            name = self.suite.shown(unrun_file.id)
            if unrun_file.status == "broken":
                unrun.append(
                    Verdict(name, "invalid", f"The file could not be loaded: {unrun_file.reason}")
                )
            else:
                unrun.append(Verdict(name, "skipped", unrun_file.reason))
        return [*unrun, *self.verdicts.values()]

    def name(self, key: str) -> str:
        """Give a test's id, as a user knows it."""
        return "pytest's exit status" if key == SESSION_END else self.verdicts[key].id

    def cost(self, key: str) -> float:
        """Give the seconds that a test takes.

        For a kata it is an estimate, from figures that are the same on every machine.
        """
        test = self.tests[key]
        if not self.suite.staged.is_kata:
            return test.seconds
        is_slow = test.is_property or "child" in test.effects
        fixed = _COST_OF_A_PROPERTY_OR_PROCESS if is_slow else _COST_OF_A_TEST
        return fixed + _COST_OF_A_STEP * test.steps

    def reaching(self, file: str, lines: Iterable[int]) -> set[str]:
        """Give the tests that seem to depend on some lines."""
        found = set(self.untraced).union(*(self._tests_at.get((file, n), ()) for n in lines))
        return set(self.tests) if OTHER_TESTS in found else found - {COLLECTION}

    def variant(self, trial: Trial) -> Variant:
        return self.subject.variant(trial.edits)

    def is_local(self, trial: Trial, variant: Variant) -> bool:
        """Tell whether a variant differs only inside functions that collection has not entered."""
        collection = self.traces.get(COLLECTION)
        if not (variant.swaps and collection) or collection.is_partial:
            return False
        for edit, swap in zip(trial.edits, variant.swaps, strict=True):
            body, arcs = self.subject.lines_around(edit), collection.arcs.get(swap.file, ())
            entry = -swap.line  # This is how coverage.py writes the entry to a function.
            was_entered = any(start == entry and end in body for start, end in arcs)
            if was_entered or (swap.file, swap.line) in self.suspended:
                return False
        return True

    def request(
        self, variant: Variant, only: list[str] | None = None, swap: bool = False
    ) -> Request:
        """Ask for a run on a variant: on a fresh import of it, or else by a swap."""
        swap = swap and self.can_fork
        return Request(
            variant=variant if swap else variant._replace(swaps=()),
            left_out=self.left_out,
            only=only,
            base=self.subject.reference if swap else None,
            allowances=self._allowances,
            ignored=self.ignored,
        )

    def plain_request(
        self,
        trial: Trial,
        variant: Variant | None = None,
        repeat: bool = False,
        also_ignored: Collection[str] = (),
    ) -> Request:
        """Ask for a plain run of a trial, in the quickest way.

        Nothing that ran before a fork can have differed if the change is local. So a swap in a
        fork after collection is then the same as a fresh import.
        """
        variant = variant or self.variant(trial)
        request = self.request(variant, swap=self.is_local(trial, variant))
        ignored = self.ignored.union(also_ignored) if also_ignored else self.ignored
        notes_calls = repeat and not self.untraced
        return request._replace(
            ignored=ignored, fail_fast=not trial.is_bug, repeat=repeat, notes_calls=notes_calls
        )

    def decoy_request(self, trial: Trial, number: int = 0) -> Request:
        """Ask for a run on a decoy: correct code that looks like a trial's variant."""
        like = trial.edits[0] if len(trial.edits) == 1 else None
        decoy = self.subject.decoy(like, number)
        return self.request(decoy, swap=self.is_local(trial, self.variant(trial)))

    def failing(self, run: Run, request: Request | None = None) -> list[str]:
        """List what has failed in a run and counts, in the suite's order."""
        request = request or self.request(Variant())
        failed = {SESSION_END} if run.ended.failed else set()
        if run.refusal or any(map(self._is_newly_broken, run.unrun.values())):
            asked = self.valid if request.only is None else request.only
            failed |= {key for key in asked if run.load_error(key) is not None} or {SESSION_END}
        for key, outcome in run.tests.items():
            if outcome.status in ("failed", "stopped"):
                failed.update([key] if key in self.verdicts else self._matching_cases(outcome))
        return sorted(failed - request.ignored, key=self.positions.__getitem__)

    def replay(
        self, asked: Sequence[tuple[Variant, Sequence[str]]], scenarios: str | None = None
    ) -> list[list[str]]:
        """Make some tests' recorded calls on each variant. List those that get other answers."""
        keys = [COLLECTION, *self.tests]
        numbers = {key: number for number, key in enumerate(keys)}
        wanted = {key for _, tests in asked for key in tests}
        steps = [self.calls(key) if key in wanted else [] for key in keys]
        path = self.reference.collected.path
        recordings = Recordings(self.subject.reference, steps, path, scenarios)
        replays = [Replay(variant, [numbers[key] for key in tests]) for variant, tests in asked]
        found = self.runner.pool.spread(self.runner.service, recordings, replays, list[int])
        return [
            list(tests) if differing is None else [keys[number] for number in differing]
            for (_, tests), differing in zip(asked, found, strict=True)
        ]

    def without(self, reasons: Mapping[str, str]) -> "Baseline":
        """Give the baseline in which some more tests are invalid, each for its reason."""
        verdicts = dict(self.verdicts)
        for key, reason in reasons.items():
            verdicts[key] = Verdict(verdicts[key].id, "invalid", reason)
        return replace(self, verdicts=verdicts, ignored=self.ignored.union(reasons))

    def after_decoy(self, failed: Collection[str], reason: str = _NOT_BY_BEHAVIOUR) -> "Baseline":
        """Give the baseline less some tests that have failed on correct code after all."""
        if not failed:
            return self
        valid = self.valid.intersection(failed)
        revised = self.without(dict.fromkeys(valid, reason))
        revised = replace(revised, ignored=self.ignored.union(failed))
        unexplained = [key for key in valid if VARYING_EFFECTS.isdisjoint(self.tests[key].effects)]
        return revised.with_unsteady(unexplained)

    def with_unsteady(self, tests: Collection[str]) -> "Baseline":
        """Give the baseline in which some tests are unsteady, though they show no effect.

        A kata's tests may be cheating, so there one such test makes them all unsteady.
        """
        if self.unsteady.issuperset(tests):
            return self
        more = self.tests if self.suite.staged.is_kata else tests
        return replace(self, unsteady=self.unsteady.union(more))

    def on(self, pool: Pool) -> "Baseline":
        """Give the same baseline with another pool for its runs."""
        if pool is self.runner.pool:
            return self
        return replace(self, runner=Runner(pool, self.suite.staged, self.runner.takes_turns))

    @cached_property
    def _tests_at(self) -> dict[tuple[str, int], set[str]]:
        """Give the tests that run each line. OTHER_TESTS marks one that a shared fixture runs."""
        found = defaultdict(set)
        for key, trace in self.traces.items():
            for runner, arcs_by_file in [(key, trace.arcs), (OTHER_TESTS, trace.shared_arcs)]:
                for file, arcs in arcs_by_file.items():
                    for line in {line for arc in arcs for line in arc}:
                        found[file, line].add(runner)
        return found

    @cached_property
    def _allowances(self) -> dict[str, Allowance]:
        slowest = max((test.seconds for test in self.tests.values()), default=0)
        allowances = {
            key: Allowance.on_a_variant(test.seconds, test.steps, slowest)
            for key, test in self.tests.items()
            if test.seconds > _SHORT_TEST.seconds or test.steps > _SHORT_TEST.steps
        }
        allowances[OTHER_TESTS] = Allowance.on_a_variant(*_SHORT_TEST, slowest)
        allowances[COLLECTION] = Allowance(5 + 10 * self.reference.collected.outcome.seconds, 0)
        return allowances

    def _is_newly_broken(self, unrun: NotRun) -> bool:
        before = self.reference.unrun.get(unrun.id)
        return unrun.status == "broken" and not (before and before.status == "broken")

    def _why(self, unrun: NotRun) -> str:
        name = self.suite.shown(unrun.id)
        return unrun.reason if unrun.reason.startswith(name) else f"{name}: {unrun.reason}"

    def _matching_cases(self, outcome: Outcome) -> list[str]:
        """Find the known test for a case of a function whose cases depend on the code."""
        cases = [key for key in self.verdicts if function_of(key) == function_of(outcome.key)]
        same = [key for key in cases if self.tests[key].id == outcome.id]
        if same:
            return same
        if not self.ignored.isdisjoint(cases):  # It may be the case that always fails.
            return []
        return cases[:1] or [SESSION_END]  # A test that only the variant has still fails pytest.
