"""Witnesses: finding one for a bug, writing it into the bug's file, and telling bugs apart."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path

from bugkata.grade.check import examiner_for
from bugkata.grade.remote_code import Unusable, stage_source
from bugkata.grade.runs import failing_small_tests, objections
from bugkata.isolate.pool import Pool
from bugkata.kata.bugs import BOUNDARY, CONTRIVED, MISTAKE, Bug, bug_files
from bugkata.kata.manifest import Kata
from bugkata.support import files
from bugkata.support.fields import toml
from bugkata.support.problem import Problem

_EMPTY_WITNESS = re.compile(r"""^[ \t]*witness[ \t]*=[ \t]*(?:""|'')[ \t]*(?:#.*)?\n?""", re.M)
_TABLE = re.compile(r"^[ \t]*\[\[[ \t]*bug[ \t]*]].*\n", re.M)

_PLACES = re.compile(r"0x[0-9a-f]+|line \d+|\.py:\d+")
"""What may differ between two failures that are the same."""


class WitnessRuns:
    """Runs witnesses on versions of a kata's code, each pair only once."""

    def __init__(self, pool: Pool, kata: Kata) -> None:
        self.pool, self.kata = pool, kata
        self.correct = [kata.fixed, *kata.solutions]
        self._objections: dict[tuple[str, str], str | None] = {}
        self._behaviours: dict[str, tuple[int, ...]] = {}

    def objections(self, pairs: list[tuple[str, str]]) -> Mapping[tuple[str, str], str | None]:
        """By source and witness, say why the witness fails, or give None if it passes."""
        if new := [pair for pair in dict.fromkeys(pairs) if pair not in self._objections]:
            self._objections.update(zip(new, objections(self.pool, self.kata, new), strict=True))
        return self._objections

    def are_true(self, pairs: list[tuple[str, str]]) -> list[bool]:
        """Tell whether each witness fails on its source, and passes on every correct solution."""
        on_correct = [(source, witness) for _, witness in pairs for source in self.correct]
        found = self.objections(pairs + on_correct)
        return [
            bool(found[bug, witness]) and not any(found[source, witness] for source in self.correct)
            for bug, witness in pairs
        ]

    def behaviour(self, source: str) -> tuple[int, ...]:
        """Sum up what a source does wrong in each scenario or reference test."""
        if source not in self._behaviours:
            try:
                found = examiner_for(self.kata).behaviour(
                    self.pool, stage_source(source, self.kata)
                )
                self._behaviours[source] = found.marks
            except Unusable:
                self._behaviours[source] = ()
        return self._behaviours[source]


def proposal(pool: Pool, kata: Kata, bug: Bug) -> str:
    """Find a test that passes on every correct solution and fails on a bug, or give ""."""
    runs = WitnessRuns(pool, kata)
    true = (test for test in _possible(pool, kata, bug) if runs.are_true([(bug.source, test)])[0])
    return next(true, "").strip()


def fill_witnesses(pool: Pool, kata: Kata, folders: list[Path]) -> Iterator[tuple[Bug, Path]]:
    """Give a witness to each bug in some folders that has none. Yield those that got one."""
    lacking = {bug.id: bug for bug in kata.bugs if not bug.witness}
    for path in (path for folder in folders for path in bug_files(folder)):
        for table in tomllib.loads(files.read_text(path)).get("bug", []):
            if (bug := lacking.get(table["id"])) and (witness := proposal(pool, kata, bug)):
                files.write(path, _with_witness(path, bug.id, witness))
                yield bug, path


def _possible(pool: Pool, kata: Kata, bug: Bug) -> list[str]:
    if not kata.scenarios:
        _, [tests] = failing_small_tests(pool, kata, [bug.source], every_test=True)
        return sorted((test.text for test in tests), key=len)
    try:
        findings = examiner_for(kata).findings(pool, stage_source(bug.source, kata))
    except Unusable:
        return []
    return [finding["witness"] for finding in findings if finding["witness"]]


def _with_witness(path: Path, name: str, witness: str) -> str:
    """Add one field to a file's text, so that its comments and its layout stay."""
    text = files.read_text(path)
    wanted = tomllib.loads(text)
    next(table for table in wanted["bug"] if table["id"] == name)["witness"] = f"{witness}\n"
    field = "witness = " + toml(f"{witness}\n") + "\n"
    places = [found.span() for found in _EMPTY_WITNESS.finditer(text)]
    places += [(found.end(), found.end()) for found in _TABLE.finditer(text)]
    for start, end in places:
        edited = text[:start] + field + text[end:]
        if _reads_as(edited, wanted):
            return edited
    raise Problem(f"Found no place in {path} for a witness of {name}. Add it yourself:\n{field}")


def _reads_as(text: str, wanted: object) -> bool:
    try:
        return tomllib.loads(text) == wanted
    except tomllib.TOMLDecodeError:
        return False


def twins(
    runs: WitnessRuns, caught: Sequence[tuple[Bug, Sequence[str]]]
) -> Iterator[tuple[Bug, Bug]]:
    """Yield each bug that behaves like an earlier one, and that one. Each comes with its tests."""
    groups: dict[tuple[str, ...], list[Bug]] = {}
    for bug, tests in caught:
        groups.setdefault(tuple(tests), []).append(bug)
    suspects = [pair for bugs in groups.values() for pair in combinations(bugs, 2)]
    suspects = [
        (earlier, later) for earlier, later in suspects if not _differ_in_kind(earlier, later)
    ]
    found = runs.objections(
        [(a.source, b.witness) for pair in suspects for a in pair for b in pair]
    )

    def failures(bug: Bug, pair: tuple[Bug, Bug]) -> list[str]:
        return [_PLACES.sub("", found[bug.source, other.witness] or "") for other in pair]

    repeated = set()
    for pair in suspects:
        earlier, later = pair
        if later.source in repeated or failures(earlier, pair) != failures(later, pair):
            continue
        # Only bugs that no test and no witness tells apart need the long comparison.
        if runs.behaviour(earlier.source) == runs.behaviour(later.source) != ():
            repeated.add(later.source)
            yield later, earlier


def _differ_in_kind(one: Bug, other: Bug) -> bool:
    """A limit that is one off is no twin of a check that is left out.

    A suite that tests exactly at the limit sees no difference, but a learner's looser test catches
    only the second.
    """
    origins = {one.origin, other.origin}
    return len(origins) == 2 and origins <= {MISTAKE, BOUNDARY, CONTRIVED}
