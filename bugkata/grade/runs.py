"""Runs of a suite or a witness on the versions of a kata's code: the engine, in a kata's terms."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from bugkata.engine import coverage
from bugkata.engine.baseline import Baseline, Ungradable
from bugkata.engine.coverage import Arc, Coverage
from bugkata.engine.judge import judge
from bugkata.engine.trial import Trial, TrialResult
from bugkata.engine.validity import establish
from bugkata.isolate.pool import Pool, Ticker
from bugkata.isolate.scratch import Patch
from bugkata.kata.manifest import Kata
from bugkata.run.messages import Request, Trace
from bugkata.run.runner import Run, Runner
from bugkata.source import conditions
from bugkata.source.code import SourceFile
from bugkata.source.edit import Edit, apply_all
from bugkata.source.hidden import HiddenSubject, undisguised
from bugkata.source.subject import Variant
from bugkata.suite.assertions import without_assertions
from bugkata.suite.small_tests import SmallTest, small_tests
from bugkata.suite.staging import Suite, stage
from bugkata.support import files
from bugkata.support.lines import lines_of


def subject_of(kata: Kata) -> HiddenSubject:
    neighbours = tuple(text for name, text in kata.given.items() if name.endswith(".py"))
    return _subject(tuple(kata.split(kata.fixed).items()), neighbours)


@lru_cache(maxsize=4)
def _subject(sources: tuple[tuple[str, str], ...], neighbours: tuple[str, ...]) -> HiddenSubject:
    return HiddenSubject(dict(sources), neighbours)


def trial_of(kata: Kata, source: str, is_bug: bool = False) -> Trial:
    """Make a trial of another version of the kata's code."""
    return Trial(tuple(subject_of(kata).edits_to(kata.split(source))), is_bug)


def baseline_of(pool: Pool, kata: Kata, suite: Suite) -> Baseline:
    """Run a suite on the kata's correct solutions. Raise Ungradable if it gives no test."""
    subject = subject_of(kata)
    solutions = [subject.variant(trial_of(kata, source).edits) for source in kata.solutions]
    baseline = establish(pool, suite, subject, solutions)
    baseline.require_tests()
    return baseline


def stage_files(kata: Kata, contents: Mapping[str, bytes], target: str = "") -> Suite:
    """Stage a suite that is in memory. The `target` is the file to run, if not all of them."""
    with tempfile.TemporaryDirectory(prefix="bugkata-") as name:
        folder = Path(name).resolve() / "suite"
        for file, data in contents.items():
            files.write(folder / file, data)
        return stage(folder / target, kata, ceiling=folder)


def stage_reference(kata: Kata) -> Suite:
    """Stage the kata's own suite. Without scenarios, the kata holds its files itself."""
    if not kata.tests:
        return stage(kata.suite, kata)
    return stage_files(kata, kata.tests, min(kata.tests) if len(kata.tests) == 1 else "")


def arcs_in_text(kata: Kata, source: str, arcs: Mapping[str, Sequence[Arc]]) -> list[Arc]:
    """Number the arcs of several files as the lines of their one text."""
    offsets = kata.code(source).lines_above
    return [_moved(arc, offsets[file]) for file in offsets for arc in arcs.get(file, ())]


def coverage_in_text(
    kata: Kata, source: str, traces: Mapping[str, Trace], ids: Mapping[str, str]
) -> Coverage:
    """Measure each file of some code, and number the lines as its one text does."""
    whole, offsets = Coverage(set(), set(), {}, set(), {}), kata.code(source).lines_above
    for file, text in kata.split(source).items():
        part, down = coverage.measure(file, text, traces, ids), offsets[file]
        whole.statements |= {line + down for line in part.statements}
        whole.branches |= {_moved(arc, down) for arc in part.branches}
        whole.taken |= {_moved(arc, down) for arc in part.taken}
        whole.run_by |= {line + down: tests for line, tests in part.run_by.items()}
        whole.first_lines |= dict(_moved(pair, down) for pair in part.first_lines.items())
        along = sum(len(line) + 1 for line in lines_of(source)[:down])
        whole.conditions += [
            condition._replace(
                line=condition.line + down, start=condition.start + along, end=condition.end + along
            )
            for condition in part.conditions
        ]
    return whole


def _moved(arc: Arc, down: int) -> Arc:
    start, end = (line + down if line > 0 else line - down for line in arc)
    return start, end


def run_on_source(runner: Runner, kata: Kata, source: str, like: Request | None = None) -> Run:
    """Give the outcomes of a plain run, with the lines and the calls of a second, watched one.

    `like` gives the limits and the tests to leave out.
    """
    as_written, variant = _variants(tuple(kata.split(source).items()))
    like = like or Request(Variant())
    plain = like._replace(variant=as_written, explain=True, keep_output=True)
    watched = like._replace(variant=variant, explain=False, trace=True, record=True)
    run, observed = runner.run([plain, watched])
    run.traces, run.recordings = observed.traces, observed.recordings
    return run


@lru_cache(maxsize=1)  # A save of the tests leaves the code as it was.
def _variants(sources: tuple[tuple[str, str], ...]) -> tuple[Variant, Variant]:
    """Compile a learner's code as it is, and so that it reports its conditions."""
    files = dict(sources)
    edits = [edit for file, text in files.items() for edit in _instrumentation(file, text)]
    as_written = undisguised(files)
    return as_written, undisguised(apply_all(files, edits)) if edits else as_written


def _instrumentation(file: str, source: str) -> list[Edit]:
    try:
        return conditions.instrumentation(file, conditions.conditions_in(SourceFile(source)))
    except (SyntaxError, ValueError, RecursionError):  # The run will say what is wrong with it.
        return []


_FILE = "test_bugkata_witness.py"


def objections(
    pool: Pool,
    kata: Kata,
    pairs: Sequence[tuple[str, str]],
    beside: Mapping[str, bytes] | None = None,
) -> list[str | None]:
    """For each source and witness, say why the witness fails on it, or give None if it passes.

    The reference suite's helpers and data are there, and so are any files `beside` the code.
    """
    contents = {**(beside or {}), **kata.tests, _FILE: b""}
    runner = Runner(pool, stage_files(kata, contents, _FILE).staged)
    compiled = {source: undisguised(kata.split(source)) for source, _ in dict.fromkeys(pairs)}
    requests = []
    for source, witness in pairs:
        test = Patch(_FILE, 0, 0, kata.test_file("it", witness or "pass").encode(errors="replace"))
        requests.append(Request(Variant((*compiled[source].patches, test)), explain=True))
    return list(map(_objection, runner.run(requests)))


def _objection(run: Run) -> str | None:
    reasons = [run.refusal, *(unrun.reason for unrun in run.unrun.values())]
    reasons += [test.reason or "it fails" for test in run.tests.values() if test.status != "passed"]
    return next(filter(None, reasons), None if run.tests else "it holds no test")


def results_on(
    baseline: Baseline,
    kata: Kata,
    sources: Sequence[str],
    every_test: bool = False,
    tick: Ticker | None = None,
) -> list[TrialResult]:
    """Run a suite on some versions of a kata's code, to its first failure or with `every_test`."""
    trials = [trial_of(kata, source, is_bug=every_test) for source in sources]
    results: dict[Trial, TrialResult] = {}
    judge(baseline, trials, results, tick)
    return [results[trial] for trial in trials]


def small_tests_baseline(
    pool: Pool, kata: Kata, tests: Sequence[SmallTest]
) -> tuple[Baseline | None, dict[str, SmallTest]]:
    """Run some small tests on correct code. Also give the valid ones, by their keys in that run."""
    by_origin: dict[str, dict[str, str]] = {}
    for number, test in enumerate(tests):
        by_origin.setdefault(test.test, {})[f"small_{number}"] = test.text
    # Each reference test gets a file, so that one which cannot be imported spoils no other.
    files = {name: data for name, data in kata.tests.items() if not name.endswith(".py")}
    for number, texts in enumerate(by_origin.values()):
        files[f"test_small_{number:04}.py"] = kata.test_module(texts).encode(errors="replace")
    if not (tests and (baseline := _baseline(pool, kata, files))):
        return None, {}
    # A small test may bring others along, such as those of a base class. They are left out.
    numbers = {key: re.search(r"::test_small_(\d+)", key) for key in baseline.tests}
    by_key = {key: tests[int(found[1])] for key, found in numbers.items() if found}
    wrong = {test for key, test in by_key.items() if baseline.verdicts[key].status == "invalid"}
    valid = {key: test for key, test in by_key.items() if key in baseline.valid}
    return baseline, {key: test for key, test in valid.items() if test not in wrong}


def failing_small_tests(
    pool: Pool,
    kata: Kata,
    sources: Sequence[str],
    every_test: bool = False,
    tick: Ticker | None = None,
) -> tuple[list[SmallTest], list[list[SmallTest]]]:
    """Give the small tests that pass on correct code, and those that fail on each source."""
    baseline, valid = small_tests_baseline(pool, kata, small_tests(kata.tests))
    if not baseline:
        return [], [[] for _ in sources]
    results = results_on(baseline, kata, sources, every_test, tick)
    failing = [[valid[key] for key in result.failing if key in valid] for result in results]
    return list(dict.fromkeys(valid.values())), [list(dict.fromkeys(tests)) for tests in failing]


def without_checks(
    pool: Pool, kata: Kata, suite: Mapping[str, bytes], sources: Sequence[str]
) -> list[TrialResult] | None:
    """Run a suite without its assertions on each source. Give None if no test of it can run."""
    baseline = _baseline(pool, kata, without_assertions(suite))
    return results_on(baseline, kata, sources) if baseline and baseline.valid else None


def _baseline(pool: Pool, kata: Kata, files: Mapping[str, bytes]) -> Baseline | None:
    try:
        return baseline_of(pool, kata, stage_files(kata, files))
    except Ungradable:
        return None
