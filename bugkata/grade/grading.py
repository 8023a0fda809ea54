"""Grading one suite: bugs caught, why the rest were missed, coverage and mutants."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from bugkata.calls.steps import Step
from bugkata.grade.catching import Catcher
from bugkata.grade.trials import Trial, replay_on
from bugkata.isolate.pool import Pool, Ticker
from bugkata.judge import asserted, coverage
from bugkata.judge.baseline import Baseline, Correct, Verdict
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.kata.mutants import Mutant
from bugkata.run import variants
from bugkata.run.messages import COLLECTION
from bugkata.run.runner import Runner
from bugkata.source.edit import Edit
from bugkata.source.positions import SourceMap
from bugkata.suite.staging import Suite
from bugkata.support.notices import Notice

Miss = Literal["not-reached", "not-triggered", "not-asserted"]
MISSES: dict[str, str] = {
    "not-reached": "no valid test runs that code",
    "not-triggered": "the code runs, but never where it goes wrong",
    "not-asserted": "it goes wrong, and no test notices",
}
Announcer = Callable[[str], Ticker]
"""Is told the title of each stage of the work, and gives the function that shows its progress."""


@dataclass
class BugResult:
    bug: Bug
    caught_by: list[str]
    miss: Miss | None = None
    overlooked_by: list[str] = field(default_factory=list)
    """The tests in which the module went wrong unnoticed."""
    unconfirmed: bool = False
    """The catch rests on calls that could not be recorded."""


@dataclass
class Grade:
    kata: Kata
    tests: list[Verdict]
    bugs: list[BugResult]
    coverage: coverage.Coverage
    warnings: list[Notice]
    misreads: dict[str, str]
    """The rule that a wrong test misreads, by test id."""
    recordings: dict[str, list[Step]]
    """The calls that each test makes on the corrected module, by test id, invalid tests too."""
    tampering: list[str]
    """A sentence for each test that reaches into the interpreter or the runner."""
    mutants: list[Mutant] | None = None
    survivors: list[Mutant] = field(default_factory=list)
    states: dict[int, asserted.State] | None = None
    """Asserted coverage, by line. It needs the mutants."""
    unnoticed: list[Edit] = field(default_factory=list)
    """Of the edits that disable a statement without mutants, those that fail no test."""
    baseline: Baseline | None = None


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
    """Give a `baseline` if the suite has already been run on the correct modules."""
    announce("Checking the tests")
    real = [mutant for mutant in mutants or [] if mutant["finding"]]
    correct = correct_modules(kata)
    bugs = _trials(kata, [bug.source for bug in kata.bugs], thorough=True)
    edits = _trials(kata, [mutant["source"] for mutant in real], thorough=False)
    source_map = SourceMap(kata.fixed)
    mutated = [source_map.first_line(mutant["source"]) for mutant in real]
    disablers = asserted.disablers(kata.fixed, set(mutated)) if mutants is not None else []
    disabled = _trials(kata, [edit.apply(kata.fixed) for edit in disablers], thorough=False)
    baseline = baseline or Baseline(Runner(pool, suite.staged), suite, correct)
    Catcher(
        baseline,
        [*bugs, *edits, *disabled],
        announce("Known bugs and mutants" if real else "Known bugs"),
    ).settle()

    ids = {key: verdict.id for key, verdict in baseline.verdicts.items()}
    recordings = baseline.reference.recordings
    results = [
        BugResult(bug, [ids[key] for key in trial.failing], unconfirmed=_is_unconfirmed(trial))
        for bug, trial in zip(kata.bugs, bugs, strict=True)
    ]
    result = Grade(
        kata=kata,
        tests=listed_tests(baseline),
        bugs=results,
        coverage=covered(baseline, kata.fixed),
        warnings=[*_warnings(baseline, kata, bugs), *suite.warnings],
        misreads=_misreads(baseline, kata, bugs),
        recordings={ids[key]: recordings[key].steps for key in ids if key in recordings},
        tampering=baseline.tampering,
        baseline=baseline,
        mutants=mutants,
        survivors=[mutant for mutant, trial in zip(real, edits, strict=True) if not trial.failing],
    )
    _explain_misses(result, bugs, baseline)
    if mutants is not None:
        result.unnoticed = [e for e, t in zip(disablers, disabled, strict=True) if not t.failing]
        changed = [*mutated, *(edit.line(kata.fixed) for edit in disablers)]
        result.states = asserted.states(result.coverage, changed, _unchecked(result, source_map))
    return result


def correct_modules(kata: Kata) -> Correct:
    reference, *solutions = variants.prepare(kata.module, kata.fixed, [kata.fixed, *kata.solutions])
    noun = "board" if "Board" in kata.class_name else "module"
    return Correct(reference, variants.control(kata.module, kata.fixed), solutions, noun)


def listed_tests(baseline: Baseline) -> list[Verdict]:
    """List every test, and every file that gave none."""
    unrun = [
        Verdict(
            baseline.suite.shown(each.id), "invalid", f"The file could not be loaded: {each.reason}"
        )
        if each.status == "broken"
        else Verdict(baseline.suite.shown(each.id), "skipped", each.reason)
        for each in baseline.reference.unrun.values()
    ]
    return [*unrun, *baseline.verdicts.values()]


def covered(baseline: Baseline, source: str) -> coverage.Coverage:
    ids = {key: baseline.verdicts[key].id for key in baseline.valid}
    return coverage.measure(source, baseline.reference.recordings if ids else {}, ids)


def _unchecked(result: Grade, source_map: SourceMap) -> Iterator[int]:
    """Yield the lines of the survivors, and of the missed bugs that change one statement."""
    yield from (source_map.first_line(mutant["source"]) for mutant in result.survivors)
    yield from (edit.line(result.kata.fixed) for edit in result.unnoticed)
    missed = [each.bug.source for each in result.bugs if not each.caught_by]
    yield from filter(None, map(source_map.only_line, missed))


def _overlooking(baseline: Baseline, trial: Trial) -> set[str]:
    """List the tests that could not be replayed, and got other answers to the same calls."""
    outcomes = trial.run.tests if trial.run else {}
    return {
        key
        for key in trial.unrecorded
        if key in outcomes and outcomes[key].asked == baseline.tests[key].asked
        if outcomes[key].answered != baseline.tests[key].answered
    }


def _trials(kata: Kata, sources: list[str], thorough: bool) -> list[Trial]:
    prepared = variants.prepare(kata.module, kata.fixed, sources) if sources else []
    return [Trial(variant, thorough) for variant in prepared]


def _is_unconfirmed(trial: Trial) -> bool:
    """Tell whether only tests with gaps fail, or no recorded answer explains the failures."""
    if not trial.failing or (trial.everything and COLLECTION not in trial.unrecorded):
        return False
    return not (trial.different or trial.doubtful) or set(trial.failing) <= set(trial.unrecorded)


def _warnings(baseline: Baseline, kata: Kata, bugs: list[Trial]) -> Iterator[Notice]:
    suite = baseline.suite
    if not baseline.reference.imported and not baseline.gaps:
        usual = (
            f"from {kata.module} import {kata.class_name}"
            if kata.class_name
            else f"import {kata.module}"
        )
        text = (
            f"The suite never imports {kata.module}. Start it with `{usual}`. "
            "If it tests a module of your own, run: bugkata audit MODULE.py"
        )
        yield Notice("never-imports", text)
    for each in baseline.reference.unrun.values():
        if each.status == "broken":
            yield Notice("unloaded", f"{suite.shown(each.id)} could not be loaded.")
    if suite.left_out and len(baseline.valid) < len(baseline.tests):
        yield Notice(
            "left-out",
            f"There was no room to copy {suite.left_out[0]} or {len(suite.left_out) - 1} other "
            "files beside the suite. If a test needs one, give the suite a smaller folder.",
        )
    if unconfirmed := list(filter(_is_unconfirmed, bugs)):
        key = unconfirmed[0].unrecorded[0]
        name = baseline.verdicts[key].id if key else "the suite's import"
        yield Notice(
            "unconfirmed",
            f"Catches that rest on calls which could not be recorded: {len(unconfirmed)}. They "
            f"count. For example, {name} is not recorded because {baseline.gaps[key]}.",
        )


def _misreads(baseline: Baseline, kata: Kata, trials: list[Trial]) -> dict[str, str]:
    """A test that fails on correct modules and passes on a known bug believes in that bug."""
    misreads = {}
    for key, verdict in baseline.verdicts.items():
        agreed = Counter(
            bug.rule
            for bug, trial in zip(kata.bugs, trials, strict=True)
            if verdict.wrong and trial.run and key in trial.run.tests
            if trial.run.tests[key].status == "passed"
        )
        if agreed:
            misreads[verdict.id] = agreed.most_common(1)[0][0]
    return misreads


def _explain_misses(result: Grade, trials: list[Trial], baseline: Baseline) -> None:
    """Replay on each bug that was reached and missed, and this time compare states too."""
    source_map, reached = SourceMap(result.kata.fixed), []
    for each, trial in zip(result.bugs, trials, strict=True):
        if not each.caught_by:
            each.miss = "not-reached"
            guards = source_map.guarding_lines(each.bug.source)
            is_run = not guards or guards & result.coverage.run_by.keys()
            if baseline.valid and (is_run or baseline.valid.intersection(trial.different)):
                reached.append((each, trial))
    keys = [COLLECTION, *baseline.tests]
    missed = [trial for _, trial in reached]
    # Every test, since a look at the state may run code that the test itself does not.
    replays = replay_on(baseline, missed, [keys] * len(missed), result.kata.scenarios)
    for (each, trial), replayed in zip(reached, replays, strict=True):
        wrong = {keys[number] for number in replayed.different} | _overlooking(baseline, trial)
        each.overlooked_by = [
            v.id for k, v in baseline.verdicts.items() if k in wrong & baseline.valid
        ]
        each.miss = "not-asserted" if each.overlooked_by or COLLECTION in wrong else "not-triggered"
