"""An assignment of several modules, a data file and a console, from `new --from` to marks."""

import csv
import shutil
import tomllib
from pathlib import Path

import pytest

from bugkata.author.witnesses import fill_witnesses
from bugkata.isolate.pool import Pool
from bugkata.kata import manifest
from bugkata.suite.assertions import without_assertions
from bugkata.tutor import deal

from .commands import by_name, grade, report, run, write

pytestmark = pytest.mark.slow

SPELLER = Path(__file__).with_name("examples") / "speller"


@pytest.fixture(scope="module")
def kata(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made") / "speller"
    run("new", folder, "--from", SPELLER, "--tests", SPELLER / "checks")
    return manifest.load(str(folder))


@pytest.fixture(scope="module")
def handout(kata, tmp_path_factory):
    folder = tmp_path_factory.mktemp("handout") / "speller"
    run("start", kata.folder, folder, "--handout")
    return folder


def test_every_module_has_bugs_that_people_make(kata):
    correct = kata.split(kata.fixed)
    edited = {
        f for bug in kata.bugs for f, text in kata.split(bug.source).items() if text != correct[f]
    }
    assert edited == {"speller.py", "distance.py", "lexicon.py"}
    titles = "\n".join(bug.title for bug in kata.bugs)
    for idea in ("does not break ties", "shares `_added`", "leaves out `.lower()`", "the check"):
        assert idea in titles
    assert "words.txt" in kata.given


def test_a_missing_witness_is_filled_in_from_the_suite(kata, tmp_path):
    bug = """
        format_version = 1
        # This comment stays.
        [[bug]]
        id = "silent"
        rule = "main"
        origin = "private"
        title = "It says the wrong thing."
        old = 'print("No mistakes")'
        new = 'print("Fine")'
        hints = ["Try a clean file."]
    """
    private = write(tmp_path, {"more.toml": bug})
    with Pool(1) as pool:
        filled = list(fill_witnesses(pool, manifest.load(str(kata.folder), private), [private]))
    assert [bug.id for bug, _ in filled] == ["silent"]
    text = (private / "more.toml").read_text()
    assert "# This comment stays." in text
    assert "capsys" in tomllib.loads(text)["bug"][0]["witness"]


def test_a_test_may_rely_only_on_a_wording_that_the_kata_checks(kata, tmp_path):
    tests = """
        import pytest, distance, lexicon
        def test_open():
            with pytest.raises(ValueError, match="not a word"):
                lexicon.Lexicon().add("1")
        def test_checked():
            with pytest.raises(ValueError, match="at least one"):
                distance.nearest("a", [], 0)
    """
    found = by_name(grade(write(tmp_path, {"test_a.py": tests}), "--kata", kata.folder))
    assert (found["test_open"]["status"], found["test_checked"]["status"]) == ("invalid", "valid")
    assert "ask for at least one" in (kata.folder / "SPEC.md").read_text()


def test_check_names_the_wrong_function_and_not_its_callers(kata, tmp_path):
    rewritten = kata.fixed.replace("found", "unknown").replace("close", "near")
    write(tmp_path, kata.split(rewritten.replace("count += 1", "count += 2")) | kata.given)
    result = report("check", "speller.py", "--kata", kata.folder, cwd=tmp_path, status=1)
    assert [finding["rule"] for finding in result["findings"]] == ["differences"]


def test_bugs_can_be_dealt_across_the_modules(kata):
    hand = deal.choose(kata, 2, "a")
    assert deal.dealt(kata, [deal.ticket(bug) for bug in hand]).buggy != kata.fixed


def test_a_program_of_several_modules_can_be_mined(kata, tmp_path):
    wrong = kata.fixed.replace('strip(".,")', 'strip(".")').replace(
        "splitlines(), 1)", "splitlines())"
    )
    for name, source in {"wrong": wrong, "right": kata.fixed}.items():
        write(tmp_path / "class" / name, kata.split(source))
    run("mine", "class", "--kata", kata.folder, "--out=mined", "--no-sandbox", cwd=tmp_path)
    bug = manifest.load(str(kata.folder), tmp_path / "mined").bugs[-1]
    assert (bug.origin, bug.rule) == ("mined", "misspelled")
    assert [*kata.split(bug.source)] == kata.file_names


def test_a_class_gets_marks_that_can_be_defended(kata, handout, tmp_path):
    unchecked = without_assertions(kata.tests)
    unchecked.pop("pytest.ini")
    witnesses = kata.test_module({bug.id: bug.witness for bug in kata.bugs})
    work = {
        "idle": {},
        "runner": unchecked,
        "thorough": {"test_speller.py": witnesses, **kata.split(kata.fixed)},
    }
    for name, files in work.items():
        write(shutil.copytree(handout, tmp_path / "class" / name), files)
    options = ["--out=out", "--no-sandbox", "--no-mutation"]
    run("class", "class", "--kata", kata.folder, *options, cwd=tmp_path)
    with (tmp_path / "out" / "grades.csv").open(encoding="utf-8-sig") as file:
        rows = {row["student"]: row for row in csv.DictReader(file)}
    assert float(rows["idle"]["score"]) == 0
    assert float(rows["runner"]["score"]) < 10
    assert float(rows["thorough"]["score"]) == 100
    assert rows["thorough"]["board_correct"] == "yes"
    assert rows["thorough"]["flags"] == "copied"  # It is made of the witnesses, and nothing worse.
