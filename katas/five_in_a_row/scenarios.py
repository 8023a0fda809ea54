"""The calls on which two five-in-a-row boards are compared, and the rule a difference breaks."""

from collections.abc import Iterator
from itertools import product
from random import Random
from types import ModuleType
from typing import Any

RESULT_LEFT_OPEN = {"reset_board"}

BAD = [-1, -7, 6, 7, 8, 100, None, "0", 1.0, [0]]
DRAW = ["board.to_string()", "str(board)"]
READINGS = [*(f"brick_count({index})" for index in range(7)), "winner()", "game_over()"]


def observe(board: Any) -> list[str]:
    """List the calls whose answers the rules decide in this position."""
    tops = [f"brick_at({x}, {6 - board.brick_count(x)})" for x in range(7) if board.brick_count(x)]
    return [*READINGS, *([] if board.game_over() else ["player_turn()"]), *tops]


def scenarios(module: ModuleType, rng: Random) -> Iterator[list[str]]:
    """Yield lists of Python statements, the simplest first."""
    yield ["board = Board()", *DRAW]
    for bad in BAD:
        start = "board = Board([0, 1, 6, 0, 0, 0, 0, 0])"
        yield [f"board = Board([{bad!r}])"]
        for call in ("set({}, 'X')", "brick_count({})", "brick_at({}, 5)", "brick_at(0, {})"):
            yield [start, f"board.{call.format(repr(bad))}"]
    for played, brick in product([[], [3]], ["X", "O", "x", "o", "", ".", "XO", None, 0]):
        yield [f"board = Board({played})", f"board.set(2, {brick!r})"]
    for index in range(7):
        yield [f"board = Board({[index] * 6})", f"board.set({index}, 'X')", *DRAW]
        yield [f"board = Board({[index] * 7})"]
    yield ["columns = [3, 4]", "board = Board(columns)", "board.set(0, 'X')", "columns[0] = 1"]
    both = ["board = Board()", "other = Board()"]
    play = ["board.set(0, 'X')", "other.set(1, 'X')", "third = Board()"]
    yield [*both, *play]
    yield [*both, "board.reset_board()", "other.reset_board()", *play]
    for game in range(150):
        yield from _game(module, rng, stall=game % 3 == 0)


def rule(call: str, args: tuple[Any, ...], before: Any, wrong: list[str]) -> str:
    """Name the rule that a call broke, given the readings that were wrong after it."""
    reading = wrong[0] if wrong else ""
    by_reading = {"winner()": "win", "game_over()": "game-over", "player_turn()": "turns"}
    if call == "set":
        return _refusal(before, *args) or by_reading.get(reading, "drop")
    if call == "__init__":
        return by_reading.get(reading, "setup")
    return {
        "reset_board": "reset",
        "brick_count": "count",
        "brick_at": "cell",
        "to_string": "drawing",
        "__str__": "drawing",
    }.get(call, "own-state")


def _refusal(before: Any, index: Any, brick: Any) -> str | None:
    if before.brick_count(index) < 0 or brick not in ("X", "O"):
        return "bad-drop"
    if before.game_over():
        return "game-over"
    if brick != before.player_turn():
        return "turns"
    return "full-column" if before.brick_count(index) == 6 else None


def _game(module: ModuleType, rng: Random, stall: bool) -> Iterator[list[str]]:
    """Play at random. A stalling game puts off any win, which gives long lines and full boards."""
    board, lines = module.Board(), ["board = Board()"]
    played: list[int] = []
    while not board.game_over():
        free = [index for index in range(7) if board.brick_count(index) < 6]
        rng.shuffle(free)
        if stall and len(played) > 7:
            quiet = (index for index in free if not module.Board([*played, index]).winner())
            free[0] = next(quiet, free[0])
        played.append(free[0])
        lines.append(f"board.set({free[0]}, {board.player_turn()!r})")
        board.set(free[0], board.player_turn())
    after = [f"board.set({rng.randrange(7)}, {brick!r})" for brick in "XO"]
    cells = [f"board.brick_at({rng.randrange(7)}, {row})" for row in range(6)]
    yield [*lines, *after, *cells, *DRAW, "board.reset_board()", lines[1]]
    yield [f"board = Board({played})"]
    yield [f"board = Board({[*played, rng.randrange(7)]})"]
