"""Play goes on rightly from every sort of position.

A board can read as it should and still hold something wrong, which only the next move shows.
"""

import pytest

from .model import after, playable, settled
from .position import EMPTY, OPENING, P1, P2, UNEVEN, Position, read


def assert_plays_on(board, expected):
    for _ in range(3):
        assert read(board) == expected
        for pit in playable(expected)[:1]:
            assert board.move(1 - expected.turn, pit) is False
            assert board.move(expected.turn, pit) is True
            expected = after(expected, pit)
    assert read(board) == expected


def test_the_turn_passes_back_to_a_player_who_was_set_up_without_stones(mancala):
    board = mancala.MancalaBoard(P2, [0, 0, 4, 0, 0, *EMPTY], [0, 0])
    assert board.move(P1, 2) is True
    assert board.player_turn() == P2


# A set-up, and the pits that are played from it before the check begins.
SORTS = {
    "a set-up": (UNEVEN, []),
    "a set-up whose mover has no stones": (Position(P1, EMPTY, [0, 0, 4, 0, 1]), []),
    "an extra turn": (Position(P1, [0, 0, 4, 2, 0], [1, 0, 3, 0, 0]), [3]),
    "a steal": (Position(P1, [1, 0, 0, 0, 3], [2, 0, 0, 5, 0]), [0]),
    "a lap": (Position(P1, [0, 13, 0, 2, 0], [1, 0, 2, 0, 0]), [1]),
    "a lost turn": (Position(P1, [1, 1, 0, 0, 3], EMPTY), [0]),
    "a lost extra turn": (Position(P1, [0, 0, 0, 0, 1], [0, 0, 0, 4, 2]), [4]),
}


@pytest.mark.parametrize(("start", "pits"), SORTS.values(), ids=SORTS)
def test_play_goes_on_after(mancala, start, pits):
    for position in (start, start.mirrored()):
        board, expected = position.board(mancala), settled(*position)
        for pit in pits:
            board.move(expected.turn, pit)
            expected = after(expected, pit)
        assert_plays_on(board, expected)


def test_play_goes_on_after_a_reset(mancala):
    for start, _ in SORTS.values():
        for position in (start, start.mirrored()):
            board = position.board(mancala)
            board.reset_board()
            assert_plays_on(board, OPENING)
