"""The calls on which two versions are compared, and the rule that a difference breaks."""

from collections.abc import Iterator
from random import Random
from types import ModuleType
from typing import Any

NOUNS = {
    "regular": ["book", "pen", "month", "graph", "house", "photo", "yacht", "mousetrap"],
    "hissing": ["bus", "box", "watch", "dish", "glass", "brush"],
    "final-y": ["city", "day", "key", "toy", "guy", "battery", "fly", "mystery"],
    "irregular": ["child", "person", "mouse"],
}


def scenarios(module: ModuleType, rng: Random) -> Iterator[list[str]]:
    for nouns in NOUNS.values():
        for noun in nouns:
            yield [f'plural("{noun}")']
    for noun in ["book", "box", "city", "child"]:
        for number in [1, 2, 0, 3, 11, 21, 1000]:
            yield [f'count_of({number}, "{noun}")']


def rule(call: str, args: tuple[Any, ...], before: Any, wrong: list[str]) -> str:
    if call != "plural":
        return "count"
    noun = str(args[0])
    if noun in NOUNS["irregular"]:
        return "irregular"
    if noun.endswith(("s", "x", "ch", "sh")):
        return "hissing"
    return "final-y" if noun.endswith("y") else "regular"
