"""Weak on purpose: its one position cannot tell right code from wrong."""

from five_in_a_row import Board


def test_a_brick_is_counted():
    board = Board()
    board.set(0, "X")
    assert board.brick_count(0) == 1
