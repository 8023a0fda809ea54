"""Copies: of a kata's own suites, of a classmate's suite, and of a kata's solutions."""

import ast
import math
import tempfile
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import msgspec

from bugkata.classroom.flags.cases import MOST_BITS, Case, CaseReader, bits
from bugkata.grade.grading import Grade, grade
from bugkata.isolate.pool import MachineProblem, Pool
from bugkata.kata.manifest import Kata
from bugkata.suite.folder import walk
from bugkata.suite.staging import stage
from bugkata.support import cache, files
from bugkata.support.problem import Problem

Who = TypeVar("Who", bound=Hashable)
_Suite = frozenset[tuple[int, ...]]

_COPIED_BITS = 45
_EXACT_MATCHES = [(2, 1, 1), (5, 0.6, 0), (15, 0.2, 0), (10, 0, 0.5)]
"""Plain cases show a copy if enough match: a number, a share of the source, and of the suite."""
_SIMILAR_BITS, _SIMILAR_SHARE, _SIMILAR_CASES = 14, 0.4, 4
_LISTED = 10
_PRIOR_LEARNERS = 4
"""What a case's content says about its rarity counts as much as this many classmates."""

_RUN = 12
_LEAST_RUNS, _LEAST_OWN, _LEAST_FOUND = 40, 0.3, 0.7


class Material(msgspec.Struct):
    specification: str
    given: frozenset[int] = frozenset()
    """The fingerprints of the skeleton, which every learner starts from."""
    sources: dict[str, list[Case]] = {}
    """What could be copied, by a phrase that names it."""
    notes: list[str] = []
    """What the instructor should know of it."""


def load_material(kata: Kata) -> Material:
    """Run the kata's own suites for their calls."""
    page, skeleton = kata.folder / "SPEC.md", kata.folder / "skeleton.py"
    material = Material(files.read_text(page) if page.is_file() else "")
    witnesses = [kata.test_file(bug.id, bug.witness) for bug in kata.bugs if bug.witness]
    suites: dict[str, Path | str] = {
        "the kata's own suite": kata.suite,
        "the bugs' witnesses, which hints show": "\n\n".join(witnesses),
        "the skeleton": files.read_text(skeleton) if skeleton.is_file() else "",
    }
    if kata.private_suite:
        suites["the private reference suite"] = kata.private_suite
    inputs = files.digest(kata.digest(), material.specification, *map(_content, suites.values()))
    subject = f"the material of {kata.folder} and {kata.private_suite}"
    return cache.remembered(subject, inputs, Material, lambda: _record(kata, material, suites))


def cases_in(graded: Grade, specification: str) -> list[Case]:
    lines = {test: (step.code for step in steps) for test, steps in graded.recordings.items()}
    return CaseReader(graded.kata.fixed, specification).cases(lines)


def _content(suite: Path | str) -> str:
    if isinstance(suite, str):
        return suite
    return files.digest(*map(files.read_bytes, walk(suite) if suite.is_dir() else [suite]))


def _record(kata: Kata, material: Material, suites: dict[str, Path | str]) -> Material:
    bare = replace(kata, bugs=[])
    with Pool(1) as pool, tempfile.TemporaryDirectory(prefix="bugkata-") as temporary:
        for title, suite in suites.items():
            path = Path(temporary, "test_own.py") if isinstance(suite, str) else suite
            if isinstance(suite, str):
                files.write(path, suite)
            try:
                staged = stage(path, kata, ceiling=None if path is suite else path.parent)
                cases = cases_in(grade(pool, bare, staged), material.specification)
            except MachineProblem:
                raise
            except Problem:
                cases = []
                if path is suite:
                    material.notes.append(f"Copies of {title} are not found: it does not run.")
            material.sources[title] = cases
    material.given = fingerprints_of(material.sources.pop("the skeleton"))
    return material


class Match(NamedTuple, Generic[Who]):
    other: Who
    shared: frozenset[int]


def fingerprints_of(cases: Iterable[Case]) -> frozenset[int]:
    return frozenset(fingerprint for case in cases for fingerprint in case.fingerprints)


def copied(cases: list[Case], source: list[Case], given: Collection[int]) -> frozenset[int]:
    """Give the fingerprints that a suite shares with a source, if it seems to come from there."""
    shared = (fingerprints_of(cases) & fingerprints_of(source)).difference(given)
    best = {
        max(found, key=bits) for case in cases if (found := shared.intersection(case.fingerprints))
    }
    wholes = {case.fingerprints[-1] for case in source}.difference(given)
    exact = len(wholes & shared)
    too_many = any(
        exact >= max(least, of_source * len(wholes), of_own * len(cases))
        for least, of_source, of_own in _EXACT_MATCHES
    )
    return shared if too_many or sum(map(bits, best)) >= _COPIED_BITS else frozenset()


class Classmates(Generic[Who]):
    """An index from each fingerprint to the suites that hold it. Only those are compared."""

    def __init__(self, given: Collection[int]) -> None:
        self._given = given
        self._authors: dict[_Suite, list[Who]] = defaultdict(list)

    def add(self, who: Who, cases: list[Case], explained: Collection[int] = ()) -> None:
        """`explained` has the fingerprints that are known to come from the kata's own material."""
        kept = (
            tuple(
                fingerprint
                for fingerprint in case.fingerprints
                if fingerprint not in self._given and fingerprint not in explained
            )
            for case in cases
        )
        self._authors[frozenset(filter(None, kept))].append(who)

    def matches(self) -> Mapping[Who, list[Match[Who]]]:
        """List each suite's likenesses, identical ones first. Those count as one holder."""
        suites = list(self._authors)
        found: dict[Who, list[Match[Who]]] = defaultdict(list)
        holders: dict[int, list[int]] = defaultdict(list)
        for number, suite in enumerate(suites):
            for fingerprint in frozenset().union(*suite):
                holders[fingerprint].append(number)
        many = max(4, min(len(suites) / 4, 25))
        rare = {fingerprint: some for fingerprint, some in holders.items() if len(some) <= many}
        for one, other in sorted(_alike(suites, rare), key=lambda p: (p[0] != p[1], p)):
            shared = frozenset().union(*suites[one]) & frozenset().union(*suites[other])
            shared = frozenset(filter(rare.__contains__, shared))
            for who in self._authors[suites[one]]:
                others = (author for author in self._authors[suites[other]] if author != who)
                found[who] += [Match(author, shared) for author in islice(others, _LISTED)]
        return found


def _alike(suites: list[_Suite], rare: dict[int, list[int]]) -> set[tuple[int, int]]:
    """Give the pairs, both ways round, in which much of one suite's rare cases is in the other."""
    enough = _SIMILAR_BITS + 2 * math.log2(len(suites) or 1)
    pairs = set()
    for number, suite in enumerate(suites):
        shares = _shares(suite, rare, len(suites))
        whole = sum(shares.get(number, {}).values())
        for other, weights in shares.items():
            least = max(enough, _SIMILAR_SHARE * whole)
            if len(weights) >= _SIMILAR_CASES and sum(weights.values()) >= least:
                pairs |= {(number, other), (other, number)}
    return pairs


def _shares(suite: _Suite, rare: dict[int, list[int]], size: int) -> dict[int, dict[int, float]]:
    """For each holder, weigh the rarest fingerprint of each case that it shares with a suite."""
    shares: dict[int, dict[int, float]] = defaultdict(dict)
    for case in suite:
        seen: set[int] = set()
        for weight, fingerprint in sorted(_weighed(case, rare, size), reverse=True):
            for holder in set(rare[fingerprint]) - seen:
                shares[holder][fingerprint] = weight
            seen.update(rare[fingerprint])
    return shares


def _weighed(
    case: tuple[int, ...], rare: dict[int, list[int]], size: int
) -> Iterator[tuple[float, int]]:
    """Give the bits of surprise that one more suite holds each fingerprint."""
    for fingerprint in filter(rare.__contains__, case):
        by_content = _PRIOR_LEARNERS * 2.0 ** -max(bits(fingerprint), 1)
        others = max(len(rare[fingerprint]) - 2, 0) + by_content
        yield min(math.log2((max(size - 2, 0) + _PRIOR_LEARNERS) / others), MOST_BITS), fingerprint


def pasted_solutions(trees: Mapping[str, ast.Module], kata: Kata) -> Iterator[str]:
    """Describe each file that holds most of what sets a solution apart from the buggy module.

    A solution that is close to the buggy module is passed over: an honest fix looks like it.
    """
    handed_out = _runs_in(kata.buggy)
    solutions = {"the correct code": kata.fixed}
    solutions |= {f"solution {n}": source for n, source in enumerate(kata.solutions, 1)}
    theirs = {name: _runs(tree) for name, tree in trees.items()}
    for title, source in solutions.items():
        for module in kata.split(source).values():
            whole = _runs_in(module)
            own = whole - handed_out
            if len(own) < max(_LEAST_RUNS, _LEAST_OWN * len(whole)):
                continue
            for name, runs in theirs.items():
                if (share := len(own & runs) / len(own)) >= _LEAST_FOUND:
                    yield f"{name} has {share:.0%} of what sets {title} apart from the handout."


@lru_cache(maxsize=32)
def _runs_in(source: str) -> set[int]:
    return _runs(ast.parse(source))


def _runs(tree: ast.Module) -> set[int]:
    """Hash each run of syntax nodes in a function. Names, annotations and strings do not count."""
    runs = set()
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        kinds = list(_kinds(function.body))
        runs |= {hash(tuple(kinds[n : n + _RUN])) for n in range(len(kinds) - _RUN + 1)}
    return runs


def _kinds(body: list[ast.stmt]) -> Iterator[str]:
    pending: list[ast.AST] = [*reversed(body)]
    while pending:
        match node := pending.pop():
            case ast.Expr(ast.Constant()) | ast.expr_context():
                continue
            case ast.AnnAssign(target, _, value) if value:
                node = ast.Assign([target], value)
        yield type(node).__name__
        pending += reversed(list(ast.iter_child_nodes(node)))
