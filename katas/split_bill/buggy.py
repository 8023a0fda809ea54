"""Shares a bill among friends. An amount is a whole number of pence."""


def split(pence: int, people: int) -> list[int]:
    shares = [pence // people] * people
    left_over = pence % people
    shares[0] += left_over
    return shares


def to_text(pence: int) -> str:
    return f"{pence // 100}.{pence % 100}"


def from_text(text: str) -> int:
    return int(float(text) * 100)
