"""What users stored with an earlier release still opens. Commit 2a053a4 wrote these files."""

import json
import zipfile
from pathlib import Path

import pytest

from .commands import IMPORT, caught, grade, report, run, write


@pytest.fixture
def stored(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("released") / "2a053a4.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def test_a_workspace_goes_on_from_the_hints_that_it_had_taken(stored):
    assert "Hint 3 of 3" in run("hint", cwd=stored / "workspace").stdout
    taken = json.loads((stored / "workspace" / ".bugkata-hints.json").read_text())["taken"]
    assert taken["bug other-total-stale"] == 3


def test_a_kata_and_its_workspace(stored):
    assert "FAULT" not in run("verify", stored / "kata").stdout
    assert report("check", cwd=stored / "own-workspace", status=1)["remaining"] == [None, None]


def test_private_bugs(stored):
    test = "def test_it():\n b = MancalaBoard(0, [1] * 10, [12, 0]); b.reset_board()\n"
    write(stored, {"a/test_a.py": f"{IMPORT}{test} assert b.player_score(0) == 0"})
    assert "reset-keeps-big-stores" in caught(grade(stored / "a", "--bugs", stored / "private"))
