"""A board for five in a row, ported from an unfinished C++ game."""

from collections.abc import Iterable

COLUMNS = 7
ROWS = 6


class Board:
    def __init__(self, columns: Iterable[int] = ()) -> None:
        self._winner: str | None = None
        self.reset_board()
        for index in columns:
            if not self.set(index, self._turn):
                raise ValueError("that drop is not allowed")

    def reset_board(self) -> None:
        self._cells: list[list[str | None]] = [[None] * COLUMNS for _ in range(ROWS)]
        self._counts = [0] * COLUMNS
        self._turn = "X"

    def set(self, index: int, brick: str) -> bool:
        if brick not in ("X", "O") or self.game_over():
            return False
        if self._counts[index] >= ROWS:
            return False
        # The column's count tells how far the brick falls.
        row = ROWS - 1 - self._counts[index]
        self._cells[row][index] = brick
        self._counts[index] += 1
        if sum(self._counts) < ROWS * COLUMNS and self._wins(index, row, brick):
            self._winner = brick
        return True

    def brick_count(self, index: int) -> int:
        return self._counts[index]

    def brick_at(self, index: int, row: int) -> str | None:
        if not isinstance(index, int) or not isinstance(row, int):
            return None
        if 0 <= index < COLUMNS and 0 <= row < ROWS:
            return self._cells[row][index]
        return None

    def player_turn(self) -> str:
        return self._turn

    def winner(self) -> str | None:
        return self._winner

    def game_over(self) -> bool:
        return self._winner is not None or sum(self._counts) == ROWS * COLUMNS

    def to_string(self) -> str:
        text = ""
        for index in range(COLUMNS):
            text += f" {index}"
        text += "\n"
        for cells in self._cells:
            text += "|" + " ".join(cell or "." for cell in cells) + "|\n"
        return text + "+-------------+\n"

    def __str__(self) -> str:
        return self.to_string()

    def _wins(self, index: int, row: int, brick: str) -> bool:
        for step_x, step_y in [(1, 0), (0, 1), (1, -1)]:
            forward = self._count(index, row, step_x, step_y, brick)
            back = self._count(index, row, -step_x, -step_y, brick)
            length = 1 + max(forward, back)
            if length >= 4:
                return True
        return False

    def _count(self, x: int, y: int, step_x: int, step_y: int, brick: str) -> int:
        found = 0
        for _ in range(4):
            x += step_x
            y += step_y
            if x >= COLUMNS or y < 0 or y >= ROWS or self._cells[y][x] != brick:
                break
            found += 1
        return found
