"""How much a run changes in a test's world: little for a user's own project, more for a kata."""

import builtins
import contextlib
import importlib
import os
import random
import sys
import threading
import unittest
from collections.abc import Callable
from itertools import chain, repeat
from operator import length_hint
from pathlib import Path
from typing import NoReturn

import _hypothesis_pytestplugin  # type: ignore[import-untyped]
import pytest

from bugkata.isolate.guard import guard
from bugkata.isolate.scratch import host_folder
from bugkata.run.inputs import InputRecorder
from bugkata.run.leftovers import Leftovers, Litter
from bugkata.run.messages import (
    Allowance,
    Confined,
    Event,
    Outcome,
    Request,
    Served,
    StagedSuite,
    Used,
)
from bugkata.run.patches import keep_rewritten_plugins
from bugkata.run.seeds import Seeds
from bugkata.run.side_effects import SideEffects
from bugkata.source.disguise import COUNT_STEP
from bugkata.support import limits


class TooManySteps(BaseException):
    """A test has used up its steps. It is not an Exception, so that few tests swallow it."""


class Policy:
    """For a user's own project. Its tests get their own plugins, and `random` starts seeded."""

    def __init__(self, suite: StagedSuite, root: Path, add: Callable[[Event], None]) -> None:
        """`add` writes into the journal."""
        # These plugins would take the tracer's place, shuffle the tests or leave some out.
        self.options = ["--no-cov", "-pno:randomly", "-pno:random_order", "-pno:pytest-testmon"]
        self.plugins: list[object] = []
        self._add, self._pid, self._output = add, os.getpid(), host_folder(root) / "output"
        self._unwritten: list[Event] = []
        self._inputs: InputRecorder | None = None
        if suite.confinement:
            keep_rewritten_plugins(host_folder(root))
            guard().report = lambda blocked: self._report(Confined(blocked))
            guard().report_port = lambda port: self._report(Served(port))
            guard().confine(host_folder(root), suite.confinement)
        if suite.notes_inputs:
            self._inputs = InputRecorder(root, lambda name: self._report(Used(name)))

    @property
    def skipped_sleep(self) -> float:
        return 0

    def after_fork(self) -> None:
        self._pid = os.getpid()

    def before_collection(self, request: Request) -> None:
        random.seed(request.seed)
        if self._inputs:
            self._inputs.before_collection(request.notes_calls)

    def after_collection(self, items: list[pytest.Item]) -> None:
        pass

    def before_test(self, request: Request, position: int, allowance: Allowance) -> None:
        if self._inputs:
            self._inputs.before_test(request.notes_calls, position)

    def after_test(self, request: Request, outcome: Outcome) -> None:
        """Add what was seen to the outcome of a test, or of the collection."""
        if self._inputs:
            self._inputs.stop_tracing()
        if guard().has_children:
            guard().read_complaints(self._output.read_text(encoding="utf-8", errors="replace"))
            guard().has_children = False
        self._report()

    def on_failure(self, error: BaseException | None) -> None:
        """The error may hold what a child process has said, and the test has captured."""
        seen = set()
        while guard().has_children and error and id(error) not in seen:
            seen.add(id(error))
            guard().read_complaints(f"{error.args} {vars(error).get('stderr')}")
            error = error.__cause__ or error.__context__

    def leftovers(self) -> dict[str, str]:
        """Say, by test, what it has left running."""
        return {}

    def litter(self) -> tuple[dict[str, str], list[str]]:
        """Give the tests that have left a patch behind, and those that have left a file."""
        return {}, []

    def has_pytest_changed(self) -> bool:
        return False

    def has_code_run(self) -> bool:
        """Tell whether a function of the subject is known to have run since this was last asked."""
        return False

    def notice_private(self, depth: int) -> None:
        """Take note that the code so far up the stack has read a private attribute."""

    def _report(self, *events: Event) -> None:
        """Write at once, since the test may hang. But only the main thread may write."""
        self._unwritten += events
        if os.getpid() == self._pid and threading.current_thread() is threading.main_thread():
            while self._unwritten:
                self._add(self._unwritten.pop(0))


class KataPolicy(Policy):
    """For a kata, where a mark must be the same everywhere and the tests may be cheating."""

    def __init__(self, suite: StagedSuite, root: Path) -> None:
        self._modules = names = [module.name for module in suite.modules.values()]
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        self.options = []
        self.plugins = [_hypothesis_pytestplugin, *map(_fixture_for, names)]
        # An unguarded call of either would end the collection, or start another.
        vars(unittest)["main"] = vars(pytest)["main"] = lambda *_, **__: 0
        self._effects = SideEffects(root, suite.forbidden, names)
        self._effects.install()
        self._effects.watch_libraries()
        self._seeds, self._leftovers = Seeds(self._effects), Leftovers()
        self._litter = Litter(root, names)
        self._pytest_before: dict[tuple[int, str], object] = {}
        self._left_when_asked = 0
        self._allow_steps(sys.maxsize)

    @property
    def skipped_sleep(self) -> float:
        return self._effects.skipped_sleep

    def after_fork(self) -> None:
        self._effects.forget()

    def before_collection(self, request: Request) -> None:
        self._effects.distrusts_code = request.distrusts_code
        self._effects.most_sleep_to_skip = limits.IMPORT_SECONDS
        self._pytest_before = _parts_of_pytest() if request.distrusts_code else {}
        self._seeds.begin(str(request.seed))

    def after_collection(self, items: list[pytest.Item]) -> None:
        """Import the modules that tests take as fixtures, so that a swap can reach them."""
        fixtures = {name for item in items for name in getattr(item, "fixturenames", ())}
        for module in self._modules:
            if module.rpartition(".")[2] in fixtures:
                with contextlib.suppress(BaseException):  # The fixture will raise it again.
                    importlib.import_module(module)

    def before_test(self, request: Request, position: int, allowance: Allowance) -> None:
        self._effects.most_sleep_to_skip = allowance.seconds
        self._seeds.begin(f"{request.seed} {position}", notice_draws=not request.allowances)
        self._allow_steps(allowance.steps)

    def after_test(self, request: Request, outcome: Outcome) -> None:
        self._seeds.end()
        outcome.steps = self._steps - length_hint(self._steps_left)
        outcome.seconds += self._effects.sleep_owed
        outcome.effects, outcome.evidence = self._effects.take()
        if outcome.key:
            self._leftovers.note(outcome.key, "child" in outcome.effects)
        self._blames_leftovers = request.allowances is None
        if self._blames_leftovers:
            self._litter.note(outcome.key, "file" in outcome.effects)

    def on_failure(self, error: BaseException | None) -> None:
        pass

    def leftovers(self) -> dict[str, str]:
        return self._leftovers.finish(blame=self._blames_leftovers)

    def litter(self) -> tuple[dict[str, str], list[str]]:
        return self._litter.patches(), self._litter.writers()

    def has_pytest_changed(self) -> bool:
        now = _parts_of_pytest() if self._pytest_before else {}
        return any(now.get(name) is not part for name, part in self._pytest_before.items())

    def has_code_run(self) -> bool:
        before, self._left_when_asked = self._left_when_asked, length_hint(self._steps_left)
        return before != self._left_when_asked

    def notice_private(self, depth: int) -> None:
        if self._effects.is_suspect(depth + 1):
            self._effects.noticed.add("private")

    def _allow_steps(self, steps: int) -> None:
        """Give the code a function to call at each step. For speed, it is made of C iterators."""
        self._steps, self._steps_left = steps, repeat(None, steps)
        self._left_when_asked = steps
        vars(builtins)[COUNT_STEP] = chain(self._steps_left, iter(_stop, None)).__next__


def _stop() -> NoReturn:
    raise TooManySteps


def _fixture_for(module: str) -> object:
    """Make a plugin whose fixture gives the module of the same name."""

    class Supplier:
        def supply(self) -> object:
            return importlib.import_module(module)

        vars(supply)["supplies"] = module  # A direct call can do without the fixture.
        supply = pytest.fixture(supply, scope="session", name=module.rpartition(".")[2])

    return Supplier()


def _parts_of_pytest() -> dict[tuple[int, str], object]:
    """Collect the functions and classes of the test frameworks and of this plugin."""
    packages = ("pytest", "_pytest", "pluggy", "unittest", "bugkata")
    holders = [holder for name, holder in sys.modules.items() if name.partition(".")[0] in packages]
    replaced_by_pytest = ("_reprcompare", "_assertion_pass", "_getini_unknown_type")
    classes = [
        part for holder in holders for part in vars(holder).values() if isinstance(part, type)
    ]
    return {
        (id(holder), name): part
        for holder in [*holders, *classes]
        for name, part in vars(holder).items()
        if callable(part) and not name.endswith(replaced_by_pytest)
    }
