"""In a child: varying a suite's calls until one shows a survivor to differ from its module.

The search takes one function at a time, and counts its work in lines run, not in seconds. So it
finds the same tests on every machine and with any number of jobs.
"""

import os
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from bugkata.calls.scenarios import called
from bugkata.calls.steps import ANY, Raised, Step, agrees
from bugkata.isolate.guard import guard
from bugkata.isolate.journal import Journal
from bugkata.isolate.scratch import Scratch
from bugkata.offers.claims import LINES_A_SURVIVOR, Claims, ModuleSearch, Target
from bugkata.offers.copies import Replayed
from bugkata.offers.inputs import with_named_arguments
from bugkata.offers.literals import Lines, values_near, with_value
from bugkata.offers.search import (
    SearchedProject,
    SearchResult,
    Survivor,
    function_of,
)
from bugkata.source.edit import piece_of
from bugkata.support import limits

_VARIATIONS = 200
"""For one function. The search goes on for as many again after each success."""
_VARIATIONS_FOR_PEOPLE = 400
"""An undone change that shows no difference passes the gate, so that search is longer."""
_MOST_VARIATIONS = 1500
_LINES_A_FUNCTION = 100_000
_COST_OF_A_FALSE_LEAD = LINES_A_SURVIVOR // 4
_FREE_LIBRARY_CALLS = 300
_COST_OF_A_LIBRARY_CALL = 3
_OWN_CALLS_A_PATH = 10
_TRIES_A_PATH = 120
_DATES_TRIED = 48
_AIMED_TRIES = 60
_SEEDS_AIMED_FROM = 12
_REPLAYS_A_TRACE = 8
"""So many replays on a mutant take about as long as one that is traced."""


def search(journal: Journal, task: tuple[SearchedProject, list[list[Survivor]]]) -> None:
    """In a child: give the findings for each group of survivors in turn."""
    project, groups = task
    if project.confinement:
        guard().confine(Path.cwd(), project.confinement)  # A child starts in its host's folder.
    root = Scratch(Path(tempfile.mkdtemp()), project.files, links=project.links).root
    os.chdir(root)
    sys.path[:0] = [str(root / folder) for folder in project.import_path]
    sys.dont_write_bytecode = True
    warnings.simplefilter("ignore")
    subjects: dict[int, ModuleSearch] = {}
    for group in groups:
        if (number := group[0].module) not in subjects:
            journal.begin(limits.IMPORT_SECONDS)
            subjects[number] = ModuleSearch(project.modules[number], root, journal)
        journal.add(Search(subjects[number], group).run())


class Search:
    """The search for the survivors in one function."""

    def __init__(self, subject: ModuleSearch, survivors: Sequence[Survivor]) -> None:
        self._subject, self._reference = subject, subject.reference
        self._function = function_of(survivors[0].edit, subject.source)
        self._targets = [
            Target(survivor, subject.reach(survivor.edit), SearchResult()) for survivor in survivors
        ]
        self._tried: set[Lines] = set()
        self._claims = Claims(subject)
        self._aimed: dict[Lines, Replayed] = {}
        self._traced: set[frozenset[int]] = set()
        self._paths = Counter[frozenset[int]]()
        """How often each set of the function's lines has run."""
        self._seeds: list[tuple[Lines, Replayed]] = []
        """The calls that are worth varying, because each ran other lines."""
        self._spent = 0

    def run(self) -> list[SearchResult]:
        self._reference.reload()
        self._subject.varier.random.seed(0)
        if self._reference.is_loaded:
            own_calls = self._replay_the_suite()
            self._spent = 0
            for lines in own_calls:
                # What is left of an iterator is read at the end, in one go.
                self._try(tuple(line for line in lines if not line.startswith("next(")), seeds=3)
            for lines, _ in self._seeds[:]:
                self._try(with_named_arguments(lines))
            self._try_month_ends()
            self._spent = 0
            for target in self._targets:  # The suite's own calls may have led nowhere.
                target.spent = min(target.spent, LINES_A_SURVIVOR // 2)
            self._call_from_nothing()
            self._aim()
            self._vary()
            self._claims.write_tests(self._targets)
        return [target.finding for target in self._targets]

    def _replay_the_suite(self) -> list[Lines]:
        """Find out which survivors the suite's own calls trigger. Give some to start from."""
        subject = self._subject
        tests = sorted({test for target in self._targets for test in target.survivor.tests})
        runs: dict[Lines, list[tuple[int, list[Step]]]] = {}
        for test in tests:
            for run in subject.scenarios[test].runs:
                runs.setdefault(tuple(step.code for step in run), []).append((test, run))
        unsure = {test for test in tests if not subject.scenarios[test].is_whole}
        unsure |= subject.module.incomplete
        useful, paths, untried = [], Counter[frozenset[int]](), set[int]()
        replayed: dict[int, frozenset[int]] = {}
        for lines in sorted(runs, key=len):
            if not self._has_time():
                untried |= {test for test, _ in runs[lines]}
                continue
            trace = self._trace(lines, private=True)
            unlike = {test for test, run in runs[lines] if not _repeats(run, trace)}
            unsure |= unlike
            if path := self._path(trace):
                paths[path] += 1
                replayed |= {test: replayed.get(test, path) | path for test, _ in runs[lines]}
                is_repeated = any(test not in unlike for test, _ in runs[lines])
                triggers = is_repeated and self._note_differences(trace)
                if triggers or paths[path] <= _OWN_CALLS_A_PATH:
                    useful.append(lines)
        for target in self._targets:
            target.finding.unreplayed = sorted(unsure & target.survivor.tests)
            is_sure = (unsure | untried).isdisjoint(target.survivor.tests) and not target.has_varied
            if target.finding.differs is False and not is_sure:
                sure = () if target.has_varied else replayed.keys() - unsure
                target.finding.replayed_lines = frozenset().union(*(replayed[t] for t in sure))
                target.finding.differs = None
        return useful

    def _note_differences(self, trace: Replayed) -> bool:
        """Tell whether some calls are the first to trigger a survivor."""
        targets = [target for target in self._targets if not target.finding.differs]
        for target in (target for target in targets if target.is_reached(trace)):
            if (mutant := self._subject.mutant(target)).is_loaded:
                target.finding.differs = False
                self._spent += trace.cost // _REPLAYS_A_TRACE
                if mutant.difference(trace.steps):  # Earlier calls may be the cause, so reload.
                    self._reference.reload()
                    mutant.reload()
                    if self._reference.difference(trace.steps):
                        target.has_varied = True
                    else:
                        target.finding.differs = bool(mutant.difference(trace.steps))
        return any(target.finding.differs for target in targets)

    def _try_month_ends(self) -> None:
        """These tries do not count against the variations that follow."""
        before = self._paths.copy()
        for lines, _ in self._seeds[:]:
            for moved in islice(self._subject.varier.with_month_ends(lines), _DATES_TRIED):
                self._try(moved, seeds=0)
            self._paths = before.copy()

    def _call_from_nothing(self) -> None:
        """If no test calls the function itself, or nothing can be varied, make a call up."""
        interface, function = self._subject.interface, self._function
        owner, name = (function.owner, function.node.name) if function else ("", "")
        is_public = name in (interface.methods.get(owner, {}) if owner else interface.callables)
        calls = [line for lines, trace in self._seeds if not _raises(trace) for line in lines]
        if calls and (not is_public or any(called(line)[1] == name for line in calls)):
            return
        members = [(owner, name)]
        if not is_public and name != "__init__":  # Then any public function may lead to it.
            members = [
                ("", member) for member in interface.callables if member not in interface.methods
            ]
            members += [(kind, member) for kind, own in interface.methods.items() for member in own]
        for member in members:
            for lines in self._subject.varier.first_calls(*member):
                trace = self._try(lines)
                if not self._has_time() or (trace and not _raises(trace)):
                    break

    def _aim(self) -> None:
        """Give each survivor the values that its own line mentions, such as a limit."""
        source = self._subject.source
        by_callee = {called(lines[-1])[1]: lines for lines, _ in reversed(self._seeds)}
        seeds = list(by_callee.values())[-_SEEDS_AIMED_FROM:]
        for target in self._open():
            edit = target.survivor.edit
            start, end, new = piece_of(edit, source.text)
            first, last = source.whole_lines(start, end)
            values = values_near(f"{source.text[first:last]}\n{new}")
            aimed = (
                lines
                for value in values
                for seed in seeds
                for lines in islice(with_value(seed, value), 3)
            )
            for lines in islice(aimed, _AIMED_TRIES):
                if not target.is_open:
                    break
                if lines not in self._aimed:
                    self._aimed[lines] = self._trace(lines)
                if (trace := self._aimed[lines]).steps and target.is_reached(trace):
                    self._compare(target, trace)
                else:
                    target.spent += trace.cost // _REPLAYS_A_TRACE
        self._spent = 0

    def _vary(self) -> None:
        by_people = any(target.is_written_by_people for target in self._targets)
        more = _VARIATIONS_FOR_PEOPLE if by_people else _VARIATIONS
        varier, turn, last_turn = self._subject.varier, 0, more
        while self._seeds and turn < last_turn and self._has_time() and (left := self._open()):
            lines, trace = self._seeds[turn % len(self._seeds)]
            seeds, turn = len(self._seeds), turn + 1
            if turn % 7 == 0:
                self._try(varier.with_wrong_type(lines), must_be_refused=True)
            else:
                lines = varier.vary(lines, trace.classes)
                self._try(varier.vary(lines, trace.classes) if lines in self._tried else lines)
            if len(self._seeds) > seeds or len(self._open()) < len(left):
                last_turn = min(turn + more, _MOST_VARIATIONS)

    def _try(self, lines: Lines, seeds: int = 1, must_be_refused: bool = False) -> Replayed | None:
        """Make some calls on the module, and on each survivor that they reach.

        The first few `seeds` that run the same lines are kept to be varied. Give the trace, if
        the calls made sense.
        """
        if not (self._function and self._function.node.name == "__repr__"):
            # What repr() gives is for people, and may change.
            lines = tuple(line for line in lines if not line.startswith("repr("))
        if not lines or lines in self._tried or not (self._open() and self._has_time()):
            return None
        self._tried.add(lines)
        trace = self._trace(lines)
        if not trace.steps:
            return None
        path = self._path(trace)
        if not path or (must_be_refused and (path in self._paths or not _raises(trace))):
            return trace
        if not must_be_refused:
            self._paths[path] += 1
            if self._paths[path] <= seeds:
                self._seeds.append((lines, trace))
        for target in self._open() if self._paths[path] <= _TRIES_A_PATH else []:
            if target.is_reached(trace):
                self._compare(target, trace)
        return trace

    def _compare(self, target: Target, trace: Replayed) -> None:
        target.spent += trace.cost
        mutant = self._subject.mutant(target)
        if not (difference := mutant.difference(trace.steps)):
            return
        target.spent += _COST_OF_A_FALSE_LEAD
        self._claims.follow_up(target, trace.steps, difference)

    def _trace(self, lines: Lines, private: bool = False) -> Replayed:
        self._subject.begin_a_try()
        trace = self._reference.trace(lines, private)
        # On a path's first run a library may be filling its caches, which differs between children.
        if trace.lines in self._traced:
            calls = max(trace.library_calls - _FREE_LIBRARY_CALLS, 0)
            trace = trace._replace(cost=trace.cost + _COST_OF_A_LIBRARY_CALL * calls)
        self._traced.add(trace.lines)
        self._spent += trace.cost
        return trace

    def _path(self, trace: Replayed) -> frozenset[int]:
        if not self._function or any(target.reach is None for target in self._targets):
            return trace.lines
        return frozenset(line for line in trace.lines if line in self._function.lines)

    def _open(self) -> list[Target]:
        return [target for target in self._targets if target.is_open]

    def _has_time(self) -> bool:
        return self._spent < _LINES_A_FUNCTION


def _raises(trace: Replayed) -> bool:
    return isinstance(trace.steps[-1].answer, Raised)


def _repeats(recorded: Sequence[Step], trace: Replayed) -> bool:
    """Tell whether calls go as they went in their test, which may have set up mocks or files."""

    def is_same(then: Step, now: Step) -> bool:
        if isinstance(then.answer, Raised) or isinstance(now.answer, Raised):
            return then.answer == ANY or agrees(now.answer, then.answer)
        return then.answer == ANY or then.code != now.code or agrees(now.answer, then.answer)

    return bool(trace.steps) and all(map(is_same, recorded, trace.steps))
