"""The calls on which two versions are compared. Each rule is named after its function."""

from collections.abc import Iterator
from random import Random
from types import ModuleType


def scenarios(module: ModuleType, rng: Random) -> Iterator[list[str]]:
    for age in [*range(70), 100, 120]:
        yield [f"price({age})"]
    for people in [*range(30), 100, 1000]:
        yield [f"discount({people})"]
    for hour in range(24):
        yield [f"is_open({hour})"]
