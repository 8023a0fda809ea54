"""A verdict is reused while all that it rests on is unchanged, and only then."""

import json
import subprocess
import sys
from itertools import pairwise
from random import Random

import pytest

from .commands import report, write

pytestmark = pytest.mark.slow

FILES = {
    "app/pyproject.toml": "",
    "app/README.md": "Read me {readme}",
    "app/unread.txt": "{readme}",
    "app/.pytest_cache/v/cache/nodeids": '["{readme}"]',
    "app/shop.py": """
        import functools
        LIMIT = {constant}
        def fee(days):
            return days * 2 + {function}
        @functools.cache
        def rate():
            return {cached}
        def interest(amount):
            return amount * rate()
        def complain():
            {only_on_a_mutant}  # pragma: no mutate
        class Till:
            def check(self, amount):
                if amount is None:
                    complain()
        def by_link(n): return n + n
        def by_library(n): return n + n
        def by_variable(n): return n + n
        def by_existence(n): return n + n
        def by_listing(n): return n + n
        def by_helper(n): return n + n
    """,
    "app/conftest.py": """
        import pytest
        @pytest.fixture
        def number(): return {fixture}
    """,
    "app/test_shop.py": """
        import os, pathlib
        import samples, shop
        def test_fee(): assert shop.fee({test}) - shop.fee(0) == 2 * {test}
        def test_rate(): assert shop.rate() in (0, 1)
        def test_interest(): assert shop.interest(0) == 0
        def test_limit(): assert shop.LIMIT < 2
        def doubles(function, n): assert function(n) == 2 * n
        def test_link(): doubles(shop.by_link, int(pathlib.Path("../data/n.txt").read_text()))
        def test_library(): doubles(shop.by_library, samples.number())
        def test_variable(): doubles(shop.by_variable, int(os.environ["NUMBER"]))
        def test_existence(): doubles(shop.by_existence, os.path.exists("flags/on"))
        def test_listing(): doubles(shop.by_listing, len(os.listdir("flags")) - 1)
        def test_helper(number): doubles(shop.by_helper, number)
        def test_check(): shop.Till().check(1)
        {new_test}
    """,
    "app/flags/keep": "",
    "data/n.txt": "{linked_file}",
    "site/samples.py": """
        import pathlib
        def number(): return int(pathlib.Path(__file__).with_name("n.txt").read_text())
    """,
    "site/n.txt": "{library_file}",
}
# Each part has two versions. All but the first three bear on some verdict.
PARTS = {
    "readme": ("once", "twice"),
    "unread_variable": ("a", "b"),
    "function": (0, 1),
    "only_on_a_mutant": ("raise ValueError", "pass"),
    "new_test": ("", "def test_new(): assert shop.fee(0) in (0, 1) and shop.interest(2) < 3"),
    **dict.fromkeys(["constant", "cached", "fixture", "test", "flag"], (1, 0)),
    **dict.fromkeys(["linked_file", "library_file", "variable"], (1, 0)),
}


class Project:
    def __init__(self, folder):
        self.folder, self.versions = folder, dict.fromkeys(PARTS, 0)

    def audit(self, *options, change=()):
        for part in change:
            self.versions[part] ^= 1
        values = {part: PARTS[part][version] for part, version in self.versions.items()}
        write(self.folder, {name: text.format(**values) for name, text in FILES.items()})
        flag = self.folder / "app/flags/on"
        flag.touch() if values["flag"] else flag.unlink(missing_ok=True)
        return report(
            *("audit", "--mutmut-only", *options),
            cwd=self.folder / "app",
            PYTHONPATH=str(self.folder / "site"),
            NUMBER=str(values["variable"]),
            UNREAD=values["unread_variable"],
        )


def verdicts(result):
    return [{mutant["id"] for mutant in result[group]} for group in ("killed", "survivors")]


def test_only_what_rests_on_a_change_is_tried_again(tmp_path):
    project = Project(tmp_path)
    first = project.audit()
    again = project.audit(change=["readme", "unread_variable"])
    total, killed = first["mutation"]["total"], first["mutation"]["killed"]
    assert (first["mutation"]["reused"], again["mutation"]["reused"]) == (0, total)
    assert (again["killed"], again["survivors"]) == (first["killed"], first["survivors"])
    assert project.audit(change=["new_test"])["mutation"]["reused"] == killed
    edited = project.audit(change=["only_on_a_mutant"])["mutation"]
    assert edited["reused"] == edited["killed"] == killed - 1


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.more_seeds) for n in (1, 2, 3))]
)
def test_after_each_random_edit_the_verdicts_are_those_without_a_cache(tmp_path, seed):
    project, parts = Project(tmp_path), list(PARTS)[2:]
    Random(seed).shuffle(parts)
    # The first seed takes fewer steps. It begins with the edits that discard every verdict.
    steps = [[part] for part in parts]
    if seed == 0:
        local = [part for part in parts if part not in ("constant", "fixture")]
        steps = [["constant"], ["fixture"], local[:3], local[3:6], local[6:]]
    seen = [verdicts(project.audit())]
    for step in steps:
        seen.append(verdicts(project.audit(change=step)))
        afresh = project.audit("--no-cache")
        assert (verdicts(afresh), afresh["mutation"]["reused"]) == (seen[-1], 0), step
    assert sum(before != after for before, after in pairwise(seen)) > 3


def test_survivors_of_a_slow_suite_die_by_a_new_test_and_by_a_changed_helper(tmp_path):
    """The shortcut tries them only on the tests that have changed, and then in batches."""
    functions = [f"def add{n}(a, b): return a + b + {n}" for n in range(1, 25)]
    shop = "\n".join([*functions, "def check(total): pass"])
    tests = """
        import time
        import shop
        def test_slow(): time.sleep(0.23)
        def test_first(): shop.check(shop.add1(1, 2))
        def test_others():
            assert all(getattr(shop, f"add{n}")(2, 3) == 5 + n for n in range(3, 25))
    """

    def surviving_functions():
        write(tmp_path, {"shop.py": shop, "test_shop.py": tests})
        survivors = report("audit", "--mutmut-only", cwd=tmp_path)["survivors"]
        return {survivor["id"].split("_")[1] for survivor in survivors}

    assert surviving_functions() == {"add1", "add2"}
    tests += "    def test_new(): assert shop.add2(1, 2) == 5"
    assert surviving_functions() == {"add1"}
    shop = shop.replace(": pass", ": assert total == 4")
    assert surviving_functions() == set()


def test_nothing_that_rests_on_a_child_process_is_reused(tmp_path):
    tests = """
        import subprocess
        from shop import double
        def test_double():
            n = int(subprocess.check_output(["cat", "n.txt"]))
            assert double(n) == 2 * n
    """
    write(tmp_path, {"shop.py": "def double(n):\n    return n + n\n", "test_shop.py": tests})
    for number, killed in [("1", 1), ("0", 0)]:
        mutation = report("audit", cwd=write(tmp_path, {"n.txt": number}))["mutation"]
        assert (mutation["killed"], mutation["reused"]) == (killed, 0)


def test_an_interrupted_audit_reports_what_it_has_and_the_next_goes_on(tmp_path):
    module = "".join(f"def f{n}(x):\n    return x + {n}\n" for n in range(3))
    tests = "".join(f"def test_{n}(): assert m.f{n}(1) == {n + 1}\n" for n in range(2))
    write(tmp_path, {"m.py": module, "test_m.py": f"import m\n{tests}"})
    interrupts_after_two = """
import bugkata.cli, bugkata.engine.judge as engine
engine._TRIALS_AT_ONCE = 2
def interrupt(*_): raise KeyboardInterrupt
engine._Judge._confirm = interrupt
bugkata.cli.main()
"""
    command = [sys.executable, "-c", interrupts_after_two, "audit", "--format=json", "--jobs=1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    part = json.loads(done.stdout)
    assert (done.returncode, part["interrupted"], part["mutation"]["total"]) == (130, True, 2)
    whole = report("audit", cwd=tmp_path)["mutation"]
    assert (whole["reused"], whole["killed"], whole["total"]) == (2, 3, 6)
