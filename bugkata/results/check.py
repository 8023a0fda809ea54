"""The check of a learner's code, as data and as text."""

from collections import Counter

from click import style

from bugkata.calls.comparer import Finding
from bugkata.grade.check import Check
from bugkata.kata.manifest import Kata
from bugkata.results.model import FORMAT_VERSION, CheckReport, FindingEntry
from bugkata.support.feedback import Feedback
from bugkata.support.terminal import code, plain, title, wrap


def check_report(check: Check, kata: Kata, feedback: Feedback) -> CheckReport:
    report: CheckReport = {
        "format_version": FORMAT_VERSION,
        "kata": kata.name,
        "correct": check.correct,
        "message": check.message,
        "feedback": feedback,
        "inherited": len(kata.inherited),
        "remaining": [bug.id if feedback.shows_answers else None for bug in check.remaining],
        "remaining_by_rule": {},
        "findings": [],
        "unexamined": check.unexamined,
        "tampering": check.tampering,
        "rules": kata.rules,
    }
    if feedback.shows_rules:
        report["remaining_by_rule"] = dict(Counter(bug.rule for bug in check.remaining))
        report["findings"] = [_finding(finding, kata, feedback) for finding in check.findings]
    return report


def _finding(finding: Finding, kata: Kata, feedback: Feedback) -> FindingEntry:
    """A bug that the learner added is shown in full, since it spoils nothing."""
    rule, body = finding["rule"], finding["witness"]
    if not (feedback.shows_answers or finding.get("introduced")):
        return {"rule": rule, "message": finding["symptom"], "witness": None}
    witness = kata.test_file(rule, body) if body else None
    return {"rule": rule, "message": finding["message"], "witness": witness}


def check_text(data: CheckReport, kata: Kata) -> str:
    notes = list(data["tampering"])
    if unexamined := ", ".join(data["unexamined"]):
        notes.append(f"Nothing examined {unexamined}, so a bug there would not be seen.")
    return "\n".join([_verdict(data, kata), *(style(wrap(note), "yellow") for note in notes)])


def _verdict(data: CheckReport, kata: Kata) -> str:
    if data["correct"] and not kata.scenarios:  # Tests try far fewer cases than scenarios do.
        return style("Your code passes the instructor's tests.", "green")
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
    is_unexplained = remaining or not all(finding["witness"] for finding in findings)
    if is_unexplained and not data["feedback"].shows_answers:
        lines.append("\nFor help with finding a bug: bugkata hint")
    return "\n".join(lines)
