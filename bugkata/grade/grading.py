"""Grading one suite: bugs caught, why the rest were missed, coverage and mutants."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from bugkata.calls.comparer import Finding
from bugkata.calls.recorder import UNWRITABLE_ARGUMENT
from bugkata.calls.steps import Step
from bugkata.engine import asserted
from bugkata.engine.baseline import Baseline, Verdict
from bugkata.engine.coverage import Coverage
from bugkata.engine.judge import judge
from bugkata.engine.misses import MISSES, Miss, other_answers
from bugkata.engine.trial import Trial, TrialResult
from bugkata.grade.runs import baseline_of, coverage_in_text, trial_of
from bugkata.isolate.pool import Pool, Ticker
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.kata.mutants import Mutant
from bugkata.run.messages import COLLECTION
from bugkata.source.code import SourceFile
from bugkata.source.edit import Edit
from bugkata.suite.staging import Suite
from bugkata.support.problem import Notice

__all__ = ["MISSES", "Announcer", "BugResult", "Grade", "Miss", "grade", "quietly"]

Announcer = Callable[[str], Ticker]
"""Is told the title of each stage of the work, and gives the function that shows its progress."""


@dataclass
class BugResult:
    bug: Bug
    caught_by: list[str]
    miss: Miss | None = None
    overlooked_by: list[str] = field(default_factory=list)
    """The tests in which the code went wrong unnoticed."""
    unconfirmed: bool = False
    """The catch rests on calls that could not be recorded."""


@dataclass
class Grade:
    kata: Kata
    tests: list[Verdict]
    bugs: list[BugResult]
    warnings: list[Notice]
    misreads: dict[str, str]
    """The rule that a wrong test misreads, by test id."""
    recordings: dict[str, list[Step]]
    """The calls that each test makes on the correct code, by test id, invalid tests too."""
    tampering: list[str]
    """A sentence for each test that reaches into the interpreter or the runner."""
    mutants: list[Mutant] | None = None
    survivors: list[Mutant] = field(default_factory=list)
    not_equivalent: list[Mutant] = field(default_factory=list)
    """The mutants that the kata took for equivalent, and that a valid test kills."""
    states: dict[int, asserted.State] | None = None
    """Asserted coverage, by line. It needs the mutants."""
    unnoticed: list[Edit] = field(default_factory=list)
    """Of the edits that disable a statement without mutants, those that fail no test."""
    baseline: Baseline | None = None

    @cached_property
    def coverage(self) -> Coverage:
        """Measure what the valid tests run of the correct code."""
        baseline = self.baseline
        assert baseline
        ids = {key: baseline.verdicts[key].id for key in baseline.tests if key in baseline.valid}
        return coverage_in_text(self.kata, self.kata.fixed, baseline.traces if ids else {}, ids)


def quietly(_: str) -> Ticker:
    return lambda done, total: None


def grade(
    pool: Pool,
    kata: Kata,
    suite: Suite,
    mutants: list[Mutant] | None = None,
    baseline: Baseline | None = None,
    announce: Announcer = quietly,
) -> Grade:
    """Give a `baseline` if the suite has already been run on the correct code."""
    announce("Checking the tests")
    baseline = baseline.on(pool) if baseline else baseline_of(pool, kata, suite)
    bugs = [trial_of(kata, bug.source, is_bug=True) for bug in kata.bugs]
    disablers = _disablers(kata, mutants)
    sources = [mutant["source"] for mutant in mutants or []]
    sources += [edit.apply(kata.fixed) for edit in disablers]
    others = {source: trial_of(kata, source) for source in sources}
    results: dict[Trial, TrialResult] = {}
    tick = announce("Known bugs and mutants" if mutants else "Known bugs")
    baseline = judge(baseline, [*bugs, *others.values()], results, tick)

    ids = {key: verdict.id for key, verdict in baseline.verdicts.items()}
    on_bugs = [results[trial] for trial in bugs]
    graded = Grade(
        kata=kata,
        tests=baseline.listed_tests(),
        bugs=[
            BugResult(
                bug, [ids[key] for key in result.failing], None, [], _is_unseen(baseline, result)
            )
            for bug, result in zip(kata.bugs, on_bugs, strict=True)
        ],
        warnings=[*_warnings(baseline, kata, on_bugs), *suite.warnings],
        misreads=_misreads(baseline, kata, on_bugs),
        recordings={ids[key]: baseline.calls(key) for key in ids if key in baseline.recordings},
        tampering=baseline.tampering,
        baseline=baseline,
    )
    _explain_misses(graded, baseline, bugs)
    if mutants is not None:
        killed = {source for source, trial in others.items() if results[trial].failing}
        _add_mutants(graded, mutants, disablers, killed)
    return graded


def _disablers(kata: Kata, mutants: list[Mutant] | None) -> list[Edit]:
    if mutants is None:
        return []
    source_map = SourceFile(kata.fixed)
    mutated = {source_map.first_line(mutant["source"]) for mutant in mutants if mutant["finding"]}
    return asserted.disablers(kata.fixed, mutated)


def _add_mutants(
    graded: Grade, mutants: list[Mutant], disablers: list[Edit], killed: set[str]
) -> None:
    """Count the mutants, and work out asserted coverage. One that is killed is not equivalent."""
    fixed, source_map = graded.kata.fixed, SourceFile(graded.kata.fixed)
    proof = Finding(rule="", witness="", message="A test of this suite kills it.", symptom=None)
    graded.not_equivalent = [m for m in mutants if m["source"] in killed and not m["finding"]]
    graded.mutants = [{**m, "finding": proof} if m in graded.not_equivalent else m for m in mutants]
    real = [mutant for mutant in graded.mutants if mutant["finding"]]
    graded.survivors = [mutant for mutant in real if mutant["source"] not in killed]
    graded.unnoticed = [edit for edit in disablers if edit.apply(fixed) not in killed]

    changed = [source_map.first_line(mutant["source"]) for mutant in real]
    changed += [edit.line(fixed) for edit in disablers]
    unchecked = [source_map.first_line(mutant["source"]) for mutant in graded.survivors]
    unchecked += [edit.line(fixed) for edit in graded.unnoticed]
    missed = [result.bug.source for result in graded.bugs if not result.caught_by]
    unchecked += filter(None, map(source_map.only_line, missed))
    graded.states = asserted.states(graded.coverage, changed, unchecked)


def _is_unseen(baseline: Baseline, result: TrialResult) -> bool:
    """Tell whether no test that fails had its calls recorded, and none has an ordinary cause."""
    return bool(result.failing) and all(
        baseline.unrecorded(key) and not _uses_files_or_fakes(baseline, key)
        for key in result.failing
    )


def _uses_files_or_fakes(baseline: Baseline, key: str) -> bool:
    effects = baseline.tests[key].effects
    passes_a_fake = baseline.unrecorded(key).startswith(UNWRITABLE_ARGUMENT)
    return passes_a_fake or ("file" in effects and "child" not in effects)


def _warnings(baseline: Baseline, kata: Kata, on_bugs: list[TrialResult]) -> Iterator[Notice]:
    suite = baseline.suite
    if not (baseline.runs_the_subject or baseline.left_out):  # What is left out was not traced.
        usual = f"from {kata.module} import {kata.class_name}"
        text = (
            f"The suite never imports {kata.module}. Start it with "
            f"`{usual if kata.class_name else f'import {kata.module}'}`. "
            "If it tests a module of your own, run: bugkata audit MODULE.py"
        )
        yield Notice("never-imports", text)
    for unrun_file in baseline.reference.unrun.values():
        if unrun_file.status == "broken":
            yield Notice("unloaded", f"{suite.shown(unrun_file.id)} could not be loaded.")
    if suite.left_out and len(baseline.valid) < len(baseline.tests):
        yield Notice(
            "left-out",
            f"There was no room to copy {suite.left_out[0]} or {len(suite.left_out) - 1} other "
            "files beside the suite. If a test needs one, give the suite a smaller folder.",
        )
    if unseen := [result for result in on_bugs if _is_unseen(baseline, result)]:
        key = unseen[0].failing[0]
        yield Notice(
            "unconfirmed",
            f"Catches that rest on calls which could not be recorded: {len(unseen)}. They count. "
            f"For example, {baseline.verdicts[key].id} is not recorded because "
            f"{baseline.unrecorded(key)}.",
        )


def _misreads(baseline: Baseline, kata: Kata, on_bugs: list[TrialResult]) -> dict[str, str]:
    """A test that fails on correct code and passes on a known bug believes in that bug."""
    misreads = {}
    for key in filter(baseline.wrong.__contains__, baseline.tests):
        pairs = zip(kata.bugs, on_bugs, strict=True)
        if agreed := Counter(bug.rule for bug, result in pairs if key in result.agreeing):
            misreads[baseline.verdicts[key].id] = agreed.most_common(1)[0][0]
    return misreads


def _explain_misses(graded: Grade, baseline: Baseline, trials: list[Trial]) -> None:
    """Replay the tests' calls on each bug that was reached and missed, and compare states too."""
    source_map, reached = SourceFile(graded.kata.fixed), []
    for result, trial in zip(graded.bugs, trials, strict=True):
        if not result.caught_by:
            result.miss = "not-reached"
            guards = source_map.guarding_lines(result.bug.source)
            if baseline.valid and (not guards or guards & graded.coverage.run_by.keys()):
                reached.append((result, baseline.subject.variant(trial.edits)))
    if not (reached and baseline.recorded):
        return
    replayable = [key for key in (COLLECTION, *baseline.tests) if key not in baseline.gaps]
    replays = baseline.replay([(v, replayable) for _, v in reached], graded.kata.scenarios)
    rest = [key for key in baseline.tests if key in baseline.gaps and key in baseline.valid]
    rest = [key for key in rest if baseline.calls(key)]
    asked = [(variant, rest, False) for _, variant in reached]
    reruns = other_answers(baseline, baseline.recorded, asked) if rest else [[]] * len(reached)
    for (result, _), replayed, rerun in zip(reached, replays, reruns, strict=True):
        wrong = {*replayed, *rerun}
        overlooking = [key for key in baseline.tests if key in wrong & baseline.valid]
        result.overlooked_by = [baseline.verdicts[key].id for key in overlooking]
        result.miss = "not-asserted" if overlooking or COLLECTION in wrong else "not-triggered"
