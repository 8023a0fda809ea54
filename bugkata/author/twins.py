"""Finding known bugs that behave alike."""

import re
from collections.abc import Iterator, Sequence

from bugkata.grade.check import examiner_for
from bugkata.grade.remote_code import Unusable, stage_source
from bugkata.grade.runs import objections
from bugkata.isolate.pool import Pool
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata

_PLACES = re.compile(r"0x[0-9a-f]+|line \d+|\.py:\d+")
"""What may differ between two failures that are the same."""


def twins(
    pool: Pool, kata: Kata, caught: Sequence[tuple[Bug, Sequence[str]]]
) -> Iterator[tuple[Bug, Bug]]:
    """Yield each bug that behaves like an earlier one, and that one. Each comes with its tests."""
    groups: dict[tuple[str, ...], list[Bug]] = {}
    for bug, tests in caught:
        groups.setdefault(tuple(tests), []).append(bug)
    alike = [bugs for bugs in groups.values() if len(bugs) > 1]
    pairs = [(bug.source, other.witness) for bugs in alike for bug in bugs for other in bugs]
    pairs = list(dict.fromkeys(pairs))
    reasons = [_PLACES.sub("", why or "") for why in objections(pool, kata, pairs)]
    found = dict(zip(pairs, reasons, strict=True))
    for bugs in alike:
        rows = [[found[bug.source, other.witness] for other in bugs] for bug in bugs]
        first: dict[str, Bug] = {}
        for bug, row in zip(bugs, rows, strict=True):
            # Only bugs that no test and no witness tells apart need the long comparison.
            if rows.count(row) > 1 and (marks := _marks(pool, kata, bug)):
                twin = first.setdefault(f"{row} {marks}", bug)
                if twin is not bug:
                    yield bug, twin


def _marks(pool: Pool, kata: Kata, bug: Bug) -> tuple[int, ...]:
    try:
        return examiner_for(kata).behaviour(pool, stage_source(bug.source, kata)).marks
    except Unusable:
        return ()
