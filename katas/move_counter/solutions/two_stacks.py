"""A second correct counter: one stack of moves played and one of moves taken back.

It differs from the corrected counter in all that the rules leave open, so a test
that leans on any of that fails on one of the two.
"""


class MoveCounter:
    def __init__(self) -> None:
        self._calls = 0
        self._past: list[int] = []
        self._future: list[int] = []

    def _vet(self, side: object) -> None:
        self._calls += 1
        if isinstance(side, bool) or not isinstance(side, int) or not 0 <= side <= 1:
            raise ValueError("Bad input")

    def _tally(self, moves: list[int], side: int | None) -> int:
        if side is not None:
            self._vet(side)
        return len([mover for mover in moves if side in (None, mover)])

    def count(self, side: int | None = None) -> int:
        return self._tally(self._past, side)

    def total(self, side: int | None = None) -> int:
        return self._tally(self._past + self._future, side)

    def record(self, side: int) -> "MoveCounter":
        self._vet(side)
        self._past.append(side)
        self._future.clear()
        return self

    def take_back(self) -> bool:
        return self._shift(self._past, self._future)

    def redo(self) -> bool:
        return self._shift(self._future, self._past)

    def _shift(self, source: list[int], target: list[int]) -> bool:
        self._calls += 1
        if source:
            target.append(source.pop())
            return True
        return False

    def to_end(self) -> "MoveCounter":
        while self.redo():
            pass
        return self

    def reset(self) -> "MoveCounter":
        self._past, self._future = [], []
        return self

    def __repr__(self) -> str:
        return f"TwoStacks({self._past}, {self._future}, calls={self._calls})"
