"""Your tests of the Mancala board. This skeleton is weak on purpose: it has one test.

Take the expected values from SPEC.md, never from what the board answers.
"""

from mancala import MancalaBoard


def pits(board, player):
    return [board.pit_stone_count(player, pit) for pit in range(5)]


class TestDefaultBoard:
    """Rules: opening, drawing, game-over."""


class TestSetBoard:
    """Rules: setup, setup-errors, own-state, drawing, game-over."""


class TestReset:
    """Rule: reset."""


class TestBasicMove:
    """Rules: sow, next-turn."""

    def test_each_following_pit_gets_one_stone(self):
        # A position,
        board = MancalaBoard(0, [2, 4, 4, 4, 4, 4, 4, 4, 4, 4], [0, 0])
        # a move,
        assert board.move(0, 0) is True
        # and the position that the rules promise.
        assert pits(board, 0) == [0, 5, 5, 4, 4]
        assert pits(board, 1) == [4, 4, 4, 4, 4]
        assert board.player_turn() == 1


class TestScoringMove:
    """Rules: store, lap."""


class TestDoubleMove:
    """Rule: extra-turn."""


class TestSteal:
    """Rule: steal."""


class TestCantMove:
    """Rules: lost-turn, out-of-turn, empty-pit."""


class TestBadParameters:
    """Rules: score, pit-count, bad-move."""
