"""Moves. Each case is written for P1, and is played by P2 as well, in the mirror."""

import pytest

from .position import (
    BAD_PITS,
    BAD_PLAYERS,
    EMPTY,
    FOURS,
    OPENING,
    OVER,
    P1,
    P2,
    UNEVEN,
    Position,
    read,
)

for_both_players = pytest.mark.parametrize("player", [P1, P2], ids=["P1", "P2"])

MOVES = {
    "sow: one stone goes to the next pit": (
        Position(P1, [1, 1, 4, 4, 4], FOURS),
        0,
        Position(P2, [0, 2, 4, 4, 4], FOURS),
    ),
    "sow: each pit gets one stone": (
        OPENING,
        0,
        Position(P2, [0, 5, 5, 5, 5], FOURS),
    ),
    "sow: an empty pit on the way is only sown": (
        Position(P1, [3, 0, 0, 4, 4], FOURS),
        0,
        Position(P2, [0, 1, 1, 5, 4], FOURS),
    ),
    "store: a passing stone scores, and play goes on at the opponent's pit 0": (
        Position(P1, FOURS, FOURS, (2, 7)),
        3,
        Position(P2, [4, 4, 4, 0, 5], [5, 5, 4, 4, 4], (3, 7)),
    ),
    "store: the opponent's store is skipped": (
        Position(P1, [4, 4, 4, 4, 7], FOURS, (2, 7)),
        4,
        Position(P2, [5, 4, 4, 4, 0], [5, 5, 5, 5, 5], (3, 7)),
    ),
    "extra-turn: the last stone ends in the store": (
        OPENING,
        1,
        Position(P1, [4, 0, 5, 5, 5], FOURS, (1, 0)),
    ),
    "extra-turn: a single stone from the last pit": (
        Position(P1, [4, 4, 4, 4, 1], FOURS, (5, 0)),
        4,
        Position(P1, [4, 4, 4, 4, 0], FOURS, (6, 0)),
    ),
    "extra-turn: an empty pit beyond the store changes nothing": (
        Position(P1, [4, 4, 4, 2, 4], [0, 4, 4, 4, 4]),
        3,
        Position(P1, [4, 4, 4, 0, 5], [0, 4, 4, 4, 4], (1, 0)),
    ),
    "extra-turn: after a whole lap": (
        Position(P1, [4, 4, 4, 4, 12], FOURS),
        4,
        Position(P1, [5, 5, 5, 5, 1], [5, 5, 5, 5, 5], (2, 0)),
    ),
    "lap: the starting pit is sown": (
        Position(P1, [12, 4, 4, 4, 4], FOURS),
        0,
        Position(P2, [1, 6, 5, 5, 5], [5, 5, 5, 5, 5], (1, 0)),
    ),
    "lap: a second return to the starting pit steals nothing": (
        Position(P1, [4, 4, 22, 4, 4], FOURS),
        2,
        Position(P2, [6, 6, 2, 6, 6], [6, 6, 6, 6, 6], (2, 0)),
    ),
    "lap: a pit that was empty a lap ago steals nothing": (
        Position(P1, [12, 0, 4, 4, 4], FOURS),
        0,
        Position(P2, [1, 2, 5, 5, 5], [5, 5, 5, 5, 5], (1, 0)),
    ),
    "lap: three laps and a bit": (
        Position(P1, [0, 0, 0, 37, 0], [1, 0, 0, 0, 0]),
        3,
        Position(P2, [3, 3, 3, 3, 4], [5, 4, 3, 3, 3], (4, 0)),
    ),
    "steal: the stone and the facing pit go to the store": (
        Position(P1, [1, 0, 4, 4, 4], [1, 2, 3, 6, 5], (2, 7)),
        0,
        Position(P2, [0, 0, 4, 4, 4], [1, 2, 3, 0, 5], (9, 7)),
    ),
    "steal: at the last pit": (
        Position(P1, [4, 4, 2, 4, 0], [7, 2, 3, 4, 5]),
        2,
        Position(P2, [4, 4, 0, 5, 0], [0, 2, 3, 4, 5], (8, 0)),
    ),
    "steal: at the first pit, with the stone just sown opposite": (
        Position(P1, [0, 4, 4, 4, 7], [1, 2, 3, 4, 5]),
        4,
        Position(P2, [0, 4, 4, 4, 0], [2, 3, 4, 5, 0], (8, 0)),
    ),
    "steal: at the starting pit": (
        Position(P1, [4, 11, 4, 4, 4], [1, 2, 3, 4, 5]),
        1,
        Position(P2, [5, 0, 5, 5, 5], [2, 3, 4, 0, 6], (7, 0)),
    ),
    "steal: the one stone still goes when the facing pit is empty": (
        Position(P1, [4, 1, 0, 4, 4], [4, 4, 0, 4, 4]),
        1,
        Position(P2, [4, 0, 0, 4, 4], [4, 4, 0, 4, 4], (1, 0)),
    ),
    "steal: never on the opponent's side": (
        Position(P1, [4, 4, 4, 4, 3], [4, 0, 4, 4, 4]),
        4,
        Position(P2, [4, 4, 4, 4, 0], [5, 1, 4, 4, 4], (1, 0)),
    ),
    "steal: never at the opponent's first pit": (
        Position(P1, [4, 4, 4, 3, 4], [0, 4, 4, 4, 4]),
        3,
        Position(P2, [4, 4, 4, 0, 5], [1, 4, 4, 4, 4], (1, 0)),
    ),
    "steal: never at the pit after the landing pit": (
        Position(P1, [4, 4, 4, 4, 2], [4, 0, 4, 4, 4]),
        4,
        Position(P2, [4, 4, 4, 4, 0], [5, 0, 4, 4, 4], (1, 0)),
    ),
    "lost-turn: the opponent has no stones": (
        Position(P1, [1, 4, 0, 0, 0], EMPTY, (5, 6)),
        0,
        Position(P1, [0, 5, 0, 0, 0], EMPTY, (5, 6)),
    ),
    "lost-turn: a steal takes the opponent's last stones": (
        Position(P1, [1, 0, 0, 0, 2], [0, 0, 0, 3, 0]),
        0,
        Position(P1, [0, 0, 0, 0, 2], EMPTY, (4, 0)),
    ),
    "lost-turn: an extra turn with nothing to play": (
        Position(P1, [0, 0, 0, 0, 1], [0, 2, 0, 0, 3]),
        4,
        Position(P2, EMPTY, [0, 2, 0, 0, 3], (1, 0)),
    ),
    "next-turn: a stone sown across gives an empty side the turn": (
        Position(P1, [1, 0, 0, 0, 2], EMPTY),
        4,
        Position(P2, [1, 0, 0, 0, 0], [1, 0, 0, 0, 0], (1, 0)),
    ),
    "game-over: the last stone goes into the store": (
        Position(P1, [0, 0, 0, 0, 1], EMPTY, (19, 20)),
        4,
        Position(OVER, EMPTY, EMPTY, (20, 20)),
    ),
    "game-over: a steal clears the board": (
        Position(P1, [1, 0, 0, 0, 0], [0, 0, 0, 2, 0], (17, 20)),
        0,
        Position(OVER, EMPTY, EMPTY, (20, 20)),
    ),
}


def as_played_by(player, position):
    return position if player == P1 else position.mirrored()


@for_both_players
@pytest.mark.parametrize(("before", "pit", "after"), MOVES.values(), ids=MOVES)
def test_move(mancala, player, before, pit, after):
    board = as_played_by(player, before).board(mancala)
    assert board.move(player, pit) is True
    assert read(board) == as_played_by(player, after)
    assert board.game_over() is (after.turn is OVER)


def test_an_extra_turn_can_be_played(mancala):
    board = mancala.MancalaBoard()
    assert [board.move(P1, 1), board.move(P1, 0), board.move(P2, 0)] == [True, True, True]
    assert read(board) == Position(P1, [0, 1, 6, 6, 6], [0, 5, 5, 5, 5], (1, 0))


def assert_refused(mancala, position, player, pit):
    board = position.board(mancala)
    assert board.move(player, pit) is False
    assert read(board) == position


@for_both_players
def test_a_move_out_of_turn_is_refused(mancala, player):
    assert_refused(mancala, as_played_by(player, UNEVEN), 1 - player, 2)


@for_both_players
@pytest.mark.parametrize("pit", [0, 3, 4])
def test_an_empty_pit_is_refused(mancala, player, pit):
    assert_refused(mancala, as_played_by(player, Position(P1, [0, 1, 2, 0, 0], FOURS)), player, pit)


@for_both_players
@pytest.mark.parametrize("pit", BAD_PITS, ids=repr)
def test_a_bad_pit_is_refused(mancala, player, pit):
    assert_refused(mancala, as_played_by(player, UNEVEN), player, pit)


@pytest.mark.parametrize("player", BAD_PLAYERS, ids=repr)
def test_a_bad_player_is_refused(mancala, player):
    assert_refused(mancala, UNEVEN, player, 0)
    assert_refused(mancala, UNEVEN.mirrored(), player, 0)


@for_both_players
def test_no_move_is_played_once_the_game_is_over(mancala, player):
    assert_refused(mancala, Position(OVER, EMPTY, EMPTY, (22, 18)), player, 0)
