"""A second correct solution. It refuses the nouns and numbers that the rules leave open."""

import re

_ENDINGS = [
    (r"^child$", "children"),
    (r"^person$", "people"),
    (r"^mouse$", "mice"),
    (r"(s|x|ch|sh)$", r"\1es"),
    (r"([^aeiou])y$", r"\1ies"),
]


def plural(noun: str) -> str:
    if not (len(noun) >= 2 and noun.isalpha() and noun.islower()):
        raise ValueError(f"The rules do not cover the noun {noun!r}.")
    for pattern, ending in _ENDINGS:
        if re.search(pattern, noun):
            return re.sub(pattern, ending, noun)
    return f"{noun}s"


def count_of(number: int, noun: str) -> str:
    if type(number) is not int or number < 0:
        raise ValueError(f"The rules do not cover the number {number!r}.")
    many = plural(noun)
    return f"{number} {noun if number == 1 else many}"
