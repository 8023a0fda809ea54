"""A second correct turnstile. A test is valid only if it passes on this one too."""


class Turnstile:
    def __init__(self) -> None:
        self._tokens: list[str] = []

    def __repr__(self) -> str:
        return f"Turnstile({self._tokens})"

    def credit(self) -> int:
        return len(self._tokens)

    def pay(self) -> bool:
        before = self.credit()
        self._tokens = [*self._tokens, "token"][:3]
        return self.credit() > before

    def push(self) -> bool:
        return bool(self._tokens and self._tokens.pop())
