"""An audit's gaps: the order in which to close them, and the words that all formats use for them.

A gap is a survivor that changes logic and has not been accepted.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from bugkata.engine.misses import MISSES
from bugkata.results.model import (
    AuditReport,
    AuditSurvivorEntry,
    FunctionEntry,
    FunctionState,
    KilledEntry,
    Kind,
)
from bugkata.source.code import TOP_LEVEL
from bugkata.source.edit import Origin
from bugkata.support.terminal import count, some

ORIGINS: dict[Origin, str] = {
    "mutmut": "mutmut's own",
    "property": "in properties",
    "decorated": "in decorated functions",
    "function": "in other functions that mutmut skips",
    "constant": "in constants",
    "top-level": "in top-level logic",
    "decorator": "in the arguments of decorators",
    "statement": "of whole statements",
    "revert": "changed functions and constants, undone",
    "patch": "known bugs, from patches",
}
REASONS = {**MISSES, "unknown": "the code runs, and it is not known whether it goes wrong"}
FOLDED_KINDS: dict[Kind, str] = {
    "message": "in messages",
    "logging": "in logging",
    "typing": "in types",
}

WHOLE_CHANGES: dict[Origin, str] = {
    "patch": "Known bugs that no test catches",
    "revert": "Changes that have no test",
}
"""People wrote these, so every report shows them first, whole and under these headings."""
FUNCTION_STATES: dict[FunctionState, str] = {  # In the order of the ranking.
    "unchecked": "Run, but no change is noticed",
    "partly-checked": "Run, but some changes go unnoticed",
    "not-run": "Never run",
}


class Group(NamedTuple):
    function: FunctionEntry
    lines: dict[int, list[AuditSurvivorEntry]]
    """Its gaps, by line."""


def is_gap(survivor: AuditSurvivorEntry) -> bool:
    return survivor["kind"] == "logic" and survivor["accepted"] is None


def gaps_in(report: AuditReport) -> list[AuditSurvivorEntry]:
    return list(filter(is_gap, report["survivors"]))


def untested_changes(report: AuditReport) -> list[AuditSurvivorEntry]:
    return [gap for gap in gaps_in(report) if gap["origin"] in WHOLE_CHANGES]


def rank(survivors: list[AuditSurvivorEntry], killed: list[KilledEntry]) -> list[FunctionEntry]:
    """List the functions that have gaps. Those whose tests check nothing come first.

    Line coverage already shows code that never runs, so that comes last.
    """
    kills = Counter((mutant["file"], mutant["function"]) for mutant in killed)
    functions: list[FunctionEntry] = []
    for (file, name), own in _by_function(survivors).items():
        gaps = list(filter(is_gap, own))
        if not gaps:
            continue
        entry: FunctionEntry = {
            "file": file,
            "name": name,
            "line": gaps[0]["line"],
            "state": _state(name, own, kills[file, name]),
            "killed": kills[file, name],
            "gaps": len(gaps),
        }
        functions.append(entry)
    order = list(FUNCTION_STATES)
    return sorted(functions, key=lambda entry: (order.index(entry["state"]), -entry["gaps"]))


def groups_in(report: AuditReport) -> list[Group]:
    """Give the ranked functions with their gaps."""
    gaps = _by_function(gaps_in(report))
    return [
        Group(function, by_line(gaps[function["file"], function["name"]]))
        for function in report["functions"]
    ]


def by_line(survivors: Iterable[AuditSurvivorEntry]) -> dict[int, list[AuditSurvivorEntry]]:
    lines: dict[int, list[AuditSurvivorEntry]] = {}
    for survivor in survivors:
        lines.setdefault(survivor["line"], []).append(survivor)
    return lines


def _by_function(
    survivors: Iterable[AuditSurvivorEntry],
) -> dict[tuple[str, str], list[AuditSurvivorEntry]]:
    functions: dict[tuple[str, str], list[AuditSurvivorEntry]] = {}
    for survivor in survivors:
        if survivor["origin"] not in WHOLE_CHANGES:
            functions.setdefault((survivor["file"], survivor["function"]), []).append(survivor)
    return functions


def _state(name: str, survivors: list[AuditSurvivorEntry], kills: int) -> FunctionState:
    if kills:
        return "partly-checked"
    # A decorator runs on import, whether or not the function is ever called.
    inside = [survivor for survivor in survivors if survivor["origin"] != "decorator"] or survivors
    if all(survivor["miss"] == "not-reached" for survivor in inside):
        return "not-run"
    # A constant that no test pins down should not lead the report.
    return "partly-checked" if name == TOP_LEVEL else "unchecked"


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
    if patches := report["origins"].get("patch"):
        return f"The tests catch {patches['killed']} of {count(patches['total'], 'known bug')}."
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
    if mutation.get("timed_out"):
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
    yield from (f"Refused: {refused['reason']}" for refused in report["refused"])
    kinds = Counter(
        survivor["kind"] for survivor in report["survivors"] if survivor["accepted"] is None
    )
    if folded := [f"{kinds[kind]} {where}" for kind, where in FOLDED_KINDS.items() if kinds[kind]]:
        yield f"Survivors that are not gaps: {', '.join(folded)}."
    if refactored := report["since"] and report["since"]["refactored"]:
        yield f"Taken for refactorings, since no call was found to differ: {some(refactored)}."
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


def caught_patches(report: AuditReport) -> Iterator[str]:
    for killed in report["killed"]:
        if "caught_by" in killed:
            yield f"{killed['id']} is caught by {some(killed['caught_by'])}."


def untested_change(gap: AuditSurvivorEntry, report: AuditReport) -> str:
    """Say what it means that a patch or a revert survives."""
    if gap["origin"] == "patch":
        return f"No test fails with {gap['id']}: {REASONS[gap['miss']]}."
    ref = report["since"]["ref"] if report["since"] else "the change"
    return (
        f"No test fails when this is put back as it was at {ref}. "
        "If you fixed a bug, your fix has no test that was red."
    )


def old_and_new(survivor: AuditSurvivorEntry) -> tuple[list[str], list[str]]:
    """Give the lines that a mutant takes out and those that it puts in, without indentation."""
    rows = [row for row in survivor["edit"].split("\n") if row[1:].strip()]
    old = [row[1:].strip() for row in rows if row.startswith("-")]
    new = [row[1:].strip() for row in rows if row.startswith("+")]
    return old, new
