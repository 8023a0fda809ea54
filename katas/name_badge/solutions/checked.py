"""A second correct solution. It refuses the names that the rules leave open."""


def _check(*names: str) -> None:
    for name in names:
        if " " in name or not name[:1].isupper():
            raise ValueError(f"The rules do not cover the name {name!r}.")


def full_name(first: str, last: str) -> str:
    _check(first, last)
    return f"{first} {last}"


def initials(first: str, last: str) -> str:
    _check(first, last)
    return "".join(f"{name[0]}." for name in (first, last))


def username(first: str, last: str) -> str:
    _check(first, last)
    return f"{first[0]}{last}".lower()


def list_name(first: str, last: str) -> str:
    _check(first, last)
    return f"{last}, {first}"
