"""Making a new kata's known bugs: trying the candidates, and proving a witness for each."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from bugkata.author import choosing, wording
from bugkata.author.candidates import Candidate, candidates
from bugkata.author.choosing import CaughtCandidate
from bugkata.author.twins import twins
from bugkata.engine.baseline import Baseline
from bugkata.engine.trial import TrialResult
from bugkata.grade.grading import Announcer
from bugkata.grade.runs import failing_small_tests, objections, results_on, without_checks
from bugkata.isolate.pool import Pool
from bugkata.kata.bugs import Bug, line_edit, mended, with_defects, with_mends
from bugkata.kata.manifest import Kata
from bugkata.kata.members import Member, members_served, new_rule
from bugkata.suite.small_tests import SmallTest
from bugkata.support.problem import Problem

INHERITED = 3
_MOST_CANDIDATES = 400
_WITNESSES_TRIED = 6
_TRIED_FOR_INHERITING = 15


class FoundBugs(NamedTuple):
    bugs: list[Bug]
    harmless_cuts: list[SmallTest]
    """Those that pass on all correct code, and fail on none of the bugs that crash."""
    candidates: int
    caught: int
    """The number of candidates on which some cut fails."""


def search(pool: Pool, kata: Kata, baseline: Baseline, announce: Announcer) -> FoundBugs:
    announce("Making mistakes")
    made = [each for each in candidates(kata) if members_served(kata.fixed, each.line)]
    made = _sample(made)
    unchecked = without_checks(pool, kata, kata.tests, [each.source for each in made])
    unchecked = unchecked or [TrialResult() for _ in made]
    # One that hangs would slow down every grade.
    crashes = {c: bool(r.failing) for c, r in zip(made, unchecked, strict=True) if not r.timed_out}
    sources = [each.source for each in crashes]
    cuts, failing = failing_small_tests(pool, kata, sources, True, announce("Trying the mistakes"))
    tried = [
        CaughtCandidate(each, new_rule(_member(kata, each, found)), frozenset(found), crashes[each])
        for each, found in zip(crashes, failing, strict=True)
        if found
    ]
    announce("Choosing the bugs")
    bugs = _Prover(pool, kata, baseline).proven(tried)
    harmful = {cut for each in bugs if each.crashes for cut in each.failing}
    harmless = [cut for cut in cuts if cut not in harmful]
    return FoundBugs(_with_ids(kata, bugs), harmless, len(made), len(tried))


def _sample(made: list[Candidate]) -> list[Candidate]:
    """In a large solution, thin out the mutants first, and evenly."""
    mistakes = [each for each in made if each.is_mistake]
    mutants = [each for each in made if not each.is_mistake]
    mistakes = mistakes[:: len(mistakes) // _MOST_CANDIDATES + 1]
    room = max(_MOST_CANDIDATES - len(mistakes), _MOST_CANDIDATES // 4)
    return mistakes + mutants[:: len(mutants) // room + 1]


def _member(kata: Kata, candidate: Candidate, failing: list[SmallTest]) -> Member:
    """Of the functions that a changed line serves, take the one that its tests name most."""
    served = members_served(kata.fixed, candidate.line)
    return max(served, key=lambda m: sum(f"{m.nodes[0].name}(" in cut.text for cut in failing))


class _Prover:
    """A cut has failed among other tests. A witness must fail alone, and pass alone too."""

    def __init__(self, pool: Pool, kata: Kata, baseline: Baseline) -> None:
        self._pool, self._kata, self._baseline = pool, kata, baseline
        self._passes: dict[tuple[str, str], bool] = {}
        self._caught_by: dict[CaughtCandidate, tuple[str, ...]] = {}

    def proven(self, tried: list[CaughtCandidate]) -> dict[CaughtCandidate, Bug]:
        """Choose again until each bug has a witness, fails the reference suite and has no twin."""
        usable = [*tried]
        while True:
            chosen = choosing.choose(usable)
            self._run_reference(chosen)
            options = choosing.witnesses([each for each in chosen if self._caught_by[each]], tried)
            bugs = {each: self._bug(each, cut) for each, cut in self._witnesses(options).items()}
            caught = [(bug, self._caught_by[each]) for each, bug in bugs.items()]
            repeated = [later for later, _ in twins(self._pool, self._kata, caught)]
            refused = [each for each in chosen if each not in bugs or bugs[each] in repeated]
            if not refused:
                return bugs
            usable = [each for each in usable if each not in refused]

    def _run_reference(self, chosen: list[CaughtCandidate]) -> None:
        new = [each for each in chosen if each not in self._caught_by]
        sources = [each.candidate.source for each in new]
        results = results_on(self._baseline, self._kata, sources, every_test=True)
        for each, result in zip(new, results, strict=True):
            self._caught_by[each] = () if result.timed_out else result.failing

    def _witnesses(
        self, options: dict[CaughtCandidate, list[SmallTest]]
    ) -> dict[CaughtCandidate, SmallTest]:
        found: dict[CaughtCandidate, SmallTest] = {}
        correct = [self._kata.fixed, *self._kata.solutions]
        for turn in range(_WITNESSES_TRIED):
            asked = {t: cuts[turn] for t, cuts in options.items() if t not in found and cuts[turn:]}
            pairs = [(s, c.text) for t, c in asked.items() for s in [t.candidate.source, *correct]]
            if new := [pair for pair in dict.fromkeys(pairs) if pair not in self._passes]:
                reasons = objections(self._pool, self._kata, new)
                self._passes |= {pair: not why for pair, why in zip(new, reasons, strict=True)}
            for each, cut in asked.items():
                fails_on_it = not self._passes[each.candidate.source, cut.text]
                if fails_on_it and all(self._passes[source, cut.text] for source in correct):
                    found[each] = cut
        return {each: found[each] for each in options if each in found}

    def _bug(self, tried: CaughtCandidate, witness: SmallTest) -> Bug:
        kata, candidate = self._kata, tried.candidate
        member = _member(kata, candidate, [*tried.failing])
        return Bug(
            id="",
            rule=tried.rule,
            origin="mistake" if candidate.is_mistake else "mutant",
            title=wording.title(candidate, member, kata.fixed),
            source=candidate.source,
            hints=wording.hints(candidate, member, kata.fixed, kata.rules[tried.rule]),
            witness=witness.text.strip(),
            mend=[],
            probe=witness.text.strip(),
            needs=[],
            place="",
            edit=line_edit(kata.fixed, candidate.source),
        )


def _with_ids(kata: Kata, bugs: dict[CaughtCandidate, Bug]) -> list[Bug]:
    """Put the bugs in the order of their rules, and number them."""
    numbers, named = Counter[str](), []
    for bug in sorted(bugs.values(), key=lambda bug: [*kata.rules].index(bug.rule)):
        stem = re.sub(r"[\W_]+", "-", bug.rule).strip("-")
        numbers[stem] += 1
        name = f"{stem}-{numbers[stem]}"
        named.append(replace(bug, id=name, place=f"bug {name}"))
    return named


def with_inherited(pool: Pool, kata: Kata) -> Kata:
    """Put a few bugs into the learner's code, of different rules, none of which hides another."""
    turns, ranks = Counter[str](), {}
    for bug in sorted(kata.bugs, key=lambda bug: bug.origin != "mistake"):
        ranks[bug.id] = turns[bug.rule], bug.origin != "mistake"
        turns[bug.rule] += 1
    chosen: list[Bug] = []
    for bug in sorted(kata.bugs, key=lambda bug: ranks[bug.id])[:_TRIED_FOR_INHERITING]:
        more = [*chosen, replace(bug, unmended=True)]
        if len(chosen) < INHERITED and _are_separate(pool, kata, more):
            chosen = more
    marked = {bug.id: bug for bug in chosen}
    bugs = [marked.get(bug.id, bug) for bug in kata.bugs]
    return replace(kata, bugs=bugs, buggy=with_defects(kata.fixed, chosen))


def _are_separate(pool: Pool, kata: Kata, bugs: list[Bug]) -> bool:
    """Each probe must fail with all the bugs in, and pass as soon as its own is fixed."""
    try:
        buggy = with_defects(kata.fixed, bugs)
        bugs = with_mends(bugs, buggy, kata.fixed)
        if not mended(buggy, bugs) == mended(buggy, bugs[::-1]) == kata.fixed:
            return False
        with_it = [(buggy, bug.probe) for bug in bugs]
        without_it = [(mended(buggy, [bug]), bug.probe) for bug in bugs]
    except Problem:
        return False
    found = objections(pool, kata, with_it + without_it)
    return all(found[: len(bugs)]) and not any(found[len(bugs) :])
