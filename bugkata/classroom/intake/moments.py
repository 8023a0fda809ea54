"""Reading the time in the name of a Brightspace folder, which follows the course's locale."""

import re
import unicodedata

# How each month's name starts in English, French, German, Spanish, Portuguese, Italian and Dutch.
_MONTHS = [
    ("jan", "ene", "gen"),
    ("feb", "fev"),
    ("mar", "maa", "mrt", "mrz"),
    ("apr", "avr", "abr"),
    ("may", "mai", "mei", "mag"),
    ("jun", "juin", "giu"),
    ("jul", "juil", "lug"),
    ("aug", "aou", "ago"),
    ("sep", "set"),
    ("oct", "okt", "out", "ott"),
    ("nov",),
    ("dec", "dez", "dic"),
]
# A file's name cannot hold a colon, so 9:26 is often written 926.
_CLOCK = re.compile(r"(?<!\d)(\d\d?)(?:[:._]| ?h ?)?(\d\d)(?: ?([ap])\.? ?m\.?| ?[a-z]+)?\s*\Z")


def moment(text: str) -> tuple[int, ...] | None:
    """Give the year, month, day, hour and minute, or None unless they are certain."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    text = "".join(each for each in decomposed if not unicodedata.combining(each))
    clock = _CLOCK.search(text)
    date = _date(text[: clock.start()]) if clock else None
    if not (clock and date):
        return None
    hour = int(clock[1])
    if clock[3]:
        hour = hour % 12 + (12 if clock[3] == "p" else 0)
    return (*date, hour, int(clock[2]))


def _date(text: str) -> tuple[int, ...] | None:
    numbers = [int(digits) for digits in re.findall(r"\d+", text)]
    named = [
        month
        for word in re.findall(r"[a-z]+", text)
        for month, starts in enumerate(_MONTHS, 1)
        if word.startswith(starts)
    ]
    if named and len(numbers) == 2:
        return max(numbers), named[-1], min(numbers)  # A weekday, such as mardi, comes first.
    if len(numbers) != 3:
        return None
    first, second, third = numbers
    if first > 31:
        return first, second, third
    if first > 12 or first == second or "." in text:
        return third, second, first
    return (third, first, second) if second > 12 else None
