"""The suite on correct code: which tests are valid, and what each of them runs and calls."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from bugkata.calls.steps import Step
from bugkata.engine.trial import Trial, TrialResult
from bugkata.isolate.pool import Pool
from bugkata.run.inputs import ALL_FUNCTIONS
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
DECOYS_IF_UNSTEADY = 12
"""How often a test that may vary must pass on correct code."""

_SHORT_TEST = Allowance(seconds=0.01, steps=500)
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
    """The tests and files that hang or crash."""
    traces: Mapping[str, Trace]
    untraced: frozenset[str] = frozenset()
    """The valid tests that cannot be traced to their end, and so may run any line."""
    suspended: Sequence[tuple[str, int]] = ()
    """The generator and coroutine functions that collection has called, by file and line."""
    recorded: Run | None = None
    """The run that recorded a kata's calls."""
    can_fork: bool = False
    """The suite passes in a fork that is made after collection, so a function may be swapped in."""
    doubted: frozenset[str] = frozenset()
    """The tests that have varied on a variant, or may do so, for no visible reason."""
    unreliable: frozenset[str] = frozenset()
    """The skipped tests that have failed on correct code, and SESSION_END if that has."""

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
    def ignored(self) -> frozenset[str]:
        """Give the keys whose failure on a variant does not count.

        A kata's mark counts valid tests only. In a user's project, whatever makes pytest fail
        counts, such as a test that is skipped on the correct code and fails on a mutant.
        """
        if self.suite.staged.is_kata:
            return frozenset([*self.verdicts.keys() - self.valid, SESSION_END])
        invalid = [key for key, verdict in self.verdicts.items() if verdict.status == "invalid"]
        return self.unreliable.union(invalid, [SESSION_END] if self.reference.ended.failed else [])

    @cached_property
    def unsteady(self) -> frozenset[str]:
        """Give the tests whose result may depend on more than the code."""
        on_import = self.reference.collected.outcome.effects
        return self.doubted.union(
            key
            for key, test in self.tests.items()
            if not UNSTEADY_EFFECTS.isdisjoint([*test.effects, *on_import])
        )

    @cached_property
    def positions(self) -> dict[str, int]:
        return {key: number for number, key in enumerate([*self.tests, SESSION_END])}

    @cached_property
    def tampering(self) -> list[str]:
        """Give a sentence for each test that reaches into the interpreter or the runner."""
        return [
            f"{self.suite.shown(each.id) or 'On import, the suite'} {each.evidence}."
            for each in self.reference.outcomes.values()
            if each.evidence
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
        return bool(self.untraced) or any(each.arcs or each.shared_arcs for each in traces)

    def require_tests(self) -> None:
        """Raise Ungradable if the suite gives no test at all."""
        if self.reference.refusal:
            raise Ungradable(f"The suite cannot be run. {self.reference.refusal}", self.tampering)
        if self.tests:
            return
        unrun = self.reference.unrun.values()
        if broken := [each for each in unrun if each.status == "broken"]:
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
        for each in self.reference.unrun.values():
            name = self.suite.shown(each.id)
            if each.status == "broken":
                unrun.append(
                    Verdict(name, "invalid", f"The file could not be loaded: {each.reason}")
                )
            else:
                unrun.append(Verdict(name, "skipped", each.reason))
        return [*unrun, *self.verdicts.values()]

    def name(self, key: str) -> str:
        """Give a test's id, as a user knows it."""
        return "pytest's exit status" if key == SESSION_END else self.verdicts[key].id

    def is_unsteady(self, key: str) -> bool:
        return key in self.unsteady

    def cost(self, key: str) -> float:
        """Give the seconds that a test takes.

        For a kata it is an estimate, from figures that are the same on every machine.
        """
        test = self.tests[key]
        if not self.suite.staged.is_kata:
            return test.seconds
        is_slow = test.is_property or "child" in test.effects
        return 0.0004 + test.steps / 1_000_000 + (0.1 if is_slow else 0)

    def reaching(self, file: str, lines: Iterable[int]) -> set[str]:
        """Give the tests that seem to depend on some lines."""
        found = set(self.untraced).union(*(self._tests_at.get((file, n), ()) for n in lines))
        return set(self.tests) if OTHER_TESTS in found else found - {COLLECTION}

    def variant(self, trial: Trial) -> Variant:
        return self.subject.variant(trial.edits)

    def is_local(self, trial: Trial, variant: Variant) -> bool:
        """Tell whether a variant differs in one function, which the collection has not entered."""
        collection, swap = self.traces.get(COLLECTION), variant.swap
        if not (swap and collection) or collection.is_partial:
            return False
        if (swap.file, swap.line) in self.suspended:
            return False
        body = self.subject.lines_around(trial.edits[0])
        entries = collection.arcs.get(swap.file, ())
        return not any(start == -swap.line and end in body for start, end in entries)

    def request(
        self, variant: Variant, only: list[str] | None = None, swap: bool = False
    ) -> Request:
        """Ask for a run on a variant: on a fresh import of it, or else by a swap."""
        swap = swap and self.can_fork
        return Request(
            variant=variant if swap else variant._replace(swap=None),
            left_out=self.left_out,
            only=only,
            base=self.subject.reference if swap else None,
            allowances=self._allowances,
            ignored=self.ignored,
        )

    def request_for(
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

    def request_like(self, trial: Trial, number: int = 0) -> Request:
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

    def blocked(self, run: Run, failing: list[str]) -> dict[str, str]:
        """Say, by test, what the confinement stopped before a failure, and not on correct code.

        Such a failure may be the confinement's doing, so it shows nothing about the tests.
        """
        if not (failing and run.blocked):
            return {}
        usual = {blocked for stopped in self.reference.blocked.values() for blocked in stopped}
        ran = [*run.tests, SESSION_END]
        later = ran[ran.index(failing[0]) + 1 :] if failing[0] in ran else []
        return {
            key: min(stopped - usual).what
            for key, stopped in run.blocked.items()
            if stopped - usual and key not in later
        }

    def is_conclusive(self, run: Run) -> bool:
        """Tell whether a steady test has failed with the swap and passed without, each time."""
        key = run.ended.repeated
        return run.ended.passes_without_swap and key in self.tests and key not in self.unsteady

    def result(self, run: Run, failing: list[str]) -> TrialResult:
        timed_out = bool(failing) and failing[0] in run.tests and run.tests[failing[0]].cut
        agreeing = sorted(key for key in self.wrong if run.objection(key) is None)
        inputs = self._inputs(run, failing[0]) if failing else None
        return TrialResult(tuple(failing), timed_out, tuple(agreeing), inputs=inputs)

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
        return replace(self, verdicts=verdicts)

    def after_decoy(self, failed: Collection[str], reason: str = _NOT_BY_BEHAVIOUR) -> "Baseline":
        """Give the baseline less some tests that have failed on correct code after all."""
        if not failed:
            return self
        valid = self.valid.intersection(failed)
        revised = self.without(dict.fromkeys(valid, reason))
        revised = replace(revised, unreliable=self.unreliable.union(failed) - valid)
        causes = UNSTEADY_EFFECTS | {"chance"}
        return revised.doubting([k for k in valid if causes.isdisjoint(self.tests[k].effects)])

    def doubting(self, varied: Collection[str]) -> "Baseline":
        """Give the baseline in which some more tests are unsteady.

        A kata's tests may be cheating, so one that varies for no visible reason puts all in doubt.
        """
        if self.unsteady.issuperset(varied):
            return self
        doubted = self.tests if self.suite.staged.is_kata else varied
        return replace(self, doubted=self.doubted.union(doubted))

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

    def _inputs(self, run: Run, killer: str) -> frozenset[str] | None:
        """A plugin's verdict at the end may rest on anything that the whole suite does."""
        if not self.suite.staged.notes_inputs or killer == SESSION_END:
            return None
        used = run.inputs - self.reference.collection_inputs
        used.update(f"test {key}" for key in [killer, *run.tests])
        if killer not in run.tests:  # Its file could not be loaded.
            used.add(f"file {killer.partition('::')[0]}")
        return frozenset([*used, ALL_FUNCTIONS] if self.untraced else used)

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
        if same or not self.ignored.isdisjoint(cases):
            return same
        return cases[:1] or [SESSION_END]
