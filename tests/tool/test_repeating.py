"""A run with a swapped function repeats its own failure: first without the swap, then with it."""

import pytest

from bugkata.audit.verdicts import open_pool, take_baseline
from bugkata.isolate.system import FORKS
from bugkata.source.edit import Edit
from bugkata.source.subject import Subject
from bugkata.suite import project

from .commands import write

CODE = "def double(n):\n    return n * 2\n"
MUTANT = Edit.between("m.py", CODE, CODE.replace("2", "3"))
TESTS = """
import threading, m
runs, lock = [], threading.Lock()

def test_honest():
    assert m.double(1) == 2

def test_passes_only_once():
    runs.append(1)
    assert m.double(len(runs)) == 2

def test_hangs_the_second_time():
    lock.acquire()
    assert m.double(1) == 2
"""


@pytest.mark.skipif(not FORKS, reason="Only a fork has a function swapped in.")
def test_only_a_failure_that_follows_the_swap_has_repeated(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"m.py": CODE, "test_m.py": TESTS}))
    subject = Subject({"m.py": CODE})
    with open_pool(1) as pool:
        baseline = take_baseline(pool, project.stage(None), subject, [MUTANT])
        keys, variant = list(baseline.tests), subject.variant([MUTANT])
        requests = [baseline.request(variant, [key], swap=True, is_guess=True) for key in keys]
        runs = baseline.runner.run([r._replace(stop_on=frozenset(keys)) for r in requests])
    assert [run.ended.repeated for run in runs] == [True, False, False]
    outcomes = [run.tests[key] for key, run in zip(keys, runs, strict=True)]
    assert [(each.status, each.cut) for each in outcomes] == [("failed", False)] * 3
