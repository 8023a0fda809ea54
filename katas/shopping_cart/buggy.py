"""A customer's cart at a café. All amounts are in pounds."""

_PRICES = {"tea": 2, "cake": 3, "soup": 5}


class Cart:
    def __init__(self) -> None:
        self._quantities: dict[str, int] = {}
        self._voucher = 0

    def quantity(self, item: str) -> int:
        return self._quantities.get(item, 0)

    def voucher(self) -> int:
        return self._voucher

    def total(self) -> int:
        cost = 0
        for item, quantity in self._quantities.items():
            cost += _PRICES[item] * quantity
        return max(cost - self._voucher, 0)

    def add(self, item: str, quantity: int) -> None:
        self._quantities[item] = quantity

    def remove(self, item: str) -> None:
        self._quantities.pop(item, None)

    def use_voucher(self, pounds: int) -> None:
        self._voucher += pounds

    def clear(self) -> None:
        self._quantities = {}
