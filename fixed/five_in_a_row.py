"""An upright board on which two players drop bricks until one has five in a line."""

from collections.abc import Iterable

COLUMNS = 7
ROWS = 6

_BRICKS = ("X", "O")
_WINNING_LENGTH = 5
_DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))


class Board:
    """A position, and the drops that lead on from it."""

    def __init__(self, columns: Iterable[int] = ()) -> None:
        """Start empty, then play the columns in turn. Raise ValueError if one is refused."""
        self.reset_board()
        for index in columns:
            if not self.set(index, self.player_turn()):
                raise ValueError(f"no brick can be dropped into column {index!r}")

    def reset_board(self) -> None:
        """Take every brick out."""
        self._stacks: list[list[str]] = [[] for _ in range(COLUMNS)]
        self._turn = _BRICKS[0]
        self._winner: str | None = None

    def set(self, index: int, brick: str) -> bool:
        """Drop a brick and return True, or change nothing and return False."""
        if not _is_index(index, COLUMNS):
            return False
        if brick != self._turn:
            return False
        if self.game_over() or self.brick_count(index) == ROWS:
            return False
        self._stacks[index].append(brick)
        if self._is_in_line(index, ROWS - self.brick_count(index)):
            self._winner = brick
        self._turn = _BRICKS[1 - _BRICKS.index(brick)]
        return True

    def brick_count(self, index: int) -> int:
        """Return a column's height, or -1 if there is no such column."""
        if not _is_index(index, COLUMNS):
            return -1
        return len(self._stacks[index])

    def brick_at(self, index: int, row: int) -> str | None:
        """Return the brick in a cell, or None if there is none. Row 0 is the top."""
        if not (_is_index(index, COLUMNS) and _is_index(row, ROWS)):
            return None
        stack, level = self._stacks[index], ROWS - 1 - row
        return stack[level] if level < len(stack) else None

    def player_turn(self) -> str:
        """Return the brick that moves next."""
        return self._turn

    def winner(self) -> str | None:
        """Return the brick that has five or more in a line, or None."""
        return self._winner

    def game_over(self) -> bool:
        """Return whether someone has won or the board is full."""
        full = all(len(stack) == ROWS for stack in self._stacks)
        return full or self._winner is not None

    def to_string(self) -> str:
        """Return the drawing of the board."""
        numbers = " ".join(str(index + 1) for index in range(COLUMNS))
        rows = "".join(f"|{self._draw_row(row)}|\n" for row in range(ROWS))
        return f" {numbers}\n{rows}+-------------+\n"

    def __str__(self) -> str:
        return self.to_string()

    def _draw_row(self, row: int) -> str:
        return " ".join(self.brick_at(index, row) or "." for index in range(COLUMNS))

    def _is_in_line(self, index: int, row: int) -> bool:
        """Return whether the brick in this cell is part of a winning line."""
        for across, down in _DIRECTIONS:
            ahead = self._run(index, row, across, down)
            behind = self._run(index, row, -across, -down)
            if behind + 1 + ahead >= _WINNING_LENGTH:
                return True
        return False

    def _run(self, index: int, row: int, across: int, down: int) -> int:
        """Count the like bricks that follow this cell, without a gap, in one direction."""
        if self.brick_at(index + across, row + down) != self.brick_at(index, row):
            return 0
        return 1 + self._run(index + across, row + down, across, down)


def _is_index(value: object, size: int) -> bool:
    return isinstance(value, int) and 0 <= value < size
