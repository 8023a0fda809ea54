"""Weak on purpose: it runs every line, but holds the code to only some of each rule."""

import pytest
from mancala import MancalaBoard


def test_a_move_passes_the_store():
    board = MancalaBoard()
    assert board.move(0, 2) is True
    assert board.player_score(0) == 1 and board.player_turn() == 1


def test_a_steal_empties_the_facing_pit():
    board = MancalaBoard(0, [1, 0, 4, 4, 4, 4, 4, 4, 4, 4], [0, 0])
    board.move(0, 0)
    assert board.pit_stone_count(1, 3) == 0


def test_what_is_refused():
    board = MancalaBoard(0, [0, 4, 4, 4, 4, 4, 4, 4, 4, 4], [0, 0])
    assert not any(board.move(player, pit) for player, pit in [(0, 9), (1, 0), (0, 0)])
    assert board.player_score(2) == board.pit_stone_count(2, 0) == -1


@pytest.mark.parametrize("position", [(2,), (0, []), (0, [-1] * 10)])
def test_an_impossible_position(position):
    with pytest.raises(ValueError):
        MancalaBoard(*position)


def test_a_reset_board_is_drawn_like_a_new_one():
    board = MancalaBoard()
    board.reset_board()
    assert str(board) == str(MancalaBoard()) and not board.game_over()
