"""An audit as GitHub's workflow commands, which show each gap beside its line in a pull request."""

import os
from collections.abc import Iterator
from pathlib import Path

from bugkata.audit import ranking, summary
from bugkata.audit.shapes import REASONS, AuditReport, AuditSurvivorEntry
from bugkata.support.terminal import plain

_MOST_CHANGES = 5


def annotations(report: AuditReport, repository: Path) -> Iterator[str]:
    """Give one warning a line, the most telling first, because GitHub shows only ten a step."""
    for gap in ranking.untested_changes(report):
        title = f"The change to {gap['function']} has no test"
        yield _warning([gap], repository, title, summary.untested_change(report))
    for function, lines in ranking.groups(report):
        for gaps in lines.values():
            title = f"No test notices a change to {function['name']}"
            yield _warning(gaps, repository, title, "\n".join(_changes(gaps)))
    notes = [summary.headline(report), *summary.notes(report), *report["warnings"]]
    yield _command("notice", {"title": "bugkata audit"}, "\n".join(notes))


def _changes(gaps: list[AuditSurvivorEntry]) -> Iterator[str]:
    yield "Every test still passes with:"
    for gap in gaps[:_MOST_CHANGES]:
        _, new = summary.old_and_new(gap)
        yield f"    {' '.join(new) or '(this taken out)'}"
    if rest := gaps[_MOST_CHANGES:]:
        yield f"    and {len(rest)} more"
    yield f"Why: {REASONS[gaps[0]['miss']]}."


def _warning(gaps: list[AuditSurvivorEntry], repository: Path, title: str, text: str) -> str:
    file, line = gaps[0]["file"], gaps[0]["line"]
    path = Path(os.path.relpath(Path(file).resolve(), repository)).as_posix()
    properties: dict[str, object] = {"file": path, "line": line, "endLine": line}
    if all(gap["start"]["line"] == gap["end"]["line"] == line for gap in gaps):
        properties["col"] = min(gap["start"]["column"] for gap in gaps)
        properties["endColumn"] = max(gap["end"]["column"] for gap in gaps)
    if witness := next((gap["witness"] for gap in gaps if gap["witness"]), None):
        text += f"\n\nA test for this. Check that it is what you meant:\n{witness}"
    return _command("warning", {**properties, "title": title}, text)


def _command(name: str, properties: dict[str, object], text: str) -> str:
    listed = [
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    ]
    return f"::{name} {','.join(listed)}::{_escaped(text)}"


def _escaped(text: str) -> str:
    return plain(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
