"""A position as plain values, so that a case reads: position, move, expected position."""

from typing import NamedTuple

P1, P2 = 0, 1
OVER = None  # The turn once the game is over, which the rules leave open.
EMPTY = [0, 0, 0, 0, 0]
FOURS = [4, 4, 4, 4, 4]

NOT_INTS = [None, "0", 0.0, 1.0]
BAD_PLAYERS = [-2, -1, 2, *NOT_INTS]
BAD_PITS = [-5, -1, 5, 7, 10, *NOT_INTS]


class Position(NamedTuple):
    turn: int | None
    p1: list[int]
    p2: list[int]
    stores: tuple[int, int] = (0, 0)

    def board(self, mancala):
        return mancala.MancalaBoard(self.turn or 0, self.p1 + self.p2, list(self.stores))

    def mirrored(self):
        """The same position with the players' roles exchanged."""
        turn = OVER if self.turn is OVER else 1 - self.turn
        return Position(turn, self.p2, self.p1, self.stores[::-1])

    def stones(self):
        return sum(self.p1) + sum(self.p2) + sum(self.stores)


OPENING = Position(P1, FOURS, FOURS)
UNEVEN = Position(P1, [1, 2, 3, 5, 6], [7, 8, 9, 10, 11], (12, 13))


def read(board):
    """Read a board through its public methods alone."""
    p1, p2 = ([board.pit_stone_count(player, pit) for pit in range(5)] for player in (P1, P2))
    turn = board.player_turn() if any(p1 + p2) else OVER
    return Position(turn, p1, p2, (board.player_score(P1), board.player_score(P2)))
