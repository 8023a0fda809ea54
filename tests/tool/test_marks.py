"""Marks for the learner's own code, and marks that must survive an appeal."""

import dataclasses
import os
import re
import shutil
import subprocess

import pytest

from bugkata.classroom.course import Course, Deal, Weights
from bugkata.classroom.flags.copies import Material
from bugkata.classroom.flags.review import own_flags, repeated_slip
from bugkata.classroom.lab import store as lab
from bugkata.classroom.marking import deals, marker
from bugkata.classroom.marking.result import (
    BugOutcome,
    CheckedCode,
    Result,
    ResultStore,
    StoreKey,
    versions,
)
from bugkata.classroom.reports.feedback import as_text, feedback
from bugkata.classroom.rubric import Rubric
from bugkata.grade.check import Check
from bugkata.kata import manifest
from bugkata.kata.bugs import mended
from bugkata.support.feedback import Feedback
from bugkata.tutor import deal

from .classes import BUGGY, FIXED, IDLE, PRIVATE_BUG, WORKSHEET_HEADER, mark, unzipped, zipped
from .commands import COUNTER_SUITE, grade, report, run, write

KATA = manifest.load("move-counter")
RUBRIC = Rubric(KATA, Course(1), Feedback.RULES, 100)
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

WRONG_WORDING = "import pytest\nfrom move_counter import MoveCounter\n" + "".join(
    f"def test_{name}():\n"
    f"    with pytest.raises(ValueError, match='cannot {name} that'):\n"
    f"        MoveCounter().{call}\n"
    for name, call in {"record": "record(2)", "total": "total(2)", "add": "record(-1)"}.items()
)


def page_of(folder, row):
    return (folder / "out" / row["feedback"]).read_text(encoding="utf-8")


def assert_pages_agree(folder, rows):
    for row in rows.values():
        shown = re.search(r"Your mark is ([\d.]+) of 100", page_of(folder, row))
        assert (shown[1] if shown else "") == row["score"]


@pytest.mark.slow
@pytest.mark.usefixtures("sandbox")
def test_marks_for_the_code(tmp_path):
    no_object = FIXED.replace("-> None:\n", "-> None:\n        raise NotImplementedError\n", 1)
    broke = FIXED.replace("def to_end(self) -> None:\n", "def to_end(self):\n        return\n")
    codes = {"right": FIXED, "untouched": BUGGY, "no-object": no_object, "broke": broke}
    files = {f"{name}/move_counter.py": code for name, code in codes.items()}
    files |= {f"{name}/test_a.py": COUNTER_SUITE for name in codes}
    files |= {"no-tests/move_counter.py": FIXED, "wording/test_a.py": WRONG_WORDING}
    write(tmp_path / "class", files)

    rows, _ = mark(tmp_path, "class", "--weight-defects=1")
    assert_pages_agree(tmp_path, rows)
    assert (rows["no-tests"]["status"], rows["no-tests"]["score"]) == ("error", "50")
    assert (rows["broke"]["defects_fixed"], rows["broke"]["board_correct"]) == ("5", "no")
    assert "fixes 5 bugs, but has new ones in: to-end" in rows["broke"]["review"]
    assert "One slip seems to make 3 of its 3 tests invalid" in rows["wording"]["review"]
    assert rows["untouched"]["review"] == ""
    assert f"pytest {pytest.__version__}," in rows["right"]["versions"]

    rows, _ = mark(tmp_path, "class", "--weight-bugs=0", "--weight-correct=1")
    assert_pages_agree(tmp_path, rows)
    scores = {name: float(rows[name]["score"]) for name in [*codes, "wording"]}
    assert scores == {"right": 100, "broke": 87.5, "untouched": 37.5, "no-object": 0, "wording": 0}
    for name, broken in {"broke": 1, "untouched": 5}.items():
        assert page_of(tmp_path, rows[name]).count("It breaks the rule") == broken
    assert "new ones" not in rows["broke"]["review"]


@pytest.mark.slow
@pytest.mark.usefixtures("sandbox")
def test_dealt_code_is_marked_against_the_instructor_s_deal(tmp_path):
    names = ["untouched", "forged", "bare", "fixed"]
    for name in names:
        folder = tmp_path / "class" / name
        run("start", "move-counter", folder, "--deal=2", f"--seed=w5-{name}", "--handout")
        shutil.rmtree(folder / ".git")
    own = deal.choose(KATA, 2, "w5-forged")
    others = [deal.ticket(bug) for bug in deal.choose(KATA, 4, "x") if bug not in own][:2]
    forged = f"format_version = 1\ndeal = {others}"
    write(tmp_path / "class", {"forged/.bugkata.toml": forged, "fixed/move_counter.py": FIXED})
    (tmp_path / "class" / "bare" / ".bugkata.toml").unlink()
    weights = ["--weight-bugs=0", "--weight-defects=1"]

    rows, done = mark(tmp_path, "class", *weights)
    assert "seem to have been dealt" in done.stdout
    assert_pages_agree(tmp_path, rows)
    assert [(rows[n]["defects_fixed"], rows[n]["flags"]) for n in names] == [("0", "")] * 4
    assert [rows[name]["score"] for name in names] == ["0", "", "", ""]
    assert "Give the --deal and --seed" in rows["fixed"]["review"]

    write(tmp_path, {"course.toml": 'format_version = 1\n[deal]\nbugs = 2\nseed = "w5-{id}"'})
    rows, done = mark(tmp_path, "class", *weights, "--course", tmp_path / "course.toml")
    assert [rows[name]["score"] for name in names] == ["0", "0", "0", "100"]
    assert [name for name in names if "another deal" in rows[name]["review"]] == ["forged"]
    assert "fixed (fixed): no mark -> 100, because the deal changed" in done.stdout
    assert mark(tmp_path, "class", *weights, "--deal=2", "--seed=w5-{id}")[0] == rows


@pytest.mark.slow
@pytest.mark.usefixtures("sandbox")
def test_a_lab_is_marked_by_its_own_settings_and_each_learner_s_deal(tmp_path):
    course = 'format_version = 1\nroster = "r.csv"\n[weights]\nbugs = 0\ndefects = 1\n'
    course += '[lab]\ndeal = 2\nfeedback = "score"'
    roster = "Name,ID\nSame Name,1\nSame Name,2\nAbsent,3"
    write(tmp_path, {"c.toml": course, "r.csv": roster, "b/b.toml": PRIVATE_BUG, "lab/x": ""})
    store = lab.Store(tmp_path / "lab")
    katas = {"move-counter": "move-counter", "mancala": "mancala"}
    bugs = {"move-counter": str(tmp_path / "b")}
    store.put_settings(lab.Settings(katas, bugs, str(tmp_path / "c.toml")))
    for learner_id, left in {"1": 2, "2": 1}.items():
        hand = deal.choose(KATA, 2, learner_id)
        own = {"move_counter.py": deal.with_bugs(FIXED, hand[:left]), "test_a.py": COUNTER_SUITE}
        number = int(learner_id)
        store.put_accounts([lab.Account(number, learner_id, "Same Name", learner_id, True)])
        work = lab.Work(number, "move-counter", [*map(deal.ticket, hand)], 0, 0)
        store.save(work, {"move_counter.py": deal.with_bugs(FIXED, hand)})  # As it was handed out.
        store.save(work, own)
    command = ["class", tmp_path / "lab", "--out", tmp_path / "out", "--no-mutation"]

    rows = report(*command)["rows"]
    assert [(row["id"], row["score"], row["review"]) for row in rows] == [
        ("3", None, ""),
        ("1", 0, ""),
        ("2", 50, ""),
    ]
    assert rows[1]["private_bugs_caught"] == 0
    assert "Bugs caught, by rule" not in page_of(tmp_path, rows[1])

    store.save(lab.Work(number, "mancala", [], 0, 0), {})
    store.close()
    assert "several katas: move-counter, mancala" in run(*command, status=2).stderr
    assert report(*command, "--kata=move-counter")["rows"] == rows


@pytest.mark.parametrize("name", ["move-counter", "mancala"])
def test_a_deal_is_told_from_the_code_alone_but_the_kata_s_own_code_is_not(tmp_path, name):
    kata, main = manifest.load(name), tmp_path / "main.py"
    for seed in "abcde":
        hand = deal.choose(kata, 3, seed)
        main.write_bytes(deal.with_bugs(kata.fixed, hand).replace("\n", "\r\n").encode())
        start = deals.starting_code(kata, (), main)
        assert {bug.id for bug in start.kata.inherited} == {bug.id for bug in hand}
        assert start.is_guessed and not start.is_stated
    for code in (kata.buggy, kata.fixed):
        write(tmp_path, {"main.py": code, ".bugkata.toml": "deal = 7"})
        assert not deals.starting_code(kata, (), main).is_dealt


@pytest.mark.parametrize("name", manifest.built_in())
def test_a_partly_fixed_handout_is_not_taken_for_a_deal(tmp_path, name):
    kata = manifest.load(name)
    for number in range(len(kata.inherited) + 1):
        write(tmp_path, kata.split(mended(kata.buggy, kata.inherited[:number])))
        assert not deals.starting_code(kata, (), tmp_path / kata.file_names[0]).is_dealt


def test_a_deal_that_is_all_dropped_costs_nothing():
    course = Course(1, drop=["a"], weights=Weights(defects=1), deal=Deal(1, "s"))
    result = Result(bugs={bug.id: BugOutcome(["t"]) for bug in KATA.bugs}, dealt=["a"])
    assert Rubric(KATA, course, Feedback.RULES, 100).mark(result).score == 100


def test_a_deal_needs_its_seed(tmp_path):
    done = run("class", tmp_path, "--out", tmp_path / "out", "--deal=3", status=2)
    assert "Give both --deal and --seed" in done.stderr


def suite_with(*errors, valid=5):
    reasons = {f"test_a.py::test_{n}": error for n, error in enumerate([*errors, *[None] * valid])}
    return [
        {
            "id": name,
            "status": "invalid" if error else "valid",
            "reason": error and f"It fails.\ntest_a.py, line 3: check()\n{error}",
            "misreads": None,
        }
        for name, error in reasons.items()
    ]


WORDINGS = ["assert 'bad side' == 'No'", "assert 'bad pit' == 'Oops'", "assert 'x' == 'y'"]
SUITES = {
    "three wordings": (suite_with(*WORDINGS, valid=30), True),
    "two of a short suite": (suite_with(*WORDINGS[:2]), True),
    "two of a long suite": (suite_with(*WORDINGS[:2], valid=30), False),
    "three slips": (suite_with("assert 1 == 2", "assert 7 == 3", "KeyError: 1"), False),
}


@pytest.mark.parametrize(("tests", "is_listed"), SUITES.values(), ids=SUITES)
def test_a_slip_is_listed_if_it_repeats_and_bugs_are_missed(tests, is_listed):
    assert bool(repeated_slip(Result(tests=tests), RUBRIC)) == is_listed
    all_caught = {bug.id: BugOutcome(["t"]) for bug in KATA.bugs}
    assert repeated_slip(Result(tests=tests, bugs=all_caught), RUBRIC) is None


def test_a_mistake_is_new_if_no_remaining_bug_has_its_rule_though_the_test_always_failed(tmp_path):
    by_suite, left = dataclasses.replace(KATA, scenarios="", bugs=[]), KATA.inherited[0]
    findings = [
        {"rule": rule, "witness": "", "message": "", "symptom": None, "introduced": False}
        for rule in (left.rule, "to-end")
    ]
    code = marker.checked_code(Check("", [left], findings, None), by_suite, tmp_path, None)
    assert [each.is_new for each in code.broken] == [False, True]


def test_the_page_names_what_nothing_examined():
    result = Result("No tests.", code=CheckedCode(unexamined=["median", "main"]))
    text = as_text(feedback(result, RUBRIC.mark(result), RUBRIC, []))
    assert "may still be wrong: median, main." in text and "It is correct" not in text


def test_code_that_tampers_is_flagged_and_none_of_its_text_is_shown(tmp_path, monkeypatch):
    checked = Check("", [], [], "Text of its own.", tampering=["It patches pytest."])
    monkeypatch.setattr(marker, "check", lambda *_, **__: checked)
    write(tmp_path, {"move_counter.py": BUGGY})
    *_, result = marker.Marker(KATA, None, "", None).stages(tmp_path)
    assert [flag.kind for flag in own_flags(result, RUBRIC, Material(""))] == ["tampering"]
    assert "of its own" not in as_text(feedback(result, RUBRIC.mark(result), RUBRIC, []))


def test_a_result_is_not_reused_with_another_pytest_or_another_deal(tmp_path, monkeypatch):
    made_by, key = marker.Marker(KATA, None, "", None), StoreKey("hash", "deal")
    ResultStore(tmp_path, made_by.digest()).put(key, Result("Stored."))
    assert ResultStore(tmp_path, made_by.digest()).get(key).message == "Stored."
    assert ResultStore(tmp_path, made_by.digest()).get(StoreKey("hash", "another")) is None
    monkeypatch.setitem(versions(), "pytest", "8.1.0")
    assert ResultStore(tmp_path, made_by.digest()).get(key) is None


@pytest.mark.slow
@pytest.mark.usefixtures("sandbox")
def test_a_folder_that_is_imported_gets_what_grade_gives_it(tmp_path):
    tests = COUNTER_SUITE.replace("from move_counter", "from week5.move_counter")
    files = {"week5/move_counter.py": BUGGY, "week5/test_a.py": tests}
    package = write(tmp_path / "class" / "package", {**files, "week5/__init__.py": ""})
    write(tmp_path / "class" / "namespace", files)
    rows, _ = mark(tmp_path, "class", "--jobs=1")
    alone = grade(package, "--kata=move-counter")["score"]
    assert float(rows["package"]["score"]) == float(rows["namespace"]["score"]) == alone > 0


@pytest.mark.slow
@pytest.mark.usefixtures("sandbox")
def test_a_history_that_this_git_is_too_old_for_costs_no_marks(tmp_path):
    version = subprocess.run(["git", "--version"], capture_output=True, text=True).stdout
    if tuple(map(int, re.findall(r"\d+", version)[:2])) >= (2, 45):
        pytest.skip("This git reads reftable.")
    repository = {"config": "refstorage = reftable", "HEAD": "ref: refs/heads/a", "objects/x": ""}
    write(tmp_path / "class" / "a" / ".git", repository)
    course = "format_version = 1\n[weights]\ntest_first = 1"
    write(tmp_path, {"class/a/test_a.py": IDLE, "class/b/test_a.py": IDLE, "c.toml": course})
    rows, _ = mark(tmp_path, "class", "--course", tmp_path / "c.toml")
    assert rows["a"]["score"] == "" and "Install git 2.45" in rows["a"]["review"]


@pytest.mark.slow
@pytest.mark.usefixtures("sandbox")
def test_extensions_and_drops_in_an_ascii_locale(tmp_path):
    people = {1: ("Zoë", "Team"), 2: ("Noël", "Team"), 3: ("Idle", "Alone")}
    sheet = WORKSHEET_HEADER.replace("Status,", "Status,Group,") + "".join(
        f"Participant {n},{name},,Submitted - 1 day late -  - ,{group},,100.00,Yes,-,-,\n"
        for n, (name, group) in people.items()
    )
    sent = {
        "Team_9_assignsubmission_file/test_zoë.py": COUNTER_SUITE,
        "Alone_8_assignsubmission_file/test_a.py": IDLE,
    }
    course = 'format_version = 1\nroster = "sheet.csv"\nlate_penalty = 50\n'
    extension = '[[extension]]\nid = 1\nreason = "Was ill."\n'
    write(tmp_path, {"c.zip": zipped(sent), "sheet.csv": sheet, "c.toml": course + extension})
    flags = ["--course", tmp_path / "c.toml"]
    rows, _ = mark(tmp_path, "c.zip", *flags, **ASCII)
    assert_pages_agree(tmp_path, rows)
    assert [(rows[name]["score"], rows[name]["extension"]) for name in ("Zoë", "Noël")] == [
        ("5.6", "Was ill."),
        ("2.8", ""),
    ]
    assert "Zoë-1.html".encode() in os.listdir(bytes(tmp_path / "out" / "feedback"))  # noqa: PTH208
    pages = unzipped(tmp_path / "out" / "moodle-feedback.zip")
    shared = pages["Team_9_assignsubmission_file/feedback.html"].decode()
    assert "Your own mark is in the gradebook." in shared and "extension" not in shared

    write(tmp_path, {"c.toml": f'{course}drop = ["reset-keeps-totals"]\n{extension}'})
    _, done = mark(tmp_path, "c.zip", *flags)
    assert done.stdout.splitlines()[-3:] == [
        "Dropping bugs lowered 2 marks:",
        "  Noël (2): 2.8 -> 0",
        "  Zoë (1): 5.6 -> 0",
    ]
    assert "submission changed" not in done.stdout
    assert "Zoë (1): 5.6 -> 0" in (tmp_path / "out" / "review.txt").read_text(encoding="utf-8")


@pytest.mark.slow
def test_tests_saved_as_text_are_graded_and_lateness_costs_by_the_day(tmp_path):
    status = "Submitted for grading - 2 days 3 hours late"
    files = {
        "work/Learner One_5_assignsubmission_file/test_counter.py.txt": COUNTER_SUITE,
        "sheet.csv": f"{WORKSHEET_HEADER}Participant 5,Learner One,,{status},,100.00,Yes,-,-,",
        "c.toml": 'format_version = 1\nroster = "sheet.csv"\nlate_penalty_per_day = 10',
    }
    rows, _ = mark(write(tmp_path, files), "work", "--no-sandbox", "--course", tmp_path / "c.toml")
    row = rows["Learner One"]
    assert (row["bugs_caught"], row["days_late"], row["score"]) == ("5.6", "3", "3.9")
    assert "It was 3 days late, which costs 30%" in (tmp_path / "out" / row["feedback"]).read_text()
