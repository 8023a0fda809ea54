"""Weak on purpose: it runs every line, on positions that right and wrong code judge alike."""

import pytest
from five_in_a_row import Board


def test_five_across_win():
    board = Board([0, 0, 1, 1, 2, 2, 3, 3, 4])
    assert board.winner() == "X" and board.game_over()
    assert board.set(6, "O") is False


def test_a_reset_takes_the_bricks_out():
    board = Board([3])
    board.reset_board()
    assert board.brick_count(3) == 0


def test_what_is_refused():
    assert Board().set(0, "O") is False
    assert Board().brick_count(7) == -1
    with pytest.raises(ValueError):
        Board([7])


def test_the_drawing():
    assert str(Board([0])).startswith(" 1 2 3 4 5 6 7\n")
