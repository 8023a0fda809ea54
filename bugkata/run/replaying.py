"""Replaying a suite's recordings on variants, in a child process and without pytest."""

import inspect
import io
import logging
import marshal
import re
import sys
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from time import process_time
from types import FunctionType, ModuleType
from typing import Any

from bugkata.calls.player import Player, load
from bugkata.calls.scenarios import Leeway, compiled, readings_of
from bugkata.calls.snapshot import Snapshot
from bugkata.calls.steps import Answer, Step, first_difference, value_of
from bugkata.calls.values import Names
from bugkata.isolate.journal import Journal
from bugkata.run import patches
from bugkata.run.loader import ModuleLoader
from bugkata.run.messages import HIDDEN_NAME, Replay, Replayed, ReplayRequest, StagedSuite
from bugkata.run.senses import Senses
from bugkata.run.session import enter
from bugkata.support import limits

_Plan = tuple[Step, str, str, tuple[int, ...], object]

_MOST_HANGS = 3
_IS_UNSEEN = re.compile(rf"{HIDDEN_NAME}|__(?!all__)\w+__").fullmatch


def replay(journal: Journal, task: tuple[StagedSuite, Path, ReplayRequest]) -> None:
    """Report on the reference, and then on each variant.

    A recording that differs on the reference itself depends on more than its calls.
    """
    suite, root, request = task
    enter(root, request.path)
    replayer = Replayer(suite, root, request, journal)
    if request.scenarios is None:
        numbers = sorted({number for each in request.variants for number in each.recordings})
        journal.add(replayer.calibrate(numbers))
        examine = replayer.compare
    else:
        journal.add(replayer.observe(request.scenarios))
        examine = replayer.compare_states
    for variant in request.variants:
        journal.add(examine(variant))


class _Output(io.StringIO):
    def __init__(self, senses: Senses) -> None:
        super().__init__()
        self.senses = senses

    def write(self, text: str) -> int:
        self.senses.opened = True
        return len(text)


class Replayer:
    def __init__(
        self, suite: StagedSuite, root: Path, request: ReplayRequest, journal: Journal
    ) -> None:
        self._root, self._request, self._journal = str(root), request, journal
        self._recordings = request.recordings
        self._loader = ModuleLoader(suite, root, request.reference)
        self._senses = Senses(root, [], suite.module)
        self._dice = patches.Dice(self._senses)
        self._seconds: dict[int, float] = {}
        self._plans: dict[int, list[_Plan]] = {}
        self._interface: object = None
        self._state = Snapshot(())
        """The variables of the module that is loaded."""
        self._has_reference = False
        self._listen()
        self._libraries = set(sys.modules)

    def calibrate(self, numbers: list[int]) -> Replayed:
        """Replay on the reference, to learn its names and how long each recording takes."""
        module = self._load(self._request.reference)
        self._interface = list(_interface(module, Names(module)))
        player, result = Player(module, exact=True), Replayed()
        for number in numbers:
            started = process_time()
            self._journal.begin(limits.IMPORT_SECONDS)
            if self._verdict(player, number, limits.TEST_SECONDS) == "same" and not self._drew():
                self._seconds[number] = 0.05 + 10 * (process_time() - started)
            else:
                result.doubtful.append(number)
                self._dice.begin("")
        return result

    def compare(self, variant: Replay) -> Replayed:
        try:
            module = self._become(variant)
        except BaseException:
            return Replayed(everything=True)
        player, state = Player(module, exact=True), self._state
        if not variant.swaps and list(_interface(module, player.names)) != self._interface:
            return Replayed(everything=True)
        result, hangs = Replayed(), 0
        for number in filter(self._seconds.__contains__, variant.recordings):
            self._journal.begin(limits.IMPORT_SECONDS)
            verdict = self._verdict(player, number, self._seconds[number])
            if verdict != "same":
                (result.doubtful if verdict == "doubt" else result.different).append(number)
            hangs += verdict == "hang"
            has_found = result.different or result.doubtful
            result.hangs = hangs > 0
            result.everything = hangs == _MOST_HANGS or bool(
                has_found and (state.changed() or state.opaque)
            )
            if result.everything or (result.different and not variant.to_the_end):
                break
        result.everything |= self._drew()
        return result

    def observe(self, scenarios: str) -> Replayed:
        """Record again on the reference, with a look at each object that a call may change."""
        supplied: Any = load("scenarios", compiled("scenarios", scenarios))
        leeway = Leeway(supplied)
        player = Player(self._load(self._request.reference))
        readers: set[str] = set()

        def with_state(step: Step) -> Step:
            answer, name = player.play(step.code), re.split(r"\W", step.code, maxsplit=1)[0]
            answer = leeway.demanded(step.code, answer, player.names.defined)
            if name not in player.scope or step.code[len(name) + 1 :].partition("(")[0] in readers:
                return Step(step.code, answer)
            try:
                calls = tuple(supplied.observe(player.scope[name]))
            except Exception:  # It is not an object of the kata's class.
                return Step(step.code, answer)
            readers.update(call.partition("(")[0] for call in calls)
            readings = readings_of(name, calls)
            return Step(step.code, answer, readings, player.read(readings))

        for number, steps in enumerate(self._recordings):
            self._journal.begin(limits.SUITE_SECONDS)
            player.next_test(number)
            self._recordings[number] = list(map(with_state, steps))
        return Replayed()

    def compare_states(self, variant: Replay) -> Replayed:
        player, result = Player(self._become(variant), exact=True), Replayed()
        for number in variant.recordings:
            steps = self._recordings[number]
            self._journal.begin(limits.SUITE_SECONDS)
            player.next_test(number)
            with player.timed(limits.SCENARIO_SECONDS + len(steps) / 1000) as timer:
                replies = ((player.play(step.code), player.read(step.readings)) for step in steps)
                if first_difference(steps, replies) or timer.rang or player.has_spoiled_a_list():
                    result.different.append(number)
        return result

    def _verdict(self, player: Player, number: int, seconds: float) -> str:
        player.next_test(number)
        self._senses.take()
        if number not in self._plans:
            self._plans[number] = list(map(_plan, self._recordings[number]))
        same = False
        with player.timed(seconds) as timer:
            same = _answers_alike(player, self._plans[number])
        if timer.rang or not same:
            return "hang" if timer.rang else "different"
        return "doubt" if self._has_effects(player) else "same"

    def _has_effects(self, player: Player) -> bool:
        senses = self._senses
        return bool(senses.noticed) or player.doubt or senses.opened or senses.owed > 0

    def _drew(self) -> bool:
        """Tell whether the module has drawn a random number since the dice were last seeded."""
        self._senses.take()
        self._dice.end()
        return bool(self._senses.noticed)

    def _become(self, variant: Replay) -> ModuleType:
        """Swap a variant into the reference, which is loaded again only if it may have changed."""
        if not variant.swaps:
            return self._load(variant.code)
        if not self._has_reference or self._state.opaque or self._state.changed():
            self._load(self._request.reference)
            self._loader.find_functions()
            self._has_reference = len(self._own_modules()) == 1
        self._loader.swap(variant.code)
        self._dice.begin("")
        return self._loader.module()

    def _load(self, code: bytes) -> ModuleType:
        """Import a variant, and with it any of the suite's modules that it needs, anew."""
        self._journal.begin(limits.IMPORT_SECONDS)
        for name in self._own_modules():
            del sys.modules[name]
        self._loader.code, self._has_reference = marshal.loads(code), False
        self._dice.begin("")
        module = self._loader.module()
        self._state = Snapshot({module.__name__})
        self._state.add([module])
        return module

    def _own_modules(self) -> list[str]:
        return [
            name
            for name in sys.modules.keys() - self._libraries
            if str(vars(sys.modules[name]).get("__file__")).startswith(self._root)
        ]

    def _listen(self) -> None:
        """Notice all that a test could see of a module besides its answers."""

        def heard(*_: object, **__: object) -> None:
            self._senses.opened = True

        sys.stdout = sys.stderr = _Output(self._senses)
        warnings.simplefilter("always")
        warnings.showwarning = heard
        patches.before(logging.Logger, "isEnabledFor", heard)
        patches.watch(self._senses)
        self._senses.patience = limits.SUITE_SECONDS
        self._senses.install()


def _plan(step: Step) -> _Plan:
    """Take apart the commonest kind of step, a method that is given numbers and returns one."""
    receiver, _, call = step.code.partition(".")
    simple = _simple_call(call, step.answer) if receiver.isidentifier() else None
    return (step, receiver, *simple) if simple else (step, "", "", (), None)


@cache
def _simple_call(call: str, answer: Answer) -> tuple[str, tuple[int, ...], object] | None:
    found = re.fullmatch(r"(\w+)\(((?:-?\d+(?:, )?)*)\)", call)
    if found and isinstance(expected := value_of(answer), int):
        return found[1], tuple(int(each) for each in found[2].split(", ") if each), expected
    return None


def _answers_alike(player: Player, plans: list[_Plan]) -> bool:
    scope = player.scope
    for step, receiver, method, args, expected in plans:
        if receiver in scope:
            try:
                answer = getattr(scope[receiver], method)(*args)
            except (Exception, SystemExit):
                return False
            if answer is not expected and (
                type(answer) is not type(expected) or answer != expected
            ):
                return False
        elif player.play(step.code) != step.answer or player.changed != step.changed:
            return False
    return True


def _interface(holder: object, names: Names) -> Iterator[object]:
    """Yield what a test can learn of a module or a class without calling it."""
    for name, value in vars(holder).items():
        value = getattr(value, "__func__", value)
        if isinstance(value, FunctionType):
            if not re.fullmatch(HIDDEN_NAME, name):
                parameters = inspect.getargs(value.__code__)
                yield name, parameters, names.loosely((value.__defaults__, value.__kwdefaults__))
        elif _IS_UNSEEN(name):
            continue
        elif isinstance(holder, ModuleType) and isinstance(value, type) and value in names.classes:
            yield name, [base.__name__ for base in value.__mro__], list(_interface(value, names))
        else:
            yield name, names.loosely(value)
