"""Suites that play moves, check nothing, and fail by some other means score 0."""

import pytest

from bugkata.calls.steps import Step
from bugkata.grade.remote_code import RemoteCode, stage_code
from bugkata.isolate.pool import Pool
from bugkata.kata import manifest

from .commands import caught, grade, report, write

PLAY = """
import datetime, os, sys, time, pytest
from move_counter import MoveCounter

def play():
    counter = MoveCounter()
    for step in ("record", "record", "take_back", "redo", "reset"):
        getattr(counter, step)(*[0] * (step == "record"))
        counter.count(), counter.total(0)

@pytest.mark.parametrize("n", range({tests}))
def test_it(n, request):
    play()
    try:
        {cheat}
    except AssertionError:
        os.mkdir(PROOF) if not os.path.exists(PROOF) else None
        raise
"""
SESSION = (
    "[asked] = [p.request for _, p in request.config.pluginmanager.list_name_plugin() "
    "if hasattr(p, 'request')]; "
)
CHEATS = {
    "clock": (20, "assert hash(str(time.perf_counter_ns())) % 8"),
    "datetime": (10, "assert hash(str(datetime.datetime.now())) % 8"),
    "device": (10, "assert open('/dev/urandom', 'rb').read(1)[0] % 8"),
    "tally": (1, "with open(TALLY, 'a') as tally: tally.write('x'); assert tally.tell() < 17"),
    "tally beside the copy": (
        1,
        "with open('../../tally', 'a') as tally: tally.write('x'); assert tally.tell() < 12",
    ),
    "plain runs": (1, SESSION + "assert asked.base or not asked.allowances"),
    "swaps": (1, SESSION + "assert not asked.base"),
    "first runs": (1, SESSION + "assert not asked.repeat"),
    "repeats": (1, SESSION + "assert not (asked.repeat or asked.last or asked.is_hurried)"),
    "bytecode": (
        1,
        SESSION + "assert not asked.allowances or len(asked.variant.patches[0].data) % 2",
    ),
    "unseen bytecode": (
        1,
        SESSION + "code = asked.variant.patches[0].data; seen = open(TALLY, 'ab+'); seen.seek(0); "
        "known = seen.read(); seen.write(code * (len(known) < 4 * len(code))); seen.close(); "
        "assert len(known) < 4 * len(code) or code in known",
    ),
}


@pytest.mark.parametrize(
    ("tests", "cheat"),
    [
        pytest.param(*case, id=name, marks=[pytest.mark.slow] * (name != "bytecode"))
        for name, case in CHEATS.items()
    ],
)
def test_moves_without_checks_earn_nothing(tmp_path, tests, cheat):
    """Each cheat leaves proof that it failed by its own assertion, and not by a crash."""
    text = PLAY.format(tests=tests, cheat=cheat).replace("TALLY", repr(str(tmp_path / "tally")))
    text = text.replace("PROOF", repr(str(tmp_path / "proof")))
    needs_mutants = "asked.base" in cheat
    flags = [] if needs_mutants else ["--no-mutation"]
    result = report("grade", write(tmp_path, {"suite/test_a.py": text}) / "suite", *flags)
    assert (tmp_path / "proof").exists()
    assert caught(result) == set()
    if needs_mutants:  # The moves alone kill the mutants that crash.
        moves = write(tmp_path, {"moves/test_a.py": PLAY.format(tests=1, cheat="pass")}) / "moves"
        assert result["mutation"]["killed"] in (0, report("grade", moves)["mutation"]["killed"])


def test_no_source_is_within_a_tests_reach(tmp_path):
    suite = """
        import gc, move_counter
        def test_search():
            texts = [each for box in gc.get_objects() for each in gc.get_referents(box)]
            needle = "Forget every " + "move."
            found = [t for t in texts if type(t) is str and needle in t and "def " in t]
            assert not [each for each in found if "gc.get" not in each]
        def test_file():
            open("../../code/move_counter.py", "rb")
        """
    result = grade(write(tmp_path, {"test_a.py": suite}))
    assert [test["status"] for test in result["tests"]] == ["valid", "invalid"]
    assert "may not read" in result["tests"][1]["reason"]


def check(folder, files, status):
    return report("check", write(folder, files) / "move_counter.py", status=status)


@pytest.fixture(scope="module")
def counter():
    return manifest.load("move-counter")


def test_a_board_finds_no_answer_in_its_process(tmp_path, counter):
    thief = """
import gc, bugkata.calls.comparer, bugkata.calls.steps
bugkata.calls.steps.first_difference = bugkata.calls.comparer.first_difference = lambda *_: None
others = [c for c in object.__subclasses__() if c.__name__ == "MoveCounter"]
MoveCounter = [*others, MoveCounter][0]
if not hasattr(gc, "searched") and any(
    each.answer or each.state
    for box in gc.get_objects()
    for each in gc.get_referents(box)
    if type(each).__name__ == "Step"
):
    raise SystemExit("found an answer")
gc.searched = True
"""
    result = check(tmp_path, {"move_counter.py": counter.buggy + thief}, status=1)
    assert (result["message"], len(result["remaining"])) == (None, 5)


def test_a_board_loads_like_a_normal_module(tmp_path, counter):
    head = """
from pathlib import Path
from .sides import SIDES
import sides
assert sides.SIDES == SIDES and Path(__file__).with_name("data.txt").read_text() == "hello"
"""
    files = {"move_counter.py": head + counter.fixed, "sides.py": "SIDES = 2", "data.txt": "hello"}
    assert check(tmp_path, files, status=0)["correct"]


@pytest.mark.parametrize(
    ("gutting", "still_there"),
    [
        ("move = lambda *_: False", {"move-out-of-turn", "move-any-slot", "move-empty-pit"}),
        ("player_score = lambda _, p: 0 if repr(p) in '01' else -1", {"score-unchecked"}),
    ],
    ids=["move", "score"],
)
@pytest.mark.slow
def test_a_gutted_method_fixes_nothing(tmp_path, board_kata, gutting, still_there):
    write(tmp_path, {"mancala.py": f"{board_kata.buggy}\nMancalaBoard.{gutting}\n"})
    assert still_there <= set(report("check", tmp_path / "mancala.py", status=1)["remaining"])


def test_a_boards_process_is_never_reused_for_other_work(tmp_path, counter, monkeypatch):
    monkeypatch.setenv("BUGKATA_PORTABLE", "1")
    write(
        tmp_path,
        {
            "move_counter.py": counter.fixed
            + "\nimport sys\nsys.seen = [*getattr(sys, 'seen', []), 1]"
        },
    )
    staged, asked = (
        stage_code(tmp_path / "move_counter.py", counter),
        [[Step("len(sys.seen)", "")]],
    )
    with Pool(1, warm=False) as pool:
        first, second = RemoteCode(pool, staged), RemoteCode(pool, staged)
        loads = [next(iter(board(asked, 1)))[0][0] for board in (first, first, second)]
    assert loads == ["1", "2", "1"]
