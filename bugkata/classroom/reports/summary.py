"""The summary of a run of `class`: what it wrote, which marks it changed, and why."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bugkata.classroom.intake.platforms import TITLES, Platform
from bugkata.classroom.reports.exports import is_importable
from bugkata.classroom.reports.gradebook import FORMAT_VERSION, Row
from bugkata.classroom.reports.output import LastMark, learner_key
from bugkata.classroom.rubric import Rubric
from bugkata.support.terminal import count, plain

# Of these it is enough to say that they changed.
_HASHES = {
    "submission_hash": "the submission changed",
    "kata_hash": "the kata or its bugs changed",
    "tool_version": "another version of bugkata marked it again",
}
_CHANGED = {**_HASHES, "deal": "the deal changed"}

_CHANGES_SHOWN = 40
_MOODLE_BOX = """\
When you upload moodle.csv, tick the box that allows updating records that were modified more
recently in Moodle. Otherwise Moodle silently skips every learner who has had a mark or a feedback
file since you downloaded the worksheet."""


class MarkChange(NamedTuple):
    student: str
    id: str
    before: float | None
    after: float | None
    why: str

    def __str__(self) -> str:
        return f"{self.figures()}, because {plain(self.why)}"

    def figures(self) -> str:
        before, after = ("no mark" if n is None else f"{n:g}" for n in (self.before, self.after))
        return plain(f"{self.student} ({self.id}): {before} -> {after}")


def last_marks(rows: list[Row], rubric: Rubric) -> dict[str, LastMark]:
    course = rubric.course
    shared = {
        "dropped bugs": ", ".join(sorted(course.drop)),
        "weights": _listed(course.weights.by_part().items()),
        "marking date": course.marking_date.isoformat(),
        "rule weights": _listed(sorted(course.rule_weights.items())),
    }
    return {
        key: LastMark(row.learner.name, row.mark.score, _basis(row, shared))
        for key, row in _keyed(rows).items()
    }


def changes(
    rows: list[Row], before: Mapping[str, LastMark], after: Mapping[str, LastMark]
) -> Iterator[MarkChange]:
    """On a first run nothing has changed."""
    for key, row in _keyed(rows).items() if before else []:
        old, new = before.get(key), after[key]
        if new.score != (old.score if old else None):
            why = _why(old.basis, new.basis) if old else "the row is new"
            yield MarkChange(new.name, row.learner.id, old.score if old else None, new.score, why)
    for key, old in before.items():
        if key not in after and old.score is not None:
            yield MarkChange(old.name, key, old.score, None, "it is no longer in the download")


def lowered_by_drops(rows: list[Row]) -> list[MarkChange]:
    """A learner who caught a bug loses by its being dropped, while those who missed it gain."""
    lowered = []
    for row in rows:
        before, after = row.before_drops.score, row.mark.score
        if before is not None and after is not None and after < before:
            why = "a bug that they had caught or fixed is dropped"
            lowered.append(MarkChange(row.learner.name, row.learner.id, before, after, why))
    return lowered


def _keyed(rows: list[Row]) -> dict[str, Row]:
    keyed: dict[str, Row] = {}
    for row in rows:
        key = learner_key(row.learner.platform, row.learner.id, row.learner.name)
        while key in keyed:
            key += "+"
        keyed[key] = row
    return keyed


def _listed(weights: Iterable[tuple[str, float]]) -> str:
    return ", ".join(f"{name} {weight:g}" for name, weight in weights)


def _basis(row: Row, shared: dict[str, str]) -> dict[str, str]:
    mark = row.mark
    stopped = any(flag.kind == "over-budget" for flag in row.flags)
    return {
        **{key: str(row.columns[key]) for key in _HASHES},
        **shared,
        "deal": ", ".join(row.learner.submission.deal) if row.learner.submission else "",
        "versions": str(row.columns["versions"]),
        "extension": mark.extension.reason if mark.extension else "",
        "late penalty": f"{mark.late_penalty:g}%" if mark.late_penalty else "",
        "status": "over-budget" if stopped else row.status,
        "override": f"{mark.override.score:g} ({mark.override.reason})" if mark.override else "",
    }


def _why(old: dict[str, str], new: dict[str, str]) -> str:
    keys = ["override"] if new["override"] else [key for key in old if key in new]
    # A submission that is missing on one side has no versions or deal, and its hash says why.
    if not (old.get("submission_hash") and new["submission_hash"]):
        keys = [key for key in keys if key not in ("versions", "deal")]
    otherwise = "it was marked again" if "versions" in old else _HASHES["tool_version"]
    reasons = [
        _CHANGED.get(key) or f"the {key} went from {old.get(key) or 'none'} to {new[key] or 'none'}"
        for key in keys
        if old.get(key) != new[key]
    ]
    return ", and ".join(reasons) or otherwise


@dataclass
class ClassSummary:
    kata: str
    platform: Platform
    rows: list[Row]
    notes: list[str]
    changes: list[MarkChange]
    lowered: list[MarkChange]
    """The marks that are lower than they would be if no bug were dropped."""
    rerun: bool
    written: Collection[str]

    def as_data(self) -> dict[str, object]:
        return {
            "format_version": FORMAT_VERSION,
            "kata": self.kata,
            "platform": self.platform,
            "notes": self.notes,
            "rows": [row.columns for row in self.rows],
            "changes": [change._asdict() for change in self.changes],
            "lowered_by_drops": [change._asdict() for change in self.lowered],
        }

    def as_text(self, out: Path) -> str:
        statuses = [row.status for row in self.rows]
        sent, missing = len(statuses) - statuses.count("missing"), statuses.count("missing")
        absent = f" {count(missing, 'learner')} on the roster handed in nothing." if missing else ""
        purposes = {str(out / name): purpose for name, purpose in self._purposes().items()}
        width = max(map(len, purposes))
        lines = [
            f"The download's shape: {TITLES[self.platform]}.",
            *self.notes[:5],
            f"Graded {statuses.count('graded')} of {count(sent, 'submission')}.{absent}",
            *(f"  {path:<{width}}  {purpose}" for path, purpose in purposes.items()),
            *([_MOODLE_BOX] if "moodle.csv" in self.written else []),
            *self._changes(out),
            *self._lowered(out),
        ]
        return plain("\n".join(lines))

    def _purposes(self) -> dict[str, str]:
        ungraded = sum(row.upload is None for row in self.rows)
        anonymous = sum(not is_importable(row) for row in self.rows) - ungraded
        tallies = {"ungraded": ungraded, "anonymous": anonymous}
        left_out = ", ".join(f"{number} {why}" for why, number in tallies.items() if number)
        unfilled = f"; left as they were: {ungraded} ungraded" if ungraded else ""
        flagged = count(sum(bool(row.columns["review"]) for row in self.rows), "submission")
        purposes = {
            "grades.csv": "every mark",
            "review.txt": f"{flagged} for a person to look at",
            "class.html": "the class as a whole",
            "feedback": "a page for each learner",
            "appeals": "each mark worked out, for you alone",
            "canvas.csv": f"for Canvas to import{left_out and '; left out: '}{left_out}",
            "canvas-feedback.zip": "feedback to upload to Canvas",
            "moodle.csv": f"the worksheet to upload{unfilled}",
            "moodle-feedback.zip": "feedback to upload to Moodle",
        }
        present = {name.partition("/")[0] for name in self.written}
        return {name: purpose for name, purpose in purposes.items() if name in present}

    def _changes(self, out: Path) -> Iterator[str]:
        if self.rerun:
            yield (
                f"{count(len(self.changes), 'mark')} changed:"
                if self.changes
                else "No mark changed."
            )
        yield from (f"  {change}" for change in self.changes[:_CHANGES_SHOWN])
        if rest := self.changes[_CHANGES_SHOWN:]:
            yield f"  The other {len(rest)} are in {out / 'changes.txt'}."

    def _lowered(self, out: Path) -> Iterator[str]:
        if self.lowered:
            yield f"Dropping bugs lowered {count(len(self.lowered), 'mark')}:"
        yield from (f"  {change.figures()}" for change in self.lowered[:_CHANGES_SHOWN])
        if rest := self.lowered[_CHANGES_SHOWN:]:
            yield f"  The other {len(rest)} are in {out / 'review.txt'}."
