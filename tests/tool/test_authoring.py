"""An instructor's own katas and bugs."""

import re
import shutil
import textwrap
from dataclasses import replace

import pytest

from bugkata.calls.comparer import Comparer, in_process
from bugkata.calls.player import load
from bugkata.calls.scenarios import Reference, Scenarios, compiled
from bugkata.kata import manifest
from bugkata.kata.bugs import mended
from bugkata.support.problem import Problem

from .classes import PRIVATE_BUG
from .commands import COUNTER_SUITE, caught, grade, report, run, write


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    run("new", folder := tmp_path_factory.mktemp("new") / "my kata")
    return folder


@pytest.fixture
def own(template, tmp_path):
    return shutil.copytree(template, tmp_path / "my kata")


def edit(folder, file, old, new):
    text = (folder / file).read_text()
    assert old in text
    write(folder, {file: text.replace(old, new)})


@pytest.mark.slow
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
SUBTLE = """
format_version = 1
[[bug]]
id = "late-push"
rule = "push"
origin = "private"
title = "A push at full credit is free."
old = "self._credit -= 1"
new = "self._credit -= self._credit < 3"
hints = ["Push at full credit."]
witness = "g = Turnstile(); g.pay(); g.pay(); g.pay(); g.push(); assert g.credit() == 2"
"""


MISTAKES = [
    ("kata.toml", "format_version = 1", "", "kata.toml: the field 'format_version' is missing"),
    ("kata.toml", "title =", "titel =", "kata.toml: the field 'titel' is unknown"),
    (BUGS, 'rule = "pay"', 'rule = "fly"', "bug fourth-fare-taken: the field 'rule'"),
    (BUGS, '">= _MOST_CREDIT"', '"self"', "bug fourth-fare-taken: the field 'old' occurs"),
]


@pytest.mark.parametrize(("file", "old", "new", "message"), MISTAKES, ids=[m[3] for m in MISTAKES])
def test_a_mistake_in_a_file_is_named(own, file, old, new, message):
    edit(own, file, old, new)
    with pytest.raises(Problem, match=message):
        manifest.load(str(own))


FATAL_MISTAKES = [
    MISTAKES[1],
    ("scenarios.py", "credit()", "debit()", "scenarios.py, line 10: observe asks for gate.debit()"),
    ("scenarios.py", '["credit()"]', "gate.coins", "scenarios.py, line 12: observe raises"),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "message"), FATAL_MISTAKES, ids=["manifest", "no method", "exception"]
)
def test_verify_stops_at_a_kata_that_cannot_run(own, file, old, new, message):
    edit(own, file, old, new)
    assert message in run("verify", own, status=1).stdout


@pytest.mark.slow
def test_verify_finds_each_mistake_in_the_bugs_and_the_suite(own):
    twin = (own / BUGS).read_text().split("[[bug]]")[1].replace("first-ride-free", "twin")
    write(own, {"bugs/more.toml": "format_version = 1\n[[bug]]" + twin.replace("= 1", "= 2 - 1")})
    edit(own, BUGS, "credit() == 0", "credit() >= 0")
    edit(own, "tests/test_turnstile.py", "def test_it", "def it")
    edit(own, "buggy.py", "self._coins > 0", "True")
    said = run("verify", own, status=1).stdout
    assert "behaves just like first-ride-free" in said
    assert "first-ride-free: the field 'witness' does not fail" in said
    assert "fourth-fare-taken escapes the suite" in said
    assert "the buggy module is still wrong" in said


@pytest.mark.slow
def test_verify_finds_each_mistake_in_the_solutions_and_a_private_suite(own, tmp_path):
    edit(own, "solutions/tokens.py", "[:3]", "[:2]")
    edit(own, "buggy.py", "return self._coins", "return self._coins or 1")
    wrong = "def test_wrong():\n    assert False"
    private = write(tmp_path / "private", {"bugs.toml": SUBTLE, "tests/test_wrong.py": wrong})
    said = run("verify", own, "--bugs", private, status=1).stdout
    assert "solutions/ differs" in said
    assert "still wrong" in said
    assert "test_wrong is invalid" in said


@pytest.mark.slow
def test_private_bugs_are_added_to_a_kata(tmp_path):
    test = "def test_redo():\n    " + PRIVATE_BUG.split('witness = "')[1].strip('"\n')
    write(tmp_path, {"private/more.toml": PRIVATE_BUG, "test_a.py": COUNTER_SUITE + test})
    flags = ["--kata=move-counter", "--bugs", tmp_path / "private"]
    (tmp_path / "private" / "scratch").mkdir()  # The folder may hold more than bugs.
    result = grade(tmp_path / "test_a.py", *flags, TMPDIR=str(tmp_path / "private" / "scratch"))
    assert "secret-redo" in caught(result)


@pytest.mark.slow
@pytest.mark.parametrize("has_scenarios", [True, False])
def test_a_kata_needs_no_class_second_solution_mend_or_scenarios(own, has_scenarios):
    shutil.rmtree(own / "solutions")
    edit(own, "kata.toml", 'class = "Turnstile"', "")
    write(
        own, {BUGS: re.sub(r"(?s)\[\[bug.mend]].*?(?=\[\[bug]]|\Z)", "", (own / BUGS).read_text())}
    )
    if not has_scenarios:
        (own / "scenarios.py").unlink()
    assert "its 2 listed defects" in run("verify", own).stdout
    assert len(report("check", "--kata", own, own / "buggy.py", status=1)["remaining"]) == 2


def test_with_no_buggy_module_the_defects_make_one(own):
    (own / "buggy.py").unlink()
    edit(own, "kata.toml", 'buggy = "buggy.py"', "")
    write(
        own, {BUGS: re.sub(r"(?s)\[\[bug.mend]].*?(?=\[\[bug]]|\Z)", "", (own / BUGS).read_text())}
    )
    kata = manifest.load(str(own))
    assert "> _MOST_CREDIT" in kata.buggy
    assert mended(kata.buggy, kata.inherited) == kata.fixed


def test_a_copy_of_a_built_in_kata_is_the_same_kata(tmp_path):
    for name, folder in manifest.built_in().items():
        copy = shutil.copytree(folder, tmp_path / "deep" / "down" / name)
        assert manifest.load(str(copy)).digest() == manifest.load(name).digest()


ROOT_OF = """
class Negative(ValueError): ...
def root(n):
    if n < 0:
        raise Negative("below zero")
    return n ** 0.5
"""
CALLS = 'def scenarios(module, rng):\n    yield ["root(4) == 2", "root(-1)"]\n'


@pytest.mark.parametrize(
    ("setting", "error", "witness"),
    [
        ("", 'Negative("no")', None),
        ("", 'ValueError("below zero")', "pytest.raises(Negative)"),
        ("ERROR_CLASS_LEFT_OPEN", 'KeyError("no")', None),
        ("ERROR_MESSAGE_MATTERS", 'Negative("no")', "match='^below zero$'"),
    ],
)
def test_how_closely_an_error_must_match(setting, error, witness):
    supplied = CALLS + (setting and f"{setting} = {{'root'}}")
    scenarios = Scenarios(Reference("roots", "", ("root",), ROOT_OF, supplied))
    other = compiled("roots", ROOT_OF.replace('Negative("below zero")', error))
    found = Comparer(scenarios, in_process(lambda: load("roots", other))).first()
    assert (witness in found["witness"] and found["rule"] == "root") if witness else not found


def test_a_witness_imports_all_that_it_uses(own):
    kata = replace(manifest.load(str(own)), module="roots", class_name="", fixed=ROOT_OF)
    text = kata.test_file("a", "with pytest.raises(Negative):\n    root(Fraction(-1))")
    imports = "from fractions import Fraction\n\nimport pytest\n\nfrom roots import Negative, root"
    assert text.startswith(imports)


@pytest.mark.slow
def test_verify_accepts_its_own_witnesses_and_a_private_suite_that_no_learner_reads(own, tmp_path):
    private = write(tmp_path / "private", {"bugs.toml": SUBTLE})
    edit(own, "scenarios.py", '["credit()"]', '["credit() == 0"]')
    edit(own, BUGS, 'witness = "assert Turnstile().credit() == 0"', 'witness = ""')
    said = run("verify", own, "--bugs", private, status=1).stdout
    assert "late-push escapes" in said

    proposed = textwrap.dedent(said.partition("would do:\n")[2].partition("  ok ")[0])
    edit(own, BUGS, 'witness = ""', f"witness = '''\n{proposed}'''")
    edit(
        own,
        BUGS,
        "witness = '''\ngate = Turnstile()\nassert [",
        "probe = '''\ngate = Turnstile()\nassert [",
    )
    kata = manifest.load(str(own), private)
    write(private, {"tests/test_more.py": kata.test_file("late", kata.bugs[-1].witness)})
    said = run("verify", own, "--bugs", private, "--fill-witnesses").stdout
    assert "Wrote a witness of fourth-fare-taken" in said and "each of 4 bugs" in said

    reader = f"def test_a():\n    open({str(private / 'tests/test_more.py')!r})"
    write(tmp_path, {"a/test_a.py": reader})
    [test] = grade(tmp_path / "a", "--kata", own, "--bugs", private)["tests"]
    assert "may not read" in test["reason"]


@pytest.mark.slow
def test_mutants_that_the_scenarios_miss_are_shown_and_give_no_score(own, tmp_path):
    write(own, {"scenarios.py": 'def scenarios(module, rng):\n    yield ["len([])"]'})
    said = run("verify", own, status=1).stdout
    assert "+        self._credit += 2" in said
    assert "mutmut" not in said
    write(tmp_path, {"a/test_a.py": "def test_a():\n    assert True"})
    assert report("grade", tmp_path / "a", "--kata", own)["mutation"]["score"] == 0
