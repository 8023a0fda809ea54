"""How far apart two words are."""


def differences(one: str, other: str) -> int:
    """Count the places at which two words differ. Each letter of extra length counts as one."""
    count = abs(len(one) - len(other))
    for mine, theirs in zip(one, other, strict=False):
        if mine != theirs:
            count += 1
    return count


def nearest(word: str, known: list[str], most: int) -> list[str]:
    """Give up to `most` known words with at most 2 differences, the nearest first.

    Ties are in alphabetical order. Raises ValueError if `most` is less than 1.
    """
    if most < 1:
        raise ValueError("ask for at least one")
    close = [each for each in known if differences(word, each) <= 2]
    return sorted(close, key=lambda each: (differences(word, each), each))[:most]
