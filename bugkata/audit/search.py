"""In a child: varying a suite's calls until one tells a survivor from the module as it is.

The search takes one function at a time, and counts its work in lines run, not in seconds. So it
finds the same tests on every machine and with any number of jobs.
"""

import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from bugkata.audit.specimen import Sample, Specimen, refuse_to_sleep
from bugkata.audit.transcript import telling
from bugkata.audit.writing import test_file
from bugkata.calls.harmless import Guard
from bugkata.calls.vary import Scenario, Varier, simpler, with_named_arguments
from bugkata.isolate.journal import Journal
from bugkata.isolate.scratch import Scratch
from bugkata.run.loader import ModuleLoader
from bugkata.run.messages import StagedSuite
from bugkata.run.session import enter
from bugkata.support import limits

_VARIATIONS = 200
"""For one function. The search goes on for as many again after each success."""
_MOST_VARIATIONS = 1500
_LINES_A_FUNCTION = 200_000
_LINES_A_SURVIVOR = 40_000
_PLAYS_A_PATH = 120
_TRIES_TO_SHRINK = 40
_SECONDS_A_STEP = 2.0


class Survivor(NamedTuple):
    number: int
    code: bytes
    reach: set[int] | None
    """The lines of which one must run for it to differ, or None if any may do."""


class Target(NamedTuple):
    """The survivors in one function, or in the constants."""

    lines: range | None
    known: list[Scenario]
    """The scenarios of the tests that run it."""
    survivors: list[Survivor]


class Task(NamedTuple):
    suite: StagedSuite
    path: list[str]
    source: str
    reference: bytes
    known: list[Scenario]
    targets: list[Target]
    avoided: frozenset[tuple[int | None, Scenario]] = frozenset()
    """The plays that have brought a search down."""


class Playing(msgspec.Struct, tag=True, array_like=True):
    """A scenario is about to be played: on a survivor, or with None on the module as it is."""

    number: int | None
    lines: Scenario


class Found(msgspec.Struct, tag=True, array_like=True):
    number: int
    goes_wrong: bool = False
    """The suite's own calls give other results or leave another state."""
    witness: str | None = None


def search(journal: Journal, task: Task) -> None:
    scratch = Scratch(Path(tempfile.mkdtemp()), task.suite.files)
    enter(scratch.root, task.path)
    warnings.simplefilter("ignore")
    model, guard = ModuleLoader(task.suite, scratch.root, task.reference).module(), Guard()
    refuse_to_sleep()
    reference, varier = Specimen(model, task.reference, guard), Varier(task.source, task.known)
    for target in task.targets:
        varier.start_again()
        for found in _Search(journal, task, target, reference).run(varier):
            journal.add(found)


class _Search:
    def __init__(self, journal: Journal, task: Task, target: Target, reference: Specimen) -> None:
        self._journal, self._target, self._reference = journal, target, reference
        self._avoided = task.avoided
        self._found = {each.number: Found(each.number) for each in target.survivors}
        doomed = {number for number, _ in task.avoided}
        self._open = [each for each in target.survivors if each.number not in doomed]
        self._mutants: dict[int, Specimen] = {}
        self._seen: set[Scenario] = set()
        self._paths = Counter[frozenset[int]]()
        self._parents: list[Scenario] = []
        self._spent = Counter[int | None]()

    def run(self, varier: Varier) -> Iterator[Found]:
        """Try the suite's own scenarios, and then vary those that take a path of their own."""
        for lines in self._target.known:
            if self._spent[None] < _LINES_A_FUNCTION:
                self._try(lines, is_known=True)
        self._spent.clear()
        for lines in self._parents[:]:
            self._try(with_named_arguments(lines))
        for lines in () if self._parents else varier.first_calls(self._target.lines):
            self._try(lines)
        self._parents = self._parents or self._target.known[:20]
        turn, last = 0, _VARIATIONS
        while (
            self._open and self._parents and turn < last and self._spent[None] < _LINES_A_FUNCTION
        ):
            parent = self._parents[turn % len(self._parents)]
            progress, turn = (len(self._open), len(self._parents)), turn + 1
            if turn % 7:
                lines = varier.vary(parent)
                self._try(varier.vary(lines) if lines in self._seen else lines)
            else:
                self._try(varier.retype(parent), is_wild=True)
            if progress != (len(self._open), len(self._parents)):
                last = min(turn + _VARIATIONS, _MOST_VARIATIONS)
        return iter(self._found.values())

    def _try(self, lines: Scenario, is_known: bool = False, is_wild: bool = False) -> None:
        """A wild scenario counts only on a new path: on an old one it works by accident."""
        if lines in self._seen or (None, lines) in self._avoided or not self._open:
            return
        self._seen.add(lines)
        self._announce(None, lines)
        sample, function = self._reference.trace(lines, is_known), self._target.lines
        self._spent[None] += sample.cost
        path = sample.ran if function is None else sample.ran.intersection(function)
        if not (sample.facts and path) or (sample.facts[0].kind == "crashes" and not is_known):
            return
        if is_wild and path in self._paths:
            return
        self._paths[path] += 1
        if self._paths[path] == 1 or (is_known and self._paths[path] <= 3):
            self._parents.append(lines)
        for survivor in self._open[:] if is_known or self._paths[path] <= _PLAYS_A_PATH else ():
            reaches = survivor.reach is None or not survivor.reach.isdisjoint(sample.ran)
            if reaches and self._spent[survivor.number] < _LINES_A_SURVIVOR:
                self._spent[survivor.number] += sample.cost
                self._compare(survivor, lines, sample, is_known)

    def _compare(self, survivor: Survivor, lines: Scenario, sample: Sample, is_known: bool) -> None:
        found = self._found[survivor.number]
        self._announce(survivor.number, lines)
        if survivor.number not in self._mutants:
            self._journal.begin(limits.IMPORT_SECONDS)
            self._mutants[survivor.number] = self._reference.variant(survivor.code)
        mutant = self._mutants[survivor.number]
        facts = mutant.play(lines, is_known)
        if facts is None:  # It hangs, and a test that hangs is of little use.
            self._spent[survivor.number] += _LINES_A_SURVIVOR // 2
        elif facts != sample.facts and self._reference.play(lines, is_known) == sample.facts:
            found.goes_wrong |= is_known
            found.witness = self._witness(mutant, lines)
            if found.witness:
                self._open.remove(survivor)

    def _announce(self, number: int | None, lines: Scenario) -> None:
        self._journal.add(Playing(number, lines))
        self._journal.begin(_SECONDS_A_STEP)

    def _witness(self, mutant: Specimen, lines: Scenario) -> str | None:
        """Write a test that kills a mutant, from as little of a scenario as will do."""
        best, tries = None, _TRIES_TO_SHRINK
        candidates = iter([lines])
        while (tries := tries - 1) and (lines := next(candidates, ())):
            self._journal.begin(_SECONDS_A_STEP)
            expected, actual = self._reference.play(lines), mutant.play(lines)
            if expected and actual and (fact := next(telling(expected, actual), None)):
                best = lines[: fact.line + 1], expected, fact
                candidates = simpler(best[0])
        return best and test_file(self._reference.module, *best)
