"""A game's moves and captures, in arrays that the corrected move counter indexes."""

from itertools import zip_longest

from fixed.move_counter import MoveCounter


class Record:
    def __init__(self) -> None:
        self.counter = MoveCounter()
        self._moves: list[tuple[int, int]] = []
        self._by_side: list[list[tuple[int, int]]] = [[], []]

    def add(self, side: int, place: int, captured: int) -> None:
        """Note a move. It takes the place of whatever had been undone."""
        self._moves[self.counter.count() :] = [(side, place)]
        self._by_side[side][self.counter.count(side) :] = [(place, captured)]
        self.counter.record(side)

    def played(self) -> list[tuple[int, int]]:
        """List the side and place of each move that stands."""
        return self._moves[: self.counter.count()]

    def table(self, players: tuple[str, str], noun: str, has_captures: bool) -> str:
        sides = [self._by_side[side][: self.counter.count(side)] for side in (0, 1)]
        columns = [
            [f"{noun} {place + 1}" + (f", captured {n}" if n else "") for place, n in moves]
            for moves in sides
        ]
        rows: list[tuple[object, ...]] = [
            ("", *players),
            *((n, *row) for n, row in enumerate(zip_longest(*columns, fillvalue=""), 1)),
            ("moves", *map(len, sides)),
        ]
        if has_captures:
            rows.append(("captured", *(sum(n for _, n in moves) for moves in sides)))
        return "\n".join("{:>8}  {:<20}{}".format(*row).rstrip() for row in rows)
