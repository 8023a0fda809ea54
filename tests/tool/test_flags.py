"""Flags, and what is kept from learners."""

import ast
import re
from random import Random

import pytest

from benchmarks import learners
from bugkata.classroom.flags.cases import CaseReader
from bugkata.classroom.flags.copies import Classmates, fingerprints_of, pasted_solutions
from bugkata.kata import manifest
from bugkata.kata.bugs import mended

from .classes import FIXED, PRIVATE_BUG, mark, table, unzipped
from .commands import EXAMPLES, run, write

MANCALA, COUNTER = manifest.load("mancala"), manifest.load("move-counter")
READER = CaseReader(MANCALA.fixed, (MANCALA.folder / "SPEC.md").read_text())
START = "MancalaBoard(0, [1, 0, 7, 4, 4, 4, 4, 2, 6, 4], [3, 0])"


def cases(*tests):
    return READER.cases({str(number): test for number, test in enumerate(tests)})


def alike(suites, given=()):
    classmates = Classmates(given)
    for number, suite in enumerate(suites):
        classmates.add(number, cases(*suite))
    matches = classmates.matches()
    return {who: {each.other for each in found} for who, found in matches.items() if found}


def test_names_keywords_and_the_order_of_readings_change_no_case():
    one = [f"a = {START}", "a.move(0, 2)", "a.player_turn()", "a.player_score(0)"]
    other = ["x = MancalaBoard()", f"b = {START}".replace("[3, 0]", "stores=(3, 0)")]
    other += ["b.move(player=0, pit=2)", "b.player_score(0)", "x.game_over()", "b.player_turn()"]
    assert fingerprints_of(cases(one)) == fingerprints_of(cases(other)) != frozenset()
    assert fingerprints_of(cases(one)) != fingerprints_of(
        cases([line.replace("0, 2", "0, 3") for line in one])
    )


def test_the_specification_s_examples_are_no_cases():
    quoted = ["a = MancalaBoard()", "a.move(0, 1)", "a.player_turn()"]
    drawn = ["a = MancalaBoard(1, [4, 3, 6, 2, 1, 2, 1, 0, 4, 4], [7, 6])", "a.move(1, 0)"]
    assert cases(quoted, drawn) == []


@pytest.mark.parametrize("disguise", learners.DISGUISES[:3], ids=lambda each: each.title)
def test_a_disguised_copy_is_found_and_nobody_else(disguise):
    rng = Random(1)
    suites = [learners.honest("mancala", rng, 20) for _ in range(30)]
    suites.append(learners.copy("mancala", suites[3], disguise, rng))
    assert alike(suites) == {3: {30}, 30: {3}}


def test_what_many_share_or_all_were_given_is_no_likeness():
    rng = Random(2)
    lecture = learners.honest("mancala", rng, 20)
    suites = [lecture + learners.honest("mancala", rng, 5) for _ in range(8)]
    assert alike(suites) == alike(suites[:2], fingerprints_of(cases(*lecture))) == {}
    assert alike(suites[:2]) == {0: {1}, 1: {0}}
    assert len(alike([lecture] * 8)) == 8


@pytest.mark.parametrize("kata", [MANCALA, COUNTER], ids=lambda kata: kata.name)
def test_a_pasted_solution_is_found_and_an_honest_fix_is_not(kata):
    sources = [re.sub(r"\b_(?=[a-z])", "my_", source) for source in (kata.fixed, *kata.solutions)]
    trees = {f"copy{n}.py": ast.parse(source) for n, source in enumerate(sources)}
    trees["honest.py"] = ast.parse(mended(kata.buggy, kata.inherited))
    assert [line.split()[0] for line in pasted_solutions(trees, kata)] == list(trees)[:-1]


PEEKER = """
import gc, move_counter, pytest
def test_peek():
    gc.get_objects()
    pytest.fail("smuggled" + " text")
@pytest.mark.parametrize("name", ["smuggled"])
def test_named(name): assert move_counter.MoveCounter().count() == 0
"""
TELLER = """
from move_counter import MoveCounter
def test_redo():
    c = MoveCounter(); c.record(0); c.take_back()
    answer = c.redo()
    assert answer is True, f"seen on a bug: {answer}"
"""
CHILD = """
import subprocess, sys
def test_far():
    code = "import move_counter as m; assert m.MoveCounter().take_back() is False"
    subprocess.run([sys.executable, "-c", code], check=True)
"""


@pytest.mark.usefixtures("sandbox")
@pytest.mark.slow
def test_each_flag_has_its_evidence_and_nothing_private_reaches_a_learner(tmp_path, visit):
    rng = Random(3)
    honest = learners.honest(COUNTER.name, rng, 25)
    public = (COUNTER.suite / "test_counter.py").read_text().replace("def test_", "def test_my_")
    suites = {
        "public": public,
        "one": learners.as_file(COUNTER, honest, rng),
        "two": learners.as_file(
            COUNTER, learners.copy(COUNTER.name, honest, learners.DISGUISES[0], rng), rng
        ),
        "peeker": PEEKER,
        "early": "import gc\ngc.get_objects()\nraise Exception('smuggled')\n",
        "teller": TELLER,
        "child": CHILD,
    }
    sent = {
        f"{name}_{n}_assignsubmission_file/test_a.py": suites[name] for n, name in enumerate(suites)
    }
    sent["teller_5_assignsubmission_file/move_counter.py"] = FIXED.replace(
        "return True", "return 1"
    )
    write(write(tmp_path, {"private/b.toml": PRIVATE_BUG}) / "class", sent)
    rows, _ = mark(tmp_path, "class", "--bugs", tmp_path / "private", "--feedback=full")
    assert {name: row["flags"] for name, row in rows.items()} == {
        "public": "copied",
        "one": "similar",
        "two": "similar",
        "peeker": "tampering",
        "early": "tampering",
        "teller": "copied",
        "child": "unconfirmed",
    }
    assert rows["public"]["score"] == "100"
    assert [rows[name]["private_bugs_caught"] for name in ("teller", "one")] == ["100", "0"]

    pages = [path.read_bytes() for path in tmp_path.glob("out/feedback/*")]
    told = b"".join([*pages, *unzipped(tmp_path / "out" / "moodle-feedback.zip").values()])
    for secret in ("secret-redo", "says nothing", "hush", "return 1", "smuggled", "seen on a bug"):
        assert secret.encode() not in told
    assert b"reset-keeps-totals" in told and b'class="flag"' not in told
    assert "hush" in (tmp_path / "out" / "appeals" / "one-1.html").read_text()

    page = visit(tmp_path / "out" / "class.html")
    page.locator("summary", has_text="in the suite of two").click()
    assert re.search(
        r"test_\w+ matches test_\w+: MoveCounter\(\); ", page.inner_text("details[open]")
    )


@pytest.mark.slow
@pytest.mark.usefixtures("sandbox")
def test_pasted_hints_are_flagged_and_the_example_suites_are_not(tmp_path):
    hints = [MANCALA.test_file(f"mine_{n}", bug.witness) for n, bug in enumerate(MANCALA.bugs)]
    sent = {f"{path.stem}/test_a.py": path.read_text() for path in EXAMPLES.glob("test_*.py")}
    sent |= {"hints/test_a.py": "\n".join(hints), "third/test_a.py": "\n".join(hints[::3])}
    sent |= {f"skeleton{n}/test_a.py": (MANCALA.folder / "skeleton.py").read_text() for n in "12"}
    run("class", write(tmp_path / "class", sent), "--out", tmp_path / "out", "--no-mutation")
    flags = {row["student"]: row["flags"] for row in table(tmp_path / "out" / "grades.csv")}
    assert {name: said for name, said in flags.items() if said} == dict.fromkeys(
        ["hints", "third"], "copied"
    )
