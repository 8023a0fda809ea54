"""A second correct solution. It keeps a list of items, and differs in all that is left open."""

from typing import Self

_MENU = {"soup": 5, "cake": 3, "tea": 2}


def _require(is_covered: bool) -> None:
    if not is_covered:
        raise NotImplementedError("The rules do not cover this call.")


class Cart:
    def __init__(self) -> None:
        self._items: list[str] = []
        self._credit = 0

    def quantity(self, item: str) -> int:
        _require(item in _MENU)
        return self._items.count(item)

    def voucher(self) -> int:
        return self._credit

    def total(self) -> int:
        cost = sum(_MENU[item] for item in self._items)
        return cost - min(self._credit, cost)

    def add(self, item: str, quantity: int) -> Self:
        _require(item in _MENU and quantity >= 0)
        self._items += [item] * quantity
        return self

    def remove(self, item: str) -> Self:
        _require(item in _MENU)
        self._items = [other for other in self._items if other != item]
        return self

    def use_voucher(self, pounds: int) -> Self:
        _require(pounds >= 0)
        self._credit = pounds
        return self

    def clear(self) -> Self:
        self._items, self._credit = [], 0
        return self
