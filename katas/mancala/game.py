"""Mancala at the console."""

from types import ModuleType
from typing import Any

from katas.console import Game


class Mancala(Game):
    players = ("P1", "P2")
    noun = "pit"
    places = 5

    def mover(self, board: Any) -> int:
        return int(board.player_turn())

    def move(self, board: Any, side: int, place: int) -> int | None:
        before: int = board.player_score(side)
        # The store is the sixth of the eleven holes in a lap.
        sown_in_store: int = (place + board.pit_stone_count(side, place) + 6) // 11
        if not board.move(side, place):
            return None
        return max(int(board.player_score(side)) - before - sown_in_store, 0)

    def refusal(self, board: Any, place: int) -> str | None:
        empty = board.pit_stone_count(self.mover(board), place) == 0
        return f"Pit {place + 1} is empty. Choose one that has stones." if empty else None

    def result(self, board: Any) -> str:
        first, second = board.player_score(0), board.player_score(1)
        if first == second:
            return f"It is a tie, {first} to {second}."
        return f"{self.players[second > first]} wins, {max(first, second)} to {min(first, second)}."


def main(module: ModuleType) -> None:
    Mancala(module.MancalaBoard).run()
