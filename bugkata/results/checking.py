"""The check of a learner's code, as data and as text."""

from collections import Counter

from click import style

from bugkata.calls.comparer import Finding
from bugkata.grade.check import Check
from bugkata.kata.manifest import Kata
from bugkata.results.shapes import FORMAT_VERSION, CheckReport, FindingEntry
from bugkata.support.terminal import code, plain, title, wrap


def check_data(check: Check, kata: Kata, feedback: str, own_faults: bool = False) -> CheckReport:
    """With `own_faults`, show a bug that the learner added in full, since it spoils nothing."""
    full = feedback == "full"
    return {
        "format_version": FORMAT_VERSION,
        "kata": kata.name,
        "correct": check.correct,
        "message": check.message,
        "feedback": feedback,
        "inherited": len(kata.inherited),
        "remaining": [bug.id if full else None for bug in check.remaining],
        "remaining_by_rule": dict(
            Counter(bug.rule for bug in check.remaining if feedback != "score")
        ),
        "findings": [
            _finding(each, kata, full or (own_faults and each.get("introduced", False)))
            for each in check.findings
            if feedback != "score"
        ],
        "unexamined": check.unexamined,
        "tampering": check.tampering,
        "rules": kata.rules,
    }


def _finding(finding: Finding, kata: Kata, in_full: bool) -> FindingEntry:
    rule, body = finding["rule"], finding["witness"]
    return {
        "rule": rule,
        "message": finding["message"] if in_full else finding["symptom"],
        "witness": kata.test_file(rule, body) if in_full and body else None,
    }


def check_text(data: CheckReport) -> str:
    notes = list(data["tampering"])
    if unexamined := ", ".join(data["unexamined"]):
        notes.append(f"Nothing examined {unexamined}, so a bug there would not be seen.")
    return "\n".join([_verdict(data), *(style(wrap(note), "yellow") for note in notes)])


def _verdict(data: CheckReport) -> str:
    if data["correct"]:
        extent = "Correct, as far as it was examined" if data["unexamined"] else "Correct"
        return style(f"{extent}: no bug was found in your code.", "green")
    if data["message"]:
        return wrap(data["message"])
    remaining = data["remaining"]
    left = f" Bugs left of those that it began with: {len(remaining)} of {data['inherited']}"
    lines = [title("Your code is not correct yet." + (left if remaining else ""))]
    tallies = [f"{rule} ({n})" for rule, n in data["remaining_by_rule"].items()]
    if any(remaining) or tallies:
        lines.append(wrap(", ".join([*filter(None, remaining)] or tallies), "  "))
    findings = sorted(data["findings"], key=lambda finding: bool(finding["witness"]))
    for finding in findings:
        rule = finding["rule"]
        if finding["witness"] or finding is findings[0]:
            lines.append("")
        lines.append(wrap(data["rules"].get(rule, ""), f"Breaks '{plain(rule)}': ", "  "))
        if finding["message"]:
            lines.append(wrap(finding["message"], "  "))
        if finding["witness"]:
            lines.append(f"\n{code(finding['witness'])}")
    if data["feedback"] != "full" and (remaining or not all(f["witness"] for f in findings)):
        lines.append("\nFor help with finding a bug: bugkata hint")
    return "\n".join(lines)
