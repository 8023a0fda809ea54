"""The drawing, which to_string() and str() must both give."""

import pytest

from .position import EMPTY, OPENING, P1, P2, Position

pytestmark = pytest.mark.parametrize(
    "draw", [lambda board: board.to_string(), str], ids=["to_string", "str"]
)

PICTURE = """\
P1          PITS
      5   4   3   2   1
/---------------------------\\
|   |12 | 4 | 3 | 2 | 1 |   |
|11 |-------------------| 9 |
|   | 5 | 6 | 7 | 8 | 0 |   |
\\---------------------------/
      1   2   3   4   5
             PITS          P2
"""


@pytest.mark.parametrize("turn", [P1, P2], ids=["P1 to move", "P2 to move"])
def test_whole_drawing(mancala, draw, turn):
    position = Position(turn, [1, 2, 3, 4, 12], [5, 6, 7, 8, 0], (11, 9))
    assert draw(position.board(mancala)) == PICTURE


STORE_ROWS = {
    (0, 0): "| 0 |-------------------| 0 |",
    (10, 9): "|10 |-------------------| 9 |",
    (9, 10): "| 9 |-------------------|10 |",
    (99, 11): "|99 |-------------------|11 |",
    (100, 123): "|100 |-------------------|123 |",
}


@pytest.mark.parametrize("stores", STORE_ROWS, ids=str)
def test_stores_are_right_aligned_in_two_columns(mancala, draw, stores):
    board = Position(P1, EMPTY, EMPTY, stores).board(mancala)
    assert draw(board).splitlines()[4] == STORE_ROWS[stores]


def test_three_digits_widen_a_row_of_pits(mancala, draw):
    board = Position(P1, [9, 10, 100, 10, 9], [123, 99, 10, 9, 0]).board(mancala)
    top, _, bottom = draw(board).splitlines()[3:6]
    assert top == "|   | 9 |10 |100 |10 | 9 |   |"
    assert bottom == "|   |123 |99 |10 | 9 | 0 |   |"


def test_drawing_follows_the_play(mancala, draw):
    board = OPENING.board(mancala)
    draw(board)
    board.move(P1, 2)
    assert draw(board).splitlines()[3:6] == [
        "|   | 5 | 5 | 0 | 4 | 4 |   |",
        "| 1 |-------------------| 0 |",
        "|   | 5 | 4 | 4 | 4 | 4 |   |",
    ]
