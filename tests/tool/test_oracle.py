"""Every shortcut gives what a fresh, plain pytest, pytest-cov or mutmut gives."""

import json
import subprocess
import sys
from random import Random

import pytest

from benchmarks.plain import mutmut_run, pytest_loop
from bugkata.kata import manifest
from fixed.move_counter import MoveCounter

from . import suites
from .commands import EXAMPLES, grade, report, write

HEAD = "import pytest\nimport move_counter\nfrom move_counter import MoveCounter\n"
STEPS = ["record(0)", "record(1)", "take_back()", "take_back()", "redo()", "to_end()", "reset()"]
READING = "[{0}.count(0), {0}.count(1), {0}.total(0), {0}.total(1)]"

# Ways to come by a counter: what stands at module level, and how a test begins.
SHARED_LATE = {
    "fixture": ("@pytest.fixture(scope='module')\ndef c{n}(): return MoveCounter()", "(c{n}):"),
    "global": ("s{n} = []", "():\n    s{n}.append(MoveCounter()); c{n} = s{n}[0]"),
}
AT_IMPORT = {
    "module": ("c{n} = MoveCounter()", "():"),
    "default": ("k{n} = move_counter.MoveCounter()", "(c{n}=k{n}):"),
    "parameter": ("k{n} = MoveCounter()", "(c{n}):"),
    "subclass": ("class K{n}(MoveCounter): pass\nc{n} = K{n}()", "():"),
}


def generated(ways, seed):
    """Write tests that share counters, so that each depends on those before it."""
    rng, parts = Random(seed), [HEAD]
    for n, (way, (top, opening)) in enumerate(ways.items()):
        parts.append(top.format(n=n))
        scope = {f"c{n}": MoveCounter()}
        for number in range(6):
            lines = [f"c{n}.{step}" for step in rng.choices(STEPS, k=3)]
            exec("\n".join(lines), scope)
            reading = READING.format(f"c{n}")
            expected = "'wrong'" if number == 1 else eval(reading, scope)
            if way == "parameter":
                parts.append(f"@pytest.mark.parametrize('c{n}', [k{n}])")
            parts.append(f"def test_{way}_{number}{opening.format(n=n)}")
            parts += [f"    {line}" for line in [*lines, f"assert {reading} == {expected}"]]
    return "\n".join(parts)


def assert_like_fresh_pytest(suite, chosen, bugs, ways=("",)):
    """`ways` are values of the switch that makes Linux run tests as Windows and macOS do."""
    options = ["--kata", chosen.name, "--jobs=2"]
    results = [grade(suite, *options, BUGKATA_PORTABLE=way) for way in ways]
    result = results[0]
    assert all(each == result for each in results)
    sources = [chosen.fixed, *(bug.source for bug in bugs)]
    wrong, *failures = pytest_loop(suite, chosen.module, sources, jobs=2)
    assert {test["id"] for test in result["tests"] if test["status"] == "invalid"} == wrong
    ours = {bug["id"]: set(bug["caught_by"]) for bug in result["bugs"]}
    for bug, failed in zip(bugs, failures, strict=True):
        assert ours[bug.id] == failed - wrong, bug.id
    assert any(ours.values())


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.more_seeds)])
@pytest.mark.parametrize("ways", [SHARED_LATE, AT_IMPORT], ids=["shared state", "at import"])
def test_suites_that_share_counters(tmp_path, ways, seed):
    counter = manifest.load("move-counter")
    write(tmp_path, {"test_generated.py": generated(ways, seed)})
    assert_like_fresh_pytest(tmp_path, counter, counter.bugs)


def assert_mixture_is_like_fresh_pytest(folder, board_kata, habits, seed, size, ways=("",)):
    rng = Random(seed)
    write(folder, {"test_generated.py": suites.mixture(habits, rng)})
    sharing = [bug for bug in board_kata.bugs if bug.rule == "own-state"]
    others = rng.sample([bug for bug in board_kata.bugs if bug not in sharing], size)
    assert_like_fresh_pytest(folder, board_kata, sharing + others, ways)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("habits", "ways"),
    [(suites.ALONE, ("",)), (suites.ALL, ("", "1"))],
    ids=["alone", "entangled, with and without fork"],
)
def test_a_mixture_of_habits(tmp_path, board_kata, habits, ways):
    assert_mixture_is_like_fresh_pytest(tmp_path, board_kata, habits, seed=0, size=5, ways=ways)


@pytest.mark.slow
@pytest.mark.more_seeds
@pytest.mark.parametrize("seed", range(1, 9))
def test_many_mixtures_with_and_without_fork(tmp_path, board_kata, seed):
    habits = [*suites.ALONE, *Random(seed).sample(suites.ENTANGLED, seed % 3)]
    ways = ("", "1") if seed in (3, 4) else ("",)
    assert_mixture_is_like_fresh_pytest(tmp_path, board_kata, habits, seed, size=20, ways=ways)


@pytest.mark.slow
def test_saved_methods_constants_and_computed_cases(tmp_path, board_kata):
    suite = """
        import pytest
        from mancala import PIT_SLOTS, MancalaBoard

        reset = MancalaBoard.reset_board

        def test_saved_method():
            board = MancalaBoard(0, [4] * 10, [3, 5])
            reset(board)
            assert board.player_score(0) == 0

        @pytest.mark.parametrize("n", [MancalaBoard().pit_stone_count(0, 0)], ids=["first"])
        def test_computed(n):
            assert n == PIT_SLOTS - 1
        """
    bugs = [bug for bug in board_kata.bugs if bug.rule in ("opening", "reset")]
    assert_like_fresh_pytest(write(tmp_path, {"test_a.py": suite}), board_kata, bugs)


def test_a_default_that_is_read_on_import(tmp_path, board_kata):
    suite = """
        import inspect
        from mancala import MancalaBoard

        FIRST = inspect.signature(MancalaBoard).parameters["turn"].default

        def test_first_player():
            assert not FIRST
        """
    bugs = [bug for bug in board_kata.bugs if bug.rule == "opening"]
    assert_like_fresh_pytest(write(tmp_path, {"test_a.py": suite}), board_kata, bugs)


@pytest.mark.slow
@pytest.mark.parametrize("memory", ["True", "totals[0]"], ids=["any run", "a failure"])
def test_a_test_that_remembers_earlier_runs_gains_no_catch(tmp_path, memory):
    suite = f"""
        import copy
        from move_counter import MoveCounter

        def test_forgetful():
            counter = MoveCounter()
            counter.record(0), counter.record(1), counter.take_back(), counter.count()
            counter.reset()
            totals = counter.total(0), counter.total(1), counter.redo()
            assert not hasattr(copy, "remembered")
            if {memory}:
                copy.remembered = True
            assert not totals[0]
        """
    counter = manifest.load("move-counter")
    assert_like_fresh_pytest(write(tmp_path, {"test_a.py": suite}), counter, counter.bugs)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "first"), [("weak", 0), ("typical", 1), ("full_coverage", 2)])
def test_examples(board_kata, name, first):
    """Each takes a third of the bugs. `make bench` checks the typical one against them all."""
    assert_like_fresh_pytest(EXAMPLES / f"test_{name}.py", board_kata, board_kata.bugs[first::3])


@pytest.mark.slow
def test_mutants_and_kills_are_those_of_mutmut_run(board_kata):
    suite = EXAMPLES / "test_typical.py"
    killed, result = mutmut_run(suite, "mancala", board_kata.fixed, jobs=2), report("grade", suite)
    counts = result["mutation"]
    assert (counts["total"], counts["killed"]) == (len(killed), sum(killed.values()))
    assert counts["total"] == counts["killed"] + counts["survived"] + counts["equivalent"]
    assert not any(killed[mutant["id"]] for mutant in result["survivors"])


def test_coverage_is_that_of_pytest_cov(tmp_path, board_kata):
    suite = (EXAMPLES / "test_typical.py").read_text()
    write(tmp_path, {"test_a.py": suite, "mancala.py": board_kata.fixed})
    options = ["--cov=mancala", "--cov-branch", "--cov-report=json"]
    subprocess.run([sys.executable, "-m", "pytest", *options], cwd=tmp_path, check=True)
    totals = json.loads((tmp_path / "coverage.json").read_text())["totals"]
    assert grade(tmp_path)["coverage"] == {
        "line": round(100 * totals["covered_lines"] / totals["num_statements"], 1),
        "branch": round(100 * totals["covered_branches"] / totals["num_branches"], 1),
    }
