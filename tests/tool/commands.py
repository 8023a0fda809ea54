"""Running bugkata as a user does, and the small suites that several tests build on."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
EXAMPLES = ROOT / "examples"
BUGKATA = [sys.executable, "-m", "bugkata"]
WITH_JOBS = ("attack", "audit", "grade", "hint", "history", "new", "next", "verify")

IMPORT = "from mancala import MancalaBoard\n"
RESET_TEST = """
def test_reset():
    board = MancalaBoard(0, [4] * 10, [3, 5])
    board.reset_board()
    assert board.player_score(0) == 0
"""
RESET_SUITE = IMPORT + RESET_TEST
COUNTER_SUITE = """\
from move_counter import MoveCounter

def test_reset():
    counter = MoveCounter()
    counter.record(0)
    counter.reset()
    assert counter.total(0) == 0
"""


def run(*arguments, status=0, cwd=None, typed="", **environment):
    """Tests run side by side, so a command gets one job, unless its arguments ask for more."""
    if arguments and arguments[0] in WITH_JOBS:
        arguments = (arguments[0], "--jobs=1", *arguments[1:])
    done = subprocess.run(
        [*BUGKATA, *map(str, arguments)],
        cwd=cwd,
        input=typed,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def report(*arguments, **options):
    return json.loads(run(*arguments, "--format=json", **options).stdout)


def grade(*arguments, **options):
    return report("grade", *arguments, "--no-mutation", **options)


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if type(content) is bytes else textwrap.dedent(content).encode())
    return folder


def abandoned_folder(temporary):
    """Make the temporary folder of a process that has ended without clearing up."""
    temporary.mkdir()
    code = "from bugkata.isolate.scratch import temporary_folder; print(temporary_folder())"
    environment = os.environ | {"TMPDIR": str(temporary)}
    made = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    return write(Path(made.strip()), {"work/left.py": ""})


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def caught(result):
    return {bug["id"] for bug in result["bugs"] if bug["caught"]}


def by_name(result):
    return {test["id"].rpartition("::")[2]: test for test in result["tests"]}


def wait_for(condition):
    """The deadline only keeps a broken run from hanging."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def need(available, what):
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This test needs {what}.")
