"""The page of an audit: the ranking, an index of files, and each file with its gaps marked."""

from dataclasses import dataclass, field
from itertools import groupby, pairwise

from bugkata.engine.coverage import Coverage
from bugkata.results import gaps
from bugkata.results.model import (
    AuditReport,
    AuditResult,
    AuditSurvivorEntry,
    ConditionEntry,
    FileEntry,
)
from bugkata.results.page import render
from bugkata.support.lines import lines_of

# A line that is not checked is shaded only if it has a gap.
_SHADES = {"checked": "good", "not-run": "bad"}


@dataclass
class _Line:
    anchor: str
    number: int
    text: str
    run_by: list[str] | None = None
    state: str = ""
    shade: str = ""
    untaken: list[int] = field(default_factory=list)
    gaps: list[AuditSurvivorEntry] = field(default_factory=list)
    folded: list[AuditSurvivorEntry] = field(default_factory=list)
    undecided: list[ConditionEntry] = field(default_factory=list)
    is_exempt: bool = False
    next_gap: str = ""
    """The anchor of the next line that has a gap."""

    @property
    def stretches(self) -> list[tuple[str, str]]:
        """Split the text into stretches, each with the reason why it is marked, if it is."""
        marks = [""] * len(self.text)
        pieces: list[tuple[str, ConditionEntry | AuditSurvivorEntry]] = []
        pieces += [("condition", condition) for condition in self.undecided]
        pieces += [("gap", gap) for gap in self.gaps if gap["miss"] != "not-reached"]
        spans = [(mark, self._columns(piece)) for mark, piece in pieces]
        for mark, span in spans:
            # `x = None` changes a whole expression, and would hide the exact pieces within it.
            if not any(its == mark and _is_within(other, span) for its, other in spans):
                marks[span.start : span.stop] = [mark] * len(span)
        return [
            (mark, "".join(character for _, character in group))
            for mark, group in groupby(zip(marks, self.text, strict=True), lambda pair: pair[0])
        ]

    def _columns(self, piece: ConditionEntry | AuditSurvivorEntry) -> range:
        start, end = piece["start"], piece["end"]
        indentation = len(self.text) - len(self.text.lstrip())
        first = start["column"] - 1 if start["line"] == self.number else indentation
        last = end["column"] - 1 if end["line"] == self.number else len(self.text)
        # A mutant that only adds something is marked on the character that follows.
        return range(first, min(max(last, first + 1), len(self.text)))


@dataclass
class _File:
    anchor: str
    path: str
    entry: FileEntry
    lines: list[_Line]

    @property
    def gaps(self) -> int:
        return sum(len(line.gaps) for line in self.lines)


def audit_page(result: AuditResult) -> str:
    report = result.report
    files = {}
    for number, (path, entry) in enumerate(report["files"].items(), 1):
        prefix = f"file-{number}-" if len(report["files"]) > 1 else ""
        texts = lines_of(result.files[path].text)
        lines = [_Line(f"{prefix}line-{n}", n, text) for n, text in enumerate(texts, 1)]
        files[path] = _File(f"file-{number}", path, entry, lines)
    for survivor in report["survivors"]:
        line = files[survivor["file"]].lines[survivor["line"] - 1]
        (line.gaps if gaps.is_gap(survivor) else line.folded).append(survivor)
    for path, file in files.items():
        _add_coverage(file, result.files[path].coverage, report)

    with_gaps = [line for file in files.values() for line in file.lines if line.gaps]
    for line, following in pairwise(with_gaps):
        line.next_gap = following.anchor
    return render(
        "audit.html",
        title=f"Audit of {gaps.subject(report)}",
        report=report,
        files=files,
        first_gap=with_gaps[0].anchor if with_gaps else "",
        gaps=gaps.gaps_in(report),
        summary=gaps,
    )


def _add_coverage(file: _File, coverage: Coverage, report: AuditReport) -> None:
    lines = {line.number: line for line in file.lines}
    for state, numbers in file.entry["lines"].items():
        for number in numbers:
            lines[number].state, lines[number].shade = state, _SHADES.get(state, "")
    for line in file.lines:
        if line.gaps:
            statement = lines[coverage.statement_at(line.number)]
            line.shade = statement.shade = "bad" if statement.state == "not-run" else "part"
    for number, tests in coverage.run_by.items():
        lines[number].run_by = tests
    for start, end in sorted(coverage.branches - coverage.taken):
        if start in coverage.run_by and (lines[start].state or not report["since"]):
            lines[start].untaken.append(end)
    for condition in file.entry["undecided"]:
        if coverage.statement_at(condition["start"]["line"]) in coverage.run_by:
            lines[condition["start"]["line"]].undecided.append(condition)
    for number in report["exemptions"]["no_mutate"].get(file.path, []):
        lines[number].is_exempt = True


def _is_within(inner: range, outer: range) -> bool:
    return inner != outer and outer.start <= inner.start and inner.stop <= outer.stop
