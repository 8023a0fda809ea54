"""What `class` prints at the end of a run."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from bugkata.classroom.intake.platforms import TITLES, Platform
from bugkata.classroom.reports.canvas import is_importable
from bugkata.classroom.reports.changes import MarkChange
from bugkata.classroom.reports.gradebook import FORMAT_VERSION, Row
from bugkata.support.terminal import count, plain

_CHANGES_SHOWN = 40
_MOODLE_BOX = """\
When you upload moodle.csv, tick the box that allows updating records that were modified more
recently in Moodle. Otherwise Moodle silently skips every learner who has had a mark or a feedback
file since you downloaded the worksheet."""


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
