"""The calls on which two turnstiles are compared, and the rule that a difference breaks."""

from collections.abc import Iterator
from itertools import product
from random import Random
from types import ModuleType
from typing import Any


def observe(gate: Any) -> list[str]:
    """List the calls to make after each statement. Leave out what the rules leave open."""
    return ["credit()"]


def scenarios(module: ModuleType, rng: Random) -> Iterator[list[str]]:
    """Yield lists of Python statements. `module` is the corrected one, and `rng` is seeded."""
    for steps in product(["gate.pay()", "gate.push()"], repeat=7):
        yield ["gate = Turnstile()", *steps]
    yield ["gate = Turnstile()", "other = Turnstile()", "gate.pay()", "third = Turnstile()"]


def rule(call: str, args: tuple[Any, ...], before: Any, wrong: list[str]) -> str:
    """Name the rule that a call broke. `before` is a correct object as it was before the call."""
    return call if call in ("pay", "push") else "start"
