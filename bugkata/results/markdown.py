"""An audit in Markdown, for a job summary or a comment on a pull request."""

import re
from collections.abc import Iterator

from bugkata.results.gaps import (
    WHOLE_CHANGES,
    caught_patches,
    figures,
    groups_in,
    heading,
    headline,
    notes,
    old_and_new,
    subject,
    tally,
    untested_change,
    untested_changes,
)
from bugkata.results.model import AuditReport, AuditSurvivorEntry
from bugkata.support.terminal import count, plain

# GitHub refuses a comment of more than 65,536 characters, and drops a summary of more than 1 MiB.
_MOST_CHARACTERS = 60_000
_MOST_CHARACTERS_A_BLOCK = 4000
_MOST_FILES = 30


def audit_markdown(report: AuditReport) -> str:
    blocks, room = [], _MOST_CHARACTERS
    for block in [*_overview(report), *_gaps(report)]:
        room -= len(block) + len("\n\n")
        if room < 0:
            blocks.append(
                "There is no room for the rest. `bugkata audit --html FILE` shows it all."
            )
            break
        blocks.append(block)
    return "\n\n".join(blocks)


def _overview(report: AuditReport) -> Iterator[str]:
    yield f"## Audit of {_code(subject(report))}"
    yield f"**{_text(headline(report))}**"
    if measures := figures(report):
        rows = [[label, f"{percentage:g}%", detail] for label, percentage, detail in measures]
        yield _table(["Measure", "Value", "Detail"], rows)
    remarks = [*caught_patches(report), *notes(report), *report["warnings"]]
    if failing := sum(test["status"] == "invalid" for test in report["tests"]):
        remarks.append(f"Left out: {count(failing, 'failing test')}.")
    yield "\n".join(f"- {_text(note)}" for note in remarks)

    files = sorted(report["files"].items(), key=lambda pair: -pair[1]["mutation"]["survived"])
    if len(files) > 1:
        rows = [
            [
                _code(file),
                f"{entry['coverage']['line']:g}%",
                f"{entry['asserted_coverage']:g}%",
                f"{entry['mutation']['killed']} of {entry['mutation']['total']}",
            ]
            for file, entry in files[:_MOST_FILES]
        ]
        if rest := files[_MOST_FILES:]:
            rows.append([f"and {len(rest)} more", "", "", ""])
        yield _table(["File", "Lines run", "Lines checked", "Mutants killed"], rows)


def _gaps(report: AuditReport) -> Iterator[str]:
    for number, gap in enumerate(untested_changes(report)):
        if number == 0:
            yield f"### {WHOLE_CHANGES[gap['origin']]}"
        yield _heading(gap["function"], gap["file"], gap["line"])
        yield _text(untested_change(gap, report))
        yield _block("diff", gap["edit"])
        yield from _offers([gap])

    state = None
    for function, lines in groups_in(report):
        if function["state"] != state:
            state = function["state"]
            yield f"### {heading(state, report)}"
        place = _heading(function["name"], function["file"], function["line"])
        yield f"{place} ({tally(function)})"
        if state != "not-run":
            yield _block("diff", "\n".join(_changes(lines)))
        yield from _offers([gap for gaps in lines.values() for gap in gaps])


def _heading(function: str, file: str, line: int) -> str:
    return f"#### {_code(function)} at {_code(f'{file}:{line}')}"


def _changes(lines: dict[int, list[AuditSurvivorEntry]]) -> Iterator[str]:
    for line, gaps in lines.items():
        yield f"@@ line {line} @@"
        last_shown = None
        for old, new in map(old_and_new, gaps):
            if old != last_shown:
                yield from (f"- {row}" for row in old)
            last_shown = old
            yield from (f"+ {row}" for row in new or ["(nothing)"])


def _offers(gaps: list[AuditSurvivorEntry]) -> Iterator[str]:
    for witness in dict.fromkeys(gap["witness"] for gap in gaps):
        if witness:
            label = "<summary>A test for this. Check that it is what you meant.</summary>"
            yield f"<details>{label}\n\n{_block('python', witness)}\n\n</details>"


def _table(headings: list[str], rows: list[list[str]]) -> str:
    cells = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    return "\n".join(
        f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *cells]
    )


def _text(text: str) -> str:
    """Keep a user's text from being read as formatting, as HTML or as a mention."""
    escaped = re.sub(r"[\\`*_\[\]<>&|~#!$]", r"\\\g<0>", " ".join(plain(text).split()))
    return escaped.replace("@", "@\u200b")


def _code(text: str) -> str:
    text = " ".join(plain(text).split())
    marks = _backticks(text, at_least=1)
    return f"{marks} {text} {marks}" if "`" in text else f"`{text}`"


def _block(language: str, text: str) -> str:
    text = plain(text).rstrip()
    if len(text) > _MOST_CHARACTERS_A_BLOCK:
        text = f"{text[:_MOST_CHARACTERS_A_BLOCK]}\n..."
    fence = _backticks(text, at_least=3)
    return f"{fence}{language}\n{text}\n{fence}"


def _backticks(text: str, at_least: int) -> str:
    """Give more backticks in a row than the text has, so that it cannot close its own quotes."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(longest + 1, at_least)
