"""An audit as an LCOV trace file, which diff-cover and editors read as line coverage.

A line counts as hit only if it runs and has no gap.
"""

from collections.abc import Iterator

from bugkata.audit.ranking import gaps_in
from bugkata.audit.shapes import AuditReport
from bugkata.audit.verdicts import Audit


def trace_file(report: AuditReport, audit: Audit) -> Iterator[str]:
    gaps: dict[str, list[int]] = {}
    for gap in gaps_in(report):
        gaps.setdefault(gap["file"], []).append(gap["line"])
    for file, coverage in audit.coverage.items():
        path = audit.project.shown(file)
        if path not in report["files"]:
            continue
        statements = coverage.statements
        if since := report["since"]:
            statements = statements & set(map(coverage.statement_at, since["lines"][path]))
        hits = {line: int(line in coverage.run_by) for line in statements}
        for line in gaps.get(path, []):
            # A diff may touch only a later line of a statement, so that line is listed too.
            hits[line] = hits[coverage.statement_at(line)] = 0
        yield f"SF:{path}"
        yield from (f"DA:{line},{hit}" for line, hit in sorted(hits.items()))
        yield from (f"LF:{len(hits)}", f"LH:{sum(hits.values())}", "end_of_record")
