"""A course platform's download, a zip file or a folder, sorted into one submission a learner."""

import contextlib
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import yaml

from bugkata.classroom.intake import archive, platforms
from bugkata.classroom.intake.archive import Entry
from bugkata.classroom.intake.contents import python_name
from bugkata.classroom.intake.platforms import TITLES, Label, Labels, Platform
from bugkata.classroom.reports import output
from bugkata.suite.folder import is_test_file
from bugkata.support import files
from bugkata.support.problem import Problem

_METADATA = "submission_metadata.yml"
_LITTER = re.compile(r"\._.*|\.git.*|\.DS_Store|\.venv|__MACOSX|(?i:thumbs\.db|desktop\.ini)")
_CODE = re.compile(r"\.(py|py\.txt|ipynb|zip)\Z", re.IGNORECASE)
_FILES_OF_ONE = 4
_STAMPED = re.compile(r"(?<!\d)20\d\d\D+\d\d?\D*\d\d|\d{4}\D+\d{4}")
"""A time or two long numbers, as a platform puts in a name."""

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_COPY = re.compile(rf"(?:-{_UUID}|-\d+| ?\(\d+\))+(?=\.\w+$)")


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
    remarks: list[str] = field(default_factory=list)
    """What the learner is told too, such as which version of their work this is."""
    deal: tuple[str, ...] = ()
    """The tickets of the bugs that the instructor dealt to this learner."""


@dataclass
class Download:
    platform: Platform
    submissions: list[Submission]
    notes: list[str]
    """Doubts that belong to no one submission."""
    is_ranked: bool = False
    """The submissions are the bugs of a lab's duel, the best first."""


@contextlib.contextmanager
def opened(
    path: Path,
    own: Collection[Path] = (),
    platform: Platform | None = None,
    enrolled: Collection[str] = (),
) -> Iterator[Download]:
    """Sort a download. The instructor's `own` files and folders inside it are no submissions."""
    notes: list[str] = []
    with contextlib.ExitStack() as stack:
        try:
            if path.is_dir():
                entries = _from_folder(path.resolve(), own, notes)
            else:
                entries = list(archive.from_zip(stack.enter_context(zipfile.ZipFile(path))))
            download = sort(entries, platform, enrolled)
        except FileNotFoundError:
            raise Problem(f"There is no {path}. Name the course's zip file, or a folder.") from None
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise Problem(f"{path} is no readable zip file: {error}. Download it again.") from error
        except Problem as problem:
            raise Problem(f"{path}: {problem}") from problem
        download.notes += notes
        yield download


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
    download.submissions.sort(key=lambda submission: (submission.student.casefold(), submission.id))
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
    names = [entry.parts[-1] for entry in inside if entry.kind != "folder"]
    return any(_CODE.search(name) or _names_tests(name) for name in names)


def _names_tests(name: str) -> bool:
    return is_test_file(Path(python_name(name) or name))


def _without_wrapping(entries: list[Entry]) -> dict[str, list[Entry]]:
    """Group the entries by their first name, below any folder that encloses the whole class."""
    tops = _by_top(entries)
    safe = {
        name: inside for name, inside in tops.items() if any(e.kind != "escape" for e in inside)
    }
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
    return {name: label for name, label in labels.items() if platform in (None, label.platform)}


def _numbered_like_canvas(labels: Collection[Label]) -> bool:
    """Canvas numbers each file and each user anew. A year or a homework's number repeats."""
    attachments = [str(label.order) for label in labels if label.order]
    users = {(label.student, label.id) for label in labels}
    if len(users) == 1 and len(labels) > _FILES_OF_ONE:
        return False
    numbers = [attachments, [number for _, number in users]]
    return all(2 * len(set(series)) > len(series) for series in numbers if series)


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
    merge = _without_copy_marks if first.platform == "canvas" else _last_attempt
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
                    {key: str(person.get(f":{key}", "")) for key in ("name", "sid", "email")}
                    for person in facts[":submitters"]
                ]
    return people


def _named(submission: Submission, people: dict[str, list[dict[str, str]]]) -> Iterator[Submission]:
    """Give each member of a Gradescope group a submission of their own."""
    if submission.platform != "gradescope":
        yield submission
    elif members := people.get(submission.student):
        for member in members:
            facts = replace(
                submission, student=member["name"], id=member["sid"], email=member["email"]
            )
            yield replace(facts, notes=list(submission.notes))
    else:
        notes = [f"{_METADATA} does not name its author."]
        yield replace(submission, platform="folder", notes=notes)


class Upload(NamedTuple):
    order: tuple[int, ...]
    entry: Entry

    @property
    def name(self) -> str:
        return self.entry.parts[0]


def _without_copy_marks(uploads: list[Upload], notes: list[str]) -> Iterator[Entry]:
    """Undo the -1 or -<uuid> that Canvas adds to a name that was uploaded before."""
    alike: dict[str, list[Upload]] = {}
    for upload in sorted(uploads, key=lambda upload: upload.order):
        alike.setdefault(_COPY.sub("", upload.name), []).append(upload)
    for base, group in alike.items():
        named = {upload.name: upload.entry for upload in group}
        last, suffix = group[-1], Path(base.lower().replace(".py.txt", ".py")).suffix
        if len(named) < len(group) or (len(group) > 1 and base in named):
            notes.append(f"It holds {len(group)} versions of {base}; {last.name} is the last.")
        if suffix == ".py" and (len(group) == 1 or not _names_tests(base)):
            named[base] = named.pop(last.name)
        elif suffix not in (".py", ".zip", ".ipynb"):  # Tests may open it by either name.
            named.setdefault(base, last.entry)
        yield from (entry.at(name) for name, entry in named.items())


def _last_attempt(uploads: list[Upload], notes: list[str]) -> list[Entry]:
    """Take the last attempt, and from earlier ones each kind of file that it lacks."""
    attempts = sorted({upload.order for upload in uploads}, reverse=True)
    kept: list[Upload] = []
    for attempt in attempts:
        kinds = {_kind(upload) for upload in kept}
        if "zip" not in kinds:
            kept += [
                upload
                for upload in uploads
                if upload.order == attempt and _kind(upload) not in kinds
            ]
    if len(attempts) > 1:
        earlier = sorted({upload.name for upload in kept if upload.order != attempts[0]})
        also = f", with {', '.join(earlier)} from before" if earlier else ""
        notes.append(f"Of {len(attempts)} attempts, the last was marked{also}.")
    return [upload.entry for upload in kept]


def _kind(upload: Upload) -> str:
    if upload.name.lower().endswith(".zip"):
        return "zip"
    return "tests" if _names_tests(upload.name) else upload.name


def _from_folder(folder: Path, own: Collection[Path], notes: list[str]) -> list[Entry]:
    entries = list(archive.from_folder(folder))
    inside = [path.resolve() for path in own if folder in path.resolve().parents]
    places = {path.relative_to(folder).parts for path in inside}
    for entry in entries:
        place = entry.parts[:-1]
        could_be = place and place not in places and entry.parts[-1] in output.SIGNS
        if could_be and output.holds_marks(folder.joinpath(*place)):
            places.add(place)
            notes.append(f"{'/'.join(place)} holds the marks of another run, and was passed over.")
    return [
        entry
        for entry in entries
        if not any(_leads_to_or_from(entry.parts, place) for place in places)
    ]


def _leads_to_or_from(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    return one[: len(other)] == other[: len(one)]
