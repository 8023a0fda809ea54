"""Which candidates become a new kata's known bugs, given the small tests that fail on each.

A score of 100 must need a suite as strong as the reference suite. So the choice starts from the
candidates that are hardest to catch: a suite that catches those catches all the rest.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bugkata.author.candidates import Candidate
from bugkata.suite.small_tests import SmallTest

_ENOUGH_BUGS = 20
_MOST_BUGS = 46
"""Past this many, a bug is added only if nothing else would ask for its test."""
_MOST_ON_A_LINE = 3
_QUIET_BUGS_A_CRASH = 9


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
        return {small.test for small in self.failing}


_Condition = Callable[[CaughtCandidate, list[CaughtCandidate]], bool]


def choose(caught: Sequence[CaughtCandidate]) -> list[CaughtCandidate]:
    """Give the bugs. Of two that the same tests catch, the subtler comes first."""
    ranked = sorted(caught, key=_rank)
    quiet = [bug for bug in ranked if not bug.crashes]
    if not quiet:
        return []
    hardest = _hardest(ranked)
    leaders = [min(group, key=lambda bug: bug.crashes) for group in hardest]
    chosen = [bug for bug in leaders if not bug.crashes]
    for bug in quiet:
        if bug.rule not in {other.rule for other in chosen}:
            chosen.append(bug)
    hard = [bug for bug in quiet if _is_one_case(bug) or any(bug in group for group in hardest)]
    _fill(chosen, hard, _MOST_BUGS, _adds_something)

    # Crashes stay under a tenth of all, so each needs some bugs that only an assertion catches.
    needed = [bug for bug in leaders if bug.crashes]
    wanted = needed + _crashes_at_limits(ranked, needed)
    subtle = [bug for bug in quiet if not _is_obvious(bug, caught)]
    enough = max(_quiet_bugs_for(wanted), _ENOUGH_BUGS)
    _fill(chosen, subtle, enough, _adds_something, _keeps_balance)
    if len(quiet) >= _quiet_bugs_for(needed):
        _fill(chosen, quiet, _quiet_bugs_for(needed), _adds_something)
        _fill(chosen, quiet, _quiet_bugs_for(needed))
    room = max((len(chosen) - 1) // _QUIET_BUGS_A_CRASH, len(needed))
    return sorted(chosen + wanted[:room], key=_rank)


def _quiet_bugs_for(crashes: list[CaughtCandidate]) -> int:
    return _QUIET_BUGS_A_CRASH * len(crashes) + 1


def _fill(
    chosen: list[CaughtCandidate],
    options: list[CaughtCandidate],
    size: int,
    *conditions: _Condition,
) -> None:
    """Add the options that meet the conditions, until there are enough."""
    for bug in options:
        has_room = len(chosen) < min(size, _MOST_BUGS)
        if has_room and bug not in chosen and all(holds(bug, chosen) for holds in conditions):
            chosen.append(bug)


def _rank(bug: CaughtCandidate) -> tuple[int, bool, bool, bool]:
    """Put the hardest first, and then what people write. A whole guard left out is blunt."""
    candidate = bug.candidate
    is_blunt = candidate.kind in ("guard", "case")
    return len(bug.failing), not candidate.is_natural, candidate.kind != "boundary", is_blunt


def _hardest(ranked: list[CaughtCandidate]) -> list[list[CaughtCandidate]]:
    """Group by their failing tests the candidates for which no other fails only some of those."""
    groups: dict[frozenset[SmallTest], list[CaughtCandidate]] = {}
    for bug in ranked:
        if not any(failing < bug.failing for failing in groups):
            groups.setdefault(bug.failing, []).append(bug)
    return list(groups.values())


def _is_one_case(bug: CaughtCandidate) -> bool:
    """Tell whether just one assertion catches a bug, and the whole test that it is part of."""
    return len(bug.failing) <= 2 and len(bug.tests) == 1


def _adds_something(new: CaughtCandidate, chosen: list[CaughtCandidate]) -> bool:
    """Beside a bug that the same tests catch, another must be a different mistake, or subtler."""
    alike = [old.candidate for old in chosen if old.failing == new.failing]
    candidate = new.candidate
    if alike and not (candidate.is_natural or candidate.is_at_a_limit):
        return False
    for old in [old for old in alike if old.line == candidate.line]:
        # For whole numbers, `n > 3` and `n >= 4` are one and the same mistake.
        if old.kind == candidate.kind or (old.is_at_a_limit and candidate.is_at_a_limit):
            return False
    on_its_line = [old for old in chosen if old.candidate.line == candidate.line]
    return new not in chosen and len(on_its_line) < _MOST_ON_A_LINE


def _is_obvious(bug: CaughtCandidate, caught: Sequence[CaughtCandidate]) -> bool:
    """Tell whether most of the several small tests that check its rule fail on a bug."""
    checking = {test for other in caught if other.rule == bug.rule for test in other.failing}
    return len(bug.failing) > max(len(checking) / 2, 2) and not bug.candidate.is_at_a_limit


def _keeps_balance(new: CaughtCandidate, chosen: list[CaughtCandidate]) -> bool:
    """With a further bug, no test that catches it may catch more than a third of them all."""
    caught = Counter(test for bug in [*chosen, new] for test in bug.tests)
    return all(caught[test] <= max((len(chosen) + 1) / 3, 2) for test in new.tests)


def _crashes_at_limits(
    ranked: list[CaughtCandidate], taken: list[CaughtCandidate]
) -> list[CaughtCandidate]:
    """A limit that is one off often refuses a good call, and so shows as a crash."""
    found: list[CaughtCandidate] = []
    for bug in ranked:
        if bug.crashes and bug.candidate.kind == "boundary" and _adds_something(bug, taken + found):
            found.append(bug)
    return found


def witnesses(
    chosen: Sequence[CaughtCandidate], caught: Sequence[CaughtCandidate]
) -> dict[CaughtCandidate, list[SmallTest]]:
    """List the small tests that could be each bug's witness, the best first.

    The best catches the most candidates that the other witnesses miss. Of several such, it is one
    that no other bug has, that fails on few other candidates, and that is short.
    """
    catches: dict[SmallTest, set[CaughtCandidate]] = {}
    for bug in caught:
        for test in bug.failing:
            catches.setdefault(test, set()).add(bug)
    options = {
        bug: sorted(bug.failing, key=lambda test: (len(catches[test]), len(test.text), test))
        for bug in chosen
    }
    for bug in chosen:
        taken = {tests[0] for other, tests in options.items() if other is not bug}
        covered = set[CaughtCandidate]().union(*(catches[test] for test in taken))
        best = max(options[bug], key=lambda test: (len(catches[test] - covered), test not in taken))
        options[bug].sort(key=lambda test: test != best)
    return options
