"""Two suites that are made from a kata's own: its tests cut small, and its tests without checks."""

import re
from collections.abc import Mapping, Sequence

from bugkata.engine.baseline import Baseline, Ungradable
from bugkata.engine.pipeline import judge
from bugkata.engine.trial import Trial, TrialResult
from bugkata.grade.subjects import baseline_of, stage_files, trial_of
from bugkata.isolate.pool import Pool, Ticker
from bugkata.kata.manifest import Kata
from bugkata.suite.assertions import without_assertions
from bugkata.suite.cutting import Cut, cuts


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


def failing_cuts(
    pool: Pool,
    kata: Kata,
    sources: Sequence[str],
    every_test: bool = False,
    tick: Ticker | None = None,
) -> tuple[list[Cut], list[list[Cut]]]:
    """Give the cuts that pass on all correct code, and those of them that fail on each source."""
    made = cuts(kata.tests)
    by_test: dict[str, dict[str, str]] = {}
    for number, cut in enumerate(made):
        by_test.setdefault(cut.test, {})[f"cut_{number}"] = cut.text
    # Each reference test gets a file, so that one which cannot be imported spoils no other.
    files = {name: data for name, data in kata.tests.items() if not name.endswith(".py")}
    for number, texts in enumerate(by_test.values()):
        files[f"test_cuts_{number:04}.py"] = kata.test_module(texts).encode(errors="replace")
    if not (baseline := _baseline(pool, kata, files)):
        return [], [[] for _ in sources]
    cut_of = {key: made[int(re.findall(r"::test_cut_(\d+)", key)[0])] for key in _ours(baseline)}
    wrong = {cut for key, cut in cut_of.items() if baseline.verdicts[key].status == "invalid"}
    valid = {key: cut for key, cut in cut_of.items() if key in baseline.valid and cut not in wrong}
    results = results_on(baseline, kata, sources, every_test, tick)
    failing = [[valid[key] for key in each.failing if key in valid] for each in results]
    return list(dict.fromkeys(valid.values())), [list(dict.fromkeys(each)) for each in failing]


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


def _ours(baseline: Baseline) -> list[str]:
    """Leave out any test that a cut has brought along, such as one of a base class."""
    return [key for key in baseline.tests if "::test_cut_" in key]
