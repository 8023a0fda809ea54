"""An example suite, weak on purpose: it runs every line and branch, and checks very little."""

import pytest
from mancala import MancalaBoard


def test_a_move_is_played():
    assert MancalaBoard().move(0, 3)


def test_a_steal_scores():
    board = MancalaBoard(0, [1, 0, 4, 4, 4, 4, 4, 4, 4, 4], [0, 0])
    board.move(0, 0)
    assert board.player_score(0) > 0


def test_some_moves_are_refused():
    board = MancalaBoard(0, [0] + [4] * 9, [0, 0])
    played = [board.move(0, 99), board.move(1, 0), board.move(0, 0)]
    assert not all(played)


def test_bad_parameters_give_a_number():
    board = MancalaBoard()
    assert isinstance(board.player_score(99), int)
    assert isinstance(board.pit_stone_count(99, 99), int)


def test_bad_positions_are_rejected():
    for position in [(9, [4] * 10, [0, 0]), (0, [], []), (0, [-4] * 10, [0, 0])]:
        with pytest.raises(ValueError):
            MancalaBoard(*position)


def test_a_reset_board_can_be_played():
    board = MancalaBoard(1, [1] * 10, [10, 20])
    board.reset_board()
    assert board.pit_stone_count(0, 0) > 0
    assert board.player_turn() in (0, 1)
    assert not board.game_over()


def test_the_board_is_drawn():
    assert "PITS" in str(MancalaBoard())
