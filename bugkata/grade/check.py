"""Judging a learner's board: which inherited defects remain, and what else is wrong.

The board answers calls in its own process. Its answers are compared here.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from bugkata.calls.comparer import BATCH, Candidate, Comparer, Finding, in_process
from bugkata.calls.player import load
from bugkata.calls.probes import Probes
from bugkata.calls.scenarios import Reference, Scenarios, called, compiled, shape
from bugkata.calls.steps import ANY, Raised, Reply, Step
from bugkata.grade.board import Board, Inspection, Unusable, stage_board
from bugkata.isolate.pool import Pool, Wrapper
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.kata.outline import members
from bugkata.support.problem import Problem

__all__ = ["Board", "Check", "Unusable", "check", "inspection", "scenarios_of", "stage_board"]

_SAMPLE = 150


@dataclass
class Check:
    source: str
    remaining: list[Bug]
    findings: list[Finding]
    message: str | None
    """Why the board could not be examined to the end."""
    unexamined: list[str] = field(default_factory=list)
    """The public functions and methods that no scenario or reference test runs."""
    tampering: list[str] = field(default_factory=list)
    """A sentence for each way in which the code reached into the tests that judge it."""

    @property
    def correct(self) -> bool:
        return not (self.remaining or self.findings or self.message)


def check(
    kata: Kata,
    path: Path,
    thorough: bool = True,
    sandbox: Wrapper | None = None,
    pool: Pool | None = None,
) -> Check:
    """Unless `thorough`, search for other faults only once every inherited defect is gone."""
    if not path.is_file():
        raise Problem(f"There is no file {path}. Name the {kata.module}.py that you want checked.")
    with nullcontext(pool) if pool else Pool(1, warm=False, sandbox=sandbox) as hosts:
        staged = stage_board(path.resolve(), kata)
        result = Check(staged.files[staged.path].decode(errors="replace"), kata.inherited, [], None)
        try:
            if kata.scenarios:
                _examine(result, Board(hosts, staged), kata, thorough)
            else:
                with Pool(1, warm=False, sandbox=sandbox) as apart:
                    _examine_by_suite(result, Board(hosts, staged), kata, apart, thorough)
        except Unusable as complaint:
            result.message = f"{path.name} {complaint}."
        except (Problem, OSError):
            raise
        except Exception as error:
            raise Problem(f"The kata itself is faulty: {error!r}. Run: bugkata verify") from error
    return result


@cache
def scenarios_of(reference: Reference) -> Scenarios:
    return Scenarios(reference, cached=True)


def inspection(kata: Kata, recordings: Iterable[list[Step]]) -> Inspection:
    """Say what a board must define before it is worth asking anything."""
    if kata.class_name and kata.scenarios:
        parts = vars(scenarios_of(kata.reference).subjects[0]).items()
        methods = [name for name, part in parts if callable(part) and not name.startswith("_")]
        return Inspection(kata.class_name, methods)
    calls = {called(step.code) for steps in recordings for step in steps}
    used = {owner or name for owner, name in calls}
    return Inspection("", [each.title for each in members(kata.fixed) if each.title in used])


def _examine_by_suite(result: Check, board: Board, kata: Kata, pool: Pool, thorough: bool) -> None:
    """A probe may ask for more than the suite does, so it only tells which defect is to blame."""
    from bugkata.grade.referee import Referee  # It brings in the whole grader.

    referee = Referee(pool, kata)
    recordings = referee.recorded.recordings
    board.inspect(inspection(kata, recordings.values()))
    failures = referee.failures(board)
    doubted = {called(step.code)[1] for each in failures for step in recordings[each.key]}
    defects = kata.inherited if failures else []
    tried = Probes(scenarios_of(kata.reference).fixed, board).run([each.probe for each in defects])
    has_hung = any(each.hangs for each in failures)  # The tests after that one went unasked.
    result.remaining = [
        defect
        for defect, (passed, steps) in zip(defects, tried, strict=True)
        if not passed and (has_hung or any(called(step.code)[1] in doubted for step in steps))
    ]
    if thorough or not result.remaining:
        found = sorted((each.finding for each in failures), key=_longest_first)
        result.findings = _in_order(kata, {each["rule"]: each for each in found}.values())


def _longest_first(finding: Finding) -> tuple[bool, int]:
    return bool(finding["witness"]), -len(finding["witness"])


def _in_order(kata: Kata, findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: [*kata.rules, each["rule"]].index(each["rule"]))


def _examine(result: Check, board: Board, kata: Kata, thorough: bool) -> None:
    scenarios = scenarios_of(kata.reference)
    board.inspect(inspection(kata, () if kata.class_name else scenarios.recordings))
    probes = Probes(scenarios.fixed, board)
    tried = probes.run([defect.probe for defect in kata.inherited])
    gutted = _gutted(board, scenarios, kata) if any(passed for passed, _ in tried) else set()
    result.remaining = [
        defect
        for defect, (passed, steps) in zip(kata.inherited, tried, strict=True)
        if not passed or any(shape(s.code, kata.class_name).method in gutted for s in steps)
    ]
    if result.remaining and not thorough:
        return
    found = Comparer(scenarios, board).by_rule(_inherited(kata))
    result.findings = _in_order(kata, found)
    known = [] if found else [bug for bug in kata.bugs if bug.witness]
    for bug, (passed, _) in zip(known, probes.run([bug.witness for bug in known]), strict=True):
        if not passed and not result.findings:
            message = "A known case fails."
            result.findings.append(
                Finding(rule=bug.rule, witness=bug.witness, message=message, symptom=None)
            )


def _inherited(kata: Kata) -> Candidate:
    return in_process(partial(load, kata.module, compiled(kata.module, kata.buggy)))


def _gutted(board: Candidate, scenarios: Scenarios, kata: Kata) -> set[str]:
    """Name the methods that no longer do their job, so that passing a probe means nothing.

    Such a method gives at most half as many different answers as it should, or never changes
    anything, and is not so in the inherited module either.
    """
    every = scenarios.recordings
    sample = every[:_SAMPLE] + every[_SAMPLE :: len(every) // _SAMPLE + 1]
    right = [[(step.answer, step.state) for step in steps] for steps in sample]
    replies = [list(each(sample, BATCH)) for each in (board, _inherited(kata))]
    if len(replies[0]) < len(sample):  # It hangs, so there is too little to go by.
        return set()
    wanted, given, inherited = (
        _repertoire(sample, each, kata.class_name) for each in (right, *replies)
    )
    return {
        method
        for method, answers in wanted.items()
        if given[method] != inherited[method] and _is_poorer(given[method], answers)
    }


def _repertoire(
    sample: list[list[Step]], replies: Iterable[list[Reply]], class_name: str
) -> dict[str, set[str | None]]:
    """Collect each method's answers. None among them means that it can change an object."""
    answers: dict[str, set[str | None]] = defaultdict(set)
    for steps, given in zip(sample, replies, strict=False):
        before = None
        for step, (answer, state) in zip(steps, given, strict=False):
            seen = answers[shape(step.code, class_name).method]
            seen.add(
                "raises" if isinstance(answer, Raised) else ANY if step.answer == ANY else answer
            )
            seen.update([None] * (state != before))
            for reading, value in zip(step.readings.split("\n"), state, strict=False):
                method = reading.partition(".")[2].partition("(")[0]
                answers[method].add("raises" if isinstance(value, Raised) else value)
            before = state
    return answers


def _is_poorer(given: set[str | None], wanted: set[str | None]) -> bool:
    return (None in wanted - given) or 2 * len(given - {None}) <= len(wanted - {None})
