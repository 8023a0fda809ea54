"""What a bike shop charges, in pounds."""

_DAY_RATES = {"city": 10, "cargo": 20, "electric": 25}


def price(bike: str, days: int) -> int:
    rate = _DAY_RATES[bike]
    if days >= 7:
        return rate * (days - 1)
    return rate * days


def late_fee(hours: int) -> int:
    fee = 0
    if hours > 0:
        fee += 5 + 2 * hours
    return fee


def deposit(bike: str, age: int) -> int:
    if age < 21 or bike == "electric":
        return 100
    return 40
