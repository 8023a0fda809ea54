"""An audit, for the terminal."""

from collections.abc import Iterator
from itertools import groupby

from click import style

from bugkata.audit.data import ORIGINS, AuditReport, SurvivorEntry
from bugkata.grade.grading import MISSES
from bugkata.report.text import gauge, tally_of_tests, warning_lines
from bugkata.support.terminal import code, count, plain, title, wrap

_MOST_FAILURES = 10


def audit_text(data: AuditReport) -> str:
    """The figures come last, where they stay on the screen after a long list."""
    sections = [_survivors(data), _tests(data), warning_lines(data["warnings"]), _figures(data)]
    return "\n\n".join(text for section in sections if (text := "\n".join(section)))


def _survivors(data: AuditReport) -> Iterator[str]:
    if not data["survivors"]:
        return
    yield title("Survivors: changes that no test notices")
    for line, group in groupby(data["survivors"], key=lambda each: each["line"]):
        yield style(f"\n{plain(data['module'])}:{line}", "cyan")
        yield from _on_one_line(list(group))


def _on_one_line(survivors: list[SurvivorEntry]) -> Iterator[str]:
    """Show the original once, then each change, and each test after all that it kills."""
    by_witness: dict[str | None, list[SurvivorEntry]] = {}
    for each in sorted(survivors, key=lambda each: each["witness"] is None):
        by_witness.setdefault(each["witness"], []).append(each)
    shown: list[str] = []
    for witness, killed in by_witness.items():
        for each in killed:
            rows = [
                f"  {row[0]} {plain(row[1:].strip())}" for row in each["edit"].split("\n") if row
            ]
            old, new = ([row for row in rows if row[2] == sign] for sign in "-+")
            yield from [] if old == shown else old
            origin = "" if each["origin"] == "mutmut" else f", {each['origin']}"
            note = style(f"   [{each['miss']}{origin}]", dim=True)
            yield "\n".join(new or ["  + (nothing)"]) + note
            shown = old
        if witness:
            them = "it" if len(killed) == 1 else f"these {len(killed)}"
            yield f"    This test kills {them}. Check that this is what you meant:"
            yield code(code(witness.replace("\n\n\n", "\n")))


def _tests(data: AuditReport) -> Iterator[str]:
    if failing := [test for test in data["tests"] if test["status"] == "invalid"]:
        yield title("Failing tests, which are left out")
    for number, test in enumerate(failing):
        yield style(f"  {plain(test['id'])}", "yellow")
        if number < _MOST_FAILURES:
            yield wrap(test["reason"] or "", "    ")


def _figures(data: AuditReport) -> Iterator[str]:
    mutation, lines, survivors = data["mutation"], data["lines"], data["survivors"]
    assert mutation
    yield title(plain(data["module"])) + f" (tests: {tally_of_tests(data['tests'])})"
    yield gauge("Line coverage", data["coverage"]["line"], "")
    unchecked = f"{count(len(lines['unchecked']), 'line')} run but not checked"
    yield gauge("Asserted coverage", data["asserted_coverage"] or 0, unchecked)
    yield gauge("Branch coverage", data["coverage"]["branch"], "")
    yield gauge("Mutation score", mutation["score"], f"{mutation['killed']} of {mutation['total']}")
    if list(data["origins"]) != ["mutmut"]:
        for origin, meaning in ORIGINS.items():
            if part := data["origins"].get(origin):
                yield f"    {meaning}: {part['killed']} of {part['total']}"
    for miss, meaning in MISSES.items():
        if number := sum(each["miss"] == miss for each in survivors):
            yield f"  {number:>4} {miss}: {meaning}"
    if survivors:
        proved = sum(each["witness"] is not None for each in survivors)
        rest = " The rest need a test of your own, or change nothing." * (proved < len(survivors))
        yield wrap(f"Survivors with a test above: {proved} of {len(survivors)}.{rest}", "  ")
