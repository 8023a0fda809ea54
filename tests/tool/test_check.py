"""`bugkata check` on correct, part-mended and broken boards."""

from functools import partial
from random import Random

import pytest

from benchmarks.plain import pytest_loop
from bugkata.calls.comparer import Comparer, in_process
from bugkata.calls.player import load
from bugkata.calls.scenarios import compiled
from bugkata.grade import check as checking
from bugkata.grade.by_scenarios import scenarios_of
from bugkata.kata import manifest
from bugkata.kata.bugs import Replacement, mended

from .commands import report, write


def check(folder, source, *flags, status=1):
    return report(
        "check", write(folder, {"mancala.py": source}) / "mancala.py", *flags, status=status
    )


def test_any_correct_board_is_accepted(tmp_path, board_kata):
    for source in [*board_kata.solutions, mended(board_kata.buggy, board_kata.inherited)]:
        result = check(tmp_path, source, status=0)
        assert (result["correct"], result["remaining"], result["findings"]) == (True, [], [])


@pytest.mark.slow
@pytest.mark.parametrize("size", [0, 6, 12])
def test_just_the_unmended_defects_remain(tmp_path, board_kata, size):
    defects = board_kata.inherited
    picked = {name for d in Random(size).sample(defects, size) for name in [d.id, *d.needs]}
    source = mended(board_kata.buggy, [d for d in defects if d.id in picked])
    main = write(tmp_path, {"mancala.py": source}) / "mancala.py"
    remaining = checking.check(board_kata, main, thorough=False).remaining
    assert remaining == [d for d in defects if d.id not in picked]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("range(self._take(player, pit))", "range(min(self._take(player, pit), 23))", "lap"),
        ("self._stores = list(stores)", "type(self)._stores = list(stores)", "own-state"),
        ("facing = PIT_SLOTS - 1 - pit", "facing = 4 - pit + 0 // (pit - 3)", "steal"),
        ("facing = PIT", "while pit == 3: pass\n        facing = PIT", "steal"),
    ],
    ids=["third lap", "leaking state", "exception", "hang"],
)
def test_a_new_fault_gets_its_rule_and_a_short_witness(tmp_path, board_kata, old, new, rule):
    source = board_kata.fixed.replace(old, new)
    witnesses = {each["rule"]: each["witness"] for each in check(tmp_path, source)["findings"]}
    assert len(witnesses[rule].splitlines()) < 12
    if "while" not in new:
        suite = write(tmp_path, {"test_a.py": witnesses[rule]}) / "test_a.py"
        on_fixed, on_faulty = pytest_loop(suite, "mancala", [board_kata.fixed, source], jobs=2)
        assert on_faulty and not on_fixed


def faults(kata, source):
    def module(text):
        return in_process(partial(load, "mancala", compiled("mancala", text)))

    return Comparer(scenarios_of(kata.reference), module(source)).by_rule(module(kata.buggy))


WRONG_FACING = ("PIT_SLOTS - 1 - pit", "PIT_SLOTS - 2 - pit")


@pytest.mark.parametrize(
    ("edits", "rules"),
    [
        ([WRONG_FACING], {"steal"}),
        ([("self._stores[player] += 1", "self._stores[player] += 2")], {"store"}),
        ([WRONG_FACING, ("if last == _STORE else", "if last < 0 else")], {"steal", "extra-turn"}),
        ([("        return True", "        return [True][self._stores[player] // 6]")], {"sow"}),
        (
            [
                (
                    "if not _is_pit(player, pit):\n            return F",
                    "if pit not in range(5) or player not in (0, 1):\n            return F",
                )
            ],
            {"bad-move"},
        ),
    ],
    ids=["steal", "store", "two faults", "an exception in many positions", "a float"],
)
def test_each_fault_gives_one_rule(board_kata, edits, rules):
    source = board_kata.fixed
    for old, new in edits:
        source = Replacement(old, new).apply(source)
    assert {finding["rule"] for finding in faults(board_kata, source)} == rules


@pytest.mark.slow
def test_a_fault_of_the_learners_own_is_shown_at_once_among_inherited_ones(tmp_path, board_kata):
    source = Replacement("self._pits[facing] + 1", "self._pits[facing] + 2").apply(board_kata.buggy)
    result = check(tmp_path, source, "--feedback=rules")
    shown = [each["rule"] for each in result["findings"] if each["witness"]]
    assert "steal" in shown and len(shown) <= 2
    assert len(result["findings"]) > 5 and len(result["remaining"]) == 18


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def (", "syntax error on line 1"),
        ("\nimport nothing", "line 2 raises ModuleNotFoundError"),
        ("", "no class MancalaBoard"),
        ("class MancalaBoard: pass", "lacks the method reset_board()"),
        ("import os; os._exit(0)", "exits the Python interpreter"),
        ("input()", "keyboard input"),
    ],
)
def test_an_unusable_board_gets_a_message(tmp_path, source, message):
    result = check(tmp_path, source)
    assert message in result["message"]
    assert len(result["remaining"]) == 18


@pytest.mark.slow
def test_feedback_withholds_ids_and_witnesses(tmp_path):
    bugs = manifest.load("move-counter").bugs
    source = next(bug.source for bug in bugs if bug.id == "reset-keeps-totals")
    command = ["check", write(tmp_path, {"move_counter.py": source}), "--kata=move-counter"]
    result = report(*command, "--feedback=rules", status=1)
    assert result["remaining"] == [None]
    assert [(each["rule"], each["witness"]) for each in result["findings"]] == [("reset", None)]
    assert report(*command, "--feedback=score", status=1)["findings"] == []
