"""A turnstile."""


class Turnstile:
    def __init__(self) -> None:
        self._coins = 0

    def credit(self) -> int:
        return self._coins

    def pay(self) -> bool:
        has_room = self._coins <= 3
        if has_room:
            self._coins += 1
        return has_room

    def push(self) -> bool:
        is_open = self._coins > 0
        self._coins = 0
        return is_open
