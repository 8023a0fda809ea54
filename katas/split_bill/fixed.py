"""Shares a bill among friends. An amount is a whole number of pence."""


def split(pence: int, people: int) -> list[int]:
    shares = [pence // people] * people
    left_over = pence % people
    for person in range(left_over):
        shares[person] += 1
    return shares


def to_text(pence: int) -> str:
    return f"{pence // 100}.{pence % 100:02}"


def from_text(text: str) -> int:
    return int(text.replace(".", ""))
