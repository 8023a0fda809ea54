"""The sentences and figures that the terminal, the page and Markdown have in common."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bugkata.audit.ranking import gaps_in
from bugkata.audit.shapes import (
    FOLDED_KINDS,
    FUNCTION_STATES,
    AuditReport,
    AuditSurvivorEntry,
    FunctionEntry,
    FunctionState,
)
from bugkata.support.terminal import count, some


class Figure(NamedTuple):
    label: str
    percentage: float
    detail: str


def subject(report: AuditReport) -> str:
    """Name what was audited. The working folder is "." in JSON, which makes a poor title."""
    return Path.cwd().name if report["module"] == "." else report["module"]


def headline(report: AuditReport) -> str:
    assert report["mutation"]
    gaps, since = gaps_in(report), report["since"]
    where = f" in what changed since {since['ref']}" if since else ""
    if gaps:
        functions = len({(gap["file"], gap["function"]) for gap in gaps})
        return (
            f"{count(len(gaps), 'gap')}{where}, in {count(functions, 'function')}. "
            "A gap is a change to the logic that no test notices."
        )
    if report["interrupted"]:
        return "No gaps so far."
    if not report["mutation"]["total"]:
        return f"There is nothing to mutate{where}."
    return f"No gaps{where}."


def figures(report: AuditReport) -> list[Figure]:
    mutation, coverage, files = report["mutation"], report["coverage"], report["files"].values()
    assert mutation
    if not mutation["total"]:
        return []
    not_run, unchecked = (
        sum(len(file["lines"][state]) for file in files) for state in ("not-run", "unchecked")
    )
    undecided = sum(len(file["undecided"]) for file in files)
    killed = f"{mutation['killed']} of {mutation['total']} killed"
    if mutation["timed_out"]:
        killed += f", {mutation['timed_out']} of them by a timeout"
    return [
        Figure("Line coverage", coverage["line"], f"{count(not_run, 'line')} not run"),
        Figure(
            "Asserted coverage",
            report["asserted_coverage"] or 0,
            f"{count(unchecked, 'line')} run but not checked",
        ),
        Figure("Branch coverage", coverage["branch"], ""),
        Figure(
            "Condition coverage",
            coverage["condition"],
            f"{count(undecided, 'condition')} never decided",
        ),
        Figure("Mutation score", mutation["score"], killed),
    ]


def notes(report: AuditReport) -> Iterator[str]:
    """Say what the list of gaps leaves out, so that nothing is hidden without a count."""
    if report["interrupted"]:
        yield (
            "The audit was interrupted, so gaps may be missing and the figures too high. "
            "Run it again to go on from here."
        )
    kinds = Counter(each["kind"] for each in report["survivors"] if each["accepted"] is None)
    if folded := [f"{kinds[kind]} {where}" for kind, where in FOLDED_KINDS.items() if kinds[kind]]:
        yield f"Survivors that are not gaps: {', '.join(folded)}."
    yield f"Exempt: {'; '.join(_exemptions(report)) or 'nothing'}."


def _exemptions(report: AuditReport) -> Iterator[str]:
    exemptions = report["exemptions"]
    if exemptions["accepted"]:
        yield count(exemptions["accepted"], "accepted survivor")
    if places := _places(exemptions["no_mutate"]):
        yield f"{count(exemptions['mutants'], 'mutant')} by 'pragma: no mutate' ({some(places)})"
    if places := _places(exemptions["no_cover"]):
        yield f"{count(len(places), 'place')} by 'pragma: no cover' ({some(places)})"
    if excluded := exemptions["excluded"]:
        yield f"{count(len(excluded), 'excluded file')} ({some(excluded)})"


def _places(lines: dict[str, list[int]]) -> list[str]:
    return [f"{file}:{line}" for file, numbers in lines.items() for line in numbers]


def heading(state: FunctionState, report: AuditReport) -> str:
    """With `--since`, a function's other lines were not tried, so nothing is said of them."""
    return FUNCTION_STATES[state] + (" (on the changed lines)" if report["since"] else "")


def tally(function: FunctionEntry) -> str:
    return f"{count(function['gaps'], 'gap')}, {count(function['killed'], 'mutant')} killed"


def untested_change(report: AuditReport) -> str:
    """Say what it means that a revert survives."""
    ref = report["since"]["ref"] if report["since"] else "the change"
    return (
        f"No test fails when this function is put back as it was at {ref}. "
        "If you fixed a bug, your fix has no test that was red."
    )


def old_and_new(survivor: AuditSurvivorEntry) -> tuple[list[str], list[str]]:
    """Give the lines that a mutant takes out and those that it puts in, without indentation."""
    rows = [row for row in survivor["edit"].split("\n") if row[1:].strip()]
    old = [row[1:].strip() for row in rows if row.startswith("-")]
    new = [row[1:].strip() for row in rows if row.startswith("+")]
    return old, new
