"""A second correct Mancala board: one ring of twelve holes, sown by arithmetic.

It differs from the corrected board in all that the rules leave open, so a test
that leans on any of that fails on one of the two.
"""

from collections.abc import Sequence

PLAYERS = 2
PIT_SLOTS = 5
TOTAL_PITS = 10


def _whole(value: object, below: float = float("inf")) -> bool:
    return isinstance(value, int) and not isinstance(value, bool) and 0 <= value < below


class MancalaBoard:
    PLAYERS = 2
    PIT_SLOTS = 5
    TOTAL_PITS = 10

    def __init__(
        self,
        turn: int | None = None,
        pits: Sequence[int] | None = None,
        stores: Sequence[int] | None = None,
    ) -> None:
        self._calls = 0
        if turn is None and pits is None and stores is None:
            self.reset_board()
            return
        if turn is None or pits is None or stores is None or not _whole(turn, 2):
            raise ValueError("Bad set-up")
        if (len(pits), len(stores)) != (10, 2) or not all(map(_whole, [*pits, *stores])):
            raise ValueError("Bad set-up")
        self._ring = [*pits[:5], stores[0], *pits[5:], stores[1]]
        self._due = turn

    def reset_board(self) -> "MancalaBoard":
        self._ring = [4, 4, 4, 4, 4, 0] * 2
        self._due = 0
        return self

    def player_turn(self) -> int:
        able = [p for p in (self._due, 1 - self._due) if sum(self._ring[6 * p : 6 * p + 5])]
        return able[0] if able else -1

    def player_score(self, player: int) -> int:
        return self._ring[6 * player + 5] if _whole(player, 2) else -1

    def pit_stone_count(self, player: int, pit: int) -> int:
        return self._ring[6 * player + pit] if _whole(player, 2) and _whole(pit, 5) else -1

    def game_over(self) -> bool:
        return self.player_turn() == -1

    def move(self, player: int, pit: int) -> bool:
        self._calls += 1
        stones = self.pit_stone_count(player, pit)
        if stones < 1 or player != self.player_turn():
            return False
        start, store = 6 * player + pit, 6 * player + 5
        path = [h % 12 for h in range(start + 1, start + 13) if h % 12 != (store + 6) % 12]
        laps, rest = divmod(stones, 11)
        self._ring[start] = 0
        for step, hole in enumerate(path):
            self._ring[hole] += laps + (step < rest)
        end = path[rest - 1]
        if store - 5 <= end < store and self._ring[end] == 1:
            self._ring[store] += 1 + self._ring[10 - end]
            self._ring[end] = self._ring[10 - end] = 0
        self._due = player if end == store else 1 - player
        return True

    def __str__(self) -> str:
        cells = [str(count).rjust(2) + " " for count in self._ring]
        lines = [
            "P1" + "PITS".rjust(14),
            "   " + "".join(label.rjust(4) for label in "54321"),
            "/" + "-" * 27 + "\\",
            "|".join(["", "   ", *cells[4::-1], "   ", ""]),
            "|".join(["", cells[5], "-" * 19, cells[11], ""]),
            "|".join(["", "   ", *cells[6:11], "   ", ""]),
            "\\" + "-" * 27 + "/",
            "   " + "".join(label.rjust(4) for label in "12345"),
            "PITS".rjust(17) + "P2".rjust(12),
        ]
        return "\n".join(lines) + "\n"

    def to_string(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return f"Ring({self._ring}, calls={self._calls})"
