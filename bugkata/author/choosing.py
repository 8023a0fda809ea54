"""Choosing a new kata's known bugs, given which small tests fail on each candidate.

The choice starts from the candidates that no other one subsumes: those for which no other fails on
only some of the same tests. A suite that catches these catches all the rest.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bugkata.author.candidates import Candidate
from bugkata.suite.small_tests import SmallTest

MOST_BUGS = 40
ENOUGH_BUGS = 20
_MOST_ON_A_LINE = 3
_LESS_NATURAL = ("error", "variable", "number", "operator")


@dataclass(frozen=True, eq=False)
class CaughtCandidate:
    """A candidate that the reference suite catches."""

    candidate: Candidate
    rule: str
    failing: frozenset[SmallTest]
    crashes: bool
    """Even the reference suite without its assertions fails on it."""

    @property
    def tests(self) -> set[str]:
        return {cut.test for cut in self.failing}


def choose(tried: Sequence[CaughtCandidate]) -> list[CaughtCandidate]:
    """Give the bugs, the most needed first."""
    ranked = sorted(tried, key=lambda each: (len(each.failing), not each.candidate.is_mistake))
    quiet = [each for each in ranked if not each.crashes]
    natural = [each for each in quiet if _is_natural(each)]
    others = [each for each in quiet if not _is_natural(each)]
    chosen = _in_turn(_subsuming(natural))[:MOST_BUGS]
    for each in [*natural, *others]:
        covered = {cut for bug in chosen for cut in bug.failing}
        tests_more = len(chosen) < MOST_BUGS and covered.isdisjoint(each.failing)
        is_first_of_its_rule = each.rule not in {bug.rule for bug in chosen}
        if tests_more or (is_first_of_its_rule and _is_distinct(each, chosen)):
            chosen.append(each)
    for options, most in ((natural, MOST_BUGS), (others, ENOUGH_BUGS)):
        for each in [each for each in options if not _is_obvious(each, tried)]:
            if len(chosen) < most and _is_distinct(each, chosen) and _keeps_balance(each, chosen):
                chosen.append(each)
    return chosen + _crashes(chosen, [e for e in ranked if e.crashes and _is_natural(e)])


def _is_natural(tried: CaughtCandidate) -> bool:
    """People often leave something out or miss a boundary. They seldom write `-` for `+`."""
    return tried.candidate.kind not in _LESS_NATURAL


def _is_obvious(bug: CaughtCandidate, tried: Sequence[CaughtCandidate]) -> bool:
    """Tell whether most of the several cuts that check its rule fail on a bug.

    A test of a boundary is often all edge cases, so such a bug is never obvious.
    """
    checking = {cut for each in tried if each.rule == bug.rule for cut in each.failing}
    return len(bug.failing) > max(len(checking) / 2, 2) and bug.candidate.kind != "boundary"


def _subsuming(ranked: Iterable[CaughtCandidate]) -> list[CaughtCandidate]:
    kept: list[CaughtCandidate] = []
    for each in ranked:
        if not any(other.failing <= each.failing for other in kept):
            kept.append(each)
    return kept


def _in_turn(bugs: list[CaughtCandidate]) -> list[CaughtCandidate]:
    """Take the first bug of each rule, then the second of each, and so on."""
    turns, seen = {}, Counter[str]()
    for bug in bugs:
        turns[bug] = seen[bug.rule]
        seen[bug.rule] += 1
    return sorted(bugs, key=turns.__getitem__)


def _is_distinct(new: CaughtCandidate, chosen: list[CaughtCandidate]) -> bool:
    """Two bugs may fail on the same tests only if the second is natural, and of another kind."""
    alike = [old.candidate.kind for old in chosen if old.failing == new.failing]
    if alike and (new.candidate.kind in alike or not _is_natural(new)):
        return False
    return sum(old.candidate.line == new.candidate.line for old in chosen) < _MOST_ON_A_LINE


def _keeps_balance(new: CaughtCandidate, chosen: list[CaughtCandidate]) -> bool:
    """With a further bug, no test that catches it may catch more than a third of them all."""
    caught = Counter(test for bug in [*chosen, new] for test in bug.tests)
    return all(caught[test] <= max((len(chosen) + 1) / 3, 2) for test in new.tests)


def _crashes(
    chosen: list[CaughtCandidate], crashing: list[CaughtCandidate]
) -> list[CaughtCandidate]:
    """Take fewer than a tenth of all: for tests that have no bug, and then a rare omission."""
    room, taken = (len(chosen) - 1) // 9, list[CaughtCandidate]()
    for each in crashing:
        if each.tests - {test for bug in chosen + taken for test in bug.tests}:
            taken.append(each)
    for each in crashing:
        is_new = each not in taken and _is_distinct(each, chosen + taken)
        if is_new and each.candidate.is_mistake and len(taken) < (len(chosen) - 1) // 14:
            taken.append(each)
    return taken[: max(room, 0)]


def witnesses(
    chosen: Sequence[CaughtCandidate], tried: Sequence[CaughtCandidate]
) -> dict[CaughtCandidate, list[SmallTest]]:
    """List the cuts that could be each bug's witness, the best first.

    The best catches the most candidates that the other witnesses miss. Of several such, it is one
    that no other bug has, that fails on few other candidates, and that is short.
    """
    catches: dict[SmallTest, set[CaughtCandidate]] = {}
    for each in tried:
        for cut in each.failing:
            catches.setdefault(cut, set()).add(each)
    options = {
        bug: sorted(bug.failing, key=lambda cut: (len(catches[cut]), len(cut.text), cut))
        for bug in chosen
    }
    for bug in chosen:
        taken = {cuts[0] for other, cuts in options.items() if other is not bug}
        caught = set[CaughtCandidate]().union(*(catches[cut] for cut in taken))
        best = max(options[bug], key=lambda cut: (len(catches[cut] - caught), cut not in taken))
        options[bug].sort(key=lambda cut: cut != best)
    return options
