"""The calls on which two Mancala boards are compared, and the rule that a difference breaks."""

from collections.abc import Iterator
from itertools import product
from random import Random
from types import ModuleType
from typing import Any

RESULT_LEFT_OPEN = {"reset_board"}

BAD = [-1, -2, -5, -6, 5, 6, 9, 10, 11, 100, None, "0", 1.0, 0.0, 0.5, [0]]
DRAW = ["board.to_string()", "str(board)"]
PITS = [f"pit_stone_count({player}, {pit})" for player in range(2) for pit in range(5)]
READINGS = [*PITS, "player_score(0)", "player_score(1)", "game_over()"]


def observe(board: Any) -> list[str]:
    """List the calls whose answers the rules decide in this position."""
    return READINGS if board.game_over() else [*READINGS, "player_turn()"]


def scenarios(module: ModuleType, rng: Random) -> Iterator[list[str]]:
    """Yield lists of Python statements, the simplest first."""
    yield ["board = MancalaBoard()", *DRAW]
    yield from _bad_parameters()
    yield from _bad_positions()
    yield from _sharing()
    for count in [*range(13), 19, 20, 21, 39, 40, 99, 100, 101, 1000]:
        for hole in range(12):
            counts = [count if n == hole else n % 10 for n in range(12)]
            yield [_setup(0, counts[:10], counts[10:]), *DRAW]
    for player, pit, stones, others in product(range(2), range(5), range(37), (2, 1, 0)):
        pits = [stones if n == 5 * player + pit else others for n in range(10)]
        yield [_setup(player, pits, [2, 3]), f"board.move({player}, {pit})"]
    for _ in range(2500):
        turn, pits, stores = _position(rng)
        moves = [f"board.move({player}, {rng.randrange(5)})" for player in (turn, 1 - turn, turn)]
        ending = rng.choice([[], [], DRAW, ["board.reset_board()", "board.move(0, 2)"]])
        yield [_setup(turn, pits, stores), *moves, *ending]
    for game in range(60):
        yield _game(module, rng, _position(rng) if game % 2 else ())


def rule(call: str, args: tuple[Any, ...], before: Any, wrong: list[str]) -> str:
    """Name the rule that a call broke, given the readings that were wrong after it."""
    if call == "move":
        return _refusal(before, *args) or _move_rule(before, args[0], args[1], set(wrong))
    if wrong[:1] == ["game_over()"]:
        return "game-over"
    if call == "__init__":
        return _setup_rule(args, wrong)
    return {
        "reset_board": "reset",
        "player_score": "score",
        "pit_stone_count": "pit-count",
        "to_string": "drawing",
        "__str__": "drawing",
    }.get(call, "own-state")


def _setup_rule(args: tuple[Any, ...], wrong: list[str]) -> str:
    if not args:
        return "opening"
    turn, pits, stores = args
    counts_fit = all(type(count) is int and count >= 0 for count in [turn, *pits, *stores])
    if not (counts_fit and turn < 2 and len(pits) == 10 and len(stores) == 2):
        return "setup-errors"
    stuck = not any(pits[5 * turn : 5 * turn + 5])
    return "lost-turn" if stuck and wrong == ["player_turn()"] else "setup"


def _refusal(before: Any, player: Any, pit: Any) -> str | None:
    stones = before.pit_stone_count(player, pit)
    if stones < 0:
        return "bad-move"
    if player != before.player_turn() and not before.game_over():
        return "out-of-turn"
    return "empty-pit" if stones == 0 else None


def _move_rule(board: Any, player: int, pit: int, wrong: set[str]) -> str:
    stones = board.pit_stone_count(player, pit)
    last = (pit + stones) % 11  # 0-4 are the mover's pits, 5 the store, 6-10 the opponent's pits.
    board.move(player, pit)
    if not wrong:  # The move raised, hung or gave the wrong answer: name the most that it does.
        stolen = last < 5 and board.pit_stone_count(player, last) == 0
        return (
            "steal" if stolen else "lap" if stones > 10 else "store" if pit + stones > 4 else "sow"
        )
    if wrong == {"player_turn()"}:
        if board.player_turn() != (player if last == 5 else 1 - player):
            return "lost-turn"
        return "extra-turn" if last == 5 else "next-turn"
    if "game_over()" in wrong and not board.game_over():
        return "game-over"
    pits = wrong & set(PITS)
    scores = {side for side in range(2) if f"player_score({side})" in wrong}
    landing = (5 * player + last - (last > 5)) % 10
    overshot = last == 5 and PITS[landing] in pits
    if pits and scores == {player} and pits <= {PITS[landing], PITS[9 - landing]} and not overshot:
        return "steal"
    if stones > 10 and 1 - player not in scores:
        return "lap"
    if scores:
        return "store" if pit + stones >= 5 else "steal"
    return "game-over" if "game_over()" in wrong and not pits else "sow"


def _setup(*position: object) -> str:
    return f"board = MancalaBoard({', '.join(map(repr, position))})"


def _position(rng: Random) -> tuple[int, list[int], list[int]]:
    sizes = rng.choice([[0, 0, 0, 1], [0, 1, 2, 3], [0, 0, *range(14)], [0, 0, *range(26)]])
    pits = [rng.choice(sizes) for _ in range(10)]
    return rng.randrange(2), pits, [rng.randrange(25), rng.randrange(25)]


def _bad_parameters() -> Iterator[list[str]]:
    for turn, bad in product(range(2), [*BAD, 2]):
        start = _setup(turn, list(range(1, 11)), [11, 12])
        yield [start, f"board.player_score({bad!r})"]
        for method in ("pit_stone_count", "move"):
            yield [start, f"board.{method}({turn}, {bad!r})"]
            yield [start, f"board.{method}({bad!r}, 0)"]
            yield [start, f"board.{method}({bad!r}, -5)"]


def _bad_positions() -> Iterator[list[str]]:
    for turn in [*BAD, 2]:
        yield [_setup(turn, [1] * 10, [0, 0])]
    for pits, stores in [(0, 2), (9, 2), (11, 2), (10, 0), (10, 1), (10, 3), (9, 3), (11, 1)]:
        yield [_setup(0, [1] * pits, [0] * stores)]
    for hole, bad in product(range(12), [-1, None, "1", 1.0, 1.5]):
        counts = [bad if n == hole else 1 for n in range(12)]
        yield [_setup(0, counts[:10], counts[10:])]


def _sharing() -> Iterator[list[str]]:
    lists = ["pits = [4, 4, 4, 4, 4, 4, 4, 4, 4, 4]", "stores = [1, 2]"]
    build = "board = MancalaBoard(0, pits, stores)"
    for change in ("pits[0] = 9", "stores[1] = 9", "board.move(0, 4)", "board.reset_board()"):
        yield [*lists, build, change]
    yield [_setup(0, (4,) * 10, (1, 2)), "board.move(0, 4)", "board.reset_board()"]
    for start in ("MancalaBoard()", "MancalaBoard(0, [2] * 10, [1, 2])"):
        both = [f"board = {start}", f"other = {start}"]
        play = ["board.move(0, 4)", *DRAW, "str(other)", "other.move(0, 3)"]
        resets = ["board.reset_board()", "other.reset_board()"]
        yield [*both, *play, "third = MancalaBoard()"]
        yield [*both, *resets, *play, *resets, "third = MancalaBoard()"]


def _game(module: ModuleType, rng: Random, position: tuple[object, ...]) -> list[str]:
    board, lines = module.MancalaBoard(*position), [_setup(*position)]
    while not board.game_over():
        player, pit = board.player_turn(), rng.randrange(5)
        if board.move(player, pit):
            lines.append(f"board.move({player}, {pit})")
    return [
        *lines,
        "board.move(0, 0)",
        "board.move(1, 4)",
        *DRAW,
        "board.reset_board()",
        *lines[1:4],
    ]
