"""What users stored with an earlier release still opens.

Each zip in released/ was written by the commit that it is named after. Its learners are made up.
"""

import contextlib
import json
import sqlite3
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from .classes import table
from .commands import IMPORT, caught, grade, report, run, write
from .serving import Client, Server


def unpacked(commit, folder):
    with zipfile.ZipFile(Path(__file__).with_name("released") / f"{commit}.zip") as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture
def stored(tmp_path):
    return unpacked("2a053a4", tmp_path)


@pytest.fixture
def second(tmp_path):
    return unpacked("a517a3d", tmp_path)


def third_release(folder):
    """Unpack c22fc4a's files. Its lab knows the course file by a full path, so that is moved."""
    unpacked("c22fc4a", folder)
    with contextlib.closing(sqlite3.connect(folder / "lab" / "lab.sqlite")) as lab, lab:
        [stored] = lab.execute("SELECT json FROM settings").fetchone()
        settings = json.loads(stored) | {"course": str(folder / "lab-course.toml"), "port": 0}
        lab.execute("UPDATE settings SET json = ?", [json.dumps(settings).encode()])
    return folder


@pytest.fixture
def third(tmp_path):
    return third_release(tmp_path)


def test_a_workspace_goes_on_from_the_hints_that_it_had_taken(stored):
    assert "Hint 3 of 3" in run("hint", cwd=stored / "workspace").stdout
    taken = json.loads((stored / "workspace" / ".bugkata-hints.json").read_text())["taken"]
    assert taken["bug other-total-stale"] == 3


@pytest.mark.slow
def test_a_kata_and_its_workspace(stored):
    assert "FAULT" not in run("verify", stored / "kata").stdout
    assert report("check", cwd=stored / "own-workspace", status=1)["remaining"] == [None, None]


def test_private_bugs(stored):
    test = "def test_it():\n b = MancalaBoard(0, [1] * 10, [12, 0]); b.reset_board()\n"
    write(stored, {"a/test_a.py": f"{IMPORT}{test} assert b.player_score(0) == 0"})
    assert "reset-keeps-big-stores" in caught(grade(stored / "a", "--bugs", stored / "private"))


def test_a_dealt_workspace_keeps_its_bugs_and_its_hints(second):
    checked = report("check", "--feedback=full", cwd=second / "dealt", status=1)
    assert checked["remaining"] == ["redo-stops-short", "negative-side-wraps"]
    assert "Hint 2 of" in run("hint", cwd=second / "dealt").stdout


@pytest.mark.slow
def test_a_handout_runs_its_tests_and_holds_no_answers(second):
    subprocess.run([sys.executable, "-m", "pytest"], cwd=second / "handout", check=True)
    assert "handout" in run("grade", cwd=second / "handout", status=2).stderr
    checked = report("check", "handout/fares.py", "--kata=./kata", cwd=second, status=1)
    assert len(checked["remaining"]) == 3


@pytest.mark.slow
def test_a_generated_kata_and_its_mined_bugs(second):
    run("verify", "./kata", "--bugs=mined", cwd=second)
    graded = grade("kata/tests", "--kata=./kata", "--bugs=mined", cwd=second)
    assert (graded["caught"], graded["known"]) == (8, 8)


@pytest.mark.slow
@pytest.mark.usefixtures("sandbox")
def test_a_class_is_marked_again_by_its_course_file(second):
    marks = second / "marks"
    before, old_results = table(marks / "grades.csv"), set(marks.glob("results/*"))
    flags = ["--kata=./kata", "--bugs=mined", "--course=course.toml", "--out=marks"]
    done = run("class", "download", *flags, cwd=second)
    after = table(marks / "grades.csv")
    assert list(after[0])[: len(before[0])] == list(before[0])
    for old, new in zip(before, after, strict=True):
        same = old.keys() - {"tool_version", "kata_hash", "review"}
        assert {key: new[key] for key in same} == {key: old[key] for key in same}
    assert "has new ones in: price" in after[1]["review"]
    assert "No mark changed." in done.stdout and not list(marks.rglob("*.kept-*"))
    assert len(set(marks.glob("results/*")) - old_results) == 3


def test_a_kata_of_several_modules(third):
    graded = grade("kata/tests", "--kata=./kata", cwd=third)
    assert (graded["caught"], graded["known"]) == (4, 4)
    assert {bug["file"] for bug in graded["bugs"]} == {"prices.py", "till.py"}
    assert (
        len(report("check", "kata/buggy", "--kata=./kata", cwd=third, status=1)["remaining"]) == 2
    )


@pytest.mark.slow
def test_accepted_gaps_stay_accepted_and_keep_their_reasons(third):
    project = third / "project"
    run("audit", "--fail-on-new", cwd=project)
    run("audit", "--accept", cwd=project)
    assert "Nobody comes in a group." in (project / "bugkata-accepted.toml").read_text()


@pytest.mark.slow
@pytest.mark.usefixtures("sandbox")
def test_the_marks_of_a_class_of_several_modules_stay_the_same(third):
    done = run(
        "class", "download", "--kata=./kata", "--course=course.toml", "--out=marks", cwd=third
    )
    assert [row["score"] for row in table(third / "marks" / "grades.csv")] == ["100", "33.3"]
    assert "No mark changed." in done.stdout


@pytest.mark.slow
@pytest.mark.usefixtures("sandbox")
def test_a_lab_keeps_its_links_and_its_work_and_can_be_marked(third):
    pytest.importorskip("starlette")

    def secrets():
        return [row["link"].split("/")[-2] for row in table(third / "lab" / "links.csv")]

    before = secrets()
    with Server("--lab", "lab", cwd=third):
        assert secrets() == before
        second_learner = Client(table(third / "lab" / "links.csv")[1]["link"], "name-badge")
        assert "test_no_last_dot" in second_learner.file("test_name_badge.py")["text"]
    run("class", "lab", "--out=lab-marks", cwd=third)
    scores = {row["id"]: row["score"] for row in table(third / "lab-marks" / "grades.csv")}
    assert (scores["1"], scores["2"]) == ("100", "20")
