"""The next step, for each kind of trouble that a learner gets into."""

import click
import pytest

from bugkata.isolate.pool import Pool
from bugkata.kata.bugs import Replacement, mended
from bugkata.learn.assess import Assessor
from bugkata.learn.progress import assess
from bugkata.learn.suspects import loops, rank
from bugkata.report.data import grade_data
from bugkata.report.page import workspace_page
from bugkata.report.screen import summary
from bugkata.suite.staging import stage

from .commands import IMPORT, RESET_TEST, write

SCORE_TEST = """
def test_bad_score():
    assert MancalaBoard().player_score(2) == -1
"""
STEAL_TEST = """
def test_steal():
    board = MancalaBoard(0, [1, 0, 4, 4, 4, 4, 4, 4, 3, 4], [0, 0])
    board.move(0, 0)
    assert board.player_score(0) == 4
"""
WRONG_TEST = """
def test_wrong():
    board = MancalaBoard()
    board.move(1, 0)
    assert board.pit_stone_count(1, 0) == 0
"""
HALF_FIX = Replacement(
    "return self._stores[player]", "return -1 if player > 1 else self._stores[player]"
)
BAD_STEAL = Replacement("self._pits[facing] + 1", "self._pits[facing] + 2")


@pytest.fixture(scope="module")
def assessor(board_kata):
    with Pool(1) as pool, Pool(1, warm=False) as board_pool:
        yield Assessor(board_kata, pool, board_pool)


@pytest.fixture
def results(assessor, tmp_path):
    def work(tests, board, feedback="rules"):
        write(tmp_path, {"test_a.py": IMPORT + tests, "mancala.py": board})
        suite = stage(tmp_path, assessor.kata)
        grade, progress = assess(assessor, suite, tmp_path / "mancala.py", False, feedback)
        return grade_data(grade, feedback, progress), grade, progress

    return work


@pytest.fixture
def step(results):
    return lambda *arguments: results(*arguments)[0]["progress"]


def line_of(source, text):
    return source[: source.index(text)].count("\n") + 1


def test_a_board_that_does_not_load_comes_first(step):
    found = step(WRONG_TEST, "def (")
    assert found["step"] == "repair" and "line 1" in found["next"]


def test_a_hang_names_the_call_and_the_loop(step, board_kata):
    source = board_kata.buggy.replace("while stones > 1:", "while stones < 2:")
    found = step(RESET_TEST + STEAL_TEST, source)
    assert found["step"] == "hang" and "board.move(0, 0) never returns" in found["next"]
    assert found["suspects"] == [line_of(source, "while stones")]


def test_a_test_that_waits_for_ever_is_told_the_wrong_answer(step, board_kata):
    test = """
def test_end():
    board = MancalaBoard(0, [0] * 10, [1, 2])
    while not board.game_over():
        board.move(0, 0)
"""
    found = step(test, board_kata.buggy)
    assert found["step"] == "hang" and "game_over() gives False" in found["evidence"][-1]


def test_a_red_test_shows_its_assertion_the_wrong_call_and_the_suspects(step, board_kata):
    found = step(RESET_TEST + WRONG_TEST, board_kata.buggy)
    assertion, call = found["evidence"]
    assert found["step"] == "red" and "assert board.player_score(0) == 0" in assertion
    assert "After board.reset_board(), board.player_score(0) gives 3" in call
    assert found["suspects"][0] == line_of(board_kata.buggy, "def reset_board") + 1


def test_a_constructor_that_should_raise_is_named(step, board_kata):
    test = "import pytest\ndef test_turn():\n    pytest.raises(ValueError, MancalaBoard, 2)\n"
    assert "MancalaBoard(2) should raise" in step(test, board_kata.buggy)["evidence"][-1]


@pytest.mark.parametrize("seen_green", [False, True])
def test_a_test_that_was_green_comes_before_other_red_ones(step, board_kata, seen_green):
    if seen_green:
        assert step(RESET_TEST + STEAL_TEST, board_kata.buggy)["test"] == "test_a.py::test_reset"
    found = step(RESET_TEST + STEAL_TEST, BAD_STEAL.apply(board_kata.buggy))
    assert (found["step"], found["test"]) == ("red", "test_a.py::test_steal")
    assert ("passed before" in found["next"]) == seen_green and "first" in found["next"]
    assert found["suspect_lines"][0].endswith(BAD_STEAL.new)


def test_a_wrong_test_is_shown_the_call_that_the_rules_refuse(results, board_kata):
    report = results(WRONG_TEST, board_kata.buggy)[0]
    assert report["progress"]["step"] == "invalid"
    assert "board.move(1, 0) is refused: see 'out-of-turn'" in report["tests"][0]["reason"]


def test_half_a_fix_is_called_incomplete(step, board_kata):
    found = step(SCORE_TEST, HALF_FIX.apply(board_kata.buggy))
    assert found["step"] == "incomplete" and "a negative number" in found["next"]
    quiet = step(SCORE_TEST, HALF_FIX.apply(board_kata.buggy), "score")
    assert quiet["step"] == "incomplete" and "'score'" not in quiet["next"]


def test_a_new_fault_that_no_test_notices_comes_with_its_calls(step, board_kata):
    found = step(RESET_TEST, BAD_STEAL.apply(mended(board_kata.buggy, board_kata.inherited)))
    assert found["step"] == "hunt" and "'steal'" in found["next"] and ".move(" in found["example"]


def test_the_screen_fits_and_the_page_shows_the_learners_own_board(
    results, board_kata, tmp_path, visit, monkeypatch
):
    monkeypatch.setenv("COLUMNS", "80")
    source = BAD_STEAL.apply(board_kata.buggy) + "# <script>alert(1)</script>\n"
    shown = results(RESET_TEST + STEAL_TEST, source)
    rows = click.unstyle(summary(shown[0])).split("\n")
    assert len(rows) <= 22 and max(map(len, rows)) <= 80
    write(tmp_path, {"page.html": workspace_page("A page", *shown)})
    page = visit(tmp_path / "page.html", width=380)
    assert "<script>" in page.inner_text("#own") and "suspect 1" in page.inner_text("#own")
    assert "rgba(235" in page.eval_on_selector(
        f'[id="own-mancala.py-{line_of(source, BAD_STEAL.new)}"]',
        "line => getComputedStyle(line).backgroundColor",
    )


def test_a_branch_that_only_red_tests_take_is_the_most_suspect():
    source = "def f(x):\n    y = x\n    if x:\n        y = 0\n    return y\n"
    red, green = [(-1, 2), (2, 3), (3, 4), (4, 5), (5, -1)], [(-1, 2), (2, 3), (3, 5), (5, -1)]
    assert [each.line for each in rank(source, [red], [green], None)] == [3, 4, 2, 5]


def test_a_while_is_suspected_of_a_hang_before_a_for():
    assert loops("for a in b:\n    while c:\n        d()\ne()\n", [3]) == [2, 1]
