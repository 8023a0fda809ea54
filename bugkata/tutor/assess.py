"""The runs that the tutor's facts come from. None is repeated for files that have not changed."""

import contextlib
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath

from bugkata.calls.comparer import BATCH, Comparer, Finding, in_this_process
from bugkata.calls.steps import Raised, Step, first_difference, hangs
from bugkata.engine.baseline import Baseline
from bugkata.engine.coverage import Arc
from bugkata.grade.by_scenarios import scenarios_of
from bugkata.grade.check import Check, check
from bugkata.grade.grading import Announcer, Grade, grade, quietly
from bugkata.grade.mutation import mutants_of
from bugkata.grade.remote_code import Inspection, RemoteCode, Unusable, stage_code
from bugkata.grade.runs import run_on_source
from bugkata.isolate.pool import Pool, Wrapper
from bugkata.kata.bugs import Bug, mended
from bugkata.kata.manifest import Kata
from bugkata.run.messages import Request
from bugkata.run.runner import Runner
from bugkata.source.hidden import undisguised
from bugkata.source.subject import Variant
from bugkata.suite.folder import is_test_file
from bugkata.suite.staging import Suite
from bugkata.support import cache, files
from bugkata.support.problem import Problem
from bugkata.tutor import deal
from bugkata.tutor.flaws import Flaw, find_flaws
from bugkata.tutor.own_run import EndlessCall, OwnRun
from bugkata.tutor.suite_source import SuiteSource
from bugkata.tutor.suspects import Spectrum

_IDLE_SUFFIXES = (".html", ".swp", ".swo", ".tmp", ".bak")
_CHECKS_KEPT = 20
_MOST_HANGS_SOUGHT = 3
_SCENARIOS_TRACED = 300
_STEPS_TRACED = 8


@dataclass
class _SuiteResults:
    """What is known so far of one version of the tests."""

    digest: str = ""
    source: SuiteSource | None = None
    baseline: Baseline | None = None
    grades: dict[bool, Grade] = field(default_factory=dict)
    """With mutants, and without them."""
    flaws: list[Flaw] | None = None
    own_run: OwnRun | None = None
    green_at_the_start: set[str] | None = None


class Assessor:
    """A save or a commit changes the tests or the code, and seldom both."""

    def __init__(
        self,
        kata: Kata,
        pool: Pool,
        code_pool: Pool,
        announce: Announcer = quietly,
        sandbox: Wrapper | None = None,
    ) -> None:
        """Single calls are sent to the learner's code through `code_pool`."""
        self.kata, self.pool, self.code_pool = kata, pool, code_pool
        self._announce, self._sandbox = announce, sandbox
        self._known = _SuiteResults()
        self._checks: dict[str, Check] = {}
        self._searched: tuple[Check, Finding | None] | None = None
        self._traced: tuple[tuple[str, str], Spectrum] | None = None

    def grade(self, suite: Suite, mutation: bool = False) -> Grade:
        known = self._results_of(suite)
        if mutation not in known.grades:
            if mutation:
                self._announce("Preparing the mutants")
            made = mutants_of(self.kata, self.pool) if mutation else None
            graded = grade(self.pool, self.kata, suite, made, known.baseline, self._announce)
            known.grades[mutation], known.baseline = graded, graded.baseline
        return known.grades[mutation]

    def source(self, suite: Suite) -> SuiteSource:
        known = self._results_of(suite)
        known.source = known.source or SuiteSource(suite)
        return known.source

    def validity(self, suite: Suite) -> Grade:
        """Find out only which tests are valid. That is quick."""
        known = self._results_of(suite)
        if known.grades:
            return next(iter(known.grades.values()))
        graded = grade(self.pool, replace(self.kata, bugs=[]), suite, None, known.baseline)
        known.baseline = graded.baseline
        return graded

    def flaws(self, graded: Grade) -> list[Flaw]:
        """Give the flaws of a suite, whether it was graded here or elsewhere."""
        assert graded.baseline
        known = self._results_of(graded.baseline.suite)
        known.baseline = graded.baseline
        if known.flaws is None:
            known.flaws = find_flaws(self.kata, graded.baseline.on(self.pool))
        return known.flaws

    def own_run(self, suite: Suite, main: Path) -> OwnRun:
        """Run the tests on the learner's code, whose main module is `main`.

        If the suite has been graded, a hang is stopped sooner, and its call is found.
        """
        if not main.is_file():
            return OwnRun(self.kata, trouble=f"{main.name} is missing. Put it back.")
        known, source = self._results_of(suite), self.kata.read_code(main)
        if not known.own_run or known.own_run.source != source:
            self._announce(f"Running the tests on {main.name}")
            known.own_run = self._run_on(source, suite, main)
        return known.own_run

    def check(self, main: Path, thorough: bool = False) -> Check:
        if not main.is_file():
            return Check("", self.kata.inherited, [], f"{main.name} is missing. Put it back.")
        staged = stage_code(main.resolve(), self.kata).files
        own = {name: data for name, data in staged.items() if not is_test_file(Path(name))}
        key = files.digest(_digest(own), files.read_bytes(main), str(thorough))
        if key not in self._checks:
            self._announce(f"Checking {main.name}")
            self._checks = dict(list(self._checks.items())[-_CHECKS_KEPT:])
            self._checks[key] = check(self.kata, main, thorough, self._sandbox, self.code_pool)
        return self._checks[key]

    def findings(self, main: Path) -> list[Finding]:
        """List the bugs in the learner's code that no bug of its first version explains."""
        checked = self.check(main)
        if checked.message or not checked.remaining or checked.source == self.kata.buggy:
            return checked.findings  # With no known bug left, the check has searched everything.
        if not self._searched or self._searched[0] is not checked:
            self._searched = checked, self._new_bug(main, checked.remaining)
        return [*filter(None, [self._searched[1]]), *checked.findings]

    def spectrum(self, main: Path, function: str) -> Spectrum:
        """Make some of the kata's own calls of a function, and trace the right and wrong ones."""
        key = self.kata.read_code(main), function
        if not self._traced or self._traced[0] != key:
            self._traced = key, _spectrum(self.kata, self.remote_code(main), function)
        return self._traced[1]

    def remote_code(self, main: Path) -> RemoteCode:
        return RemoteCode(self.code_pool, stage_code(main.resolve(), self.kata))

    def _results_of(self, suite: Suite) -> _SuiteResults:
        digest = files.digest(_digest(suite.staged.files), repr(suite.names))
        if digest != self._known.digest:
            self._known = _SuiteResults(digest)
        return self._known

    def _run_on(self, source: str, suite: Suite, main: Path) -> OwnRun:
        run = run_on_source(Runner(self.pool, suite.staged), self.kata, source, self._request())
        own = OwnRun(self.kata, source, run=run)
        own.tests = {suite.shown(outcome.id): outcome for outcome in run.tests.values()}
        own.green_at_the_start = partial(self._green_at_the_start, suite, own)
        broken = [unrun for unrun in run.unrun.values() if unrun.status == "broken"]
        own.unloaded = {suite.shown(unrun.id): unrun.reason for unrun in broken}
        if run.refusal:
            own.unloaded["the suite"] = run.refusal
        if own.unloaded or not own.tests:
            try:
                self.remote_code(main).inspect(Inspection("", []))
            except Unusable as complaint:
                own.trouble = f"{main.name} {complaint}."
        self._find_hang(own, main)
        return own

    def _request(self) -> Request:
        baseline = self._known.baseline
        request = baseline.request(Variant()) if baseline else Request(Variant(), allowances={})
        return request._replace(most_stops=1)

    def _green_at_the_start(self, suite: Suite, own: OwnRun) -> Collection[str]:
        known = self._results_of(suite)
        if known.green_at_the_start is None:
            run = own.run
            if own.source != self.kata.buggy:
                start = undisguised(self.kata.split(self.kata.buggy))
                request = self._request()._replace(variant=start)
                [run] = Runner(self.pool, suite.staged).run([request])
            passed = [outcome for outcome in run.tests.values() if outcome.status == "passed"]
            known.green_at_the_start = {suite.shown(outcome.id) for outcome in passed}
        return known.green_at_the_start

    def _find_hang(self, own: OwnRun, main: Path) -> None:
        """Tell a call that never returns from a test that never stops calling."""
        baseline = self._known.baseline
        stopped = [test for test, ended in own.tests.items() if ended.status == "stopped"]
        timed_out = [test for test, ended in own.tests.items() if ended.timed_out]
        for test in dict.fromkeys([*stopped, *timed_out[:_MOST_HANGS_SOUGHT]]):
            key = own.tests[test].key
            steps = baseline.calls(key) if baseline and key not in baseline.gaps else []
            if hang := find_hang(self.remote_code(main), steps):
                own.hangs[test] = hang
                return

    def _new_bug(self, main: Path, left: list[Bug]) -> Finding | None:
        """Find what a fix has broken or left undone, while other bugs are still in the code."""
        kata = self.kata
        if not kata.scenarios:
            known, findings = {bug.rule for bug in left}, self.check(main, thorough=True).findings
            new = (f for f in findings if f.get("introduced") and f["rule"] not in known)
            return next(new, None)
        # Two bugs may cancel out, so that even a perfect fix of one seems to break something. A
        # case therefore counts only if the bugs that are left are not behind it, together or alone.
        others = [_with_only(kata, left), *(bug.source for bug in left)]
        comparer = Comparer(scenarios_of(kata.reference), self.remote_code(main))
        try:
            return comparer.first_unexplained(
                _scenarios_while_right(kata, others[0]),
                [in_this_process(kata.module, source) for source in others],
                start=in_this_process(kata.module, kata.buggy),
            )
        except Unusable:
            return None


def find_hang(code: RemoteCode, steps: Sequence[Step]) -> EndlessCall | None:
    """Send calls to the learner's code, to learn which of them never returns."""
    try:
        replies = next(code([list(steps)], 1), []) if steps else []
    except Unusable:
        return None
    for number, (answer, _) in enumerate(replies):
        if isinstance(answer, Raised) and hangs(answer):
            lines = [int(word) for word in answer.message.split() if word.isdecimal()]
            return EndlessCall([step.code for step in steps[: number + 1]], lines)
    return None


def _spectrum(kata: Kata, code: RemoteCode, function: str) -> Spectrum:
    """Each way through the code counts once, however many scenarios take it."""
    starts = [steps[:_STEPS_TRACED] for steps in scenarios_of(kata.reference).recordings]
    using = [steps for steps in starts if any(f"{function}(" in step.code for step in steps)]
    using = using[:: len(using) // _SCENARIOS_TRACED + 1]
    scenarios, went_wrong = [], []
    with contextlib.suppress(Unusable):
        for steps, replies in zip(using, code(using, BATCH), strict=False):
            wrong = first_difference(steps, replies)
            if not (wrong and hangs(wrong.actual)):
                scenarios.append([step.code for step in steps[: wrong.step + 1 if wrong else None]])
                went_wrong.append(bool(wrong))
    failed, passed = set[frozenset[Arc]](), set[frozenset[Arc]]()
    for lines, is_wrong, traced in zip(scenarios, went_wrong, code.arcs(scenarios), strict=False):
        passed.update(map(frozenset, traced[:-1] if is_wrong else traced))
        if is_wrong and f"{function}(" in lines[-1]:
            failed.add(frozenset(traced[-1]))
    return Spectrum(list(failed), list(passed))


def _scenarios_while_right(kata: Kata, source: str) -> list[list[Step]]:
    """Cut each scenario off at the first call that some code with known bugs gets wrong."""
    recordings = scenarios_of(kata.reference).recordings

    def measure() -> list[int]:
        replies = in_this_process(kata.module, source)(recordings, 1)
        differences = map(first_difference, recordings, replies)
        return [
            wrong.step if wrong else len(steps)
            for steps, wrong in zip(recordings, differences, strict=False)
        ]

    inputs = f"{sys.version} {kata.reference}"
    lengths = cache.remembered(f"right calls of {source}", inputs, list[int], measure)
    return [steps[:length] for steps, length in zip(recordings, lengths, strict=False) if length]


def _with_only(kata: Kata, left: list[Bug]) -> str:
    """Give the learner's code as it would be after perfect fixes of all the other bugs."""
    try:
        return mended(kata.buggy, [bug for bug in kata.inherited if bug not in left])
    except Problem:  # Dealt bugs cannot be taken out one by one, but they can be put in.
        return deal.with_bugs(kata.fixed, left) or kata.buggy


def _digest(contents: dict[str, bytes]) -> str:
    """Hash files, but for pages and what editors leave behind."""
    return files.digest(
        *(
            files.digest(name, data)
            for name, data in sorted(contents.items())
            if PurePosixPath(name).suffix not in _IDLE_SUFFIXES and not name.endswith("~")
        )
    )
