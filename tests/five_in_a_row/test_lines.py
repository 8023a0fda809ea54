"""Winning lines, and lines that fall short."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from .position import DRAWN, WON_BY_THE_LAST_BRICK, play, rows

FALLING = [2, 2, 4, 1, 0, 2, 1, 5, 1, 1, 3, 2, 3, 4, 0, 6, 0, 0, 5, 3, 0, 0, 5, 1]

WINS = {
    "across, built from the left": ([0, 0, 1, 1, 2, 2, 3, 3, 4], "X"),
    "across, built from the right": ([6, 6, 5, 5, 4, 4, 3, 3, 2], "X"),
    "across, closed in the middle": ([0, 0, 1, 1, 3, 3, 4, 4, 2], "X"),
    "across, six long": ([0, 0, 1, 1, 2, 2, 4, 4, 5, 5, 3], "X"),
    "up": ([0, 1, 0, 1, 0, 1, 0, 2, 0], "X"),
    "up, to the top row": ([6, 6, 0, 6, 1, 6, 0, 6, 1, 6], "O"),
    "the falling diagonal": (FALLING, "O"),
    "the rising diagonal": ([6 - index for index in FALLING], "O"),
    "with the last free cell": (WON_BY_THE_LAST_BRICK, "O"),
}


@pytest.mark.parametrize(("columns", "brick"), WINS.values(), ids=WINS)
def test_five_in_a_line_win(five_in_a_row, columns, brick):
    board = play(five_in_a_row, columns)
    assert board.winner() == brick
    assert board.game_over() is True


NEAR_MISSES = {
    "four across": [0, 0, 1, 1, 2, 2, 3],
    "four up": [0, 1, 0, 1, 0, 1, 0],
    "five with a gap": [0, 0, 1, 1, 2, 2, 4, 4, 5],
    "five with the other brick between": [0, 3, 1, 1, 2, 2, 4, 4, 5],
    "round the left edge": [5, 5, 6, 6, 0, 0, 1, 1, 2],
    "round the right edge": [1, 1, 0, 0, 6, 6, 5, 5, 4],
}


@pytest.mark.parametrize("columns", NEAR_MISSES.values(), ids=NEAR_MISSES)
def test_anything_less_does_not_win(five_in_a_row, columns):
    board = play(five_in_a_row, columns)
    assert board.winner() is None
    assert board.game_over() is False


def test_a_full_board_without_a_line_is_a_draw(five_in_a_row):
    assert play(five_in_a_row, DRAWN[:-1]).game_over() is False
    board = play(five_in_a_row, DRAWN)
    assert board.game_over() is True
    assert board.winner() is None


def five_in_the_picture(picture):
    """Lay the rows end to end, and read along them in steps of one cell in each direction."""
    cells = "|".join(picture)
    lines = [cells[start::step] for step in (1, 7, 8, 9) for start in range(step)]
    return next((brick for brick in "XO" if any(brick * 5 in line for line in lines)), None)


quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)
games = st.permutations(list(range(7)) * 6)


@quick
@given(columns=games)
def test_the_winner_is_whoever_has_five_in_the_picture(five_in_a_row, columns):
    board = five_in_a_row.Board()
    for turn, index in enumerate(columns):
        assert board.set(index, "XO"[turn % 2]) is True
        assert board.winner() == five_in_the_picture(rows(board))
        if board.winner():
            break
    assert board.game_over() is True


@quick
@given(columns=games)
def test_a_mirrored_game_goes_the_same_way(five_in_a_row, columns):
    board, mirror = five_in_a_row.Board(), five_in_a_row.Board()
    for turn, index in enumerate(columns):
        brick = "XO"[turn % 2]
        assert board.set(index, brick) == mirror.set(6 - index, brick)
        assert board.winner() == mirror.winner()
    assert rows(mirror) == [row[::-1] for row in rows(board)]
