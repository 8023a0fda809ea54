"""The calls on which two versions are compared, and the rule that a difference breaks."""

from collections.abc import Iterator
from random import Random
from types import ModuleType
from typing import Any


def scenarios(module: ModuleType, rng: Random) -> Iterator[list[str]]:
    yield ["split(600, 3)"]
    for pence in [0, 1, 2, 3, 5, 100, 1001, 999_999]:
        for people in [1, 2, 3, 4, 7, 100]:
            # The shares are sorted, because the rules leave open who pays an extra penny.
            yield [f"sorted(split({pence}, {people}))"]
    for pence in [*range(120), 1250, 100_000, 1_000_000, *rng.sample(range(1_000_000), 40)]:
        yield [f"to_text({pence})"]
        yield [f'from_text("{module.to_text(pence)}")']


def rule(call: str, args: tuple[Any, ...], before: Any, wrong: list[str]) -> str:
    return call.replace("_", "-") if call in ("to_text", "from_text") else "shares"
