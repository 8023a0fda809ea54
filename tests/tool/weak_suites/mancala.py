"""Weak on purpose: it holds the code to one rule of the specification."""

from mancala import MancalaBoard


def test_a_move_empties_its_pit():
    board = MancalaBoard()
    board.move(0, 0)
    assert board.pit_stone_count(0, 0) == 0
