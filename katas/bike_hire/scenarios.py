"""The calls on which two versions are compared. Each rule is named after its function."""

from collections.abc import Iterator
from random import Random
from types import ModuleType


def scenarios(module: ModuleType, rng: Random) -> Iterator[list[str]]:
    for hours in [0, 1, 2, 3, 24]:
        yield [f"late_fee({hours})"]
    for bike in ["city", "cargo", "electric"]:
        for days in [1, 2, 6, 7, 8, 14, 30]:
            yield [f'price("{bike}", {days})']
        for age in [30, 18, 20, 21, 22, 70]:
            yield [f'deposit("{bike}", {age})']
