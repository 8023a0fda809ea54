"""English plurals, for lines such as "3 boxes"."""

_IRREGULAR = {"child": "children", "person": "people", "mouse": "mice"}


def plural(noun: str) -> str:
    if noun in _IRREGULAR:
        return _IRREGULAR[noun]
    if noun.endswith(("s", "x", "ch", "sh")):
        return noun + "es"
    if noun.endswith("y") and noun[-2] not in "aeiou":
        return noun[:-1] + "ies"
    return noun + "s"


def count_of(number: int, noun: str) -> str:
    if number != 1:
        noun = plural(noun)
    return f"{number} {noun}"
