"""Sorting a course platform's download into one submission a learner."""

import contextlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from bugkata.classroom.intake import platforms, uploads
from bugkata.classroom.intake.archive import Entry
from bugkata.classroom.intake.platforms import TITLES, Label, Labels, Platform
from bugkata.classroom.intake.uploads import Upload
from bugkata.suite.staging import is_test_file
from bugkata.support import files
from bugkata.support.problem import Problem

_METADATA = "submission_metadata.yml"
_LITTER = re.compile(r"\._.*|\.git.*|\.DS_Store|\.venv|__MACOSX|(?i:thumbs\.db|desktop\.ini)")
_CODE = re.compile(r"\.(py|ipynb|zip)\Z", re.IGNORECASE)
_FILES_OF_ONE = 4
_STAMPED = re.compile(r"(?<!\d)20\d\d\D+\d\d?\D*\d\d|\d{4}\D+\d{4}")
"""A time or two long numbers, as a platform puts in a name."""


@dataclass
class Submission:
    student: str
    id: str
    platform: Platform
    late: bool = False
    anonymous: bool = False
    email: str = ""
    sources: dict[str, Entry] = field(default_factory=dict)
    """Its files and folders at the top of the download. A team's members have the same."""
    entries: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Doubts about how it was read, for the instructor alone."""
    deal: tuple[str, ...] = ()
    """The tickets of the bugs that the instructor dealt to this learner."""


@dataclass
class Download:
    platform: Platform
    submissions: list[Submission]
    notes: list[str]
    """Doubts that belong to no one submission."""


def sort(
    entries: list[Entry], platform: Platform | None = None, enrolled: Collection[str] = ()
) -> Download:
    """Decide the platform from all the names, unless it is given. `enrolled` has Canvas's ids."""
    tops = _without_wrapping(entries)
    labels = _labels(tops, platform, enrolled)
    tally = Counter(label.platform for label in labels.values())
    if platform and platform != "folder" and not tally:
        raise Problem(f"No name in it is like {TITLES[platform]}'s. Leave out --platform.")
    download = Download(tally.most_common(1)[0][0] if tally else "folder", [], [])
    owners: dict[tuple[str, ...], Labels] = {}
    for name, inside in tops.items():
        if label := labels.get(name) or _stray(name, inside, download):
            same = "" if label.id and label.platform != "canvas" else label.student
            owners.setdefault((label.platform, label.id, same), {})[name] = label
    people = _gradescope_people(tops.get(_METADATA, []))
    for own in owners.values():
        download.submissions += _named(_submission(own, tops, download.platform), people)
    if not download.submissions:
        raise Problem("It holds no submissions. Name the download itself, or a folder of folders.")
    download.submissions.sort(key=lambda each: (each.student.casefold(), each.id))
    if not platform and len(owners) == 1 and _could_be_several(download.submissions[0]):
        download.submissions[0].notes.append(
            "The whole download was read as one learner's. If it holds several learners, name "
            "the folder or zip that their work is in, and give --platform folder."
        )
    stamped = [name for name in tops if _STAMPED.search(name)]
    if not platform and not tally and 2 * len(stamped) > len(tops):
        download.notes.append(
            f"Names such as '{stamped[0]}' may come from a platform that bugkata does not know. "
            "Each was taken for one learner. If that is wrong, put each learner's files in a "
            "folder. If it is right, give --platform folder."
        )
    return download


def _by_top(entries: list[Entry]) -> dict[str, list[Entry]]:
    tops: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.kind == "escape" or not _LITTER.fullmatch(entry.parts[0]):
            tops.setdefault(entry.parts[0], []).append(entry)
    return tops


def _is_file(inside: list[Entry]) -> bool:
    return len(inside[0].parts) == 1 and inside[0].kind != "folder"


def _holds_code(inside: list[Entry]) -> bool:
    return any(_CODE.search(entry.parts[-1]) for entry in inside)


def _without_wrapping(entries: list[Entry]) -> dict[str, list[Entry]]:
    """Group the entries by their first name, below any folder that encloses the whole class."""
    tops = _by_top(entries)
    safe = {name: each for name, each in tops.items() if any(e.kind != "escape" for e in each)}
    if len(safe) != 1 or _labels(safe, None, ()):
        return tops
    [(wrapper, own)] = safe.items()
    inside = [entry.at(*entry.parts[1:]) for entry in own if entry.parts[1:]]
    if _is_one_learner(_by_top(inside)):
        return tops
    escapes = [entry for name in tops if name != wrapper for entry in tops[name]]
    return _without_wrapping(inside + escapes)


def _is_one_learner(tops: dict[str, list[Entry]]) -> bool:
    if _labels(tops, None, ()):
        return False
    code = [name for name, inside in tops.items() if _holds_code(inside)]
    loose = [Path(name) for name in code if _is_file(tops[name])]
    if {"test", "tests", "conftest.py"} & {*code} or len(code) == len(loose) <= 1:
        return True
    parcels = len(code) - sum(path.suffix.lower() != ".zip" for path in loose)
    return parcels < 2 and any(map(is_test_file, loose))


def _could_be_several(submission: Submission) -> bool:
    if submission.platform not in ("canvas", "folder"):
        return False
    code = [Path(e.parts[0]) for e in submission.entries if _CODE.search(e.parts[0])]
    tests = sum(map(is_test_file, code))
    return tests > 1 or (not tests and len(code) > 1)


def _labels(
    tops: dict[str, list[Entry]], platform: Platform | None, enrolled: Collection[str]
) -> Labels:
    """Read the names. Canvas's could be anybody's, so they count only if most names are such."""
    loose = {name for name, inside in tops.items() if _is_file(inside)}
    labels = (
        platforms.gradescope(tops.keys() - loose)
        | platforms.blackboard(sorted(loose), lambda name: _text(tops[name][0]))
        | platforms.brightspace(tops)
        | platforms.moodle(tops)
    )
    canvas = platforms.canvas(sorted(loose - labels.keys()), enrolled)
    rivals = sum(_holds_code(inside) for name, inside in tops.items() if name not in canvas)
    if platform == "canvas" or (len(canvas) >= rivals and _numbered_like_canvas(canvas.values())):
        labels |= canvas
    return {name: each for name, each in labels.items() if platform in (None, each.platform)}


def _numbered_like_canvas(labels: Collection[Label]) -> bool:
    """Canvas numbers each file and each user anew. A year or a homework's number repeats."""
    attachments = [str(label.order) for label in labels if label.order]
    users = {(label.student, label.id) for label in labels}
    if len(users) == 1 and len(labels) > _FILES_OF_ONE:
        return False
    numbers = [attachments, [number for _, number in users]]
    return all(2 * len(set(each)) > len(each) for each in numbers if each)


def _text(entry: Entry) -> str:
    with contextlib.suppress(Problem):
        return files.decode(entry.read()) if entry.kind == "file" else ""
    return ""


def _stray(name: str, inside: list[Entry], download: Download) -> Label | None:
    """Label a name that no platform gave, unless it cannot be a learner's."""
    if name == _METADATA or (download.platform, name) == ("brightspace", "index.html"):
        return None
    aside = name.startswith(".") or (_is_file(inside) and download.platform != "folder")
    if aside and not _holds_code(inside):
        download.notes.append(f"{name} holds no code and names no learner, so it has no row.")
        return None
    return Label("folder", _CODE.sub("", name) if _is_file(inside) else name, name, name)


def _submission(own: Labels, tops: dict[str, list[Entry]], platform: Platform) -> Submission:
    first = next(iter(own.values()))
    student = unicodedata.normalize("NFC", first.student)
    late = any(label.late for label in own.values())
    submission = Submission(student, first.id, first.platform, late, first.anonymous)
    submission.sources = {name: tops[name][0] for name in own}
    submission.notes = [label.doubt for label in own.values() if label.doubt]
    if first.platform != platform:
        submission.notes.append(f"Its name is not like the rest, which are {TITLES[platform]}'s.")
    sent = [
        Upload(label.order, entry.at(*(entry.parts[1:] or [label.file or name])))
        for name, label in own.items()
        for entry in tops[name]
        if entry.parts[1:] or (entry.kind != "folder" and (label.file or not label.order))
    ]
    merge = uploads.without_copy_marks if first.platform == "canvas" else uploads.last_attempt
    submission.entries = list(merge(sent, submission.notes))
    return submission


def _gradescope_people(metadata: list[Entry]) -> dict[str, list[dict[str, str]]]:
    """Read the submitters by folder. Each part is read alone, so a bad one costs no other."""
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # It builds plain text alone.
    text = re.sub(r"(?m)^(\.\.\.|---) *$", "", _text(metadata[0])) if metadata else ""
    people = {}
    for part in re.split(r"(?m)^(?= *[\"']?submission_\d+[\"']?:)", text):
        with contextlib.suppress(yaml.YAMLError, AttributeError, KeyError, TypeError):
            for folder, facts in yaml.load(part, loader).items():
                people[folder] = [
                    {key: str(each.get(f":{key}", "")) for key in ("name", "sid", "email")}
                    for each in facts[":submitters"]
                ]
    return people


def _named(submission: Submission, people: dict[str, list[dict[str, str]]]) -> Iterator[Submission]:
    """Give each member of a Gradescope group a submission of their own."""
    if submission.platform != "gradescope":
        yield submission
    elif members := people.get(submission.student):
        for each in members:
            facts = replace(submission, student=each["name"], id=each["sid"], email=each["email"])
            yield replace(facts, notes=list(submission.notes))
    else:
        notes = [f"{_METADATA} does not name its author."]
        yield replace(submission, platform="folder", notes=notes)
