"""An example suite, weak on purpose: it hardly leaves the opening, and one test is wrong."""

from mancala import MancalaBoard


def test_a_new_board_has_four_stones_in_a_pit():
    assert MancalaBoard().pit_stone_count(0, 0) == 4


def test_a_new_game_is_not_over():
    assert not MancalaBoard().game_over()


def test_a_move_is_played():
    assert MancalaBoard().move(0, 0)


def test_a_reset_refills_a_pit():
    board = MancalaBoard()
    board.move(0, 0)
    board.reset_board()
    assert board.pit_stone_count(0, 0) == 4


def test_a_steal_needs_stones_opposite():
    board = MancalaBoard(0, [1, 0, 4, 4, 4, 4, 4, 4, 0, 4], [0, 0])
    board.move(0, 0)
    assert board.player_score(0) == 0
