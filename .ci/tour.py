"""Uses an installed bugkata as a learner and an author would, on any system and Python.

Usage: python .ci/tour.py VERDICTS.json

It writes the verdicts that it got, which must be the same everywhere. Without `fork` each run
starts a new Python, so the tour keeps to katas with few variants.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

RED = """\
from name_badge import username

def test_username():
    assert username("Ada", "Lovelace") == "alovelace"
"""
AWKWARD = """\
# Saved in Windows-1252, with the line ends of Windows: déjà vu.
import os, subprocess, sys, unittest
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
import pytest
from move_counter import MoveCounter

@pytest.mark.parametrize("kind", [ProcessPoolExecutor, ThreadPoolExecutor], ids=["a\\\\b", "c"])
def test_a_closed_pool(kind):
    with kind(1) as pool:
        assert pool.submit(abs, -1).result() == 1

class TestSubtests(unittest.TestCase):
    def test_sides(self):
        for side in (-1, 2):
            with self.subTest(side), self.assertRaises(ValueError):
                MoveCounter().total(side)

def test_leaves_a_file_open(tmp_path):
    assert (tmp_path / "file").open("w").write("x") == 1

def test_exits():
    os._exit(3)

def test_hangs():
    while True:
        pass

def test_leaves_a_child():
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
"""
SOLUTION = 'def is_debt(n):\n    """Tell a number below 0."""\n    return n < 0\n'
SIGN_TESTS = """\
from signs import is_debt

def test_signs():
    assert [is_debt(-1), is_debt(0), is_debt(1)] == [True, False, False]
"""


def bugkata(*arguments: object, cwd: Path, status: int = 0, typed: str = "") -> str:
    print("bugkata", *arguments, flush=True)
    command = [sys.executable, "-m", "bugkata", *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, input=typed.encode(), capture_output=True)
    output = (done.stdout + done.stderr * (done.returncode != status)).decode(errors="replace")
    if done.returncode != status:
        sys.exit(f"It exited with {done.returncode}:\n{output}")
    return output


def require(expected: object, found: object) -> None:
    if not (str(expected) in found if isinstance(found, str) else expected == found):
        sys.exit(f"Expected {expected!r}, and found {found!r}")


def write(path: Path, text: str, encoding: str = "utf-8") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding=encoding, newline="\r\n")


def learn(folder: Path) -> None:
    """Take a workspace from its start, through a red test, to a fixed defect."""

    def count(state: str) -> int:
        result = json.loads(bugkata("grade", "--no-mutation", "--format=json", cwd=here))
        return sum(defect["state"] == state for defect in result["progress"]["defects"])

    require("name-badge", bugkata("list", cwd=folder))
    bugkata("start", "name-badge", here := folder / "my kata", cwd=folder)
    require("Hint 1", bugkata("hint", cwd=here))
    write(here / "more" / "test_username.py", RED)
    require(1, count("exposed"))
    module = here / "name_badge.py"
    write(module, module.read_text().replace("first[0] + last", "first[0].lower() + last"))
    require(1, count("fixed with a test"))
    require("1 of 2", bugkata("check", cwd=here, status=1))
    require("P2, pit", bugkata("play", "mancala", cwd=folder, typed="1\n"))
    bugkata("history", cwd=here, status=0 if shutil.which("git") else 2)


def teach(folder: Path) -> object:
    write(folder / "own" / "signs.py", SOLUTION)
    write(folder / "own" / "test_signs.py", SIGN_TESTS)
    audit = json.loads(bugkata("audit", "signs.py", "--format=json", cwd=folder / "own"))
    bugkata("new", "signs", "--from=own/signs.py", "--tests=own/test_signs.py", cwd=folder)
    bugkata("verify", "signs", cwd=folder)
    write(folder / "class" / "one" / "test_a.py", RED)
    flags = ["--kata=name-badge", "--no-mutation", "--no-sandbox", "--format=json"]
    flags.append("--budget=3600")  # Under Wine on a busy machine, the default is too short.
    [row] = json.loads(bugkata("class", "class", "--out=marks", *flags, cwd=folder))["rows"]
    marks = [row[column] for column in ("score", "kata_hash", "submission_hash")]
    return [audit["mutation"], audit["coverage"], marks]


def grade(folder: Path) -> dict[str, object]:
    output = bugkata("grade", "--kata=name-badge", "--format=json", cwd=folder / "empty")
    verdicts = {"name-badge": json.loads(output)}
    write(folder / "awkward" / "deep" / "test_awkward.py", AWKWARD, "cp1252")
    output = bugkata("grade", "--no-mutation", "--format=json", ".", cwd=folder / "awkward")
    verdicts["awkward"] = json.loads(output)
    statuses = [test["status"] for test in verdicts["awkward"]["tests"]]
    require(["invalid"] * 3 + ["valid"] * 4, sorted(statuses))
    return verdicts


def main(out: str) -> None:
    with tempfile.TemporaryDirectory(suffix=" tour") as name:
        folder = Path(name).resolve()
        for part in ("empty", "tmp"):
            (folder / part).mkdir()
        os.environ.update(dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(folder / "tmp")))
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        learn(folder)
        verdicts = {"own code": teach(folder), **grade(folder)}
        require([], list((folder / "tmp").iterdir()))
        for path in folder.rglob("*"):  # git's files are read-only, which Windows will not delete.
            path.chmod(0o700)
    Path(out).write_bytes(json.dumps(verdicts, indent=1).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
