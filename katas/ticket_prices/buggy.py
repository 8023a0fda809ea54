"""The till at a zoo's gate."""


def price(age: int) -> int:
    if age < 3:
        return 0
    if age < 15:
        return 6
    if age < 65:
        return 12
    return 8


def discount(people: int) -> int:
    if people > 25:
        return 20
    if people > 10:
        return 10
    return 0


def is_open(hour: int) -> bool:
    return 9 <= hour <= 17
