"""The names that course platforms give to the files and folders of a download."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Literal

Platform = Literal["canvas", "moodle", "gradescope", "blackboard", "brightspace", "folder", "lab"]

TITLES: dict[Platform, str] = {
    "canvas": "Canvas",
    "moodle": "Moodle",
    "gradescope": "Gradescope",
    "blackboard": "Blackboard",
    "brightspace": "Brightspace",
    "folder": "one folder or file a learner",
    "lab": "a lab",
}

_MOODLE = re.compile(r"(.*?)_(?:(\d*)_)?assignsubmission_[a-z]+_?(.*)", re.DOTALL)
# The word before the time is "attempt", in the language of the site.
_BLACKBOARD = re.compile(r"(.+?_.+?)_[^_\d]+_(\d{4}(?:-\d\d){5})(?:\.txt|_(.+))", re.DOTALL)
_BRIGHTSPACE = re.compile(
    r"""(\d+)-\d+\ -\ (.+?)\ ?-\ # The learner's id and name,
        ((?:(?!\ -\ ).)*20\d\d(?:(?!\ -\ ).)*)  # a time, which holds a year,
        (?:\ -\ (.+))?  # and a file, if the download is flat.""",
    re.DOTALL | re.VERBOSE,
)
_ANONYMOUS = re.compile(r"(LATE_)?anon_([^_]+)_(?:(\d+)_(.+)|((?:text|link)\.html))", re.DOTALL)
_CANVAS_IDS = re.compile(r"(?=_(\d+)_(?:(\d+)_(.+)|((?:text|link)\.html))\Z)", re.DOTALL)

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


@dataclass(frozen=True)
class Label:
    """What one name at the top of a download says."""

    platform: Platform
    student: str
    id: str
    file: str = ""
    """The learner's own name for the file. A folder and a receipt have none."""
    order: tuple[int, ...] = ()
    """Later uploads have larger ones."""
    late: bool = False
    anonymous: bool = False
    doubt: str = ""


Labels = dict[str, Label]


def moodle(names: Collection[str]) -> Labels:
    return {
        name: Label("moodle", found[1], found[2] or "", found[3])
        for name in names
        if (found := _MOODLE.fullmatch(name))
    }


def gradescope(folders: Collection[str]) -> Labels:
    return {
        name: Label("gradescope", name, found[1])
        for name in folders
        if (found := re.fullmatch(r"submission_(\d+)", name))
    }


def brightspace(names: Collection[str]) -> Labels:
    """Attempts whose times cannot be read go in the order of their names, with a doubt."""
    labels = {}
    matches = {name: found for name in names if (found := _BRIGHTSPACE.fullmatch(name))}
    attempts: dict[str, set[str]] = {}
    for found in matches.values():
        attempts.setdefault(found[1], set()).add(found[3])
    for name, found in matches.items():
        user, student, time, file = found.groups("")
        times = sorted(attempts[user])
        order, doubt = moment(time), ""
        if not (order and all(map(moment, times))):
            order = (times.index(time),)
            if times[1:] and time == times[-1]:
                doubt = f"The times of its attempts are unclear. Check that '{time}' is the last."
        labels[name] = Label("brightspace", student, user, file, order, doubt=doubt)
    return labels


def blackboard(files: Collection[str], read: Callable[[str], str]) -> Labels:
    """The assignment's name ends where a receipt says, or else where the names part."""
    matches = {name: found for name in files if (found := _BLACKBOARD.fullmatch(name))}
    people = {}
    for name, found in matches.items():
        receipt = None if found[3] else re.match(r"[^:\n]+: *(.*) \((.+)\)", read(name))
        if receipt and found[1].endswith(f"_{receipt[2]}"):
            people[found[1]] = (receipt[1], receipt[2])
    known = [start.removesuffix(user) for start, (_, user) in people.items()]
    starts = [start.split("_") for start in [*known, *(found[1] for found in matches.values())]]
    columns = zip(*(words[:-1] for words in starts), strict=False)
    shared = len(list(takewhile(lambda words: len(set(words)) == 1, columns)))
    labels = {}
    for name, found in matches.items():
        user = found[1].split("_", shared)[-1]
        student, user = people.get(found[1], (user, user))
        order = tuple(map(int, found[2].split("-")))
        labels[name] = Label("blackboard", student, user, found[3] or "", order)
    return labels


def canvas(files: Collection[str], enrolled: Collection[str]) -> Labels:
    """A name with three numbers in a row has two readings. Take the likelier, and say if unsure."""
    readings = {name: found for name in files if (found := list(_canvas_readings(name)))}
    certain = {(found[0].student, found[0].id) for found in readings.values() if len(found) == 1}

    def likelihood(label: Label) -> tuple[int, ...]:
        return (
            label.id in enrolled,
            (label.student, label.id) in certain or label.late,
            not re.search(r"_\d{4}", label.student),  # A group's number is short,
            min(3, len(label.id), *(len(str(n)) for n in label.order)),  # and an id is not.
        )

    labels = {}
    for name, found in readings.items():
        best, *rest = sorted(
            found, key=lambda label: (likelihood(label), label.order), reverse=True
        )
        if rest and likelihood(rest[0]) == likelihood(best):
            doubt = f"{name} was read as user {best.id}'s, but could be user {rest[0].id}'s."
            best = replace(best, doubt=f"{doubt} A roster would settle it.")
        labels[name] = best
    return labels


def _canvas_readings(name: str) -> Iterator[Label]:
    if found := _ANONYMOUS.fullmatch(name):
        order = (int(found[3]),) if found[3] else ()
        file, late = found[4] or found[5], bool(found[1])
        yield Label("canvas", "anon", found[2], file, order, late, anonymous=True)
        return
    for found in _CANVAS_IDS.finditer(name):
        student = re.sub(r"_(LATE|late)\Z", "", start := name[: found.start()])
        order = (int(found[2]),) if found[2] else ()
        yield Label("canvas", student, found[1], found[3] or found[4], order, student != start)
        if student != start:
            return


def moment(text: str) -> tuple[int, ...] | None:
    """Give the year, month, day, hour and minute, or None unless they are certain."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    text = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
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
