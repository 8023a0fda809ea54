"""The calls on which two carts are compared, and the rule that a difference breaks."""

from collections.abc import Iterator
from itertools import product
from random import Random
from types import ModuleType
from typing import Any

RESULT_LEFT_OPEN = {"add", "remove", "use_voucher", "clear"}

NEW = "cart = Cart()"
STEPS = [
    'cart.add("tea", 2)',
    'cart.add("cake", 1)',
    'cart.remove("tea")',
    "cart.use_voucher(1)",
    "cart.use_voucher(5)",
    "cart.clear()",
]


def observe(cart: Any) -> list[str]:
    return ['quantity("tea")', 'quantity("cake")', 'quantity("soup")', "voucher()", "total()"]


def scenarios(module: ModuleType, rng: Random) -> Iterator[list[str]]:
    for steps in product(STEPS, repeat=3):
        yield [NEW, *steps, 'cart.add("soup", 3)']
    for _ in range(20):
        yield [NEW, *rng.choices(STEPS, k=10)]
    yield [NEW, "other = Cart()", 'cart.add("tea", 2)', 'other.add("soup", 1)']


def rule(call: str, args: tuple[Any, ...], before: Any, wrong: list[str]) -> str:
    if call in ("add", "remove") and wrong == ["total()"] and before.voucher():
        return "voucher"  # The items are right, so the voucher has come off wrongly.
    if call in ("remove", "clear"):
        return call
    return "voucher" if call == "use_voucher" else "add"
