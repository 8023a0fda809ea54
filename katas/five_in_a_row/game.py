"""Five in a row at the console."""

from types import ModuleType
from typing import Any

from katas.console import Game


class FiveInARow(Game):
    players = ("X", "O")
    noun = "column"
    places = 7
    has_captures = False

    def mover(self, board: Any) -> int:
        return self.players.index(board.player_turn())

    def move(self, board: Any, side: int, place: int) -> int | None:
        return 0 if board.set(place, self.players[side]) else None

    def refusal(self, board: Any, place: int) -> str | None:
        full = board.brick_count(place) == 6
        return f"Column {place + 1} is full. Choose another." if full else None

    def result(self, board: Any) -> str:
        return f"{board.winner()} wins." if board.winner() else "It is a draw."


def main(module: ModuleType) -> None:
    FiveInARow(module.Board).run()
