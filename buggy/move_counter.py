"""A counter for taking moves back, written from a chess programmer's note."""

WHITE = 0
BLACK = 1


class MoveCounter:
    def __init__(self) -> None:
        self._side_totals = [0, 0]
        self.reset()

    def reset(self) -> None:
        self._count = 0
        self._total = 0
        self._side_counts = [0, 0]
        self._movers: list[int] = []

    def count(self, side: int | None = None) -> int:
        if side is None:
            return self._count
        self._check(side)
        return self._side_counts[side]

    def total(self, side: int | None = None) -> int:
        if side is None:
            return self._total
        return self._side_totals[side]

    def record(self, side: int) -> None:
        self._check(side)
        # A new move overwrites the record from here on.
        del self._movers[self._count :]
        self._movers.append(side)
        self._count += 1
        self._total = self._count
        self._side_counts[side] += 1
        self._side_totals[side] = self._side_counts[side]

    def take_back(self) -> bool:
        if self._count == 0:
            return False
        self._count -= 1
        side = WHITE if self._count % 2 == 0 else BLACK
        self._side_counts[side] -= 1
        return True

    def redo(self) -> bool:
        if self._count + 1 >= self._total:
            return False
        self._side_counts[self._movers[self._count]] += 1
        self._count += 1
        return True

    def to_end(self) -> None:
        self._count = self._total
        self._side_counts = list(self._side_totals)

    def _check(self, side: int) -> None:
        if not isinstance(side, int) or side not in (WHITE, BLACK):
            raise ValueError("no such side")
