"""Making a new kata's known bugs: trying the candidates, and proving a witness for each."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from bugkata.author import hints, selection
from bugkata.author.candidates import Candidate, candidates
from bugkata.author.selection import CaughtCandidate
from bugkata.author.witnesses import WitnessRuns, twins
from bugkata.engine.baseline import Baseline
from bugkata.engine.trial import TrialResult
from bugkata.grade.grading import Announcer
from bugkata.grade.runs import failing_small_tests, objections, results_on, without_checks
from bugkata.isolate.pool import Pool
from bugkata.kata.bugs import CONTRIVED, MISTAKE, Bug, line_edit, mended, with_defects, with_mends
from bugkata.kata.manifest import Kata
from bugkata.kata.members import Member, members_served, new_rule
from bugkata.suite.small_tests import SmallTest
from bugkata.support.problem import Problem

INHERITED = 3
_WITNESSES_TRIED = 6
_TRIED_FOR_INHERITING = 15


class FoundBugs(NamedTuple):
    bugs: list[Bug]
    harmless_tests: list[SmallTest]
    """Those that pass on all correct code, and fail on none of the bugs that crash."""
    candidates: int
    caught: int
    """The number of candidates on which some small test fails."""
    uncaught: list[Candidate]


def search(pool: Pool, kata: Kata, baseline: Baseline, announce: Announcer) -> FoundBugs:
    announce("Making mistakes")
    made = candidates(kata)
    unchecked = without_checks(pool, kata, kata.tests, [candidate.source for candidate in made])
    unchecked = unchecked or [TrialResult() for _ in made]
    # One that hangs would slow down every grade.
    crashes = {c: bool(r.failing) for c, r in zip(made, unchecked, strict=True) if not r.timed_out}
    sources = [candidate.source for candidate in crashes]
    tests, failing = failing_small_tests(pool, kata, sources, True, announce("Trying the mistakes"))
    caught, uncaught = [], []
    for candidate, found in zip(crashes, failing, strict=True):
        if found:
            rule = new_rule(_member(kata, candidate, found))
            caught.append(CaughtCandidate(candidate, rule, frozenset(found), crashes[candidate]))
        else:
            uncaught.append(candidate)
    announce("Choosing the bugs")
    bugs = _Prover(pool, kata, baseline).proven(caught)
    if all(bug.origin == CONTRIVED for bug in bugs.values()):
        # A very small solution may allow no better mistake, and learners need a bug to fix.
        typos = [choice for choice in bugs if choice.candidate.is_typo]
        bugs |= {choice: replace(bugs[choice], origin=MISTAKE) for choice in typos}
    harmful = {test for bug in bugs if bug.crashes for test in bug.failing}
    harmless = [test for test in tests if test not in harmful]
    return FoundBugs(_with_ids(kata, bugs), harmless, len(made), len(caught), uncaught)


def _member(kata: Kata, candidate: Candidate, failing: Collection[SmallTest]) -> Member:
    """Of the functions that a changed line serves, take the one that its tests name most."""
    served = members_served(kata.fixed, candidate.line)
    return max(served, key=lambda m: sum(f"{m.nodes[0].name}(" in test.text for test in failing))


class _Prover:
    """A small test has failed among others. A witness must fail alone, and pass alone too."""

    def __init__(self, pool: Pool, kata: Kata, baseline: Baseline) -> None:
        self._pool, self._kata, self._baseline = pool, kata, baseline
        self._witnesses = WitnessRuns(pool, kata)
        self._caught_by: dict[CaughtCandidate, tuple[str, ...]] = {}

    def proven(self, caught: list[CaughtCandidate]) -> dict[CaughtCandidate, Bug]:
        """Choose again until each bug has a witness, fails the reference suite and has no twin."""
        usable = [*caught]
        while True:
            chosen = selection.choose(usable)
            self._run_reference(chosen)
            options = selection.witnesses([c for c in chosen if self._caught_by[c]], caught)
            bugs = {choice: self._bug(choice, test) for choice, test in self._best(options).items()}
            with_tests = [(bug, self._caught_by[choice]) for choice, bug in bugs.items()]
            repeated = [later for later, _ in twins(self._witnesses, with_tests)]
            refused = [
                choice for choice in chosen if choice not in bugs or bugs[choice] in repeated
            ]
            if not refused:
                return bugs
            usable = [choice for choice in usable if choice not in refused]

    def _run_reference(self, chosen: list[CaughtCandidate]) -> None:
        new = [choice for choice in chosen if choice not in self._caught_by]
        sources = [choice.candidate.source for choice in new]
        results = results_on(self._baseline, self._kata, sources, every_test=True)
        for choice, result in zip(new, results, strict=True):
            self._caught_by[choice] = () if result.timed_out else result.failing

    def _best(
        self, options: dict[CaughtCandidate, list[SmallTest]]
    ) -> dict[CaughtCandidate, SmallTest]:
        """Give each candidate the first of its small tests that is a true witness."""
        found: dict[CaughtCandidate, SmallTest] = {}
        for turn in range(_WITNESSES_TRIED):
            asked = {
                c: tests[turn] for c, tests in options.items() if c not in found and tests[turn:]
            }
            pairs = [(choice.candidate.source, test.text.strip()) for choice, test in asked.items()]
            verdicts = zip(asked.items(), self._witnesses.are_true(pairs), strict=True)
            found |= {choice: test for (choice, test), is_true in verdicts if is_true}
        return {choice: found[choice] for choice in options if choice in found}

    def _bug(self, choice: CaughtCandidate, test: SmallTest) -> Bug:
        kata, candidate, witness = self._kata, choice.candidate, test.text.strip()
        member = _member(kata, candidate, choice.failing)
        return Bug(
            id="",
            rule=choice.rule,
            origin=candidate.origin,
            title=hints.title(candidate, member, kata.fixed),
            source=candidate.source,
            hints=hints.hints(candidate, member, kata.fixed, kata.rules[choice.rule], witness),
            witness=witness,
            mend=[],
            probe=witness,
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
    """Put a few plausible bugs into the learner's code, of which none hides another."""
    turns, ranks = Counter[str](), {}
    plausible = [bug for bug in kata.bugs if bug.origin != CONTRIVED]
    for bug in sorted(plausible, key=lambda bug: bug.origin != MISTAKE):
        ranks[bug.id] = turns[bug.rule], bug.origin != MISTAKE
        turns[bug.rule] += 1
    chosen: list[Bug] = []
    for bug in sorted(plausible, key=lambda bug: ranks[bug.id])[:_TRIED_FOR_INHERITING]:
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
