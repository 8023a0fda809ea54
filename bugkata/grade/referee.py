"""Judging a module by the kata's reference suite, for a kata that has no scenarios.

The module answers the suite's recorded calls in a process of its own. Where an answer differs,
the suite runs on a puppet that gives that answer. So the suite's own assertions decide, and the
module is asked for no more than they check.
"""

import tempfile
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from bugkata.calls import excerpts, foreign
from bugkata.calls.comparer import Finding
from bugkata.calls.scenarios import rule_of
from bugkata.calls.steps import ANY, Cues, Difference, Step, agrees, hangs
from bugkata.calls.witness import symptom
from bugkata.grade.board import Board, Unusable, stage_source
from bugkata.grade.grading import correct_modules
from bugkata.isolate.pool import Pool
from bugkata.judge.baseline import Baseline, Ungradable
from bugkata.kata import outline
from bugkata.kata.manifest import Kata
from bugkata.run.messages import COLLECTION, Request
from bugkata.run.runner import Run, Runner
from bugkata.suite.staging import Suite, stage
from bugkata.support import cache, files
from bugkata.support.problem import Problem

_ROUNDS = 12
"""A test may make other calls once it gets other answers, and those need answers in turn."""

Recordings = dict[str, list[Step]]
"""The calls made during collection, and then those of every test, by its key."""


class Recorded(msgspec.Struct):
    """The reference suite on the corrected module."""

    recordings: Recordings
    """Each goes as far as it can be replayed."""
    valid: dict[str, str]
    """The id of each valid test, by its key."""
    partial: dict[str, str]
    """Why a valid test's calls cannot all be put to another module, by its key."""
    left_out: frozenset[str]


class Failure(NamedTuple):
    """A test that fails on a module's answers."""

    key: str
    finding: Finding
    hangs: bool


def stage_reference(kata: Kata) -> Suite:
    """Stage the kata's own suite. Without scenarios, the kata holds its files itself."""
    if not kata.tests:
        return stage(kata.suite, kata)
    with tempfile.TemporaryDirectory(prefix="bugkata-") as name:
        folder = Path(name).resolve() / "suite"
        for file, data in kata.tests.items():
            files.write(folder / file, data)
        lone = min(kata.tests) if len(kata.tests) == 1 else ""
        return stage(folder / lone, kata, ceiling=folder)


class Referee:
    def __init__(self, pool: Pool, kata: Kata) -> None:
        self.pool, self.kata = pool, kata
        self._corrected = Board(pool, stage_source(kata.fixed, kata))

    @cached_property
    def suite(self) -> Suite:
        return stage_reference(self.kata)

    @cached_property
    def runner(self) -> Runner:
        return Runner(self.pool, self.suite.staged)

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline(self.runner, self.suite, correct_modules(self.kata))

    @cached_property
    def recorded(self) -> Recorded:
        return cache.remembered(f"recorded {self.kata.demands()}", "", Recorded, self._record)

    def ask(self, board: Board, recordings: Recordings | None = None) -> Recordings:
        """Put the calls to a module. After one that hangs there are no more answers."""
        ours = self.recorded.recordings if recordings is None else recordings
        answers = board.replay([[step.code for step in steps] for steps in ours.values()])
        return dict(zip(ours, [*answers, *[[]] * len(ours)], strict=False))

    def failures(self, board: Board) -> list[Failure]:
        """List the valid tests that fail on a module, in their order."""
        ours, settled = self.recorded.recordings, dict[str, Failure | None]()
        for _ in range(_ROUNDS):
            theirs = self.ask(board, ours)
            script = {key: _cues(ours[key], theirs[key]) for key in ours}
            if not any(script.values()):
                break
            run = self._run(script)
            calls = self._replayable(run, ours)
            for key in self.recorded.valid.keys() - settled.keys():
                if (count := len(calls[key])) <= len(theirs[key]) and _same(calls[key], ours[key]):
                    fails = _fails_within(run, key, count)
                    settled[key] = self._failure(key, count, ours, theirs) if fails else None
            hung = any(len(theirs[key]) < len(ours[key]) for key in ours)
            if len(settled) == len(self.recorded.valid) or (hung and any(settled.values())):
                break
            ours = calls
        return [failure for key in self.recorded.valid if (failure := settled.get(key))]

    def _run(self, script: dict[str, Cues]) -> Run:
        code, left_out = correct_modules(self.kata).reference.code, self.recorded.left_out
        request = Request(code, left_out, allowances={}, record="all", script=script)
        return self.runner.run([request])[0]

    def _record(self) -> Recorded:
        try:
            baseline = self.baseline
            recordings = self._replayable(baseline.reference, [COLLECTION, *baseline.tests])
        except (Ungradable, Unusable) as error:
            raise Problem(f"The kata's own suite is faulty. {error}") from error
        valid = {key: each.id for key, each in baseline.verdicts.items() if key in baseline.valid}
        partial = {}
        for key in valid:
            steps = baseline.reference.recordings[key].steps
            if len(recordings[key]) < len(steps) or (key in baseline.gaps and not steps):
                partial[key] = baseline.gaps.get(key, "its answers depend on more than its calls")
        return Recorded(recordings, valid, partial, baseline.left_out)

    def _replayable(self, run: Run, keys: Iterable[str]) -> Recordings:
        """Cut each test's calls short at the first that the corrected module does not repeat."""
        real = {key: run.recordings[key].steps if key in run.recordings else [] for key in keys}
        constants = [Step(name, ANY) for name in self._constants]
        real[COLLECTION] = [*constants, *real[COLLECTION]]
        again = self.ask(self._corrected, real)
        return {key: again[key][: _faithful(real[key], again[key])] for key in real}

    @cached_property
    def _constants(self) -> list[str]:
        """Name the module's public constants that the suite may read, which no call shows."""
        texts = (files.decode(data) for name, data in self.kata.tests.items() if name[-3:] == ".py")
        words = {word for text in texts for word in text.replace(".", " ").split()}
        used = foreign.names_in(" ".join(words).replace("'", " "))
        return sorted({n for n in outline.constants(self.kata.fixed) if n[0] != "_"} & used)

    def _failure(
        self, key: str, count: int, ours: Recordings, theirs: Recordings
    ) -> Failure | None:
        """Blame the last wrong answer that a test got: in it, or else before it."""
        keys = list(ours)
        for each in dict.fromkeys([key, COLLECTION, *reversed(keys[: keys.index(key)])]):
            steps = ours[each][: count if each == key else None]
            if wrong := excerpts.telling_steps(steps, theirs[each]):
                test, last = keys.index(each), wrong[-1]
                calls = excerpts.excerpt(list(ours.values()), test, last)
                wrong_step = theirs[each][last]
                return Failure(key, finding(self.kata, calls, wrong_step), hangs(wrong_step.answer))
        return None


def finding(kata: Kata, calls: list[Step], wrong: Step) -> Finding:
    """Tell how the last of some calls went wrong."""
    body, message = excerpts.as_witness(calls, wrong, outline.top_names(kata.fixed))
    last = calls[-1]
    is_expected = agrees(last.answer, wrong.answer)
    return Finding(
        rule=rule_of(excerpts.culprit(calls), kata.rules),
        witness=body,
        message=message,
        symptom=None if is_expected else symptom(Difference(0, "", last.answer, wrong.answer)),
    )


def _cues(ours: list[Step], theirs: list[Step]) -> Cues:
    wrong, made, cues = set(excerpts.wrong_steps(ours, theirs)), Counter[str](), {}
    for number, step in enumerate(ours if wrong else ()):
        if number in wrong:
            cues[step.code, made[step.code]] = theirs[number]
        made[step.code] += 1
    return cues


def _fails_within(run: Run, key: str, count: int) -> bool:
    """Past its first `count` calls a test gets the puppet's own answers, which prove nothing."""
    if key in run.recordings and len(run.recordings[key].steps) > count:
        return False
    return key not in run.tests or run.tests[key].status in ("failed", "stopped")


def _same(calls: list[Step], asked: list[Step]) -> bool:
    return all(one.code == other.code for one, other in zip(calls, asked, strict=False))


def _faithful(real: list[Step], again: list[Step]) -> int:
    """Count the calls up to the first that was not written down, or that answers differently."""
    for number, (one, other) in enumerate(zip(real, again, strict=False)):
        texts = [each.answer for each in (one, other) if isinstance(each.answer, str)]
        is_listed = len(texts) == 2 and texts[0].startswith(("<", "dict_"))  # As an iterator is.
        if one.answer == "NotImplemented":  # Python went on to try something else.
            again[number] = one
        elif one.code.endswith("...") or not (is_listed or agrees(one.answer, other.answer)):
            return number
    return min(len(real), len(again))
