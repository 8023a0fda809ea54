"""Grading one suite: bugs caught, why the rest were missed, coverage and mutants."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from bugkata.grade.baseline import Baseline, Verdict
from bugkata.grade.edits import SourceMap
from bugkata.isolate.pool import Pool, Report
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.kata.mutants import Mutant
from bugkata.run.messages import Request, Run
from bugkata.suite.staging import Suite
from bugkata.support.notices import Notice

Miss = Literal["not-reached", "not-triggered", "not-asserted"]
Stage = Callable[[str], Report]
"""Announces a stage of the work, and gives the function that reports its progress."""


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
class Coverage:
    statements: set[int]
    branches: set[tuple[int, ...]]
    run_by: dict[int, list[str]]
    """For each line that ran, the valid tests that ran it."""
    taken: set[tuple[int, ...]]


@dataclass
class Grade:
    kata: Kata
    tests: list[Verdict]
    bugs: list[BugResult]
    coverage: Coverage
    warnings: list[Notice]
    misreads: dict[str, str]
    """The rule that a wrong test misreads, by test id."""
    mutants: list[Mutant] | None = None
    survivors: list[Mutant] = field(default_factory=list)
    red: list[str] = field(default_factory=list)
    """The valid tests that fail on the learner's own board."""


def quietly(_: str) -> Report:
    return lambda done, total: None


def grade(
    pool: Pool,
    kata: Kata,
    suite: Suite,
    mutants: list[Mutant] | None = None,
    board: str | None = None,
    stage: Stage = quietly,
) -> Grade:
    stage("Checking the tests")
    baseline = Baseline(pool, kata, suite)
    sources = [bug.source for bug in kata.bugs]
    runs = baseline.run_with_controls(sources, stage("Known bugs"))
    ids = {key: verdict.id for key, verdict in baseline.verdicts.items()}
    unloaded = [
        Verdict(suite.shown(file), "invalid", f"The file could not be loaded: {why}")
        for file, why in baseline.reference["broken"].items()
    ]
    result = Grade(
        kata=kata,
        tests=[*unloaded, *baseline.verdicts.values()],
        bugs=[
            BugResult(bug, [ids[key] for key in keys])
            for bug, keys in zip(kata.bugs, baseline.catchers(sources, runs), strict=True)
        ],
        coverage=_coverage(baseline),
        warnings=[
            *(Notice("unloaded", f"{file.id} could not be loaded.") for file in unloaded),
            *suite.warnings,
        ],
        misreads=_misreads(baseline, runs),
    )
    _explain_misses(result, baseline, stage("Missed bugs"))
    if mutants is not None:
        real = [mutant for mutant in mutants if mutant["finding"]]
        killed = baseline.killed([mutant["source"] for mutant in real], stage("Mutants"))
        result.mutants = mutants
        result.survivors = [mutant for mutant, dead in zip(real, killed, strict=True) if not dead]
    if board is not None:
        request = baseline.request(kata.fixed, patience=2)
        [run] = pool.run(suite.setting, [{**request, "source": board}])
        result.red = [ids[key] for key in baseline.failing(run)]
    return result


def _coverage(baseline: Baseline) -> Coverage:
    trace, valid = baseline.reference["trace"], baseline.valid
    coverage = Coverage(set(trace["statements"]), set(map(tuple, trace["branches"])), {}, set())
    for context in ["", *valid] if valid else []:
        coverage.taken.update(map(tuple, trace["arcs"].get(context, [])))
        for line in trace["lines"].get(context, []):
            tests = coverage.run_by.setdefault(line, [])
            if context:
                tests.append(baseline.verdicts[context].id)
    return coverage


def _misreads(baseline: Baseline, runs: list[Run]) -> dict[str, str]:
    """A test that fails on correct modules and passes on a known bug believes in that bug."""
    misreads = {}
    for key, verdict in baseline.verdicts.items():
        agreed = Counter(
            bug.rule
            for bug, run in zip(baseline.kata.bugs, runs, strict=True)
            if verdict.wrong and key in run["tests"] and run["tests"][key]["status"] == "passed"
        )
        if agreed:
            misreads[verdict.id] = agreed.most_common(1)[0][0]
    return misreads


def _explain_misses(result: Grade, baseline: Baseline, report: Report) -> None:
    source_map, reached = SourceMap(result.kata.fixed), []
    for each in result.bugs:
        if not each.caught_by:
            each.miss = "not-reached"
            gates = source_map.gates(each.bug.source)
            if baseline.valid and (not gates or gates & result.coverage.run_by.keys()):
                reached.append(each)
    if not reached:
        return
    sources = [result.kata.fixed, *(each.bug.source for each in reached)]
    requests: list[Request] = [{**baseline.request(each, 2), "spy": True} for each in sources]
    right, *runs = baseline.pool.run(baseline.suite.setting, requests, report)
    for each, run in zip(reached, runs, strict=True):
        for key in baseline.valid:
            seen = [each["tests"][key].get("seen") for each in (right, run) if key in each["tests"]]
            if None not in seen and len(set(seen)) == 2:
                each.overlooked_by.append(baseline.verdicts[key].id)
        went_wrong = each.overlooked_by or run.get("seen") != right.get("seen")
        each.miss = "not-asserted" if went_wrong else "not-triggered"
