"""Building a board, dropping bricks, reading them back and drawing them."""

import pytest

from .position import BAD_COLUMNS, DRAWN, EMPTY, EMPTY_ROW, play, read, rows

X_WINS = [0, 1, 0, 1, 0, 1, 0, 2, 0]


def test_a_new_board_is_empty(five_in_a_row):
    board = five_in_a_row.Board()
    assert read(board) == EMPTY
    assert board.game_over() is False
    assert board.brick_at(0, 5) is None


def test_setup_plays_the_columns_in_turn(five_in_a_row):
    board = five_in_a_row.Board([3, 3, 0])
    assert rows(board)[4:] == ["...O...", "X..X..."]
    assert board.player_turn() == "O"


REFUSED = {
    **{f"column {index!r}": [0, index] for index in BAD_COLUMNS},
    "a full column": [2] * 7,
    "a drop after the win": [*X_WINS, 3],
}


@pytest.mark.parametrize("columns", REFUSED.values(), ids=REFUSED)
def test_setup_raises_for_a_refused_drop(five_in_a_row, columns):
    with pytest.raises(ValueError):
        five_in_a_row.Board(columns)


def test_boards_share_nothing(five_in_a_row):
    columns = []
    played, other = five_in_a_row.Board(columns), five_in_a_row.Board()
    played.set(0, "X")
    assert columns == []
    assert read(other) == read(five_in_a_row.Board()) == EMPTY


@pytest.mark.parametrize("columns", [[4], X_WINS, DRAWN], ids=["O to move", "a win", "a draw"])
def test_reset_empties_the_board(five_in_a_row, columns):
    board = play(five_in_a_row, columns)
    board.reset_board()
    assert read(board) == EMPTY


@pytest.mark.parametrize("index", range(7))
def test_the_first_brick_falls_to_the_bottom(five_in_a_row, index):
    board = play(five_in_a_row, [index])
    assert rows(board) == [EMPTY_ROW] * 5 + ["." * index + "X" + "." * (6 - index)]
    assert board.brick_count(index) == 1


def test_bricks_stack_up_to_the_top(five_in_a_row):
    board = play(five_in_a_row, [6] * 6)
    assert [board.brick_at(6, row) for row in range(6)] == ["O", "X", "O", "X", "O", "X"]
    assert board.brick_count(6) == 6
    assert board.game_over() is False


def test_the_players_alternate(five_in_a_row):
    turns = [play(five_in_a_row, [0, 1, 2][:drops]).player_turn() for drops in range(4)]
    assert turns == ["X", "O", "X", "O"]


DROPS = {
    "turns: O first": ([], 0, "O"),
    "turns: X twice": ([0], 1, "X"),
    "full-column: a seventh brick": ([3] * 6, 3, "X"),
    "game-over: the loser": (X_WINS, 5, "O"),
    "game-over: the winner": (X_WINS, 5, "X"),
    "game-over: a full board": (DRAWN, 0, "X"),
    **{f"bad-drop: column {index!r}": ([], index, "X") for index in BAD_COLUMNS},
    **{f"bad-drop: brick {brick!r}": ([], 0, brick) for brick in ("x", "", "XO", None)},
}


@pytest.mark.parametrize(("columns", "index", "brick"), DROPS.values(), ids=DROPS)
def test_a_refused_drop_changes_nothing(five_in_a_row, columns, index, brick):
    board = play(five_in_a_row, columns)
    assert board.set(index, brick) is False
    assert read(board) == read(play(five_in_a_row, columns))


@pytest.mark.parametrize("index", BAD_COLUMNS, ids=repr)
def test_a_bad_column_has_no_height(five_in_a_row, index):
    assert play(five_in_a_row, range(7)).brick_count(index) == -1


def test_there_is_no_brick_outside_the_board(five_in_a_row):
    board = play(five_in_a_row, [*range(7), 0, 0, 0, 0, 0])
    assert all(board.brick_at(index, 5) is None for index in BAD_COLUMNS)
    assert all(board.brick_at(0, row) is None for row in (-6, -1, 6, None, "5", 5.0))


PICTURE = """\
 1 2 3 4 5 6 7
|. . . . . . .|
|. . . . . . .|
|. . . . . . .|
|. . . . . . .|
|. . . O . . .|
|X . . X . . O|
+-------------+
"""


@pytest.mark.parametrize("draw", [lambda board: board.to_string(), str], ids=["to_string", "str"])
def test_drawing(five_in_a_row, draw):
    assert draw(play(five_in_a_row, [3, 3, 0, 6])) == PICTURE
