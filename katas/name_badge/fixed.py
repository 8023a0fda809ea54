"""The texts on a conference badge."""


def full_name(first: str, last: str) -> str:
    return first + " " + last


def initials(first: str, last: str) -> str:
    return first[0] + "." + last[0] + "."


def username(first: str, last: str) -> str:
    return first[0].lower() + last.lower()


def list_name(first: str, last: str) -> str:
    return last + ", " + first
