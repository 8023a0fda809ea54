"""The learner's loop: start, hint, go red, mend, go green."""

import os
import re
import shutil
import subprocess
from collections import Counter

import pytest

from bugkata.kata import manifest
from bugkata.kata.bugs import mended

from .commands import BUGKATA, RESET_SUITE, ROOT, grade, report, run, snapshot, wait_for, write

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
    assert "passed" not in shell("make test", workspace).stdout
    write(workspace, {"test_red.py": RESET_SUITE})
    red = shell("make", workspace)
    assert red.returncode != 0 and "P1, pit" not in red.stdout


def test_start_never_overwrites_and_needs_no_git(tmp_path):
    assert "git is not installed" in run("start", "move-counter", tmp_path, PATH="").stdout
    before = snapshot(tmp_path)
    assert "already there" in run("start", "mancala", tmp_path, status=2).stderr
    assert snapshot(tmp_path) == before


def test_a_defect_goes_from_hidden_to_red_to_green(workspace, board_kata):
    assert report("check", cwd=workspace, status=1)["remaining"] == [None] * 18
    assert "'reset'" in run("hint", cwd=workspace).stdout
    assert "stones in both stores" in run("hint", cwd=workspace).stdout
    write(workspace, {"test_first.py": TEST_IN_HINT.search(run("hint", cwd=workspace).stdout)[0]})
    text = run("grade", "--no-mutation", cwd=workspace).stdout
    assert "1 exposed" in text and "1 valid test red" in text and "Next: Mend" in text
    write(workspace, {"mancala.py": mended(board_kata.buggy, board_kata.inherited[:2])})
    assert states(workspace) == {"fixed with a test": 1, "fixed without a test": 1, "hidden": 16}


@pytest.mark.slow
def test_a_whole_kata_can_be_worked_from_the_hints_alone(tmp_path):
    """On the smallest kata. Mancala takes minutes: `.ci/run` picks it with BUGKATA_WORK."""
    chosen = manifest.load(os.environ.get("BUGKATA_WORK", str(ROOT / "katas/_new/template")))
    run("start", chosen.folder, tmp_path)
    exposed = set()
    for number in range(5 * len(chosen.bugs) + 50):
        hint = run("hint", cwd=tmp_path).stdout
        if "No hints are left" in hint:
            break
        if test := TEST_IN_HINT.search(hint):
            write(tmp_path, {f"test_{number}.py": test[0]})
        exposed.update(re.findall(r"exposes\s+([\w-]+)\.", hint))
        source = mended(chosen.buggy, [d for d in chosen.inherited if d.id in exposed])
        write(tmp_path, {f"{chosen.module}.py": source})
    result = report("grade", cwd=tmp_path)
    assert (result["score"], result["mutation"]["score"]) == (100, 100)
    assert states(tmp_path) == {"fixed with a test": len(chosen.inherited)}
    assert "Correct" in run("check", cwd=tmp_path).stdout


def test_watch_regrades_on_save_and_survives_a_half_written_file(tmp_path):
    folder, screen = tmp_path / "kata", tmp_path / "screen"
    run("start", "move-counter", folder)
    suite = folder / "test_move_counter.py"
    with screen.open("w") as output:
        process = subprocess.Popen([*BUGKATA, "watch"], cwd=folder, stdout=output)
    try:
        wait_for(lambda: "5 hidden" in screen.read_text())
        suite.write_text("def test_half(")
        wait_for(lambda: "syntax error" in screen.read_text())
        assert screen.read_text().count("5 hidden") == 2
        shutil.copy(ROOT / "tests" / "move_counter" / "test_counter.py", suite)
        wait_for(lambda: "5 exposed" in screen.read_text())
        assert process.poll() is None
    finally:
        process.terminate()
        process.wait()


def test_a_workspace_of_a_later_format_is_refused(tmp_path):
    write(tmp_path, {".bugkata.toml": 'format_version = 2\nkata = "mancala"'})
    assert "upgrade bugkata" in run("hint", cwd=tmp_path, status=2).stderr
