"""The calls on which two move counters are compared, and the rule that a difference breaks."""

from collections.abc import Iterator
from itertools import product
from random import Random
from types import ModuleType
from typing import Any

RESULT_LEFT_OPEN = {"record", "to_end", "reset"}

NEW = "counter = MoveCounter()"
STEPS = ["record(0)", "record(1)", "take_back()", "redo()", "to_end()", "reset()"]


def observe(counter: Any) -> list[str]:
    """List the calls whose answers the rules decide."""
    return ["count()", "count(0)", "count(1)", "total()", "total(0)", "total(1)"]


def scenarios(module: ModuleType, rng: Random) -> Iterator[list[str]]:
    """Yield lists of Python statements, the simplest first."""
    for steps in product(STEPS, repeat=4):
        yield [NEW, *(f"counter.{step}" for step in steps)]
    stepped_back = [NEW, "counter.record(0)", "counter.record(1)", "counter.take_back()"]
    for method, side in product(["record", "count", "total"], [-1, -2, 2, 9, "0", 1.0, [0], None]):
        yield [*stepped_back, f"counter.{method}({side!r})", "counter.redo()"]
    for _ in range(300):
        names = rng.choice([["counter"], ["counter", "other"]])
        walk = rng.choices(STEPS, weights=[5, 5, 8, 4, 1, 0.3], k=40)
        yield [NEW, "other = MoveCounter()", *(f"{rng.choice(names)}.{step}" for step in walk)]
    yield [NEW, *["counter.record(0)", "counter.record(1)"] * 300, *["counter.take_back()"] * 601]


def rule(call: str, args: tuple[Any, ...], before: Any, wrong: list[str]) -> str:
    """Name the rule that a call broke, given the readings that were wrong after it."""
    if args and not (type(args[0]) is int and args[0] in (0, 1)):
        return "bad-side"
    if call == "record":
        return "forget" if before.count() < before.total() else "record"
    return call.replace("_", "-") if f"{call}()" in STEPS else "start"
