"""A counter that indexes a game's record, so that moves can be taken back and redone."""

_SIDES = (0, 1)


class MoveCounter:
    """A count and a total for each side. A total marks how far the record goes."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget every move."""
        self._counts = [0, 0]
        self._totals = [0, 0]
        self._movers: list[int] = []

    def count(self, side: int | None = None) -> int:
        """Return how many moves stand played, by one side or by both."""
        return _figure(self._counts, side)

    def total(self, side: int | None = None) -> int:
        """Return how many moves are on record, for one side or for both."""
        return _figure(self._totals, side)

    def record(self, side: int) -> None:
        """Count a new move, and forget whatever had been taken back."""
        _check(side)
        self._movers[self.count() :] = [side]
        self._counts[side] += 1
        self._totals = list(self._counts)

    def take_back(self) -> bool:
        """Step back over one move and return True, or return False at the start."""
        if self.count() == 0:
            return False
        self._counts[self._movers[self.count() - 1]] -= 1
        return True

    def redo(self) -> bool:
        """Step forward over one move and return True, or return False at the end."""
        if self.count() == self.total():
            return False
        self._counts[self._movers[self.count()]] += 1
        return True

    def to_end(self) -> None:
        """Step forward over every move that was taken back."""
        self._counts = list(self._totals)


def _figure(by_side: list[int], side: int | None) -> int:
    if side is None:
        return sum(by_side)
    _check(side)
    return by_side[side]


def _check(side: object) -> None:
    if not isinstance(side, int) or side not in _SIDES:
        raise ValueError(f"a side must be 0 or 1, not {side!r}")
