"""Finding suites that share more unusual cases than chance would give."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from bugkata.classroom.flags.cases import MOST_BITS, Case, bits

Who = TypeVar("Who", bound=Hashable)
_Suite = frozenset[tuple[int, ...]]

_COPIED_BITS = 45
_EXACT_MATCHES = [(2, 1, 1), (5, 0.6, 0), (15, 0.2, 0), (10, 0, 0.5)]
"""Plain cases show a copy if enough match: a number, a share of the source, and of the suite."""
_SIMILAR_BITS, _SIMILAR_SHARE, _SIMILAR_CASES = 14, 0.4, 4
_LISTED = 10
_PRIOR_LEARNERS = 4
"""What a case's content says about its rarity counts as much as this many classmates."""


class Match(NamedTuple, Generic[Who]):
    other: Who
    shared: frozenset[int]


def prints_of(cases: Iterable[Case]) -> frozenset[int]:
    return frozenset(each for case in cases for each in case.prints)


def copied(cases: list[Case], source: list[Case], given: Collection[int]) -> frozenset[int]:
    """Give the prints that a suite shares with a source, if it seems to be taken from there."""
    shared = (prints_of(cases) & prints_of(source)).difference(given)
    best = {max(found, key=bits) for case in cases if (found := shared.intersection(case.prints))}
    wholes = {case.prints[-1] for case in source}.difference(given)
    exact = len(wholes & shared)
    too_many = any(
        exact >= max(least, of_source * len(wholes), of_own * len(cases))
        for least, of_source, of_own in _EXACT_MATCHES
    )
    return shared if too_many or sum(map(bits, best)) >= _COPIED_BITS else frozenset()


class Classmates(Generic[Who]):
    """An index from each print to the suites that hold it, so that no two are compared in vain."""

    def __init__(self, given: Collection[int]) -> None:
        self._given = given
        self._authors: dict[_Suite, list[Who]] = defaultdict(list)

    def add(self, who: Who, cases: list[Case], explained: Collection[int] = ()) -> None:
        """`explained` has the prints that are known to come from the kata's own material."""
        kept = (
            tuple(each for each in case.prints if each not in self._given and each not in explained)
            for case in cases
        )
        self._authors[frozenset(filter(None, kept))].append(who)

    def matches(self) -> Mapping[Who, list[Match[Who]]]:
        """List each suite's likenesses, identical ones first. Those count as one holder."""
        suites = list(self._authors)
        found: dict[Who, list[Match[Who]]] = defaultdict(list)
        holders: dict[int, list[int]] = defaultdict(list)
        for number, suite in enumerate(suites):
            for each in frozenset().union(*suite):
                holders[each].append(number)
        many = max(4, min(len(suites) / 4, 25))
        rare = {each: some for each, some in holders.items() if len(some) <= many}
        for one, other in sorted(_alike(suites, rare), key=lambda p: (p[0] != p[1], p)):
            shared = frozenset().union(*suites[one]) & frozenset().union(*suites[other])
            shared = frozenset(filter(rare.__contains__, shared))
            for who in self._authors[suites[one]]:
                others = (each for each in self._authors[suites[other]] if each != who)
                found[who] += [Match(each, shared) for each in islice(others, _LISTED)]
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
    """For each holder, weigh the rarest print of each case that it shares with a suite."""
    shares: dict[int, dict[int, float]] = defaultdict(dict)
    for case in suite:
        seen: set[int] = set()
        for weight, each in sorted(_weighed(case, rare, size), reverse=True):
            for holder in set(rare[each]) - seen:
                shares[holder][each] = weight
            seen.update(rare[each])
    return shares


def _weighed(
    case: tuple[int, ...], rare: dict[int, list[int]], size: int
) -> Iterator[tuple[float, int]]:
    """Give the bits of surprise that one more suite holds each print."""
    for each in filter(rare.__contains__, case):
        others = max(len(rare[each]) - 2, 0) + _PRIOR_LEARNERS * 2.0 ** -max(bits(each), 1)
        yield min(math.log2((max(size - 2, 0) + _PRIOR_LEARNERS) / others), MOST_BITS), each
