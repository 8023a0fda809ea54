"""In a child process: how a faulty module answers the reference suite, and a test that shows it."""

from collections.abc import Iterator
from types import ModuleType
from typing import NamedTuple

import msgspec

from bugkata.calls import excerpts
from bugkata.calls.given import provide
from bugkata.calls.player import Player, load
from bugkata.calls.scenarios import Reference, called, compiled
from bugkata.calls.steps import HANG, Answer, Raised, Step, agrees, digest, hangs
from bugkata.isolate.journal import Journal
from bugkata.kata.outline import top_names
from bugkata.support import limits

_WITNESSES_TRIED = 6
_MOST_LINES_SHRUNK = 40
_ACCIDENTS = ("AttributeError", "NameError", "TypeError", "UnboundLocalError")


class Exposure(msgspec.Struct):
    places: int = 0
    """A digest of the calls that it answers wrongly."""
    wrong: int = 0
    """The number of those calls."""
    blatant: bool = True
    """Any call of some function shows the fault."""
    crashes: bool = True
    """It hangs, or goes wrong only by raising: at any call, or an error such as TypeError."""
    call: str = ""
    """The call that goes wrong in the witness."""
    witness: str = ""
    """It passes on every correct module and fails on this one. It is "" if none was found."""
    message: str = ""


class Evidence(NamedTuple):
    reference: Reference
    solutions: list[str]
    recordings: list[list[Step]]


class Suspect(NamedTuple):
    source: str
    reaching: list[int]
    """The recordings in which it may differ."""
    failing: list[int]
    """Those of the tests that are known to fail on it."""


class Exposer:
    def __init__(self, evidence: Evidence, journal: Journal) -> None:
        self._evidence, self._journal = evidence, journal
        self._fixed = evidence.reference.fixed
        provide(evidence.reference.given)
        again = self.replay(self._fixed, evidence.recordings)
        self._evidence = evidence._replace(recordings=list(map(_alike, evidence.recordings, again)))

    def expose(self, suspect: Suspect) -> Exposure:
        ours, reaching = self._evidence.recordings, {0, *suspect.reaching}
        asked = [steps * (number in reaching) for number, steps in enumerate(ours)]
        theirs = self.replay(suspect.source, asked)
        wrong = [
            (n, at)
            for n, steps in enumerate(theirs)
            for at in excerpts.telling_steps(ours[n], steps)
        ]
        blatant = excerpts.is_blatant(excerpts.successes(ours, theirs, lambda c: called(c)[1]))
        pairs = [(ours[n][at].answer, theirs[n][at].answer) for n, at in wrong]
        crashes = any(hangs(given) for _, given in pairs) or all(
            _is_crash(right, given, blatant) for right, given in pairs
        )
        result = Exposure(digest(wrong), len(wrong), blatant, crashes)
        choices = [(n, at) for n, at in wrong if n in suspect.failing or n == 0]
        for calls in self._excerpts(choices):
            if self._is_witness(suspect.source, calls, result):
                break
        return result

    def replay(self, source: str, recordings: list[list[Step]]) -> list[list[Step]]:
        """Make the calls of collection and of each test, up to the first that hangs."""
        player, found = Player(self._load(source), watches_arguments=True), []
        for number, steps in enumerate(recordings):
            self._journal.begin(limits.IMPORT_SECONDS)
            player.next_test(number)
            found.append(answered := list[Step]())
            with player.timed(limits.SCENARIO_SECONDS / 2 + len(steps) / 2000) as timer:
                for step in steps:
                    answered.append(Step(step.code, Raised((HANG,), "")))
                    answered[-1] = Step(step.code, player.play(step.code), changed=player.changed)
                    if timer.rang:
                        break
            if timer.rang:
                break
        return found

    def _excerpts(self, places: list[tuple[int, int]]) -> Iterator[list[Step]]:
        recordings = self._evidence.recordings
        found = [excerpts.excerpt(recordings, *place) for place in places[: 2 * _WITNESSES_TRIED]]
        yield from sorted(found, key=lambda calls: sum(len(s.code) for s in calls))[
            :_WITNESSES_TRIED
        ]

    def _is_witness(self, source: str, calls: list[Step], result: Exposure) -> bool:
        """Drop the calls that make no difference, and try the rest as a test."""
        if not (wrong := self._last_if_wrong(source, calls)):
            return False
        shrinks = len(calls) <= _MOST_LINES_SHRUNK and not hangs(wrong.answer)
        for number in reversed(range(len(calls) - 1)) if shrinks else ():
            fewer = calls[:number] + calls[number + 1 :]
            [again] = self.replay(self._fixed, [fewer])
            is_same = [step.answer for step in again] == [step.answer for step in fewer]
            if is_same and self._last_if_wrong(source, fewer) == wrong:
                calls = fewer
        body, message = excerpts.as_witness(calls, wrong, top_names(self._fixed))
        correct = (self._fixed, *self._evidence.solutions)
        if not body or not all(excerpts.passes(self._load(each), body) for each in correct):
            return False
        if not hangs(wrong.answer) and excerpts.passes(self._load(source), body):
            return False
        result.call, result.witness, result.message = excerpts.culprit(calls), body, message
        return True

    def _last_if_wrong(self, source: str, calls: list[Step]) -> Step | None:
        [theirs] = self.replay(source, [calls])
        return theirs[-1] if len(calls) - 1 in excerpts.wrong_steps(calls, theirs) else None

    def _load(self, source: str) -> ModuleType:
        self._journal.begin(limits.IMPORT_SECONDS)
        name = self._evidence.reference.module
        return load(name, compiled(name, source))


def _alike(recorded: list[Step], replayed: list[Step]) -> list[Step]:
    """Cut a test's calls short at the first that the correct code does not repeat."""
    for number, (one, other) in enumerate(zip(recorded, replayed, strict=False)):
        if one.code.endswith("...") or not agrees(one.answer, other.answer):
            return replayed[:number]
    return replayed


def _is_crash(right: Answer, given: Answer, blatant: bool) -> bool:
    if not isinstance(given, Raised):
        return False
    return given.kinds[0] in _ACCIDENTS or (blatant and not agrees(right, given))


def expose(journal: Journal, task: tuple[Evidence, list[Suspect]]) -> None:
    exposer = Exposer(task[0], journal)
    for suspect in task[1]:
        try:
            journal.add(exposer.expose(suspect))
        except (Exception, SystemExit):  # It does not even load.
            journal.add(Exposure())
