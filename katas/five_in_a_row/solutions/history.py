"""A second correct board: it keeps only the list of drops and works the rest out.

It differs from the corrected board in all that the rules leave open, so a test
that leans on any of that fails on one of the two.
"""

from collections.abc import Iterable

COLUMNS = 7
ROWS = 6

_CELLS = {(x, y) for x in range(COLUMNS) for y in range(ROWS)}
_RAYS = [
    {(x + n * dx, y + n * dy) for n in range(5)}
    for x, y in _CELLS
    for dx, dy in [(0, 1), (1, 0), (1, 1), (-1, 1)]
]
_LINES = [ray for ray in _RAYS if ray <= _CELLS]


def _whole(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


class Board:
    def __init__(self, columns: Iterable[int] | None = None) -> None:
        self._calls = 0
        self._drops: list[tuple[int, int]] = []
        if not all(self.set(x, "XO"[n % 2]) for n, x in enumerate(columns or [])):
            raise ValueError("Bad set-up")

    def reset_board(self) -> "Board":
        self._drops = []
        return self

    def set(self, index: int, brick: str) -> bool:
        self._calls += 1
        height = self.brick_count(index)
        if not 0 <= height < ROWS or brick is None or brick != self.player_turn():
            return False
        self._drops.append((index, ROWS - 1 - height))
        return True

    def brick_count(self, index: int) -> int:
        if _whole(index) and index in range(COLUMNS):
            return sum(x == index for x, _ in self._drops)
        return -1

    def brick_at(self, index: int, row: int) -> str | None:
        if _whole(index) and _whole(row) and (index, row) in self._drops:
            return "XO"[self._drops.index((index, row)) % 2]
        return None

    def player_turn(self) -> str | None:
        return None if self.game_over() else "XO"[len(self._drops) % 2]

    def winner(self) -> str | None:
        latest_movers_cells = frozenset(self._drops[::-2])
        if any(map(latest_movers_cells.issuperset, _LINES)):
            return "OX"[len(self._drops) % 2]
        return None

    def game_over(self) -> bool:
        return len(self._drops) == len(_CELLS) or bool(self.winner())

    def __str__(self) -> str:
        grid = [["."] * COLUMNS for _ in range(ROWS)]
        for n, (x, y) in enumerate(self._drops):
            grid[y][x] = "XO"[n % 2]
        rows = ["|" + " ".join(cells) + "|" for cells in grid]
        return "\n".join([" 1 2 3 4 5 6 7", *rows, "+" + "-" * 13 + "+", ""])

    def to_string(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return f"History({self._drops}, calls={self._calls})"
