"""An audit, for the terminal."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby

from click import style

from bugkata.results.gaps import (
    FOLDED_KINDS,
    ORIGINS,
    REASONS,
    WHOLE_CHANGES,
    Group,
    by_line,
    caught_patches,
    figures,
    gaps_in,
    groups_in,
    heading,
    headline,
    is_gap,
    notes,
    old_and_new,
    subject,
    tally,
    untested_change,
    untested_changes,
)
from bugkata.results.model import AuditReport, AuditResult, AuditSurvivorEntry
from bugkata.results.text import gauge, invalid_tests, tally_of_tests, warning_lines
from bugkata.support.terminal import clip, code, count, plain, title, wrap

# Without --all, a long report shows this much.
_MOST_GAPS = 40
_MOST_GAPS_A_FUNCTION = 6
_MOST_ROWS = 10
_MOST_ROWS_A_CHANGE = 4


def audit_text(result: AuditResult, everything: bool = False) -> str:
    """The ranking and the figures come last, where they stay on the screen after a long list."""
    report = result.report
    sections = [
        _caught_patches(report),
        _untested_changes(report, result.options),
        _gaps(report, everything, result.options),
        _folded(report) if everything else [],
        _conditions(report, everything),
        invalid_tests(report["tests"], "Failing tests, which are left out", _MOST_ROWS),
        warning_lines(report["warnings"]),
        _ranking(report, everything),
        _figures(report),
    ]
    text = "\n\n".join(text for section in sections if (text := "\n".join(section)))
    # GitHub Actions obeys a line of a log that starts with two colons.
    return re.sub(r"(?m)^(\s*):(?=:)", r"\1: ", text)


def _caught_patches(report: AuditReport) -> Iterator[str]:
    if sentences := list(caught_patches(report)):
        yield title("Known bugs that are caught")
    yield from (wrap(sentence, "  ", "    ") for sentence in sentences)


def _untested_changes(report: AuditReport, options: Sequence[str]) -> Iterator[str]:
    for number, gap in enumerate(untested_changes(report)):
        if number == 0:
            yield title(WHOLE_CHANGES[gap["origin"]])
        yield f"\n{_place(gap)}  {title(plain(gap['function']))}"
        yield wrap(untested_change(gap, report), "  ")
        yield from (f"  {plain(row)}" for row in gap["edit"].split("\n"))
        yield _command(gap, options)
        yield from _offer(gap["witness"], 1)


def _gaps(report: AuditReport, everything: bool, options: Sequence[str]) -> Iterator[str]:
    groups = groups_in(report)
    total = sum(group.function["gaps"] for group in groups)
    if total > _MOST_GAPS and not everything:
        groups = _shortened(groups)
    for number, (state, alike) in enumerate(groupby(groups, lambda group: group.function["state"])):
        yield "\n" * bool(number) + title(heading(state, report))
        for function, lines in alike:
            yield f"\n{title(plain(function['name']))} ({tally(function)})"
            for gaps in lines.values():
                yield _place(gaps[0])
                yield from _on_one_line(gaps, everything, options)
    shown = sum(len(gaps) for group in groups for gaps in group.lines.values())
    if shown < total:
        yield f"\nThese are {shown} of {total} gaps. --all or --html FILE shows every one."


def _shortened(groups: list[Group]) -> list[Group]:
    """Keep the first few gaps of the first functions, and prefer those in code that runs."""
    kept, room = [], _MOST_GAPS
    for function, lines in groups:
        gaps = [gap for on_line in lines.values() for gap in on_line]
        gaps.sort(key=lambda gap: (gap["miss"] == "not-reached", gap["witness"] is None))
        chosen = sorted(gaps[: min(room, _MOST_GAPS_A_FUNCTION)], key=lambda gap: gap["line"])
        if chosen:
            kept.append(Group(function, by_line(chosen)))
            room -= len(chosen)
    return kept


def _on_one_line(
    survivors: list[AuditSurvivorEntry], everything: bool, options: Sequence[str] = ()
) -> Iterator[str]:
    """Show the original once, then each change, and each test after all that it kills."""
    by_witness: dict[str | None, list[AuditSurvivorEntry]] = {}
    for survivor in sorted(survivors, key=lambda survivor: survivor["witness"] is None):
        by_witness.setdefault(survivor["witness"], []).append(survivor)
    last_shown: list[str] = []
    for witness, killed in by_witness.items():
        for survivor in killed:
            old, new = old_and_new(survivor)
            if old != last_shown:
                yield from _rows("-", old, everything)
            last_shown = old
            note = style(f"   [{_note(survivor)}]", dim=True)
            yield "\n".join(_rows("+", new or ["(nothing)"], everything)) + note
            if is_gap(survivor):
                yield _command(survivor, options)
        yield from _offer(witness, len(killed))


def _command(gap: AuditSurvivorEntry, options: Sequence[str]) -> str:
    """Give the command that tries one gap again."""
    words = ["bugkata", "audit", *options, "--mutant", f"{gap['file']}::{gap['id']}"]
    # mutmut's names hold a letter that shlex would quote, though no shell needs it to.
    quoted = [word if re.fullmatch(r"[\w:./-]+", word) else shlex.quote(word) for word in words]
    return style(f"    {plain(' '.join(quoted))}", dim=True)


def _rows(sign: str, lines: list[str], everything: bool) -> list[str]:
    if len(lines) > _MOST_ROWS_A_CHANGE and not everything:
        lines = [*lines[: _MOST_ROWS_A_CHANGE - 1], "..."]
    return [f"  {sign} {plain(line)}" for line in lines]


def _note(survivor: AuditSurvivorEntry) -> str:
    if survivor["accepted"] is not None:
        return f"accepted: {plain(' '.join(survivor['accepted'].split()))}"
    if survivor["origin"] == "mutmut":
        return survivor["miss"]
    return f"{survivor['miss']}, {survivor['origin']}"


def _offer(witness: str | None, killed: int) -> Iterator[str]:
    if witness:
        them = "it" if killed == 1 else f"these {killed}"
        yield f"    This test kills {them}. Check that this is what you meant:"
        yield code(code(witness.replace("\n\n\n", "\n")))


def _place(survivor: AuditSurvivorEntry) -> str:
    return style(f"{plain(survivor['file'])}:{survivor['line']}", "cyan")


def _folded(report: AuditReport) -> Iterator[str]:
    rest = [survivor for survivor in report["survivors"] if survivor["accepted"] is None]
    parts = {
        f"Survivors {where}": [survivor for survivor in rest if survivor["kind"] == kind]
        for kind, where in FOLDED_KINDS.items()
    }
    parts["Accepted survivors"] = [e for e in report["survivors"] if e["accepted"] is not None]
    for number, label in enumerate(label for label in parts if parts[label]):
        yield "\n" * bool(number) + title(label)
        for place, on_line in groupby(parts[label], _place):
            yield place
            yield from _on_one_line(list(on_line), everything=True)


def _conditions(report: AuditReport, everything: bool) -> Iterator[str]:
    """A condition on a line that never runs tells nothing new."""
    rows = [
        f"  {file}:{condition['start']['line']}  {' '.join(condition['text'].split())}"
        for file, entry in report["files"].items()
        for condition in entry["undecided"]
        if everything or condition["start"]["line"] not in entry["lines"]["not-run"]
    ]
    if rows:
        yield title("Conditions that never decided a result")
        yield from _first(list(map(clip, rows)), everything)


def _ranking(report: AuditReport, everything: bool) -> Iterator[str]:
    if len(report["functions"]) < 2:
        return
    yield title("Where to start")
    remarks = {"unchecked": ", no change is noticed", "not-run": ", never run"}
    rows = []
    for function in report["functions"]:
        place = f"{function['file']}:{function['line']}{remarks.get(function['state'], '')}"
        rows.append(plain(f"  {count(function['gaps'], 'gap'):>8}  {function['name']} ({place})"))
    yield from _first(rows, everything)


def _first(rows: list[str], everything: bool) -> list[str]:
    if everything or len(rows) <= _MOST_ROWS:
        return rows
    return [*rows[:_MOST_ROWS], f"  and {len(rows) - _MOST_ROWS} more"]


def _figures(report: AuditReport) -> Iterator[str]:
    if measures := figures(report):
        yield title(plain(subject(report))) + f" (tests: {tally_of_tests(report['tests'])})"
    yield from (gauge(*figure) for figure in measures)
    if list(report["origins"]) != ["mutmut"]:
        for origin, meaning in ORIGINS.items():
            if part := report["origins"].get(origin):
                yield f"    {meaning}: {part['killed']} of {part['total']}"

    yield title(wrap(headline(report)))
    gaps = gaps_in(report)
    for miss, meaning in REASONS.items():
        if number := sum(gap["miss"] == miss for gap in gaps):
            yield f"  {number:>4} {miss}: {meaning}"
    if offered := sum(gap["witness"] is not None for gap in gaps):
        yield wrap(f"Gaps for which --write-tests FILE writes a test: {offered}.")
    yield from map(wrap, notes(report))
    if report["confinement"]:
        yield style(wrap(report["confinement"]), dim=True)
