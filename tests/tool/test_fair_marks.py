"""From `new --from` to marks that can be defended. Every learner here is made up."""

from dataclasses import replace
from pathlib import Path

import pytest

from bugkata.author.verify import full_marks
from bugkata.grade.grading import grade
from bugkata.grade.runs import stage_reference
from bugkata.isolate.pool import Pool
from bugkata.kata import manifest

from .classes import table
from .commands import run, write

pytestmark = pytest.mark.slow

RENTALS = Path(__file__).with_name("examples") / "rentals"
SOLUTION = (RENTALS / "rentals.py").read_text()
REFERENCE = (RENTALS / "checks" / "rentals_tests.py").read_text()
LOOSE = """
import pytest
from datetime import date
from rentals import chase, deposit, return_by

class Pager(list):
    def page(self, customer, text):
        self.append(customer)

def test_return_by():
    assert return_by(date(2025, 1, 1)) == date(2025, 1, 8)

def test_deposit():
    assert deposit(1) == 5
    pytest.raises(ValueError, deposit, 50)

def test_chase():
    chase(pager := Pager(), "a", 0)
    chase(pager, "b", 50)
    assert pager == ["b"]
"""
WORK = {
    "as-strong": {"test_a.py": REFERENCE, "rentals.py": SOLUTION},
    "loose": {"test_a.py": LOOSE},
    "one-case": {"test_a.py": LOOSE.partition("def test_deposit")[0]},
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made") / "rentals"
    sources = ["--from", RENTALS / "rentals.py", "--tests", RENTALS / "checks" / "rentals_tests.py"]
    return folder, " ".join(run("new", folder, *sources).stdout.split())


@pytest.fixture(scope="module")
def marked(made, tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    for name, files in WORK.items():
        write(folder / "work" / name, files)
    run(
        "class", "work", "--kata", made[0], "--out=out", "--no-sandbox", "--no-mutation", cwd=folder
    )
    return folder / "out", {row["student"]: row for row in table(folder / "out" / "grades.csv")}


def test_suites_rank_as_they_deserve(marked):
    strong, loose, least = (float(marked[1][name]["score"]) for name in WORK)
    assert strong == 100
    assert 0 < least < loose < 75


def test_a_fake_or_a_mock_raises_no_flag(marked):
    assert not any("unconfirmed" in row["flags"] for row in marked[1].values())


def test_code_that_only_the_instructor_s_tests_examined_is_not_called_correct(marked):
    page = (marked[0] / marked[1]["as-strong"]["feedback"]).read_text()
    assert "passes the instructor&#39;s tests" in page
    assert "It is correct" not in page


def test_the_author_is_told_which_test_demands_a_style(made):
    assert made[1].count("would be marked wrong") == 1
    assert "test_the_customer_is_paged, if it passes the arguments of `pager.page` by" in made[1]


def test_a_gap_crosses_the_end_of_a_month(made):
    gaps = (made[0] / "gaps.py").read_text()
    assert "assert return_by(date(2024, 1, 31)) == date(2024, 2, 7)" in gaps


def test_the_learner_s_copy_has_only_a_person_s_mistakes(made):
    kata = manifest.load(str(made[0]))
    assert "contrived" in {bug.origin for bug in kata.bugs}
    assert {bug.origin for bug in kata.inherited} <= {"mistake", "boundary"}


def test_verify_proves_that_100_is_as_strong_as_the_suite(made):
    said = run("verify", made[0]).stdout
    assert "ok    a score of 100 needs a suite as strong" in said
    assert "Without its assertions the suite scores" in said
    assert "STYLE the suite fails on harmless rewrites" in said


def test_a_kata_of_blunt_bugs_is_shown_to_give_100_too_easily(made):
    kata = manifest.load(str(made[0]))
    blunter = [bug for bug in kata.bugs if (bug.rule, bug.origin) != ("chase", "boundary")]
    kata = replace(kata, bugs=blunter)
    with Pool(1) as pool:
        graded = grade(pool, kata, stage_reference(kata))
        missed = full_marks(kata, graded).faults
    assert any("test_who_is_chased[2-0]" in text and "days_late >= 2" in text for text in missed)
