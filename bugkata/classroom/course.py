"""From a course download to the files in the output folder."""

import contextlib
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from bugkata.classroom import archive, gradebook, intake
from bugkata.classroom.batch import Batch, Job
from bugkata.classroom.intake import Submission
from bugkata.classroom.marking import Data, Rubric
from bugkata.classroom.overview import Overview
from bugkata.isolate.pool import Wrapper
from bugkata.report.html import grade_page
from bugkata.support import files
from bugkata.support.problem import Problem
from bugkata.support.terminal import Status

STORE = "results"
_OUTPUTS = ("grades.csv", "canvas.csv", "review.txt", "class.html", "feedback")


@contextlib.contextmanager
def download(path: Path, out: Path) -> Iterator[list[Submission]]:
    """Open a download. If the output folder lies inside it, that is no submission."""
    if out.resolve() == path.resolve() or out.is_file():
        raise Problem(f"The results cannot go into {out}. Give --out a new folder.")
    if not (out / STORE).is_dir() and any((out / name).exists() for name in _OUTPUTS):
        raise Problem(f"{out} holds files that bugkata would overwrite. Give --out a new folder.")
    with contextlib.ExitStack() as stack:
        try:
            if path.is_dir():
                own = out.resolve().parts
                base = path.resolve().parts
                inside = own[: len(base)] == base
                entries = [
                    entry
                    for entry in archive.from_folder(path)
                    if not (inside and (base + entry.parts)[: len(own)] == own)
                ]
            else:
                entries = list(archive.from_zip(stack.enter_context(zipfile.ZipFile(path))))
            found = intake.submissions(entries)
        except FileNotFoundError:
            raise Problem(f"There is no {path}. Name the course's zip file, or a folder.") from None
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise Problem(f"{path} is no readable zip file: {error}. Download it again.") from error
        except Problem as problem:
            raise Problem(f"{path}: {problem}") from problem
        yield found


def grade_all(
    submissions: list[Submission],
    rubric: Rubric,
    sandbox: Wrapper | None,
    out: Path,
    jobs: int,
    assignment: str,
) -> list[Data]:
    for draft in [*out.glob(files.DRAFTS), *out.glob(f"*/{files.DRAFTS}")]:  # Left by a kill.
        draft.unlink()
    pages, overview = _page_names(submissions), Overview(rubric.kata)
    by_number: dict[int, Data] = {}
    marking = Batch(rubric, sandbox, out / STORE, jobs).mark_all(submissions)
    with Status(time_left=True) as status, contextlib.closing(marking):
        report = status.stage("Submissions")
        for job in marking:
            row = by_number[job.number] = gradebook.row(job, rubric, pages[job.number])
            files.write(out / row["feedback"], _feedback(job, row, rubric))
            overview.add(job.result)
            report(len(by_number), len(submissions))
    rows = [by_number[number] for number in sorted(by_number)]
    files.write(out / "grades.csv", gradebook.grades_csv(rows))
    files.write(out / "canvas.csv", gradebook.canvas_csv(rows, rubric, assignment))
    files.write(out / "review.txt", gradebook.review_list(rows))
    files.write(out / "class.html", overview.page(rows))
    return rows


def _feedback(job: Job, row: Data, rubric: Rubric) -> str:
    result, said = job.result, job.notes
    if row["status"] == "graded":
        said = [f"Your mark is {rubric.in_points(row['score']):g} of {rubric.points:g}.", *said]
    title = job.submission.student
    return grade_page(title, result["grade"], result["source"], result["check"], " ".join(said))


def _page_names(submissions: list[Submission]) -> list[str]:
    """Give each learner a file name that is safe, and distinct on any file system."""
    taken: set[str] = set()
    names = []
    for each in submissions:
        parts = dict.fromkeys(re.sub(r"\W+", "-", part)[:28] for part in (each.student, each.id))
        stem = "-".join(parts).strip("-") or "unnamed"
        name, copy = stem, 1
        while name.casefold() in taken:
            copy += 1
            name = f"{stem}-{copy}"
        taken.add(name.casefold())
        names.append(f"feedback/{name}.html")
    return names
