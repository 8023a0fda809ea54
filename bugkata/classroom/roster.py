"""A course's roster, and the matching of submissions with it, so that each learner has one row.

A roster is Canvas's gradebook export, Moodle's grading worksheet, or a plain list.
"""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from bugkata.classroom.intake.download import Download, Submission
from bugkata.classroom.intake.platforms import Platform
from bugkata.support import files
from bugkata.support.problem import Problem

Table = list[list[str]]

_NAMES = ("student", "full name", "name", "student name")
_IDS = ("id", "student id", "student number")
_SURNAMES = ("lastname", "last name", "surname")
_DAYS_LATE = "days late"
_NUMBERING_PLATFORMS = ("canvas", "moodle", "brightspace")
"""The ids in their downloads are their own numbers, which mean someone else anywhere else."""
# How the words for a day start, and those for an hour, a minute and a second, in the languages of
# Western and Northern Europe and in Polish.
_DAY_WORDS = ("day", "tag", "jour", "día", "dia", "die", "giorn", "dag", "päiv", "dzie", "dni")
_SHORTER_WORDS = (
    *("hour", "stund", "heure", "hor", "ora", "ore", "uur", "uren", "tim", "tunt", "godz"),
    *("min", "sec", "sek", "seg"),
)
_PARTICIPANT = re.compile(r"\D*[^\d\s]\s?(\d+)")  # Only English has the space.
_DURATION = re.compile(r"[^:\d]*\d{1,3}\s[^:]*")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d\d?)?")
_OTHER_IDS = ("sis user id", "sis login id", "id number", "email address", "email", "username")


@dataclass
class Person:
    id: str
    name: str
    cells: list[str]
    aliases: list[str] = field(default_factory=list)
    """Other ids, by which another platform may know them."""
    section: str = ""
    days_late: int | None = 0
    """The days begun since the deadline. None if they were late by a time that cannot be read."""
    is_lateness_stated: bool = False
    """The instructor gave `days_late`, so it wins over what the download says."""


@dataclass
class Roster:
    path: Path
    platform: Platform
    header: list[str]
    people: list[Person]
    points: dict[int, str]
    """The most that can be earned, by the number of the column that takes the grade."""

    def grade_column(self, assignment: str) -> int | None:
        """Find where an assignment's grades go. Canvas puts its own number after the name."""
        if self.platform == "moodle":
            return next(iter(self.points), None)
        titled = re.compile(rf"{re.escape(assignment)}( \(\d+\))?", re.IGNORECASE)
        return next((n for n, title in enumerate(self.header) if titled.fullmatch(title)), None)

    def most(self, assignment: str) -> float | None:
        column = self.grade_column(assignment)
        text = "" if column is None else self.points.get(column, "")
        if text and not _NUMBER.fullmatch(text):
            raise Problem(f"{self.path}: '{text}' is no number of points. Correct that cell.")
        return float(text.replace(",", ".") or 0) or None


def read_roster(path: Path) -> Roster:
    if files.read_bytes(path).startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise Problem(f"{path} is a workbook. Save it as CSV, and name that file as the roster.")
    text = files.read_text(path)
    for delimiter in ",;\t|":
        table = _table(path, text, delimiter)
        for start in range(min(len(table), 30)):
            if roster := _gradebook(path, table[start:]) or _worksheet(path, table[start:]):
                _take_stated_lateness(roster)
                _check(roster)
                return roster
    raise Problem(
        f"{path} is no roster. Use Canvas's gradebook export, Moodle's grading worksheet, or a "
        "CSV file with the columns Name and ID."
    )


def _table(path: Path, text: str, delimiter: str) -> Table:
    """Give the rows that are not empty, all of one length."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # Moodle includes online text.
    try:
        rows = list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise Problem(f"{path} is no readable CSV file: {error}. Export it again.") from error
    width = max(map(len, rows), default=0)
    table = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in rows]
    return [row for row in table if any(row)]


def _cell(header: list[str], row: list[str], *titles: str) -> str:
    column = _column(header, *titles)
    return "" if column is None else row[column]


def _column(header: list[str], *titles: str) -> int | None:
    plain = [" ".join(title.casefold().replace("_", " ").split()) for title in header]
    return next((plain.index(title) for title in titles if title in plain), None)


def _id(cell: str) -> str:
    """Undo what a spreadsheet does to a number: ="12", '12, 12.0 or 1,234."""
    cell = re.sub(r'\A="(.*)"\Z|\A\'(.*)', r"\1\2", cell)
    if re.fullmatch(r"\d{1,3}([,.\s'\u2019]\d{3})+([.,]00?)?|\d+[.,]00?", cell):
        return re.sub(r"[.,]00?\Z|\D", "", cell)
    return cell


def _person(header: list[str], row: list[str], number: str, name: str) -> Person:
    aliases = [_id(cell) for title in _OTHER_IDS if (cell := _cell(header, row, title))]
    days_late = _days_late(_cell(header, row, "status"))
    return Person(number, name, row, aliases, _cell(header, row, "section"), days_late)


def _take_stated_lateness(roster: Roster) -> None:
    """Read the column that an instructor may add, and take it out, so that it is not uploaded."""
    if (column := _column(roster.header, _DAYS_LATE)) is None:
        return
    del roster.header[column]
    roster.points = {
        n - 1 if n > column else n: most for n, most in roster.points.items() if n != column
    }
    for person in roster.people:
        if not (stated := person.cells.pop(column)):
            continue
        if not re.fullmatch(r"\d{1,4}([.,]\d+)?", stated):
            raise Problem(
                f"{roster.path}: the row of '{person.name}' has '{stated}' under Days late. "
                "Write a number of days, or leave it empty."
            )
        person.days_late = math.ceil(float(stated.replace(",", ".")))
        person.is_lateness_stated = True


def _days_late(status: str) -> int | None:
    """Read a status such as "Submitted for grading - 2 days 3 hours late - Graded".

    In any language, lateness is the only part that is a length of time and has no colon. The part
    that says "overdue by: 2 days" has one, and so has the date of an extension.
    """
    first, *later = re.split(r"\s[-\u2013](?=\s|\Z)", status.casefold())
    lateness = first if first.endswith(" late") else next(filter(_DURATION.fullmatch, later), "")
    if not lateness:
        return 0
    units = re.findall(r"(\d+)\s*([^\W\d]+)", lateness)
    if units and units[0][1].startswith(_DAY_WORDS):
        return int(units[0][0]) + (len(units) > 1)
    return 1 if units and units[0][1].startswith(_SHORTER_WORDS) else None


def _status_column(header: list[str], rows: Table) -> int | None:
    """Find the status by its heading, or else as the first column whose cells have parts."""
    if (named := _column(header, "status", "statut", "estado", "stato")) is not None:
        return named
    for column in range(len(header)):
        if 2 * sum(" - " in row[column] for row in rows) > len(rows):
            return column
    return None


def _gradebook(path: Path, table: Table) -> Roster | None:
    header, *rows = table
    if _column(header, *_IDS) is None or _column(header, *_NAMES, *_SURNAMES) is None:
        return None
    is_canvas = _is_from_canvas(header, rows)
    roster = Roster(path, "canvas" if is_canvas else "folder", header, [], {})
    for row in rows:
        parts = [_cell(header, row, *_SURNAMES), _cell(header, row, "firstname", "first name")]
        name = _cell(header, row, *_NAMES) or ", ".join(filter(None, parts))
        number = _id(_cell(header, row, *_IDS))
        person = _person(header, row, number, name)
        if is_canvas and not (roster.people or number or person.aliases or person.section):
            roster.points = dict(enumerate(row))  # The last row above the learners has the points.
        elif row == header or not (name or number):
            continue
        elif not number or (is_canvas and not number.isdecimal()):
            raise Problem(
                f"{path}: the row of '{name}' has '{number}' for an ID. Correct it, remove the "
                "row, or export the roster again."
            )
        else:
            roster.people.append(person)
    return roster


def _is_from_canvas(header: list[str], rows: Table) -> bool:
    """A plain list may be headed Student and ID too, but has no SIS ids and no row of points."""
    if _column(header, "student", "lastname") is None or _column(header, "id") is None:
        return False
    has_points = any(not _cell(header, row, "id") for row in rows[:1])
    return has_points or _column(header, "sis user id", "sis login id") is not None


def _worksheet(path: Path, table: Table) -> Roster | None:
    """Moodle translates its headings, so where they are not English the cells decide."""
    header, *rows = table
    first = _column(header, "identifier")
    key = next(n for n, title in enumerate(header) if title) if first is None else first
    rows = [row for row in rows if row != header]
    found = [_PARTICIPANT.fullmatch(row[key]) for row in rows]
    if first is None and not (rows and all(found)):
        return None
    most = _maximum_column(header, rows)
    if first is None and not most:
        return None
    grade = _column(header, "grade")
    points = {most - 1 if grade is None else grade: rows[0][most]} if most else {}
    roster = Roster(path, "moodle", header, [], points)
    status = _status_column(header, rows)
    has_names = first is None and status != key + 1  # Blind marking leaves the names out.
    for row, participant in zip(rows, found, strict=True):
        if not participant:
            raise Problem(
                f"{path}: '{row[key]}' is no identifier like 'Participant 12'. Correct it, remove "
                "the row, or download the worksheet again."
            )
        named = row[key + 1] if has_names else ""
        name = _cell(header, row, *_NAMES) or named
        person = _person(header, row, participant[1], name)
        person.days_late = 0 if status is None else _days_late(row[status])
        roster.people.append(person)
    return roster


def _maximum_column(header: list[str], rows: Table) -> int | None:
    """Find the column that holds one number throughout, and follows the grades."""
    named = _column(header, "maximum grade")
    columns = range(len(header) - 1, 1, -1) if named is None else [named]
    for column in columns:
        if column == _column(header, _DAYS_LATE):
            continue
        values = {row[column] for row in rows}
        graded = all(not row[column - 1] or _NUMBER.fullmatch(row[column - 1]) for row in rows)
        if len(values) == 1 and _NUMBER.fullmatch(values.pop()) and (graded or column == named):
            return column
    return None


def _check(roster: Roster) -> None:
    if not roster.people:
        raise Problem(f"{roster.path} lists nobody. Export it again, with no filter on.")
    [(number, times)] = Counter(person.id for person in roster.people).most_common(1)
    if times > 1:
        raise Problem(f"{roster.path} has the id {number} on {times} rows. Keep one of them.")
    if roster.platform == "moodle" and not roster.points:
        raise Problem(
            f"{roster.path} has no column of grades with one maximum grade beside it. Set the "
            "assignment's grade type to Point, and download the worksheet again."
        )


@dataclass
class Learner:
    name: str
    id: str
    platform: Platform
    submission: Submission | None
    """None for someone on the roster who handed in nothing."""
    person: Person | None = None
    notes: list[str] = field(default_factory=list)
    contested: bool = False
    """Another row has the same id, so neither mark may be uploaded."""
    page: str = ""
    """A file name that is safe, and distinct on any file system."""
    ids: list[str] = field(default_factory=list)
    """The ids by which an override or an extension can name them."""

    @property
    def days_late(self) -> int:
        """Someone who was late by an unknown time was late by one day at least."""
        return (self.person and self.person.days_late) or int(self.is_lateness_unknown)

    @property
    def is_lateness_unknown(self) -> bool:
        person = self.person
        if person and (person.is_lateness_stated or person.days_late != 0):
            return person.days_late is None
        return bool(self.submission and self.submission.late)


def enrol(download: Download, roster: Roster | None) -> list[Learner]:
    if roster and any(submission.anonymous for submission in download.submissions):
        download.notes.append("The download is anonymous, so the roster was not used.")
        roster = None
    if roster:
        learners = _with_roster(download.submissions, roster)
    else:
        learners = [_learner(submission, None) for submission in download.submissions]
    learners.sort(key=lambda learner: (learner.name.casefold(), learner.id))
    _assign_ids(learners, {person.id for person in roster.people} if roster else set())
    _note_doubles(learners)
    _name_pages(learners)
    return learners


def _learner(submission: Submission, person: Person | None, *notes: str) -> Learner:
    name, number = submission.student, submission.id
    said = [*submission.notes, *notes]
    if person and submission.platform == "moodle":
        # In blind marking a folder is named by the identifier's word, such as Participant.
        anybody = re.sub(r"[\W\d]", "", person.cells[0])
        number, known = person.id, _words(" ".join([*person.cells, anybody])).split()
        if not any(word in known for word in _words(name).split()):
            said.append(f"Its folder has this learner's id, but the name {name}.")
    if person:
        name = person.name or name
    return Learner(name, number, submission.platform, submission, person, said)


def _with_roster(submissions: list[Submission], roster: Roster) -> list[Learner]:
    index, learners = _Index(roster, submissions), []
    for submission in submissions:
        people = index.authors(submission)
        learners += [_learner(submission, person) for person in people]
        if not people:
            learners.append(_learner(submission, None, "Nobody on the roster matches it."))
    found = {learner.person.id for learner in learners if learner.person}
    if not found:
        raise Problem(
            f"Nobody in {roster.path} matches a submission by id or name. Check that the roster "
            "and the download are of the same assignment."
        )
    return learners + [
        Learner(person.name or person.id, person.id, roster.platform, None, person)
        for person in roster.people
        if person.id not in found and person.name != "Student, Test"  # Canvas's stand-in.
    ]


class _Index:
    """Finds the people on a roster whom a submission belongs to."""

    def __init__(self, roster: Roster, submissions: list[Submission]) -> None:
        self.platform, people = roster.platform, roster.people
        self.by_id = {person.id: person for person in people}
        self.by_name = _grouped((form, p) for p in people for form in _name_forms(p.name))
        self.by_cell = _grouped((_words(cell), p) for p in people for cell in {*p.cells})
        self.by_alias = _grouped(
            (alias.casefold(), person)
            for person in people
            for alias in {*person.aliases, *([person.id] if self.platform == "folder" else [])}
        )
        # A plain list does not say whose ids it has. They are the platform's if the names agree.
        numbered = [s for s in submissions if s.platform in _NUMBERING_PLATFORMS]
        agreeing = [s for s in numbered if self.by_id.get(s.id) in self._named(s)]
        self._lists_platform_ids = self.platform == "folder" and 2 * len(agreeing) > len(numbered)

    def authors(self, submission: Submission) -> list[Person]:
        platform, named = submission.platform, self._named(submission)
        numbered = [self.by_id[submission.id]] if submission.id in self.by_id else []
        if platform == "lab" or platform == self.platform == "canvas":
            return numbered
        if platform == self.platform == "moodle" and not named:
            # A team's folder has its group's id, which may be some other learner's too.
            return self.by_cell.get(_words(submission.student)) or numbered
        if platform == self.platform == "moodle":
            # Moodle numbers the participants anew for each assignment, so the name comes first.
            return _only([person for person in numbered if person in named], named)
        if platform in _NUMBERING_PLATFORMS:
            by_number = numbered if self._lists_platform_ids else []
            return _only(by_number, self._known_as(submission.student), named)
        if platform == "folder":
            same_id = [self.by_id[submission.student]] if submission.student in self.by_id else []
            return _only(self._known_as(submission.student), named, same_id)
        aliases = [submission.email, submission.student, submission.id]
        return _only(*map(self._known_as, aliases), named)

    def _named(self, submission: Submission) -> list[Person]:
        return self.by_name.get(_words(submission.student), [])

    def _known_as(self, alias: str) -> list[Person]:
        return self.by_alias.get(alias.casefold(), [])


def _only(*candidates: list[Person]) -> list[Person]:
    """Take the first list that holds just one person."""
    return next((people for people in candidates if len(people) == 1), [])


def _grouped(pairs: Iterable[tuple[str, Person]]) -> dict[str, list[Person]]:
    groups: dict[str, list[Person]] = {}
    for key, person in pairs:
        if key:
            groups.setdefault(key, []).append(person)
    return groups


def _words(name: str) -> str:
    """Give a name in a form that is the same for "Doe, Jane" and "jane_doe"."""
    return " ".join(sorted(_split(name)))


def _name_forms(name: str) -> set[str]:
    """Canvas writes a name as one word that starts with the surname, such as "doejane"."""
    words = _split(name)
    return {_words(name), *("".join(words[n:] + words[:n]) for n in range(len(words)))}


def _split(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFC", name).casefold())


def _assign_ids(learners: list[Learner], on_roster: set[str]) -> None:
    """An id on the roster names its own person, even if a platform gave it to someone else."""
    for learner in learners:
        learner.ids = [learner.person.id] if learner.person else []
        if learner.id not in on_roster:
            learner.ids.append(learner.id)


def _note_doubles(learners: list[Learner]) -> None:
    rows: dict[tuple[str, str], list[Learner]] = {}
    for learner in learners:
        number = learner.name.casefold() if learner.platform == "folder" else learner.id
        key = ("roster", learner.person.id) if learner.person else (learner.platform, number)
        rows.setdefault(key, []).append(learner)
    for (_, number), same in rows.items():
        for learner in same if number and len(same) > 1 else []:
            learner.contested = True
            learner.notes.append(
                f"{len(same)} submissions seem to be this learner's, so none of their marks is "
                "uploaded. Remove the others from the download."
            )


def _name_pages(learners: list[Learner]) -> None:
    taken: set[str] = set()
    for learner in learners:
        parts = dict.fromkeys(re.sub(r"\W+", "-", part)[:28] for part in (learner.name, learner.id))
        stem = "-".join(parts).strip("-") or "unnamed"
        name, copy = stem, 1
        while name.casefold() in taken or re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", name):
            copy += 1
            name = f"{stem}-{copy}"
        taken.add(name.casefold())
        learner.page = f"{name}.html"
