"""An example suite, written to be like a careful first attempt. It has gaps on purpose."""

import pytest
from mancala import MancalaBoard


def pits(board):
    return [board.pit_stone_count(player, pit) for player in (0, 1) for pit in range(5)]


def scores(board):
    return [board.player_score(0), board.player_score(1)]


def test_default_board():
    board = MancalaBoard()
    assert pits(board) == [4] * 10
    assert scores(board) == [0, 0]
    assert board.player_turn() == 0
    assert not board.game_over()


def test_set_board():
    board = MancalaBoard(1, [1, 2, 3, 4, 5, 6, 7, 8, 9, 0], [3, 2])
    assert pits(board) == [1, 2, 3, 4, 5, 6, 7, 8, 9, 0]
    assert scores(board) == [3, 2]
    assert board.player_turn() == 1


def test_set_board_with_a_bad_turn():
    with pytest.raises(ValueError):
        MancalaBoard(2, [4] * 10, [0, 0])


def test_drawing():
    board = MancalaBoard(0, [1, 2, 3, 4, 5, 4, 4, 4, 4, 4], [3, 2])
    assert board.to_string().splitlines()[3:6] == [
        "|   | 5 | 4 | 3 | 2 | 1 |   |",
        "| 3 |-------------------| 2 |",
        "|   | 4 | 4 | 4 | 4 | 4 |   |",
    ]
    assert str(board) == board.to_string()


def test_reset():
    board = MancalaBoard(1, [1] * 10, [12, 18])
    board.reset_board()
    assert pits(board) == [4] * 10
    assert scores(board) == [0, 0]
    assert board.player_turn() == 0


def test_basic_move():
    board = MancalaBoard()
    assert board.move(0, 0)
    assert pits(board) == [0, 5, 5, 5, 5, 4, 4, 4, 4, 4]
    assert board.player_turn() == 1


def test_basic_move_by_the_second_player():
    board = MancalaBoard(1, [4] * 10, [0, 0])
    assert board.move(1, 0)
    assert pits(board) == [4, 4, 4, 4, 4, 0, 5, 5, 5, 5]
    assert board.player_turn() == 0


def test_scoring_move():
    board = MancalaBoard()
    board.move(0, 3)
    assert pits(board) == [4, 4, 4, 0, 5, 5, 5, 4, 4, 4]
    assert scores(board) == [1, 0]


def test_the_other_store_is_skipped():
    board = MancalaBoard(0, [4, 4, 4, 4, 7, 4, 4, 4, 4, 4], [0, 0])
    board.move(0, 4)
    assert scores(board) == [1, 0]


def test_double_move():
    board = MancalaBoard()
    board.move(0, 1)
    assert scores(board) == [1, 0]
    assert board.player_turn() == 0


def test_double_move_by_the_second_player():
    board = MancalaBoard(1, [4] * 10, [0, 0])
    board.move(1, 1)
    assert scores(board) == [0, 1]
    assert board.player_turn() == 1


def test_steal():
    board = MancalaBoard(0, [1, 0, 4, 4, 4, 4, 4, 4, 6, 4], [0, 0])
    board.move(0, 0)
    assert pits(board) == [0, 0, 4, 4, 4, 4, 4, 4, 0, 4]
    assert scores(board) == [7, 0]


def test_no_steal_on_the_other_side():
    board = MancalaBoard(0, [4, 4, 4, 4, 3, 4, 0, 4, 4, 4], [0, 0])
    board.move(0, 4)
    assert scores(board) == [1, 0]


def test_cannot_move_without_stones():
    board = MancalaBoard(0, [1, 1, 0, 0, 0, 0, 0, 0, 0, 0], [20, 18])
    board.move(0, 0)
    assert board.player_turn() == 0


def test_cannot_move_out_of_turn():
    board = MancalaBoard()
    assert not board.move(1, 0)
    assert pits(board) == [4] * 10


def test_cannot_move_from_an_empty_pit():
    assert not MancalaBoard(0, [0] + [4] * 9, [2, 2]).move(0, 0)


def test_game_over():
    assert MancalaBoard(0, [0] * 10, [22, 18]).game_over()


def test_score_of_a_bad_player():
    assert MancalaBoard().player_score(2) == -1


def test_count_of_a_bad_pit():
    assert MancalaBoard().pit_stone_count(0, 5) == -1


def test_move_from_a_bad_pit():
    assert not MancalaBoard().move(0, 5)
