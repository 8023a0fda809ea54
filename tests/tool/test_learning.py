"""The learner's loop: start, hint, go red, mend, go green."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter

import pytest

from bugkata.kata import manifest
from bugkata.kata.bugs import mended
from bugkata.tutor import deal

from .commands import RESET_SUITE, ROOT, grade, run, snapshot, write

TEST_IN_HINT = re.compile(r"^(import|from) .*", re.MULTILINE | re.DOTALL)


@pytest.fixture
def workspace(tmp_path):
    run("start", "mancala", tmp_path / "my kata", HOME=str(tmp_path))  # So git has no identity.
    return tmp_path / "my kata"


def shell(command, folder):
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    return subprocess.run(
        command, shell=True, cwd=folder, env=environment, input="", capture_output=True, text=True
    )


def states(folder):
    return Counter(defect["state"] for defect in grade(cwd=folder)["progress"]["defects"])


def test_a_workspace_is_ready_to_use_and_holds_no_answers(workspace, board_kata):
    assert shell("git status --porcelain && git log --format=%s", workspace).stdout == (
        "Start the mancala kata\n"
    )
    assert (workspace / "test_mancala.py").read_text().count("\nclass Test") == 9
    text = "".join(path.read_text() for path in workspace.iterdir() if path.is_file())
    assert not any(bug.id in text for bug in board_kata.bugs)
    assert re.search(r"mancala.py .*\d+%", shell("make coverage", workspace).stdout)
    assert re.search(r"1 passed.*P1, pit", shell("make", workspace).stdout, re.S)
    again = shell("make test", workspace)
    assert again.returncode == 0 and "pytest" not in again.stdout
    write(workspace, {"tests/more tests/deep/test_red.py": RESET_SUITE})
    red = shell("make", workspace)
    assert red.returncode != 0 and "1 failed, 1 passed" in red.stdout
    assert "P1, pit" not in red.stdout


def test_start_never_overwrites_and_needs_no_git(tmp_path):
    assert "git is not installed" in run("start", "move-counter", tmp_path, PATH="").stdout
    before = snapshot(tmp_path)
    assert "already there" in run("start", "mancala", tmp_path, status=2).stderr
    assert snapshot(tmp_path) == before


@pytest.mark.slow
def test_a_bug_goes_from_hidden_to_red_to_green(workspace, board_kata):
    idea, place, test = (run("hint", cwd=workspace).stdout for _ in range(3))
    assert "Test what must be refused" in idea and "player 1" not in idea
    assert "Let player 1 try" in place and "assert" not in place
    write(workspace, {"test_first.py": TEST_IN_HINT.search(test)[0]})
    text = run("grade", "--no-mutation", cwd=workspace).stdout
    assert "1 found but not fixed" in text and "1 red" in text and "Commit the test" in text
    shell("git add . && git -c user.name=a -c user.email=a@b commit -m Red", workspace)
    assert "Commit" not in run("hint", cwd=workspace).stdout
    fixed = [bug for bug in board_kata.inherited if bug.rule in ("out-of-turn", "score")]
    write(workspace, {"mancala.py": mended(board_kata.buggy, fixed)})
    assert states(workspace) == {"fixed with a test": 1, "fixed without a test": 1, "hidden": 16}


@pytest.mark.slow
def test_a_finished_deal_ends_on_the_learners_own_goal(tmp_path):
    kata = manifest.load("move-counter")
    run("start", kata.name, tmp_path, "--deal=2", "--seed=a")
    write(tmp_path, {"move_counter.py": kata.fixed})
    shutil.copy(kata.suite / "test_counter.py", tmp_path)
    text = run("grade", "--no-mutation", cwd=tmp_path, COLUMNS="110").stdout
    assert text.startswith("Finished! 2 of 2 bugs fixed, with tests.") and "def test_" in text
    assert any(bug.title in text for bug in deal.choose(kata, 2, "a"))


@pytest.mark.slow
def test_a_seed_fixes_the_deal_and_each_bug_can_be_mended_alone(tmp_path, board_kata):
    run("start", "mancala", "--deal=4", "--seed=week 3", cwd=tmp_path)
    folder, hand = tmp_path / "mancala-kata", deal.choose(board_kata, 4, "week 3")
    assert hand != deal.choose(board_kata, 4, "week 4")
    assert (folder / "mancala.py").read_text() == deal.with_bugs(board_kata.fixed, hand)
    assert not any(bug.id in (folder / ".bugkata.toml").read_text() for bug in hand)
    write(folder, {"mancala.py": deal.with_bugs(board_kata.fixed, hand[1:])})
    defects = grade("--feedback=full", cwd=folder)["progress"]["defects"]
    assert {each["id"]: each["state"].startswith("fixed") for each in defects} == {
        bug.id: bug is hand[0] for bug in hand
    }


def test_the_lesson_on_finding_a_bug_shows_what_happens(tmp_path):
    lesson = (ROOT / "docs" / "finding.md").read_text(encoding="utf-8")
    run("start", "mancala", tmp_path, "--deal=1", "--seed=apple")
    write(tmp_path, {"test_steal.py": re.search(r"```python\n(.*?)```", lesson, re.S)[1]})
    shown = re.search(r"```text\n(  After board.*?)```", lesson, re.S)[1]
    assert shown in run("grade", "--no-mutation", cwd=tmp_path, COLUMNS="80").stdout


def test_a_deal_that_cannot_be_made_leaves_nothing_behind(tmp_path):
    assert "fewer" in run("start", "move-counter", "--deal=99", cwd=tmp_path, status=2).stderr
    assert "--deal" in run("start", "move-counter", "--seed=1", cwd=tmp_path, status=2).stderr
    assert snapshot(tmp_path) == {}


def test_a_handout_has_no_way_to_the_answers(tmp_path):
    kata = shutil.copytree(ROOT / "katas/_new/template", tmp_path / "secret place")
    run("start", kata, folder := tmp_path / "handout", "--handout")
    text = "".join(path.read_text() for path in folder.iterdir() if path.is_file())
    assert not any(str(path) in text for path in (tmp_path, ROOT, sys.prefix))
    shutil.rmtree(kata)
    for command in ("grade", "check", "hint", "watch", "history", "play"):
        assert "from your instructor" in run(command, cwd=folder, status=2).stderr
    done = shell(f"make coverage PYTHON={sys.executable}", folder)
    assert done.returncode == 0 and re.search(r"\.py .*\d+%", done.stdout)


def test_grade_keeps_a_workspace_unspoiled_from_outside(workspace):
    result = grade(workspace, cwd=workspace.parent)
    assert (result["feedback"], result["progress"]["step"]) == ("rules", "hunt")
    assert not any(bug["witness"] for bug in result["bugs"])


@pytest.mark.slow
def test_grade_says_first_what_it_is_grading(tmp_path):
    said = run("grade", "--kata=move-counter", "--no-mutation", cwd=tmp_path).stdout
    assert said.startswith("Grading the built-in suite")
    write(tmp_path, {"test_own.py": "def test_sum():\n    assert sum([1, 2]) == 3"})
    said = run("grade", "test_own.py", "--no-mutation", cwd=tmp_path).stdout
    assert said.startswith("This suite never imports mancala") and "audit" in said


@pytest.mark.slow
def test_make_test_stops_a_hang(workspace):
    write(workspace, {"test_loop.py": "def test_loop():\n    while True:\n        pass"})
    done = shell("make test", workspace)
    assert done.returncode != 0 and "test_loop.py::test_loop was stopped" in done.stderr


def test_a_workspace_of_a_later_format_is_refused(tmp_path):
    write(tmp_path, {".bugkata.toml": 'format_version = 2\nkata = "mancala"'})
    assert "upgrade bugkata" in run("hint", cwd=tmp_path, status=2).stderr
