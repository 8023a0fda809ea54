"""The order in which to close an audit's gaps.

A gap is a survivor that changes logic and has not been accepted.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from bugkata.audit.shapes import (
    FUNCTION_STATES,
    AuditReport,
    AuditSurvivorEntry,
    FunctionEntry,
    FunctionState,
    KilledEntry,
)
from bugkata.source.code import TOP_LEVEL


class Group(NamedTuple):
    function: FunctionEntry
    lines: dict[int, list[AuditSurvivorEntry]]
    """Its gaps, by line."""


def is_gap(survivor: AuditSurvivorEntry) -> bool:
    return survivor["kind"] == "logic" and survivor["accepted"] is None


def gaps_in(report: AuditReport) -> list[AuditSurvivorEntry]:
    return list(filter(is_gap, report["survivors"]))


def untested_changes(report: AuditReport) -> list[AuditSurvivorEntry]:
    """List the changed functions that can be undone while every test passes."""
    return [gap for gap in gaps_in(report) if gap["origin"] == "revert"]


def rank(survivors: list[AuditSurvivorEntry], killed: list[KilledEntry]) -> list[FunctionEntry]:
    """List the functions that have gaps. Those whose tests check nothing come first.

    Line coverage already shows code that never runs, so that comes last.
    """
    kills = Counter((each["file"], each["function"]) for each in killed)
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
    return sorted(functions, key=lambda each: (order.index(each["state"]), -each["gaps"]))


def groups(report: AuditReport) -> list[Group]:
    """Give the ranked functions with their gaps."""
    gaps = _by_function(gaps_in(report))
    return [Group(each, by_line(gaps[each["file"], each["name"]])) for each in report["functions"]]


def by_line(survivors: Iterable[AuditSurvivorEntry]) -> dict[int, list[AuditSurvivorEntry]]:
    lines: dict[int, list[AuditSurvivorEntry]] = {}
    for survivor in survivors:
        lines.setdefault(survivor["line"], []).append(survivor)
    return lines


def _by_function(
    survivors: Iterable[AuditSurvivorEntry],
) -> dict[tuple[str, str], list[AuditSurvivorEntry]]:
    """Reverts are left out, because every report shows them first and apart."""
    functions: dict[tuple[str, str], list[AuditSurvivorEntry]] = {}
    for survivor in survivors:
        if survivor["origin"] != "revert":
            functions.setdefault((survivor["file"], survivor["function"]), []).append(survivor)
    return functions


def _state(name: str, survivors: list[AuditSurvivorEntry], kills: int) -> FunctionState:
    if kills:
        return "partly-checked"
    # A decorator runs on import, whether or not the function is ever called.
    inside = [each for each in survivors if each["origin"] != "decorator"] or survivors
    if all(each["miss"] == "not-reached" for each in inside):
        return "not-run"
    # A constant that no test pins down should not lead the report.
    return "partly-checked" if name == TOP_LEVEL else "unchecked"
