"""One run of `class`: from the learners and their submissions to the files in the output folder."""

import contextlib
import sys
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

from bugkata.classroom.course import require_known
from bugkata.classroom.flags.copies import Material
from bugkata.classroom.flags.review import Comparison, own_flags
from bugkata.classroom.intake.download import Download, Submission
from bugkata.classroom.intake.platforms import TITLES
from bugkata.classroom.marking.batch import Batch, Job
from bugkata.classroom.marking.deals import Dealer
from bugkata.classroom.marking.marker import Marker
from bugkata.classroom.marking.result import Result, ResultStore
from bugkata.classroom.reports import exports, gradebook, pages, summary
from bugkata.classroom.reports.feedback import as_text, feedback, unmarked, without_mark
from bugkata.classroom.reports.gradebook import Row
from bugkata.classroom.reports.output import RESULTS, Output
from bugkata.classroom.reports.summary import ClassSummary, MarkChange
from bugkata.classroom.roster import Learner, Roster, enrol
from bugkata.classroom.rubric import Rubric
from bugkata.support.terminal import Status, plain

_UNMARKED = {"missing": "Nothing was handed in.", "unfinished": "Marking is not finished."}
_UNSTATED_DEAL = (
    "Some learners seem to have been dealt their code. Give the --deal and --seed that made the "
    "handout, or others may get credit for fixing bugs that they never had."
)
_Key = tuple[str, ...]
"""A submission's names in the download. A team's members have the same."""


class ClassRun:
    def __init__(
        self,
        download: Download,
        roster: Roster | None,
        rubric: Rubric,
        assignment: str,
        out: Path,
        inputs: list[Path],
    ) -> None:
        """Check all that can be checked before any marking, and claim the output folder."""
        self.download, self.roster = download, roster
        self.rubric, self.assignment = rubric, assignment
        self.learners = enrol(download, roster)
        ids = [number for learner in self.learners for number in learner.ids]
        overridden = [str(override.id) for override in rubric.course.override]
        require_known("An override", overridden, "learner's id", ids)
        extended = [str(extension.id) for extension in rubric.course.extension]
        require_known("An extension", extended, "learner's id", ids)
        self._teams: dict[_Key, list[Learner]] = {}
        for learner in self.learners:
            if learner.submission:
                self._teams.setdefault(tuple(learner.submission.sources), []).append(learner)
        download.notes += self._doubts()
        sent = {submission.platform for submission in download.submissions}
        self._zips: list[str] = [name for name in ("canvas", "moodle") if name in sent]
        self._worksheet = roster if roster and roster.platform == "moodle" else None
        self.output = Output(out, set(self._planned()), inputs)

    def grade(self, marker: Marker, material: Material, jobs: int, budget: float) -> ClassSummary:
        store = ResultStore(self.output.folder / RESULTS, marker.digest())
        submissions = self._with_deals()
        marking = Batch(marker, store, jobs, budget, _tell).mark_all(submissions)
        done: dict[_Key, Job] = {}
        with Status(time_left=True) as status, contextlib.closing(marking):
            report = status.stage("Submissions")
            for job in marking:
                done[tuple(job.submission.sources)] = job
                report(len(done), len(submissions))
            status.stage("Writing the pages")
            self.download.notes += material.notes
            return self._write(self._assessed(done, store, material))

    def _with_deals(self) -> list[Submission]:
        """List each submission once, with its deal. A team has that of its first member."""
        firsts = [team[0] for team in self._teams.values()]
        pairs = [(learner, learner.submission) for learner in firsts if learner.submission]
        if self.rubric.course.deal and self.download.platform != "lab":
            dealer = Dealer(self.rubric.kata, self.rubric.course.deal)
            with Status() as status:
                report = status.stage("Dealing again")
                for done, (learner, submission) in enumerate(pairs, 1):
                    submission.deal = dealer.tickets((learner.person or learner).id)
                    report(done, len(pairs))
        return [submission for _, submission in pairs]

    def _assessed(
        self, done: dict[_Key, Job], store: ResultStore, material: Material
    ) -> Iterator[tuple[Row, Result, list[str]]]:
        """Yield each learner's row and result, and what was left out in unpacking."""
        rubric, kata_hash = self.rubric, self.rubric.kata.digest()
        comparison = Comparison([done[key] for key in sorted(done)], store, material)
        for learner in self.learners:
            job = done[tuple(learner.submission.sources)] if learner.submission else None
            result = job.result(store) if job else Result(_UNMARKED["missing"])
            flags = [*own_flags(result, rubric, material)]
            flags += comparison.flags(job, result) if job else []
            row = gradebook.row_of(learner, job, result, flags, rubric, kata_hash)
            yield row, result, job.notes if job else []

    def _doubts(self) -> Iterator[str]:
        rubric, roster = self.rubric, self.roster
        knows = self.download.platform == "canvas" or any(
            learner.days_late for learner in self.learners
        )
        if rubric.course.penalty(1) and not knows:
            yield "The late penalty applies to nobody: neither download nor roster shows one late."
        if roster and (most := roster.most(self.assignment)) and most != rubric.points:
            yield f"The roster's maximum is {most:g} points, but --points is {rubric.points:g}."

    def _planned(self) -> Iterator[str]:
        yield from ("grades.csv", "canvas.csv", "review.txt", "class.html", "changes.txt")
        yield from (f"{name}-feedback.zip" for name in self._zips)
        yield from ["moodle.csv"] if self._worksheet else []
        for learner in self.learners:
            yield from (f"feedback/{learner.page}", f"appeals/{learner.page}")

    def _write(self, assessed: Iterator[tuple[Row, Result, list[str]]]) -> ClassSummary:
        output, rubric, notes = self.output, self.rubric, self.download.notes
        rows, overview = [], pages.Overview(rubric)
        set_aside = output.begin()
        with contextlib.ExitStack() as stack:
            zips = {n: stack.enter_context(output.zip(f"{n}-feedback.zip")) for n in self._zips}
            for row, result, left_out in assessed:
                self._write_pages(row, result, left_out, zips)
                overview.add(result)
                rows.append(row)
                if _has_unstated_deal(row, result) and _UNSTATED_DEAL not in notes:
                    notes.append(_UNSTATED_DEAL)
        lowered = summary.lowered_by_drops(rows)
        listed = [*notes, *map(str, lowered)]
        output.write("grades.csv", gradebook.grades_csv(rows))
        output.write(
            "canvas.csv", exports.canvas_gradebook(rows, rubric, self.assignment, self.roster)
        )
        if self._worksheet:
            output.write("moodle.csv", exports.moodle_worksheet(rows, self._worksheet))
        output.write("review.txt", gradebook.review_list(rows, listed))
        output.write("class.html", overview.page(rows, TITLES[self.download.platform], listed))
        return ClassSummary(
            kata=rubric.kata.name,
            platform=self.download.platform,
            rows=rows,
            notes=set_aside + notes,
            changes=self._log_changes(rows),
            lowered=lowered,
            rerun=bool(output.marks),
            written=output.written,
        )

    def _write_pages(
        self, row: Row, result: Result, notes: list[str], zips: dict[str, zipfile.ZipFile]
    ) -> None:
        learner, submission = row.learner, row.learner.submission
        if row.status in _UNMARKED:
            told = unmarked(_UNMARKED[row.status], row.mark, self.rubric)
        else:
            told = feedback(result, row.mark, self.rubric, notes)
        page = pages.feedback_page(learner.name, told, self.rubric)
        self.output.write(f"feedback/{learner.page}", page)
        self.output.write(f"appeals/{learner.page}", pages.appeal_page(row, result, self.rubric))
        archive = zips.get(learner.platform)
        if not (archive and submission) or row.status == "unfinished" or learner.contested:
            return
        if learner.platform == "canvas":
            if comment := exports.canvas_comment(submission, as_text(told), page):
                archive.writestr(*comment)
        elif (name := exports.moodle_feedback_name(submission)) not in archive.NameToInfo:
            if not self._team_has_one_mark(submission, result):
                told = without_mark(told)
            archive.writestr(name, pages.feedback_page(submission.student, told, self.rubric))

    def _team_has_one_mark(self, submission: Submission, result: Result) -> bool:
        """Moodle gives a team one page, but an override or an extension is for one member."""
        team = self._teams[tuple(submission.sources)]
        marks = [self.rubric.mark(result, member.days_late, member.ids) for member in team]
        return len({mark.score for mark in marks}) == 1

    def _log_changes(self, rows: list[Row]) -> list[MarkChange]:
        marks = summary.last_marks(rows, self.rubric)
        changed = list(summary.changes(rows, self.output.marks, marks))
        stamp = time.strftime("%Y-%m-%d %H:%M")
        self.output.log("".join(f"{stamp}  {change}\n" for change in changed))
        self.output.finish(marks)
        return changed


def _has_unstated_deal(row: Row, result: Result) -> bool:
    submission = row.learner.submission
    return bool(result.dealt and submission and not submission.deal)


def _tell(text: str) -> None:
    """Write a line that stays, in place of any line of progress."""
    start = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(f"{start}{plain(text)}", file=sys.stderr, flush=True)
