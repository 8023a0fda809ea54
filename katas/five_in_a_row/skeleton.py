"""Your tests of the five-in-a-row board. This skeleton is weak on purpose: it has one test.

Take the expected values from SPEC.md, never from what the board answers.
"""

from five_in_a_row import Board


class TestNewBoard:
    """Rules: setup, own-state, reset."""


class TestDrop:
    """Rules: drop, turns, count, cell."""

    def test_the_first_brick_falls_to_the_bottom(self):
        # A position,
        board = Board()
        # a drop,
        assert board.set(3, "X") is True
        # and the position that the rules promise.
        assert board.brick_at(3, 5) == "X"
        assert board.brick_count(3) == 1


class TestRefusedDrop:
    """Rules: bad-drop, full-column, turns."""


class TestLines:
    """Rule: win."""


class TestGameOver:
    """Rule: game-over."""


class TestDrawing:
    """Rule: drawing."""
