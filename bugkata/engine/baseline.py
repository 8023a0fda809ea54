"""The suite on correct code: which tests are valid, and what each of them runs and calls."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from bugkata.calls.steps import Step
from bugkata.isolate.pool import Pool
from bugkata.run.messages import (
    COLLECTION,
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
from bugkata.support import limits
from bugkata.support.problem import Problem

UNSTEADY_EFFECTS = {"clock", "outside", "child", "thread", "tampering"}
"""No seed fixes these, so a test that has one must repeat its result more often."""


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
    libraries: Sequence[str] = ()
    """The files outside a user's project that its suite imports."""
    has_varied: bool = False
    """Some test has varied for no visible reason, so no test is trusted to be steady."""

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
        return {key: number for number, key in enumerate(self.tests)}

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

    def is_unsteady(self, key: str) -> bool:
        effects = {*self.tests[key].effects, *self.reference.collected.outcome.effects}
        return self.has_varied or not UNSTEADY_EFFECTS.isdisjoint(effects)

    def request(
        self,
        variant: Variant,
        only: list[str] | None = None,
        *,
        swap: bool = False,
        is_guess: bool = False,
    ) -> Request:
        """Ask for a run on a variant. With neither `only` nor `swap`, it is a plain run."""
        allowances = self._guess_allowances if is_guess else self._allowances
        return Request(
            variant=variant if swap else variant._replace(swap=None),
            left_out=self.left_out,
            only=only,
            base=self.subject.reference if swap else None,
            allowances=allowances if only is None else {key: allowances[key] for key in only},
            slack=slack_for(self.suite),
        )

    def failing(self, run: Run, only: Iterable[str] | None = None) -> list[str]:
        """List the valid tests that fail in a run, in the suite's order."""
        failed = set()
        if run.unrun or run.refusal:
            asked = self.valid if only is None else only
            failed = {key for key in asked if run.load_error(key) is not None}
        for key, outcome in run.tests.items():
            if outcome.status in ("failed", "stopped"):
                failed.update([key] if key in self.verdicts else self._matching_cases(outcome))
        return sorted(failed & self.valid, key=self.positions.__getitem__)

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

    def on(self, pool: Pool) -> "Baseline":
        """Give the same baseline with another pool for its runs."""
        if pool is self.runner.pool:
            return self
        return replace(self, runner=Runner(pool, self.suite.staged))

    @cached_property
    def _allowances(self) -> dict[str, Allowance]:
        return self._allow(is_guess=False)

    @cached_property
    def _guess_allowances(self) -> dict[str, Allowance]:
        return self._allow(is_guess=True)

    def _allow(self, is_guess: bool) -> dict[str, Allowance]:
        slowest = max((test.seconds for test in self.tests.values()), default=0)
        return {
            key: Allowance(
                limits.seconds_on_variant(test.seconds, slowest, is_guess),
                limits.steps_on_variant(test.steps, is_guess),
            )
            for key, test in self.tests.items()
        }

    def _why(self, unrun: NotRun) -> str:
        name = self.suite.shown(unrun.id)
        return unrun.reason if unrun.reason.startswith(name) else f"{name}: {unrun.reason}"

    def _matching_cases(self, outcome: Outcome) -> list[str]:
        """Find the known test for a case of a function whose cases depend on the code."""
        cases = [key for key in self.verdicts if function_of(key) == function_of(outcome.key)]
        same = [key for key in cases if self.tests[key].id == outcome.id]
        return same or (cases[:1] if self.valid.issuperset(cases) else [])


def slack_for(suite: Suite) -> int:
    """A user's own tests get more time than a kata's."""
    return 1 if suite.staged.is_kata else 4
