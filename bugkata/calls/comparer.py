"""Searching a kata's scenarios for the places where a module differs from the correct one.

One bug with many effects is reported once. A wrong call is known by the lines that the correct
code runs for it, and by what comes out wrong. A cause is a line on which calls seldom go right,
together with such a symptom. An unexpected exception needs no line: one kind of exception from
one function is taken to be one bug.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, repeat
from types import FrameType, ModuleType
from typing import Any, NamedTuple, NotRequired, TypedDict

from bugkata.calls import witness
from bugkata.calls.player import Player, load
from bugkata.calls.scenarios import Scenarios, called, compiled
from bugkata.calls.steps import Difference, Raised, Reply, Step, first_difference, hangs
from bugkata.support import limits

OWN_ANSWER = ""
"""The symptom of a call whose own answer is wrong."""

_NO_LINE = 0
# Each line is taken to have had this many right calls, so that a few wrong ones prove little.
_ASSUMED_RIGHT = 3


class Signature(NamedTuple):
    """What a wrong call is known by."""

    lines: frozenset[int]
    symptoms: frozenset[str]
    crash: str = ""
    """The function that raised an exception where none was due, and the kind of exception."""


class Cause(NamedTuple):
    line: int
    symptom: str
    crash: str = ""

    def explains(self, call: Signature) -> bool:
        if self.crash or call.crash:
            return self.crash == call.crash
        return self.line in call.lines and self.symptom in call.symptoms


def symptoms(difference: Difference) -> frozenset[str]:
    """Name the methods whose readings are wrong after a call."""
    names = (reading.partition("(")[0].rpartition(".")[2] for reading in difference.wrong)
    return frozenset(names) or frozenset([OWN_ANSWER])


def crash(lines: Sequence[str], difference: Difference) -> str:
    if not isinstance(difference.actual, Raised) or isinstance(difference.expected, Raised):
        return ""
    _, function = called(difference.reading or lines[difference.step])
    return f"{function} {difference.actual.kinds[0]}"


def likeliest(wrong: list[Signature], right: Counter[frozenset[int]], known: list[Cause]) -> Cause:
    """Find a cause of some wrong calls. `right` counts the right calls by the lines they run."""
    for call in wrong:
        if call.crash:
            return Cause(_NO_LINE, min(call.symptoms), call.crash)
    line = _most_suspect(wrong, right, {cause.line for cause in known})
    common = Counter(name for call in wrong if line in call.lines for name in sorted(call.symptoms))
    return Cause(line, common.most_common(1)[0][0])


def _most_suspect(
    wrong: Iterable[Signature], right: Counter[frozenset[int]], explained: set[int]
) -> int:
    """Find the line on which the largest share of calls goes wrong."""
    failed, passed = Counter(line for call in wrong for line in call.lines), Counter[int]()
    for lines, number in right.items():
        if explained.isdisjoint(lines):
            passed.update(dict.fromkeys(lines, number))
    return max(sorted(failed), key=lambda n: failed[n] / (failed[n] + passed[n] + _ASSUMED_RIGHT))


class LineTracer:
    def __init__(self, module: ModuleType) -> None:
        self._player, self._space = Player(module), vars(module)

    def lines(self, statements: Sequence[str], first: int = 0) -> list[frozenset[int]]:
        """Give the lines of the module that each statement runs, from the `first` on."""
        traced = self.arcs(statements, first)
        return [frozenset([end for _, end in arcs if end > 0] or [_NO_LINE]) for arcs in traced]

    def arcs(self, statements: Sequence[str], first: int = 0) -> list[set[tuple[int, int]]]:
        """Give each statement's moves from line to line. -1 is outside the function."""
        self._player.next_scenario()
        with self._player.timed(limits.TEST_SECONDS):
            for statement in statements[:first]:
                self._player.play(statement)
            return list(map(self._trace, statements[first:]))
        return [set()]

    def _trace(self, statement: str) -> set[tuple[int, int]]:
        arcs, earlier = set[tuple[int, int]](), sys.gettrace()

        def enter(frame: FrameType, *_: object) -> Any:
            last = -1

            def note(frame: FrameType, event: str, _: object) -> Any:
                nonlocal last
                line = -1 if event == "return" else frame.f_lineno
                arcs.add((last, line))
                last = line
                return note

            return note if frame.f_globals is self._space else None

        sys.settrace(enter)
        try:
            self._player.play(statement)
        finally:
            sys.settrace(earlier)
        return arcs


Candidate = Callable[[Sequence[list[Step]], int], Iterable[list[Reply]]]
"""A module to be judged, in this process or in another.

It is given scenarios and a number, and replies to each scenario in turn. It is imported anew
after that number of scenarios, and it stops after one that hangs.
"""

# So many scenarios share one import of the module, which lets state that leaks show itself.
BATCH = 100
_VOTERS = 3
_SAMPLE = 100
_RIGHT_SCENARIOS = 600

Guard = Callable[[list[str], Difference], bool]
"""Tells whether some statements, on which a module differs, still show the same bug."""


class Finding(TypedDict):
    rule: str
    witness: str
    message: str
    symptom: str | None
    """A hang or an exception, told without the call that brings it about."""
    introduced: NotRequired[bool]
    """The module that the learner began with gets this right."""


class Mismatch(NamedTuple):
    """A scenario on which a module differs."""

    lines: list[str]
    difference: Difference
    history: Sequence[list[Step]] = ()
    """The scenarios that the same import of the module had been through."""
    number: int = 0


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


def in_this_process(module: str, source: str) -> Candidate:
    """Make a candidate of one of a kata's own sources. A learner's code never runs here."""
    return in_process(partial(load, module, compiled(module, source)))


def gets_right(candidate: Candidate, steps: list[Step]) -> bool:
    return not first_difference(steps, next(iter(candidate([steps], 1)), []))


class Comparer:
    def __init__(self, scenarios: Scenarios, candidate: Candidate) -> None:
        self.scenarios, self.candidate = scenarios, candidate

    def failures(self, recordings: Sequence[list[Step]] | None = None) -> Iterator[Mismatch]:
        """Try some recordings, or else all the kata's scenarios."""
        recordings = self.scenarios.recordings if recordings is None else recordings
        for number, replies in enumerate(self.candidate(recordings, BATCH)):
            if difference := first_difference(recordings[number], replies):
                lines = [step.code for step in recordings[number][: difference.step + 1]]
                history = recordings[number - number % BATCH : number]
                yield Mismatch(lines, difference, history, number)

    def first(self) -> Finding | None:
        failure = next(self.failures(), None)
        return failure and self.finding(failure)

    def first_unexplained(
        self, recordings: Sequence[list[Step]], others: Sequence[Candidate], start: Candidate
    ) -> Finding | None:
        """Find a short case that the module gets wrong, and that the `others` all get right.

        `start` is the module that the learner began with. A case that it gets right comes first.
        """
        failures = sorted(self.failures(recordings), key=lambda failure: len(failure.lines))
        if not failures:
            return None
        # A bug that leaks state from one scenario into the next shows only after the same history.
        leaks = {leak.number for leak in Comparer(self.scenarios, others[0]).failures(recordings)}
        unexplained = None
        for failure in failures:
            steps = recordings[failure.number][: len(failure.lines)]
            if failure.number not in leaks and all(gets_right(other, steps) for other in others):
                if gets_right(start, steps):
                    return {**self._finding_apart(failure, [*others, start]), "introduced": True}
                unexplained = unexplained or failure
        return unexplained and self._finding_apart(unexplained, others)

    def _finding_apart(self, failure: Mismatch, others: Sequence[Candidate]) -> Finding:
        """Shrink a failure for as long as the `others` all get it right."""

        def keeps(lines: list[str], difference: Difference) -> bool:
            steps = self.scenarios.record(lines[: difference.step + 1])
            return all(gets_right(other, steps) for other in others)

        return self.finding(failure, keeps)

    def by_rule(self, start: Candidate | None = None) -> list[Finding]:
        """Give a short witness for each separate bug, at most one for a rule.

        `start` is the module that the learner began with. Bugs that it lacks come first.
        """
        failures = list(self.failures())
        findings: dict[str, Finding] = {}
        for finding in _BugSorter(self, failures, start).findings() if failures else ():
            findings.setdefault(finding["rule"], finding)
        return list(findings.values())

    def differences(self, trials: Sequence[list[str]]) -> Iterator[Difference | None]:
        """Try each list of statements on a new import of the module."""
        recordings = list(map(self.scenarios.record, trials))
        return map(first_difference, recordings, self.candidate(recordings, 1))

    def finding(self, failure: Mismatch, keeps: Guard = lambda *_: True) -> Finding:
        """Shrink a failure for as long as it `keeps` to its bug, and write it as a test."""
        history = [step.code for steps in failure.history for step in steps]
        trials = [failure.lines, history + failure.lines]
        for lines, difference in zip(trials, self.differences(trials), strict=False):
            if difference:
                lines, difference = self._shrink(lines[: difference.step + 1], difference, keeps)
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

    def _shrink(
        self, lines: list[str], difference: Difference, keeps: Guard
    ) -> tuple[list[str], Difference]:
        """Shrink towards the rules that the manifest lists first, the more basic ones."""
        allowed = self.scenarios.reference.rules

        def acceptable(fewer: list[str], found: Difference) -> bool:
            nonlocal allowed
            rule = self.scenarios.rule(fewer, found)
            if rule not in allowed or not keeps(fewer, found):
                return False
            allowed = allowed[: allowed.index(rule) + 1]
            return True

        acceptable(lines, difference)
        return witness.shrink(lines, difference, self.differences, acceptable)


class _Case(NamedTuple):
    failure: Mismatch
    signature: Signature
    at_start: Difference | None
    """Where the module that the learner began with goes wrong, up to the same call."""


class _BugSorter:
    """Takes the likeliest cause, sets aside the failures that it explains, and goes on."""

    def __init__(self, comparer: Comparer, failures: list[Mismatch], start: Candidate | None):
        self._comparer, self._scenarios, self._start = comparer, comparer.scenarios, start
        self._tracer = LineTracer(self._scenarios.fixed)
        self._known: list[Cause] = []
        recordings = self._scenarios.recordings
        asked = [recordings[failure.number][: len(failure.lines)] for failure in failures]
        replies = chain(start(asked, BATCH) if start else (), repeat(list[Reply]()))
        self._cases = [
            _Case(
                failure,
                self._signature(failure.lines, failure.difference),
                first_difference(steps, given),
            )
            for failure, steps, given in zip(failures, asked, replies, strict=False)
        ]
        self._right = self._right_calls(
            {failure.number: len(failure.lines) - 1 for failure in failures}
        )

    def findings(self) -> Iterator[Finding]:
        # A reading that is wrong on a new object may be wrong after any call. It would seem to
        # have a new cause each time, so it is reported at most twice.
        wrong_when_new = {
            symptom
            for case in self._cases
            if len(case.failure.lines) == 1
            for symptom in case.signature.symptoms - {OWN_ANSWER}
        }
        while self._cases:
            pending = [case for case in self._cases if not case.at_start] or self._cases
            cause = likeliest([case.signature for case in pending], self._right, self._known)
            reported = sum(known.symptom == cause.symptom for known in self._known)
            if reported < 2 or cause.symptom not in wrong_when_new:
                yield self._vote(
                    [case for case in pending if cause.explains(case.signature)], cause
                )
            self._known.append(cause)
            self._cases = [case for case in self._cases if not cause.explains(case.signature)]

    def _vote(self, cases: list[_Case], cause: Cause) -> Finding:
        """Shrink a few of the shortest cases, and name the rule that most of them end up in."""
        is_new, rule = not cases[0].at_start, self._scenarios.rule
        cases.sort(key=lambda case: len(case.failure.lines))
        cases = cases[:: len(cases) // _SAMPLE + 1]
        # If the calls all come under one rule, whatever they got wrong, then that is the rule.
        about = {rule(c.failure.lines, c.failure.difference._replace(wrong=())) for c in cases}
        plain = [c for c in cases if {rule(c.failure.lines, c.failure.difference)} == about]
        cases = plain or cases
        if cause.symptom == OWN_ANSWER:  # The most basic case says the most about it.
            cases = [min(cases, key=self._place_of_rule)]

        def keeps(lines: list[str], difference: Difference) -> bool:
            """Tell whether a shrunk case still shows this bug, and no other."""
            lines = lines[: difference.step + 1]
            signature = self._signature(lines, difference)
            if cause.symptom not in signature.symptoms or cause.crash != signature.crash:
                return False
            if plain and rule(lines, difference) not in about:
                return False
            if any(known.explains(signature) for known in self._known):
                return False
            return not is_new or self._was_right(lines)

        is_old = all(case.at_start == case.failure.difference for case in cases)
        voters = cases[:1] if is_old else cases[:: len(cases) // _VOTERS or 1][:_VOTERS]
        found: list[Finding] = []
        for case in voters:
            found.append(self._comparer.finding(case.failure, keeps))
            if len(found) > len({vote["rule"] for vote in found}):  # Two agree.
                break
        votes = Counter(vote["rule"] for vote in found)
        best = min(found, key=lambda vote: (-votes[vote["rule"]], len(vote["witness"])))
        return {**best, "introduced": True} if is_new else best

    def _place_of_rule(self, case: _Case) -> int:
        rule = self._scenarios.rule(case.failure.lines, case.failure.difference)
        return [*self._scenarios.reference.rules, rule].index(rule)

    def _was_right(self, lines: list[str]) -> bool:
        assert self._start
        return not next(Comparer(self._scenarios, self._start).differences([lines]))

    def _signature(self, lines: list[str], difference: Difference) -> Signature:
        run = self._tracer.lines(lines, difference.step)[0]
        return Signature(run, symptoms(difference), crash(lines, difference))

    def _right_calls(self, ends: dict[int, int]) -> Counter[frozenset[int]]:
        """Estimate from a sample how many calls go right along each set of lines."""
        lines, right = self._scenarios.lines, Counter[frozenset[int]]()
        stride = len(lines) // _RIGHT_SCENARIOS + 1
        for number in range(0, len(lines), stride):
            for run in self._tracer.lines(lines[number][: ends.get(number)]):
                right[run] += stride
        return right
