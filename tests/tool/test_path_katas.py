"""Each of the eleven short katas is fair, and teaches its idea."""

import json
import subprocess
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest

from bugkata.grade.grading import quietly
from bugkata.grade.runs import objections
from bugkata.isolate.pool import Pool
from bugkata.kata import manifest, mutants
from bugkata.kata.bugs import mended
from bugkata.results.progress import progress_data
from bugkata.support.feedback import Feedback
from bugkata.tutor.progress import assess_workspace

from .commands import caught, grade, report, run, write

PATH = [
    "name-badge",
    "plurals",
    "ticket-prices",
    "alarm-clock",
    "shopping-cart",
    "playlists",
    "page-ranges",
    "bike-hire",
    "work-log",
    "greenhouse",
    "split-bill",
]
WEAK_SUITES = Path(__file__).with_name("weak_suites")


@pytest.fixture(scope="module", params=PATH)
def kata(request):
    return manifest.load(request.param)


@pytest.fixture(scope="module")
def pool():
    with Pool(1) as hosts:
        yield hosts


def skeleton(kata):
    return (kata.folder / "skeleton.py").read_text(encoding="utf-8")


def ids(bugs):
    return {bug.id for bug in bugs}


def learners_files(kata, suite):
    return {**kata.given, f"{kata.module}.py": kata.buggy, f"test_{kata.module}.py": suite}


def plain_pytest(folder, *options):
    command = [sys.executable, "-m", "pytest", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_kata_is_short_and_has_its_place_on_the_path(kata):
    assert kata.position == PATH.index(kata.name) + 1
    assert 10 <= kata.minutes <= 20
    assert 0 < len(kata.teaches) <= 48
    assert len(kata.inherited) in (2, 3)
    assert len(kata.bugs) >= len(kata.inherited) + 3
    assert kata.solutions


def test_a_module_is_named_like_its_folder_and_hides_no_standard_one(kata):
    assert kata.module == kata.folder.name
    assert kata.module not in sys.stdlib_module_names


def test_each_bug_has_a_hint_for_the_idea_one_for_the_place_and_a_witness(kata):
    assert [bug.id for bug in kata.bugs if len(bug.hints) != 2 or not bug.witness] == []


def test_the_learners_copy_differs_from_the_correct_code_only_in_its_bugs(kata):
    """So no comment or name in it can point at one."""
    assert mended(kata.buggy, kata.inherited) == kata.fixed


def test_the_shipped_mutants_are_for_the_present_source(kata):
    """`make kata-mutants` writes them. A kata without scenarios comes with none."""
    if kata.scenarios:
        assert mutants.load(kata, pool=None)
    else:
        assert not (kata.folder / mutants.SHIPPED).exists()


@pytest.mark.slow
def test_a_kata_passes_verify(kata):
    assert "  ok " in run("verify", kata.name).stdout


@pytest.mark.slow
def test_every_skeleton_passes_on_the_learners_copy(tmp_path):
    for kata in map(manifest.load, PATH):
        write(tmp_path, learners_files(kata, skeleton(kata)))
    done = plain_pytest(tmp_path)
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PATH if manifest.load(name).scenarios])
def test_the_test_that_is_offered_for_a_mutant_keeps_to_the_rules(name, pool):
    """The second solution refuses what the rules leave open, so such a test would fail on it."""
    kata = manifest.load(name)
    findings = [mutant["finding"] for mutant in mutants.load(kata, pool=None)]
    witnesses = {finding["witness"] for finding in findings if finding}
    failures = objections(pool, kata, list(product(kata.solutions, sorted(witnesses))))
    assert set(failures) == {None}


@pytest.mark.slow
@pytest.mark.parametrize("name", manifest.built_in())
def test_a_suite_that_dodges_the_idea_does_not_finish_even_on_correct_code(name, pool, tmp_path):
    """test_flaws.py has the suites that catch every bug, and still dodge their kata's idea."""
    kata, dodge = manifest.load(name), (WEAK_SUITES / f"{name.replace('-', '_')}.py").read_text()
    write(tmp_path, {**learners_files(kata, dodge), **kata.split(kata.fixed)})
    progress = assess_workspace(tmp_path, replace(kata, bugs=kata.inherited), pool, quietly)
    standing = progress.standing
    assert (standing.correct, progress.ending, progress.advice.kind) == (True, None, "guard")
    assert {verdict.status for verdict in standing.verdicts.values()} == {"valid"}
    if name in PATH:
        assert not any(result.caught_by for result in standing.bugs)
    else:  # A large kata's weak suite looks complete.
        assert progress_data(progress, Feedback.RULES)["coverage"]["line"] == 100


@pytest.mark.slow
def test_the_model_suite_catches_every_bug_and_mutant(kata):
    result = report("grade", "--kata", kata.name)
    assert caught(result) == ids(kata.bugs)
    assert result["mutation"]["score"] == 100
    assert result["coverage"] == {"line": 100, "branch": 100}


LAST_LINE = "def test_a_long_hire():\n    assert price('city', 10) == 90\n"
LAST_BRANCH = "def test_on_time():\n    assert late_fee(0) == 0\n"
LAST_CONDITION = "def test_only_electric():\n    assert deposit('electric', 30) == 100\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("added", "all_lines", "all_branches"),
    [
        pytest.param([], False, False, id="the skeleton"),
        pytest.param([LAST_LINE], True, False, id="every line"),
        pytest.param([LAST_LINE, LAST_BRANCH], True, True, id="every branch"),
        pytest.param([LAST_LINE, LAST_BRANCH, LAST_CONDITION], True, True, id="every condition"),
    ],
)
def test_each_kind_of_coverage_uncovers_one_more_bug(tmp_path, added, all_lines, all_branches):
    kata = manifest.load("bike-hire")
    suite = "\n".join([skeleton(kata), *added])
    options = ["--cov=bike_hire", "--cov-branch", "--cov-report=json"]
    done = plain_pytest(write(tmp_path, learners_files(kata, suite)), *options)
    totals = json.loads((tmp_path / "coverage.json").read_text())["totals"]
    assert (totals["missing_lines"] == 0) == all_lines
    assert (totals["missing_branches"] == 0) == all_branches
    assert done.stdout.count("\nFAILED ") == len(added)

    found = caught(grade(tmp_path / "test_bike_hire.py", "--kata", kata.name))
    assert found & ids(kata.inherited) == ids(kata.inherited[: len(added)])


@pytest.mark.slow
def test_the_properties_find_the_bugs_without_the_examples_that_once_failed(tmp_path):
    kata = manifest.load("split-bill")
    lines = (kata.suite / "test_split_bill.py").read_text().splitlines(keepends=True)
    suite = "".join(line for line in lines if not line.startswith("@example"))
    result = grade(write(tmp_path, {"test_properties.py": suite}), "--kata", kata.name)
    assert caught(result) == ids(kata.bugs)
