"""A second correct solution. It refuses the numbers that the rules leave open."""

# Each band is its first value and its answer.
_PRICES = [(0, 0), (3, 6), (16, 12), (65, 8)]
_DISCOUNTS = [(0, 0), (10, 10), (26, 20)]


def _look_up(value: int, bands: list[tuple[int, int]]) -> int:
    answers = [answer for first, answer in bands if first <= value]
    if type(value) is not int or not answers:
        raise ValueError(f"The rules do not cover {value!r}.")
    return answers[-1]


def price(age: int) -> int:
    return _look_up(age, _PRICES)


def discount(people: int) -> int:
    return _look_up(people, _DISCOUNTS)


def is_open(hour: int) -> bool:
    if type(hour) is not int or hour not in range(24):
        raise ValueError(f"The rules do not cover {hour!r}.")
    return hour in range(9, 17)
