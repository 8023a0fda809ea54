"""An instructor's own katas and bugs."""

import pytest

from .commands import COUNTER_SUITE, caught, grade, report, run, write

PRIVATE = """
format_version = 1
[[bug]]
id = "secret-redo"
rule = "redo"
origin = "private"
title = "A redo says nothing."
old = "self._counts[self._movers[self.count()]] += 1\\n        return True"
new = "self._counts[self._movers[self.count()]] += 1\\n        return 1"
hints = ["Look at what redo() returns."]
witness = "c = MoveCounter(); c.record(0); c.take_back(); assert c.redo() is True"
"""


@pytest.fixture
def own(tmp_path):
    run("new", tmp_path / "my kata")
    return tmp_path / "my kata"


def test_a_new_kata_works_in_every_command(own, tmp_path):
    run("verify", own)
    assert report("grade", "--kata", own)["mutation"]["score"] == 100
    assert "my-kata" in run("list", "--kata", own).stdout
    run("start", own, learner := tmp_path / "learner")
    assert report("check", "--feedback=full", cwd=learner, status=1)["remaining"] == [
        "fourth-fare-taken",
        "push-takes-all",
    ]
    assert "'pay'" in run("hint", cwd=learner).stdout
    assert "credit is 4" in run("play", cwd=learner, typed="pay\n" * 4).stdout


BUGS = "bugs/bugs.toml"
MISTAKES = [
    ("kata.toml", "format_version = 1", "", "kata.toml: the field 'format_version' is missing"),
    ("kata.toml", "title =", "titel =", "kata.toml: the field 'titel' is unknown"),
    (BUGS, 'rule = "pay"', 'rule = "fly"', "bug fourth-fare-taken: the field 'rule'"),
    (BUGS, '">= _MOST_CREDIT"', '"self"', "bug fourth-fare-taken: the field 'old' occurs"),
    (BUGS, "credit() == 0", "credit() >= 0", "first-ride-free: the field 'witness' does not fail"),
    ("tests/test_turnstile.py", "def test_it", "def it", "fourth-fare-taken escapes the suite"),
    ("solutions/tokens.py", "[:3]", "[:2]", "solutions/ differs"),
    ("buggy.py", "self._coins > 0", "True", "the buggy module is still wrong"),
    ("buggy.py", "return self._coins", "return self._coins or 1", "still wrong"),
    ("scenarios.py", "credit()", "debit()", "AttributeError"),
]


@pytest.mark.parametrize(("file", "old", "new", "message"), MISTAKES, ids=[m[3] for m in MISTAKES])
def test_verify_finds_a_mistake(own, file, old, new, message):
    write(own, {file: (own / file).read_text().replace(old, new)})
    assert message in run("verify", own, status=1).stdout


def test_verify_finds_bugs_that_behave_alike(own):
    twin = (own / BUGS).read_text().split("[[bug]]")[1].replace("first-ride-free", "twin")
    write(own, {"bugs/more.toml": "format_version = 1\n[[bug]]" + twin.replace("= 1", "= 2 - 1")})
    assert "behaves just like first-ride-free" in run("verify", own, status=1).stdout


def test_private_bugs_are_added_to_a_kata(tmp_path):
    test = "def test_redo():\n    " + PRIVATE.split('witness = "')[1].strip('"\n')
    write(tmp_path, {"private/more.toml": PRIVATE, "test_a.py": COUNTER_SUITE + test})
    flags = ["--kata=move-counter", "--bugs", tmp_path / "private"]
    (tmp_path / "private" / "scratch").mkdir()  # The folder may hold more than bugs.
    result = grade(tmp_path / "test_a.py", *flags, TMPDIR=str(tmp_path / "private" / "scratch"))
    assert "secret-redo" in caught(result)
    assert "each of 19 bugs" in run("verify", *flags).stdout
