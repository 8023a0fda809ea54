"""A second correct counter: one stack of moves played and one of moves taken back.

It differs from the corrected counter in all that the rules leave open, so a test
that leans on any of that fails on one of the two.
"""


class MoveCounter:
    def __init__(self) -> None:
        self.calls = 0
        self.past: list[int] = []
        self.future: list[int] = []

    def vet(self, side: object) -> None:
        self.calls += 1
        if isinstance(side, bool) or not isinstance(side, int) or not 0 <= side <= 1:
            raise ValueError("Bad input")

    def tally(self, moves: list[int], side: int | None) -> int:
        if side is not None:
            self.vet(side)
        return len([mover for mover in moves if side in (None, mover)])

    def count(self, side: int | None = None) -> int:
        return self.tally(self.past, side)

    def total(self, side: int | None = None) -> int:
        return self.tally(self.past + self.future, side)

    def record(self, side: int) -> "MoveCounter":
        self.vet(side)
        self.past.append(side)
        self.future.clear()
        return self

    def take_back(self) -> bool:
        return self.shift(self.past, self.future)

    def redo(self) -> bool:
        return self.shift(self.future, self.past)

    def shift(self, source: list[int], target: list[int]) -> bool:
        self.calls += 1
        if source:
            target.append(source.pop())
            return True
        return False

    def to_end(self) -> "MoveCounter":
        while self.redo():
            pass
        return self

    def reset(self) -> "MoveCounter":
        self.past, self.future = [], []
        return self

    def __repr__(self) -> str:
        return f"TwoStacks({self.past}, {self.future}, calls={self.calls})"
