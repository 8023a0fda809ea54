"""The calls on which two versions are compared. Each rule is named after its function."""

from collections.abc import Iterator
from random import Random
from types import ModuleType

FUNCTIONS = ["full_name", "initials", "username", "list_name"]
NAMES = [
    ("Ada", "Lovelace"),
    ("Grace", "Hopper"),
    ("John", "McCarthy"),
    ("Andrew", "Ng"),
    ("Christopher", "Strachey"),
    ("Srinivasa", "Ramanujan"),
]


def scenarios(module: ModuleType, rng: Random) -> Iterator[list[str]]:
    for first, last in NAMES:
        for function in FUNCTIONS:
            yield [f'{function}("{first}", "{last}")']
