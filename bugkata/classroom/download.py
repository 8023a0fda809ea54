"""Opening a course download, which is a zip file or a folder."""

import contextlib
import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path

from bugkata.classroom.intake import archive, sorting
from bugkata.classroom.intake.archive import Entry, Unpacker
from bugkata.classroom.intake.contents import Contents, arrange
from bugkata.classroom.intake.platforms import Platform
from bugkata.classroom.intake.sorting import Download, Submission
from bugkata.classroom.marking.workplace import workplace
from bugkata.classroom.reports import output
from bugkata.isolate.pool import MachineProblem
from bugkata.isolate.scratch import remove
from bugkata.kata.manifest import Kata
from bugkata.support.problem import Problem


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
            download = sorting.sort(entries, platform, enrolled)
        except FileNotFoundError:
            raise Problem(f"There is no {path}. Name the course's zip file, or a folder.") from None
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise Problem(f"{path} is no readable zip file: {error}. Download it again.") from error
        except Problem as problem:
            raise Problem(f"{path}: {problem}") from problem
        download.notes += notes
        yield download


def each_unpacked(download: Download, kata: Kata) -> Iterator[tuple[Submission, Contents]]:
    """Yield each submission with its files and its code, a team's once.

    The files last until the next is yielded. One that cannot be unpacked has no code, and a
    note that says why.
    """
    teams = {tuple(each.sources): each for each in download.submissions}
    with workplace() as temporary:
        for submission in teams.values():
            unpacker = Unpacker(temporary / "submission")
            unpacker.folder.mkdir()
            try:
                unpacker.unpack(submission.entries)
                contents = arrange(unpacker.folder, kata)
            except MachineProblem:
                raise
            except Problem as problem:
                contents = Contents(unpacker.folder, None, [str(problem)])
            contents.notes += unpacker.notes
            yield submission, contents
            remove(unpacker.folder)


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
