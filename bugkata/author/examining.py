"""The questions that `verify` asks about a module, each answered in a child process."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from types import ModuleType
from typing import TypeVar

from bugkata.calls import excerpts
from bugkata.calls.comparer import BATCH, Candidate, Comparer, Finding, in_process
from bugkata.calls.player import load
from bugkata.calls.scenarios import Scenarios, compiled
from bugkata.calls.steps import ANY, Raised, Reply, Step, digest, first_difference
from bugkata.grade.exposing import Evidence, Exposer, Suspect
from bugkata.grade.referee import Referee
from bugkata.isolate.journal import Journal, Stop
from bugkata.isolate.pool import Pool
from bugkata.kata.manifest import Kata
from bugkata.support import limits
from bugkata.support.problem import Problem

T = TypeVar("T")

_PROPOSALS_TRIED = 8


class Examiner:
    """It compares modules on the kata's scenarios, or else on its suite's recordings."""

    def __init__(self, evidence: Evidence, journal: Journal) -> None:
        self._evidence, self._journal = evidence, journal
        self._scenarios = Scenarios(evidence.reference)
        self._exposer = None if evidence.reference.scenarios else Exposer(evidence, journal)

    def first_finding(self, source: str) -> Finding | None:
        return Comparer(self._scenarios, self._candidate(source)).first()

    def proposal(self, source: str) -> str:
        """Find a witness that passes on every correct module and fails on this one."""
        if self._exposer:
            every = list(range(len(self._evidence.recordings)))
            return self._exposer.expose(Suspect(source, every, every)).witness
        comparer = Comparer(self._scenarios, self._candidate(source))
        correct = (self._evidence.reference.fixed, *self._evidence.solutions)
        for failure in list(islice(comparer.failures(), _PROPOSALS_TRIED)):
            body = comparer.finding(failure)["witness"]
            if all(self._passes(each, body) for each in correct) and not self._passes(source, body):
                return body
        return ""

    def results(self, source: str, bodies: list[str]) -> list[bool]:
        """Run witnesses or probes."""
        return [self._passes(source, body) for body in bodies]

    def behaviour(self, source: str) -> int:
        """Sum up what a module does wrong, to tell two modules apart."""
        return digest(self._marks(source))

    def resembles(self, source: str, behaviours: list[list[int]]) -> int:
        """Find the list of marks that is this module's, or give -1."""
        left = dict(enumerate(behaviours))
        for at, mark in enumerate(self._marks(source)):
            if not (left := {n: ms for n, ms in left.items() if ms[at : at + 1] == [mark]}):
                break
        return min(left, default=-1)

    def _marks(self, source: str) -> Iterator[int]:
        if self._exposer:
            recordings = self._evidence.recordings
            return map(excerpts.mark, recordings, self._exposer.replay(source, recordings))
        candidate, recordings = self._candidate(source), self._scenarios.recordings
        return map(scenario_mark, recordings, candidate(recordings, BATCH))

    def _candidate(self, source: str) -> Candidate:
        self._journal.begin(limits.SUITE_SECONDS)
        self._scenarios.recordings  # noqa: B018 - They get more time than one scenario does.
        beat = partial(self._journal.begin, limits.TEST_SECONDS)
        return in_process(partial(self._load, source), beat)

    def _load(self, source: str) -> ModuleType:
        name = self._evidence.reference.module
        return load(name, compiled(name, source))

    def _passes(self, source: str, body: str) -> bool:
        self._journal.begin(limits.TEST_SECONDS)
        try:
            return excerpts.passes(self._load(source), body)
        except (Exception, SystemExit):
            return False


def scenario_mark(steps: list[Step], replies: list[Reply]) -> int:
    """Sum up a module's first fault in a scenario, or give 0. An error's wording is noise."""
    if not (difference := first_difference(steps, replies)):
        return 0
    expected = steps[difference.step].answer
    is_worded = isinstance(expected, Raised) and expected.worded
    answers = [
        each for answer, state in replies[difference.step :][:1] for each in (answer, *state)
    ]
    answers = answers[expected == ANY and bool(difference.reading) :]
    said = [(a.kinds[0], a.message * is_worded) if isinstance(a, Raised) else a for a in answers]
    return digest([difference.step, *said])


def answer(journal: Journal, task: tuple[str, Evidence, list[str], tuple[object, ...]]) -> None:
    question, evidence, sources, more = task
    try:
        method = getattr(Examiner(evidence, journal), question)
        for source in sources:
            journal.add(method(source, *more))
    except Problem as problem:
        journal.give_up(Stop("exit", f"fails. {str(problem).removesuffix('.')}"))


def results(pool: Pool, kata: Kata, sources: list[str], bodies: list[str]) -> list[list[bool]]:
    """Tell for each module whether each test passes on it."""
    return ask(pool, kata, "results", list[bool], sources, bodies)


def ask(
    pool: Pool, kata: Kata, question: str, kind: type[T], sources: list[str], *more: object
) -> list[T]:
    """Put one of the examiner's questions about each source, spread over the pool."""
    needs_calls = sources and not kata.scenarios and question != "results"
    recordings = Referee(pool, kata).recorded.recordings if needs_calls else {}
    evidence = Evidence(kata.reference, kata.solutions, list(recordings.values()))
    shares = [share for start in range(len(pool)) if (share := sources[start :: len(pool)])]
    tasks = [(question, evidence, share, more) for share in shares]
    answers = []
    for attempt in pool.call("bugkata.author.examining:answer", tasks):
        answers.append(attempt.events(kind))
        if stop := attempt.stop:
            raise Problem(f"Running the modules of {kata.folder} {stop.text}.")
    return [answers[number % len(pool)][number // len(pool)] for number in range(len(sources))]
