"""In a child: varying a suite's calls until one tells a survivor from the module as it is.

Work is counted in lines run, not in seconds, so that every machine finds the same tests.
"""

import ast
import contextlib
import marshal
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple

import msgspec

from bugkata.audit.transcript import Fact, telling, test_file, transcript
from bugkata.calls.harmless import Guard
from bugkata.calls.player import Hang, Timer
from bugkata.calls.snapshot import Snapshot
from bugkata.calls.vary import Scenario, Varier
from bugkata.isolate.journal import Journal
from bugkata.isolate.scratch import Scratch
from bugkata.run.loader import ModuleLoader
from bugkata.run.messages import StagedSuite
from bugkata.run.session import enter

_VARIATIONS = 2500
_LINES_IN_ALL = 1_500_000
_LINES_A_SCENARIO = 20_000
_LINES_A_SURVIVOR = 30_000
_LINES_OF_OVERHEAD = 40
_SECONDS_A_SCENARIO = 0.25
_SECONDS_A_STEP = 2.0


class Survivor(NamedTuple):
    number: int
    code: bytes
    reach: set[int] | None
    """The lines of which one must run for it to differ, or None if any may do."""


class Task(NamedTuple):
    suite: StagedSuite
    path: list[str]
    source: str
    reference: bytes
    known: list[Scenario]
    survivors: list[Survivor]
    avoided: frozenset[Scenario] = frozenset()
    """Scenarios that have brought a search down."""


class Trying(msgspec.Struct, tag=True, array_like=True):
    """A scenario is about to be played on the module as it is."""

    lines: Scenario


class Found(msgspec.Struct, tag=True, array_like=True):
    """What is known of a survivor. A later entry for it replaces an earlier one."""

    number: int
    goes_wrong: bool = False
    """The suite's own calls give other results or leave another state."""
    witness: str | None = None


class _Sample(NamedTuple):
    lines: Scenario
    facts: list[Fact]
    ran: frozenset[int]
    cost: int
    is_known: bool


def search(journal: Journal, task: Task) -> None:
    scratch = Scratch(Path(tempfile.mkdtemp()), task.suite.files)
    enter(scratch.root, task.path)
    warnings.simplefilter("ignore")
    searcher = _Searcher(journal, task, ModuleLoader(task.suite, scratch.root, task.reference))
    searcher.explore()
    for survivor in task.survivors:
        journal.add(Found(survivor.number))
        journal.add(searcher.examine(survivor))


class _Stage:
    """A copy of a module, loaded again whenever a scenario has changed its variables."""

    def __init__(self, model: ModuleType, code: bytes, guard: Guard) -> None:
        self._model, self._code, self._guard = model, marshal.loads(code), guard
        self.load()

    def load(self) -> None:
        name = self._model.__name__
        self.module = sys.modules[name] = ModuleType(name)
        for key in ("__file__", "__package__", "__path__", "__spec__", "__loader__"):
            if key in vars(self._model):
                setattr(self.module, key, getattr(self._model, key))
        exec(self._code, vars(self.module))
        self._state = Snapshot({name})
        self._state.add([self.module])

    def play(self, lines: Scenario, private: bool = False) -> list[Fact] | None:
        """Give a scenario's transcript, or None if it hangs or tries to act on the world."""
        return self.safely(lambda: transcript(self.module, lines, private))

    def safely(self, work: Callable[[], list[Fact]]) -> list[Fact] | None:
        sys.modules[self.module.__name__] = self.module
        facts, refusals = None, self._guard.refusals
        with Timer(_SECONDS_A_SCENARIO) as timer, self._guard:
            facts = work()
        if self._state.changed():
            self.load()
        return None if timer.rang or self._guard.refusals > refusals else facts


class _Searcher:
    def __init__(self, journal: Journal, task: Task, loader: ModuleLoader) -> None:
        self._journal, self._task, self._guard = journal, task, Guard()
        self._model = loader.module()
        self._reference = _Stage(self._model, task.reference, self._guard)
        self._samples: list[_Sample] = []
        self._seen = set(task.avoided)
        self._spent = 0

    def explore(self) -> None:
        """Play the known scenarios, and then vary those that take a path of their own."""
        varier = Varier(self._task.source, self._task.known)
        for lines in self._task.known:
            if self._spent < _LINES_IN_ALL / 2:
                self._sample(lines, is_known=True)
        for lines in varier.first_calls():
            self._sample(lines)
        parents = {sample.ran: sample.lines for sample in reversed(self._samples)}
        queue = list(parents.values())
        for turn in range(_VARIATIONS if queue else 0):
            if self._spent > _LINES_IN_ALL:
                break
            lines = varier.vary(queue[turn % len(queue)])
            sample = self._sample(varier.vary(lines) if lines in self._seen else lines)
            if sample and sample.ran not in parents:
                parents[sample.ran] = sample.lines
                queue.append(sample.lines)
        for sample in self._samples[:]:
            if len(sample.lines) == 1 and self._spent < 1.2 * _LINES_IN_ALL:
                self._sample(_with_named_arguments(sample.lines[0]))

    def examine(self, survivor: Survivor) -> Found:
        found = Found(survivor.number)
        self._journal.begin(_SECONDS_A_STEP * 5)
        try:
            mutant = _Stage(self._model, survivor.code, self._guard)
        except Exception:
            return found
        for sample in self._candidates(survivor):
            self._journal.begin(_SECONDS_A_STEP)
            facts = mutant.play(sample.lines, sample.is_known)
            if facts is None:
                break
            if facts != sample.facts:
                found.goes_wrong |= sample.is_known
                if witness := self._witness(mutant, sample.lines):
                    return Found(survivor.number, found.goes_wrong, witness)
        return found

    def _candidates(self, survivor: Survivor) -> Iterator[_Sample]:
        """Yield the samples that reach a survivor: the suite's own, and then the varied."""
        reach = survivor.reach
        samples = [
            each for each in self._samples if reach is None or not reach.isdisjoint(each.ran)
        ]
        for is_known in (True, False):
            paths: dict[frozenset[int], list[_Sample]] = {}
            for sample in samples:
                if sample.is_known == is_known:
                    paths.setdefault(sample.ran, []).append(sample)
            ranked = [(n, each) for group in paths.values() for n, each in enumerate(group)]
            budget = _LINES_A_SURVIVOR
            for _, sample in sorted(ranked, key=lambda pair: (pair[0], len(pair[1].lines))):
                if (budget := budget - sample.cost) < 0:
                    break
                yield sample

    def _sample(self, lines: Scenario, is_known: bool = False) -> _Sample | None:
        """Play a scenario on the module as it is. Keep it if it runs some code, and steadily."""
        if lines in self._seen:
            return None
        self._seen.add(lines)
        self._journal.add(Trying(lines))
        self._journal.begin(_SECONDS_A_STEP)
        ran: list[int] = []

        def on_line(frame: FrameType, *_: object) -> Any:
            ran.append(frame.f_lineno)
            if len(ran) > _LINES_A_SCENARIO:
                raise Hang
            return on_line

        def traced() -> list[Fact]:
            space = vars(self._reference.module)
            sys.settrace(lambda frame, *_: on_line if frame.f_globals is space else None)
            try:
                return transcript(self._reference.module, lines, is_known)
            finally:
                sys.settrace(None)

        facts, cost = self._reference.safely(traced), _LINES_OF_OVERHEAD * len(lines)
        self._spent += (cost := cost + len(ran)) if facts else 3 * _LINES_A_SCENARIO
        if not (facts and ran) or (facts[0].kind == "crashes" and not is_known):
            return None
        if self._reference.play(lines, is_known) != facts:
            return None
        self._samples.append(_Sample(lines, facts, frozenset(ran), cost, is_known))
        return self._samples[-1]

    def _witness(self, mutant: _Stage, lines: Scenario) -> str | None:
        """Write a test that kills a mutant, from as few of a scenario's lines as will do."""
        if not (found := self._test(mutant, lines)):
            return None
        test, end = found
        lines = lines[: end + 1]
        for at in reversed(range(len(lines))):
            if len(lines) > 1 and (found := self._test(mutant, lines[:at] + lines[at + 1 :])):
                test, lines = found[0], lines[:at] + lines[at + 1 :]
        return test

    def _test(self, mutant: _Stage, lines: Scenario) -> tuple[str, int] | None:
        """Give a test of the first fact on which a mutant differs, and that fact's line."""
        self._journal.begin(_SECONDS_A_STEP)
        expected, actual = self._reference.play(lines), mutant.play(lines)
        if not (expected and actual):
            return None
        for fact in telling(expected, actual):
            if not any(_is_equal(fact, other) for other in actual):
                return test_file(self._reference.module, lines, expected, fact), fact.line
        return None


def _is_equal(fact: Fact, other: Fact) -> bool:
    """Tell whether an assertion of one fact passes on another, as `1.0 == 1` does."""
    if fact[:3] != other[:3] or fact.kind != "value" or fact.text in ("None", "True", "False"):
        return False
    with contextlib.suppress(ValueError, SyntaxError):
        return bool(ast.literal_eval(fact.text) == ast.literal_eval(other.text))
    return False


def _with_named_arguments(line: str) -> Scenario:
    """Give each list, set or dict of a call a name, so that a change to it can be seen."""
    tree = ast.parse(line).body[0]
    call, named = getattr(tree, "value", None), list[str]()
    for number, argument in enumerate(call.args if isinstance(call, ast.Call) else ()):
        if isinstance(argument, ast.List | ast.Set | ast.Dict):
            named.append(f"given{len(named) + 1} = {ast.unparse(argument)}")
            call.args[number] = ast.Name(f"given{len(named)}")  # type: ignore[union-attr]
    return (*named, ast.unparse(tree)) if named else (line,)
