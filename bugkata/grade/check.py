"""Judging a learner's board: which inherited defects remain, and what else is wrong.

The board answers calls in its own process. Its answers are compared here.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from bugkata.calls.comparer import BATCH, Candidate, Comparer, Finding, in_process
from bugkata.calls.player import load
from bugkata.calls.probes import Probes
from bugkata.calls.scenarios import Reference, Scenarios, compiled, shape
from bugkata.calls.steps import ANY, Raised, Reply, Step
from bugkata.grade.board import Inspection, Questions, StagedBoard
from bugkata.isolate.pool import Pool, Service, Wrapper
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata, data_root
from bugkata.suite.gather import read_folder
from bugkata.support import cache as stored
from bugkata.support.problem import Problem

_SAMPLE = 150


@dataclass
class Check:
    source: str
    remaining: list[Bug]
    findings: list[Finding]
    message: str | None
    """Why the board could not be examined to the end."""

    @property
    def correct(self) -> bool:
        return not (self.remaining or self.findings or self.message)


class Unusable(Exception):
    """The board cannot be examined any further. The text says what it does."""


class Board:
    """A candidate in another process."""

    def __init__(self, pool: Pool, staged: StagedBoard) -> None:
        self._pool, self._service = pool, Service("bugkata.grade.board:BoardService", staged)

    def inspect(self, inspection: Inspection) -> None:
        [attempt] = self._pool.serve(self._service, [inspection])
        if complaint := "".join(attempt.events(str)) or (attempt.stop and attempt.stop.text):
            raise Unusable(complaint)

    def __call__(self, scenarios: Sequence[list[Step]], batch: int) -> Iterator[list[Reply]]:
        asked = [[(step.code, step.readings) for step in steps] for steps in scenarios]
        [attempt] = self._pool.serve(self._service, [Questions(asked, batch)])
        replies = attempt.events(list[Reply])[: len(asked)]
        yield from replies
        if attempt.stop:
            raise Unusable(attempt.stop.text)
        if len(replies) < len(asked):  # It may stop only at a hang, which no reply agrees with.
            yield []


def check(kata: Kata, path: Path, thorough: bool = True, sandbox: Wrapper | None = None) -> Check:
    """Unless `thorough`, search for other faults only once every inherited defect is gone."""
    if not path.is_file():
        raise Problem(f"There is no file {path}. Name the {kata.module}.py that you want checked.")
    with Pool(1, warm=False, sandbox=sandbox) as pool:
        staged = stage_board(path.resolve(), kata)
        result = Check(staged.files[staged.path].decode(errors="replace"), kata.inherited, [], None)
        try:
            _examine(result, Board(pool, staged), kata, thorough)
        except Unusable as complaint:
            result.message = f"{path.name} {complaint}."
        except (Problem, OSError):
            raise
        except Exception as error:
            raise Problem(f"The kata itself is faulty: {error!r}. Run: bugkata verify") from error
    return result


@cache
def scenarios_of(reference: Reference) -> Scenarios:
    return Scenarios(reference)


def stage_board(path: Path, kata: Kata) -> StagedBoard:
    root = path.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    answers = {*kata.answers, data_root() / "fixed", stored.folder().resolve()}
    needed = [path, *(up / "__init__.py" for up in path.parents if root in up.parents)]
    contents, _ = read_folder(root, needed, answers)
    return StagedBoard(
        files={file.relative_to(root).as_posix(): data for file, data in contents.items()},
        path=path.relative_to(root).as_posix(),
        module=kata.module,
        forbidden=[f"{answer}{os.sep}" for answer in answers],
    )


def _examine(result: Check, board: Board, kata: Kata, thorough: bool) -> None:
    scenarios = scenarios_of(kata.reference)
    members = vars(scenarios.subject).items()
    methods = [name for name, part in members if callable(part) and not name.startswith("_")]
    board.inspect(Inspection(kata.class_name, methods))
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
    order = [*kata.rules]
    found = Comparer(scenarios, board).by_rule()
    result.findings = sorted(found, key=lambda each: [*order, each["rule"]].index(each["rule"]))
    known = [] if found else [bug for bug in kata.bugs if bug.witness]
    for bug, (passed, _) in zip(known, probes.run([bug.witness for bug in known]), strict=True):
        if not passed and not result.findings:
            message = "A known case fails."
            result.findings.append(
                Finding(rule=bug.rule, witness=bug.witness, message=message, symptom=None)
            )


def _gutted(board: Candidate, scenarios: Scenarios, kata: Kata) -> set[str]:
    """Name the methods that no longer do their job, so that passing a probe means nothing.

    Such a method gives at most half as many different answers as it should, or never changes
    anything, and is not so in the inherited module either.
    """
    lines = scenarios.lines
    sample = [*map(scenarios.record, lines[:_SAMPLE] + lines[_SAMPLE :: len(lines) // _SAMPLE + 1])]
    buggy = in_process(partial(load, kata.module, compiled(kata.module, kata.buggy)))
    right = [[(step.answer, step.state) for step in steps] for steps in sample]
    replies = [list(each(sample, BATCH)) for each in (board, buggy)]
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
