"""A second correct solution. It refuses the bikes and numbers that the rules leave open."""

_RATES = {"electric": 25, "cargo": 20, "city": 10}


def _check(number: int, bike: str = "city") -> None:
    if type(number) is not int or number < 0 or bike not in _RATES:
        raise NotImplementedError("The rules do not cover this call.")


def price(bike: str, days: int) -> int:
    _check(days, bike)
    free_days = 0 if days < 7 else 1
    return (days - free_days) * _RATES[bike]


def late_fee(hours: int) -> int:
    _check(hours)
    return 2 * hours + 5 if hours else 0


def deposit(bike: str, age: int) -> int:
    _check(age, bike)
    return 40 if age >= 21 and bike != "electric" else 100
