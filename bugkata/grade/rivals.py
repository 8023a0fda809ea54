"""Rivals: suites that look complete by some figure, for a learner to slip a bug past.

They need no authoring. Each is a few cases of the kata's reference suite: enough to run every line,
then also every branch and condition, then also to kill every mutant that can be killed. A rival is
kept only if some bug is known to escape it, so each can be beaten. Nothing private plays a part.
"""

import ast
import sys
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Literal

import msgspec
from msgspec.structs import replace

from bugkata.calls.comparer import Finding
from bugkata.calls.scenarios import called
from bugkata.engine.baseline import Baseline, Ungradable
from bugkata.engine.coverage import Coverage
from bugkata.grade.check import bug_in
from bugkata.grade.mutation import mutants_of
from bugkata.grade.remote_code import StagedCode, Unusable, helpers_of, source_of, stage_source
from bugkata.grade.runs import (
    arcs_in_text,
    baseline_of,
    coverage_in_text,
    results_on,
    small_tests_baseline,
    stage_files,
)
from bugkata.isolate.pool import Pool, Wrapper
from bugkata.kata.manifest import Kata, suite_files
from bugkata.run.messages import Request
from bugkata.run.runner import Runner
from bugkata.source.code import SourceFile, parse
from bugkata.source.hidden import undisguised
from bugkata.source.testfile import as_text, parts_of
from bugkata.suite.small_tests import SmallTest, cases
from bugkata.suite.staging import Suite
from bugkata.support import cache, files
from bugkata.support.lines import diff
from bugkata.support.terminal import percent

Figure = Literal["lines", "branches", "mutants"]
Verdict = Literal["unchanged", "broken", "caught", "no-difference", "escaped"]

_FILE = "test_rival.py"

_Reach = dict[SmallTest, set[Hashable]]
"""What each test reaches: lines, branches and conditions, or mutants."""


class Escape(msgspec.Struct, frozen=True):
    """A bug that a rival misses. It proves that the rival can be beaten, and hints lead to it."""

    rule: str
    title: str
    source: str


class Rival(msgspec.Struct, frozen=True):
    figure: Figure
    """The last of the figures that its tests were chosen for."""
    text: str
    """Its one test file."""
    tests: int
    line: float
    branch: float | None
    condition: float | None
    mutation: float | None
    """Percentages on the correct code. One that was not measured, or has no meaning, is None."""
    escapes: list[Escape]
    """The smallest first, but after all others any that the learner began with."""


class Result(msgspec.Struct):
    """What came of one changed version of the code."""

    verdict: Verdict
    message: str = ""
    """Why the code is broken, why the rival's first test fails, or what the bug does."""
    caught_by: list[str] = []
    """The names of the rival's tests that fail."""
    rule: str = ""
    witness: str = ""
    """For a bug that escaped, a whole test file that shows it."""


def rivals_of(pool: Pool, kata: Kata) -> list[Rival]:
    """Give a kata's rivals, the weakest first. It may have none."""
    suite = _suite(kata)
    public = [
        files.digest(bug.rule, bug.title, bug.source, str(bug.inherited))
        for bug in kata.bugs
        if not bug.private
    ]
    inputs = files.digest(sys.version, kata.demands(), kata.scenarios, *suite.values(), *public)
    try:
        return cache.remembered(
            f"rivals {inputs}", "", list[Rival], partial(_derive, pool, kata, suite)
        )
    except Ungradable:  # Its tests cannot be put into one file.
        return []


def try_bug(
    pool: Pool, kata: Kata, rival: Rival, code: StagedCode, sandbox: Wrapper | None = None
) -> Result:
    """Say whether some code has a bug that a rival misses. The kata's check says what is a bug."""
    runner = Runner(pool, _staged(kata, rival.text, helpers_of(code)).staged)
    variant = undisguised(kata.split(source_of(code, kata)))
    [run] = runner.run([Request(variant, allowances={}, most_stops=1, explain=True)])
    if failed := [test for test in run.tests.values() if test.status != "passed"]:
        reason = failed[0].reason.replace(f"{_FILE}, line", "Line")
        if failed[0].status == "stopped":
            reason = f"It {reason}."
        return Result("caught", reason, [test.id.partition("::")[2] for test in failed])
    try:
        finding = bug_in(pool, kata, code, sandbox)
    except Unusable as complaint:
        return Result("broken", f"{kata.file_names[0]} {complaint}.")
    if not run.tests:
        reasons = [run.refusal, *(unrun.reason for unrun in run.unrun.values())]
        return Result(
            "broken", f"The rival cannot load your code. {next(filter(None, reasons), '')}"
        )
    return _escaped(kata, finding) if finding else Result("no-difference")


def _escaped(kata: Kata, finding: Finding) -> Result:
    rule, witness = finding["rule"], finding["witness"]
    return Result(
        "escaped", finding["message"], [], rule, witness and kata.test_file(rule, witness)
    )


def hinted_bug(rivals: Sequence[Rival], level: int) -> Escape:
    """Choose the bug that a level's hints lead to. Levels count from 1.

    The best is one that no earlier level has hinted at, and that the next rival would catch.
    """
    earlier = [hinted_bug(rivals, number) for number in range(1, level)]
    later = [bug for rival in rivals[level:] for bug in rival.escapes]
    return min(rivals[level - 1].escapes, key=lambda bug: (bug in earlier, bug in later))


def data_files(kata: Kata) -> dict[str, bytes]:
    """Give the files of the reference suite that a rival's tests may read."""
    for_pytest = (".py", ".ini", ".cfg", "pytest.toml", "pyproject.toml")
    return {name: data for name, data in kata.tests.items() if not name.endswith(for_pytest)}


def _suite(kata: Kata) -> dict[str, bytes]:
    return kata.tests or suite_files(kata.suite)


def _staged(kata: Kata, text: str, beside: Mapping[str, bytes]) -> Suite:
    return stage_files(kata, {**beside, **data_files(kata), _FILE: text.encode()}, _FILE)


def _derive(pool: Pool, kata: Kata, suite: Mapping[str, bytes]) -> list[Rival]:
    every = cases(suite, [name.removesuffix(".py") for name in kata.file_names])
    # A property hides its inputs from a reader, so it serves only if the examples leave a line out.
    examples = [test for test in every if not test.is_property]
    baseline, tests = small_tests_baseline(pool, kata, examples)
    if examples != every and not (baseline and _percentages(kata, baseline)[0] == 100):
        baseline, tests = small_tests_baseline(pool, kata, every)
    if not (baseline and tests):
        return []
    lines, branches = _coverage_by_test(kata, baseline, tests)
    chosen = _fewest(lines, [])
    known = sorted(kata.bugs, key=lambda bug: (bug.inherited, len(diff(kata.fixed, bug.source))))
    bugs = [Escape(bug.rule, bug.title, bug.source) for bug in known if not bug.private]
    rival, on_rival = _rival(pool, kata, chosen, bugs)
    if not rival.escapes:  # A very small kata has no known bug that is subtle enough.
        escapes = _constant_answers(pool, kata, rival, on_rival)
        return [replace(rival, escapes=escapes)] if escapes else []
    rivals = [rival]
    if any(branches.values()):
        chosen = _fewest(branches, chosen)
        if len(chosen) > rival.tests:
            rival, on_rival = _rival(pool, kata, chosen, rival.escapes)
        rivals.append(replace(rival, figure="branches"))
    mutants = [mutant["source"] for mutant in mutants_of(kata, pool) if mutant["finding"]]
    if mutants and rival.escapes:
        survivors = _missed(on_rival, kata, mutants)
        kills = _kills_by_test(kata, baseline, tests, survivors)
        left = set(survivors).difference(*kills.values())
        score = percent(sum(mutant not in left for mutant in mutants), len(mutants))
        chosen = _fewest(kills, chosen)
        if len(chosen) > rival.tests:
            rival, _ = _rival(pool, kata, chosen, rival.escapes)
        rivals.append(replace(rival, figure="mutants", mutation=score))
    # Where a further figure took no further test, one rival stands for both.
    distinct = {rival.text: rival for rival in rivals}
    return [rival for rival in distinct.values() if rival.escapes]


def _coverage_by_test(
    kata: Kata, baseline: Baseline, tests: Mapping[str, SmallTest]
) -> tuple[_Reach, _Reach]:
    """Give the lines that each test runs, and the branches and conditions that it takes."""
    covered = _coverage(kata, baseline, list(tests))
    lines: _Reach = {test: set() for test in tests.values()}
    branches: _Reach = {test: set() for test in tests.values()}
    for line, keys in covered.run_by.items():
        for key in keys:
            lines[tests[key]].add(line)
    for key in tests.keys() & baseline.traces.keys():
        trace = baseline.traces[key]
        arcs = arcs_in_text(kata, kata.fixed, trace.arcs)
        moves = {(covered.statement_at(start), covered.statement_at(end)) for start, end in arcs}
        branches[tests[key]].update(moves & covered.taken, trace.conditions)
    return lines, branches


def _kills_by_test(
    kata: Kata, baseline: Baseline, tests: Mapping[str, SmallTest], mutants: Sequence[str]
) -> _Reach:
    kills: _Reach = {test: set() for test in tests.values()}
    results = results_on(baseline, kata, mutants, every_test=True)
    for mutant, result in zip(mutants, results, strict=True):
        for key in tests.keys() & result.failing:
            kills[tests[key]].add(mutant)
    return kills


def _fewest(reach: _Reach, start: list[SmallTest]) -> list[SmallTest]:
    """Add to some tests until they reach all that any test reaches. Keep the suite's order."""

    def reached(tests: list[SmallTest]) -> set[Hashable]:
        return set().union(*(reach[test] for test in tests))

    wanted, added = reached(list(reach)), list[SmallTest]()
    while missing := wanted - reached(start + added):
        added.append(max(reach, key=lambda test: (len(reach[test] & missing), -len(test.text))))
    for test in list(added):  # Later ones may have made it needless.
        others = [other for other in added if other != test]
        if reached(start + others) == wanted:
            added = others
    return [test for test in reach if test in start + added]


def _rival(
    pool: Pool, kata: Kata, tests: list[SmallTest], bugs: list[Escape]
) -> tuple[Rival, Baseline]:
    """Write some tests as one file, measure that file itself, and see which `bugs` escape it."""
    text = _one_file(kata, tests)
    baseline = baseline_of(pool, kata, _staged(kata, text, {}))
    is_green = len(baseline.valid) == len(baseline.tests)
    missed = _missed(baseline, kata, [bug.source for bug in bugs]) if is_green else []
    escapes = [bug for bug in bugs if bug.source in missed]
    line, branch, condition = _percentages(kata, baseline)
    return Rival("lines", text, len(tests), line, branch, condition, None, escapes), baseline


def _one_file(kata: Kata, tests: list[SmallTest]) -> str:
    """Number the cases of one test, and put the tests after all their helpers."""
    named: dict[str, str] = {}
    for test in tests:
        name = stem = test.test.rpartition("::")[2].removeprefix("test").lstrip("_")
        number = 1
        while name in named:
            number += 1
            name = f"{stem}_{number}"
        named[name] = test.text
    # What is unchanged gets its author's layout back, with its tables and pictures row by row.
    texts = [files.decode(data) for name, data in _suite(kata).items() if name.endswith(".py")]
    originals = [part for text in texts if parse(text).body for part in parts_of(text)]
    by_meaning = {ast.dump(parse(part.text)): part for part in originals}
    made = parts_of(kata.test_module(named))
    parts = [by_meaning.get(ast.dump(parse(part.text)), part) for part in made]
    return as_text(sorted(parts, key=lambda part: any(n.startswith("test_") for n in part.names)))


def _constant_answers(pool: Pool, kata: Kata, rival: Rival, baseline: Baseline) -> list[Escape]:
    """Find the functions that could give the one answer that a rival wants, whatever they get."""
    steps = [step for key in baseline.tests for step in baseline.calls(key)]
    escapes = []
    for function in SourceFile(kata.fixed).functions:
        answers = {step.answer for step in steps if called(step.code) == ("", function.name)}
        if len(answers) != 1 or not isinstance(answer := answers.pop(), str):
            continue
        source = f"{kata.fixed[: function.start]}return {answer}{kata.fixed[function.end :]}"
        tried = try_bug(pool, kata, rival, stage_source(source, kata))
        if tried.verdict == "escaped":
            title = f"{function.name}() gives the same answer, whatever it is asked."
            escapes.append(Escape(tried.rule, title, source))
    return escapes


def _missed(baseline: Baseline, kata: Kata, sources: Sequence[str]) -> list[str]:
    results = results_on(baseline, kata, sources)
    return [source for source, result in zip(sources, results, strict=True) if not result.failing]


def _coverage(kata: Kata, baseline: Baseline, keys: Sequence[str]) -> Coverage:
    return coverage_in_text(kata, kata.fixed, baseline.traces, {key: key for key in keys})


def _percentages(kata: Kata, baseline: Baseline) -> tuple[float, float | None, float | None]:
    """Give the line, branch and condition coverage of a suite's valid tests."""
    covered = _coverage(kata, baseline, list(baseline.valid))
    decided = [condition.decided for condition in covered.conditions]
    return (
        percent(len(covered.run_by), len(covered.statements)),
        percent(len(covered.taken), len(covered.branches)) if covered.branches else None,
        percent(sum(decided), len(decided)) if decided else None,
    )
