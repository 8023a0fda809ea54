"""A turnstile that holds up to three fares."""

_MOST_CREDIT = 3


class Turnstile:
    def __init__(self) -> None:
        self._credit = 0

    def credit(self) -> int:
        return self._credit

    def pay(self) -> bool:
        if self._credit >= _MOST_CREDIT:
            return False
        self._credit += 1
        return True

    def push(self) -> bool:
        if self._credit == 0:
            return False
        self._credit -= 1
        return True
