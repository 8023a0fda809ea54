"""The formats of an audit, by name, and those that other programs read."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from bugkata import __version__
from bugkata.results.audit_text import audit_text
from bugkata.results.gaps import (
    ORIGINS,
    REASONS,
    gaps_in,
    groups_in,
    headline,
    notes,
    old_and_new,
    untested_change,
    untested_changes,
)
from bugkata.results.markdown import audit_markdown
from bugkata.results.model import AuditResult, AuditSurvivorEntry
from bugkata.source.code import Position
from bugkata.source.edit import Edit
from bugkata.support.terminal import plain

_MOST_CHANGES = 5


def render(result: AuditResult, name: str, everything: bool = False) -> str:
    """With `everything`, the text lists every survivor."""
    match name:
        case "text":
            return audit_text(result, everything)
        case "json":
            return json.dumps(result.report, indent=1)
        case "markdown":
            return audit_markdown(result.report)
        case "github":
            return "\n".join(_github(result))
        case "lcov":
            return "\n".join(_lcov(result))
        case "stryker":
            return json.dumps(_stryker(result), indent=1)
        case "html":
            from bugkata.results.audit_page import audit_page  # Jinja is slow to import.

            return audit_page(result)
    raise ValueError(name)


def _github(result: AuditResult) -> Iterator[str]:
    """Write workflow commands, which show each gap beside its line in a pull request.

    The most telling come first, because GitHub shows only ten a step.
    """
    report = result.report
    folders = [result.root, *result.root.parents]
    repository = next((folder for folder in folders if (folder / ".git").exists()), result.root)
    for gap in untested_changes(report):
        title = f"The change to {gap['function']} has no test"
        if gap["origin"] == "patch":
            title = f"No test catches {gap['id']}"
        yield _warning([gap], repository, title, untested_change(gap, report))
    for function, lines in groups_in(report):
        for gaps in lines.values():
            title = f"No test notices a change to {function['name']}"
            yield _warning(gaps, repository, title, "\n".join(_changes(gaps)))
    remarks = [headline(report), *notes(report), *report["warnings"]]
    yield _command("notice", {"title": "bugkata audit"}, "\n".join(remarks))


def _changes(gaps: list[AuditSurvivorEntry]) -> Iterator[str]:
    yield "Every test still passes with:"
    for gap in gaps[:_MOST_CHANGES]:
        _, new = old_and_new(gap)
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


def _lcov(result: AuditResult) -> Iterator[str]:
    """Write a trace file, in which a line counts as hit only if it runs and has no gap."""
    report, gaps = result.report, gaps_in(result.report)
    for path in report["files"]:
        coverage = result.files[path].coverage
        statements = coverage.statements
        if since := report["since"]:
            statements = statements & set(map(coverage.statement_at, since["lines"][path]))
        hits = {line: int(line in coverage.run_by) for line in statements}
        for line in [gap["line"] for gap in gaps if gap["file"] == path]:
            # A diff may touch only a later line of a statement, so that line is listed too.
            hits[line] = hits[coverage.statement_at(line)] = 0
        yield f"SF:{path}"
        yield from (f"DA:{line},{hit}" for line, hit in sorted(hits.items()))
        yield from (f"LF:{len(hits)}", f"LH:{sum(hits.values())}", "end_of_record")


def _stryker(result: AuditResult) -> dict[str, object]:
    """Give version 2 of Stryker's report, which its dashboard and editor plugins read."""
    tests: dict[str, list[dict[str, str]]] = {}
    for test in result.report["tests"]:
        if test["status"] == "valid":
            file, _, name = test["id"].partition("::")
            tests.setdefault(file, []).append({"id": test["id"], "name": name})
    mutants: dict[str, list[dict[str, object]]] = {path: [] for path in result.files}
    for path, name, edit, verdict in _stryker_verdicts(result):
        text = result.files[path].text
        mutant = {
            "id": f"{path}:{name}" if len(mutants) > 1 else name,  # It is unique in the report.
            "mutatorName": edit.operator,
            "description": ORIGINS[edit.origin],
            "replacement": edit.new,
            "location": {"start": _position(text, edit.start), "end": _position(text, edit.end)},
            "static": edit.origin in ("constant", "top-level", "decorator"),
        }
        mutants[path].append(mutant | verdict)
    return {
        "schemaVersion": "2.0",
        "thresholds": {"high": 80, "low": 60},  # Stryker's own defaults.
        "framework": {"name": "bugkata", "version": __version__},
        "files": {
            path: {"language": "python", "source": file.text, "mutants": mutants[path]}
            for path, file in result.files.items()
        },
        "testFiles": {file: {"tests": entries} for file, entries in tests.items()},
    }


def _stryker_verdicts(result: AuditResult) -> Iterator[tuple[str, str, Edit, dict[str, object]]]:
    """Yield each mutant's file, id and edit, with the fields that say what became of it."""
    verdict: dict[str, object]
    for path, file in result.files.items():
        for edit in file.exempt:
            verdict = {"status": "Ignored", "statusReason": "pragma: no mutate"}
            yield path, f"{edit.name}_exempt", edit, verdict
    for killed in result.report["killed"]:
        path, name = killed["file"], killed["id"]
        verdict = {"status": "Killed", "killedBy": killed.get("caught_by", [killed["killed_by"]])}
        if killed["timed_out"]:
            verdict = {"status": "Timeout"}
        yield path, name, result.files[path].edits[name], verdict
    for survivor in result.report["survivors"]:
        path, name, miss = survivor["file"], survivor["id"], survivor["miss"]
        status = "NoCoverage" if miss == "not-reached" else "Survived"
        verdict = {"status": status, "statusReason": f"{miss}: {REASONS[miss]}."}
        yield path, name, result.files[path].edits[name], verdict


def _position(text: str, offset: int) -> Position:
    """Count columns in UTF-16 units, as the viewers' JavaScript does."""
    before = text[text.rfind("\n", 0, offset) + 1 : offset]
    column = len(before.encode("utf-16-le", "replace")) // 2 + 1
    return {"line": text.count("\n", 0, offset) + 1, "column": column}
