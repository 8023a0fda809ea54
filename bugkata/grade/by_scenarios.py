"""Examining code by a kata's scenarios. The code is sent calls, and never sees an answer."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice
from types import FrameType

from bugkata.calls.comparer import BATCH, Candidate, Comparer, Finding, in_this_process
from bugkata.calls.player import Player
from bugkata.calls.probes import Probes
from bugkata.calls.scenarios import Reference, Scenarios, called, shape
from bugkata.calls.steps import ANY, Raised, Reply, Step, digest, first_difference
from bugkata.calls.witness import is_blatant
from bugkata.grade.check import Behaviour, Check, in_order_of_rules
from bugkata.grade.remote_code import Inspection, RemoteCode, StagedCode
from bugkata.isolate.pool import Pool
from bugkata.kata.manifest import Kata
from bugkata.kata.members import members
from bugkata.source.code import FunctionNode

_SAMPLE = 150
_FINDINGS = 2

_Repertoire = dict[str, set[str | None]]
"""Each method's answers. None among them means that it can change an object."""


@cache
def scenarios_of(reference: Reference) -> Scenarios:
    return Scenarios(reference, cached=True)


class ByScenarios:
    def __init__(self, kata: Kata) -> None:
        self._kata, self._scenarios = kata, scenarios_of(kata.reference)

    def check(self, pool: Pool, code: StagedCode, result: Check, thorough: bool) -> None:
        kata, scenarios, remote = self._kata, self._scenarios, self._usable(pool, code)
        probes = Probes(scenarios.fixed, remote)
        tried = probes.run([bug.probe for bug in kata.inherited])
        gutted = _gutted(remote, kata) if any(passed for passed, _ in tried) else set()
        result.remaining = [
            bug
            for bug, (passed, steps) in zip(kata.inherited, tried, strict=True)
            if not passed or any(shape(s.code, kata.class_name).method in gutted for s in steps)
        ]
        if result.remaining and not thorough:
            return
        found = Comparer(scenarios, remote).by_rule(in_this_process(kata.module, kata.buggy))
        result.findings = in_order_of_rules(kata, found or self._failed_witness(probes))

    def findings(self, pool: Pool, code: StagedCode) -> list[Finding]:
        comparer = Comparer(self._scenarios, self._usable(pool, code))
        return list(map(comparer.finding, list(islice(comparer.failures(), _FINDINGS))))

    def behaviour(self, pool: Pool, code: StagedCode) -> Behaviour:
        recordings = self._scenarios.recordings
        pairs = list(zip(recordings, self._usable(pool, code)(recordings, BATCH), strict=False))
        calls = (call for steps, replies in pairs for call in _successes(steps, replies))
        return Behaviour(tuple(_mark(*pair) for pair in pairs), is_blatant(calls))

    def passes(self, pool: Pool, code: StagedCode, witnesses: Sequence[str]) -> list[bool]:
        tried = Probes(self._scenarios.fixed, RemoteCode(pool, code)).run(witnesses)
        return [passed for passed, _ in tried]

    def unexamined(self) -> list[str]:
        """Play scenarios on the correct code until each public function has been seen to run."""
        unseen = {
            min(part.lineno for part in [node, *node.decorator_list]): member.title
            for member in members(self._kata.fixed)
            if isinstance(node := member.nodes[-1], FunctionNode)
        }
        player, earlier = Player(self._scenarios.fixed), sys.getprofile()

        def note(frame: FrameType, event: str, _: object) -> None:
            if event == "call" and frame.f_globals is vars(player.module):
                unseen.pop(frame.f_code.co_firstlineno, None)

        calls_seen: set[tuple[str, str]] = set()
        sys.setprofile(note)
        try:
            for steps in self._scenarios.recordings:
                calls = {called(step.code) for step in steps}
                if unseen and not calls <= calls_seen:
                    calls_seen |= calls
                    player.next_scenario()
                    player.replies(steps)
        finally:
            sys.setprofile(earlier)
        return list(unseen.values())

    def _usable(self, pool: Pool, code: StagedCode) -> RemoteCode:
        """Make sure that the code loads, and defines all that the scenarios call."""
        kata, remote = self._kata, RemoteCode(pool, code)
        if kata.class_name:
            parts = vars(self._scenarios.subjects[0]).items()
            names = [name for name, part in parts if callable(part) and not name.startswith("_")]
        else:
            calls = {called(step.code) for steps in self._scenarios.recordings for step in steps}
            used = {owner or name for owner, name in calls}
            names = [member.title for member in members(kata.fixed) if member.title in used]
        remote.inspect(Inspection(kata.class_name, names))
        return remote

    def _failed_witness(self, probes: Probes) -> list[Finding]:
        """A known bug may lie where no scenario goes."""
        bugs = [bug for bug in self._kata.bugs if bug.witness]
        for bug, (passed, _) in zip(bugs, probes.run([bug.witness for bug in bugs]), strict=True):
            if not passed:
                message = "A known case fails."
                return [Finding(rule=bug.rule, witness=bug.witness, message=message, symptom=None)]
        return []


def _mark(steps: list[Step], replies: list[Reply]) -> int:
    """Sum up the first wrong reply in a scenario, or give 0. An error's wording is noise."""
    if not (difference := first_difference(steps, replies)):
        return 0
    expected = steps[difference.step].answer
    is_worded = isinstance(expected, Raised) and expected.worded
    said: list[object] = [difference.step]
    for answer, state in replies[difference.step : difference.step + 1]:
        is_left_open = expected == ANY and bool(difference.reading)
        for value in state if is_left_open else (answer, *state):
            if isinstance(value, Raised):
                said.append((value.kinds[0], value.message if is_worded else ""))
            else:
                said.append(value)
    return digest(said)


def _successes(steps: list[Step], replies: list[Reply]) -> Iterator[tuple[str, bool]]:
    """Name each call of a scenario up to the first wrong one, and tell whether it was right."""
    difference = first_difference(steps, replies)
    for number, step in enumerate(steps[: difference.step + 1] if difference else steps):
        if not isinstance(step.answer, Raised):
            yield called(step.code)[1], not difference or number < difference.step


def _gutted(remote: Candidate, kata: Kata) -> set[str]:
    """Name the methods that no longer do their job, so that passing a probe means nothing.

    Such a method gives at most half as many different answers as it should, or never changes
    anything, and is not so in the inherited module either.
    """
    sample, wanted, inherited = _known_repertoires(kata.reference, kata.buggy)
    replies = list(remote(sample, BATCH))
    if len(replies) < len(sample):  # It hangs, so there is too little to go by.
        return set()
    given = _repertoire(sample, replies, kata.class_name)
    return {
        method
        for method, answers in wanted.items()
        if given[method] != inherited[method] and _is_poorer(given[method], answers)
    }


@lru_cache(maxsize=8)  # Each save of the code is compared with the same two.
def _known_repertoires(
    reference: Reference, buggy: str
) -> tuple[list[list[Step]], _Repertoire, _Repertoire]:
    """Give a sample of the scenarios, and the answers of the correct and the inherited code."""
    every = scenarios_of(reference).recordings
    sample = every[:_SAMPLE] + every[_SAMPLE :: len(every) // _SAMPLE + 1]
    right = [[(step.answer, step.state) for step in steps] for steps in sample]
    inherited = in_this_process(reference.module, buggy)(sample, BATCH)
    name = reference.class_name
    return sample, _repertoire(sample, right, name), _repertoire(sample, inherited, name)


def _repertoire(
    sample: list[list[Step]], replies: Iterable[list[Reply]], class_name: str
) -> _Repertoire:
    answers: _Repertoire = defaultdict(set)
    for steps, given in zip(sample, replies, strict=False):
        before = None
        for step, (answer, state) in zip(steps, given, strict=False):
            seen = answers[shape(step.code, class_name).method]
            seen.add(
                "raises" if isinstance(answer, Raised) else ANY if step.answer == ANY else answer
            )
            if state != before:
                seen.add(None)
            for reading, value in zip(step.readings.split("\n"), state, strict=False):
                method = reading.partition(".")[2].partition("(")[0]
                answers[method].add("raises" if isinstance(value, Raised) else value)
            before = state
    return answers


def _is_poorer(given: set[str | None], wanted: set[str | None]) -> bool:
    return (None in wanted - given) or 2 * len(given - {None}) <= len(wanted - {None})
