"""Matching submissions with the roster, so that every learner has exactly one row."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

from bugkata.classroom.course.roster import Person, Roster
from bugkata.classroom.intake.platforms import Platform
from bugkata.classroom.intake.sorting import Download, Submission
from bugkata.support.problem import Problem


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

    @property
    def ids(self) -> list[str]:
        """The ids by which an override or an extension can name them."""
        return [self.id, *([self.person.id] if self.person else [])]

    @property
    def late(self) -> bool:
        return any(each.late for each in (self.submission, self.person) if each)


def enrol(download: Download, roster: Roster | None) -> list[Learner]:
    if roster and any(each.anonymous for each in download.submissions):
        download.notes.append("The download is anonymous, so the roster was not used.")
        roster = None
    if roster:
        learners = _with_roster(download.submissions, roster)
    else:
        learners = [_learner(submission, None) for submission in download.submissions]
    learners.sort(key=lambda each: (each.name.casefold(), each.id))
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
    index, learners = _Index(roster), []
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
    def __init__(self, roster: Roster) -> None:
        self.platform, people = roster.platform, roster.people
        self.by_id = {person.id: person for person in people}
        self.by_name = _grouped((_words(person.name), person) for person in people)
        self.by_cell = _grouped((_words(cell), each) for each in people for cell in {*each.cells})
        # A platform's own id means nothing elsewhere, and could match the wrong learner.
        self.by_alias = _grouped(
            (alias.casefold(), each)
            for each in people
            for alias in {*each.aliases, *([each.id] if self.platform == "folder" else [])}
        )

    def authors(self, submission: Submission) -> list[Person]:
        name, person = _words(submission.student), self.by_id.get(submission.id)
        if submission.platform == self.platform == "moodle" and name not in self.by_name:
            # A team's folder has its group's id, which may be some other learner's too.
            return self.by_cell.get(name) or ([person] if person else [])
        if submission.platform == "lab" or submission.platform == self.platform != "folder":
            return [person] if person else []
        foreign = submission.platform in ("canvas", "moodle") and self.platform != "folder"
        keys = [submission.email, submission.student, *([] if foreign else [submission.id])]
        candidates = [*(self.by_alias.get(key.casefold()) for key in keys), self.by_name.get(name)]
        if submission.platform == "folder" and (person := self.by_id.get(submission.student)):
            candidates.append([person])
        return next((found for found in candidates if found and len(found) == 1), [])


def _grouped(pairs: Iterable[tuple[str, Person]]) -> dict[str, list[Person]]:
    groups: dict[str, list[Person]] = {}
    for key, person in pairs:
        if key:
            groups.setdefault(key, []).append(person)
    return groups


def _words(name: str) -> str:
    """Give a name in a form that is the same for "Doe, Jane" and "jane_doe"."""
    return " ".join(sorted(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", name).casefold())))


def _note_doubles(learners: list[Learner]) -> None:
    rows: dict[tuple[str, str], list[Learner]] = {}
    for each in learners:
        number = each.name.casefold() if each.platform == "folder" else each.id
        key = ("roster", each.person.id) if each.person else (each.platform, number)
        rows.setdefault(key, []).append(each)
    for (_, number), same in rows.items():
        for each in same if number and len(same) > 1 else []:
            each.contested = True
            each.notes.append(
                f"{len(same)} submissions seem to be this learner's, so none of their marks is "
                "uploaded. Remove the others from the download."
            )


def _name_pages(learners: list[Learner]) -> None:
    taken: set[str] = set()
    for each in learners:
        parts = dict.fromkeys(re.sub(r"\W+", "-", part)[:28] for part in (each.name, each.id))
        stem = "-".join(parts).strip("-") or "unnamed"
        name, copy = stem, 1
        while name.casefold() in taken or re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", name):
            copy += 1
            name = f"{stem}-{copy}"
        taken.add(name.casefold())
        each.page = f"{name}.html"
