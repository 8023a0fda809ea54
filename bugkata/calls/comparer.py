"""Searching a kata's scenarios for the places where a module differs from the corrected one."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import ModuleType
from typing import NamedTuple, NotRequired, TypedDict

from bugkata.calls import witness
from bugkata.calls.player import Player
from bugkata.calls.scenarios import Scenarios
from bugkata.calls.steps import Difference, Reply, Step, first_difference, hangs

Candidate = Callable[[Sequence[list[Step]], int], Iterable[list[Reply]]]
"""A module to be judged, in this process or in another.

It is given scenarios and a number, and replies to each scenario in turn. It is imported anew
after that number of scenarios, and it stops after one that hangs.
"""

# So many scenarios share one import of the module, which lets state that leaks show itself.
BATCH = 100
_SHRUNK_PER_RULE = 3


class Finding(TypedDict):
    rule: str
    witness: str
    message: str
    symptom: str | None
    """A hang or an exception, told without the call that brings it about."""
    introduced: NotRequired[bool]
    """The module that the learner began with gets this right."""


class Failure(NamedTuple):
    """A scenario on which a module differs."""

    lines: list[str]
    difference: Difference
    history: Sequence[list[Step]] = ()
    """The scenarios that the same import of the module had been through."""


def in_process(
    load: Callable[[], ModuleType], beat: Callable[[], None] = lambda: None
) -> Candidate:
    """Make a candidate of a module. `beat` is called before each scenario."""

    def reply(scenarios: Sequence[list[Step]], batch: int) -> Iterator[list[Reply]]:
        for number, steps in enumerate(scenarios):
            beat()
            if number % batch == 0:
                player = Player(load())
            player.next_scenario()
            yield (replies := player.replies(steps))
            if replies and any(map(hangs, (replies[-1][0], *replies[-1][1]))):
                return

    return reply


class Comparer:
    def __init__(self, scenarios: Scenarios, candidate: Candidate) -> None:
        self.scenarios, self.candidate = scenarios, candidate

    def failures(self) -> Iterator[Failure]:
        recordings = self.scenarios.recordings
        for number, replies in enumerate(self.candidate(recordings, BATCH)):
            if difference := first_difference(recordings[number], replies):
                lines = [step.code for step in recordings[number][: difference.step + 1]]
                yield Failure(lines, difference, recordings[number - number % BATCH : number])

    def first(self) -> Finding | None:
        failure = next(self.failures(), None)
        return failure and self.finding(failure)

    def by_rule(self, start: Candidate | None = None) -> list[Finding]:
        """Give the shortest witness found for each rule that the module breaks."""
        seen: Counter[str] = Counter()
        findings = []
        for failure in list(self.failures()):
            rule = self.scenarios.rule(failure.lines, failure.difference)
            seen[rule] += 1
            if seen[rule] <= _SHRUNK_PER_RULE:
                findings.append(self.finding(failure))
        findings.sort(key=lambda finding: -len(finding["witness"]))
        return list({finding["rule"]: finding for finding in findings}.values())

    def differences(self, trials: Sequence[list[str]]) -> Iterator[Difference | None]:
        """Try each list of statements on a new import of the module."""
        recordings = list(map(self.scenarios.record, trials))
        return map(first_difference, recordings, self.candidate(recordings, 1))

    def finding(self, failure: Failure) -> Finding:
        """Shrink a failure, and write it as a test."""
        history = [step.code for steps in failure.history for step in steps]
        trials = [failure.lines, history + failure.lines]
        for lines, difference in zip(trials, self.differences(trials), strict=False):
            if difference:
                lines, difference = self._shrink(lines[: difference.step + 1], difference)
                message = witness.describe(lines, difference)
                break
        else:
            lines, difference = failure.lines, failure.difference
            message = "The same calls give different answers from one run to the next."
        return Finding(
            rule=self.scenarios.rule(lines, difference),
            witness=witness.as_test(self.scenarios.record(lines), difference),
            message=message,
            symptom=witness.symptom(difference),
        )

    def _shrink(self, lines: list[str], difference: Difference) -> tuple[list[str], Difference]:
        """Shrink towards the rules that the manifest lists first, the more basic ones."""
        allowed = self.scenarios.reference.rules

        def acceptable(fewer: list[str], found: Difference) -> bool:
            nonlocal allowed
            if (rule := self.scenarios.rule(fewer, found)) not in allowed:
                return False
            allowed = allowed[: allowed.index(rule) + 1]
            return True

        acceptable(lines, difference)
        return witness.shrink(lines, difference, self.differences, acceptable)
