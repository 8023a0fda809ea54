"""Telling which marks a run changed, and why."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from bugkata.classroom.course.rubric import Rubric
from bugkata.classroom.reports.gradebook import Row
from bugkata.classroom.reports.output import LastMark, learner_key
from bugkata.support.terminal import plain

# Of these it is enough to say that they changed.
_HASHES = {
    "submission_hash": "the submission changed",
    "kata_hash": "the kata or its bugs changed",
    "tool_version": "another version of bugkata marked it again",
}
_CHANGED = {**_HASHES, "deal": "the deal changed"}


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
