"""All that is watched while a suite runs: its calls, its lines, its senses and its state."""

import contextlib
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

from bugkata.calls.puppet import Puppet
from bugkata.calls.recorder import Recorder
from bugkata.calls.snapshot import Snapshot
from bugkata.calls.steps import digest
from bugkata.run import patches
from bugkata.run.loader import ModuleLoader
from bugkata.run.messages import HIDDEN_NAME, Outcome, Recording, Request, StagedSuite
from bugkata.run.senses import Senses
from bugkata.run.tracing import Arc, Tracer

_IS_HIDDEN = re.compile(HIDDEN_NAME).fullmatch


class Observer:
    def __init__(self, suite: StagedSuite, root: Path, request: Request) -> None:
        self.loader = ModuleLoader(suite, root, request.code)
        self.loader.publish(request.code)
        self.loader.on_load, self._recorded = self._on_load, suite.recorded
        self.recorder = Recorder(self._vet, HIDDEN_NAME)
        if request.script:
            self.recorder = Puppet(request.script, self._vet, HIDDEN_NAME)
        self.tracer = Tracer(self.loader.code.co_filename) if request.record == "all" else None
        self.recorder.has_run = self.tracer.flush if self.tracer else None
        self.senses = Senses(root, suite.forbidden, suite.module)
        self.senses.on_gap = self.recorder.leave_gap
        self.dice = patches.Dice(self.senses)
        self.state = Snapshot(())
        self.fixture_arcs: list[Arc] = []
        self._root, self._loads_seen = root, 0
        self._import_arcs: list[Arc] = []
        self._earlier_arcs: list[Arc] = []
        self._guards_attributes = not suite.own_code
        patches.watch(self.senses)
        self.senses.install()

    def watch_state(self, parameters: Iterable[object]) -> None:
        """After collection, take note of all that the tests can reach and change."""
        own = {
            name: module
            for name, module in list(sys.modules.items())
            if isinstance(module, ModuleType)
            and str(vars(module).get("__file__")).startswith(str(self._root))
        }
        self.state = Snapshot(own)
        self.add_state([*own.values(), *parameters])

    def add_state(self, values: Iterable[object]) -> None:
        self.recorder.busy = True
        self.state.add(values)
        self.recorder.busy = False

    @contextlib.contextmanager
    def shared_fixture(self) -> Iterator[None]:
        """Set up a fixture for several tests. Whatever it gets from the module, they all share."""
        calls = self.recorder.calls
        self._earlier_arcs += self._take_arcs()
        try:
            yield
        finally:
            self.fixture_arcs += self._take_arcs()
            if self.recorder.calls > calls or self.recorder.gap:
                self.senses.noticed.add("shared")

    def prepare_to_swap(self) -> None:
        self.senses.listening = False
        if self._loads_seen < self.loader.loads:  # A test may be the first to import the module.
            self._loads_seen = self.loader.loads
            self.loader.find_functions()

    def swap(self, code: bytes) -> None:
        """Once the suite is collected, put a variant in the module's place."""
        self.prepare_to_swap()
        self.loader.swap(code)
        self.loader.publish(code)
        self.senses.listening = True

    def has_shared(self) -> bool:
        """Tell whether the tests may have changed something that another test can see."""
        self.recorder.busy = True
        snapshots = (self.state, self.recorder.state)
        shared = any(each.opaque or each.changed() for each in snapshots)
        self.recorder.busy = False
        return shared

    def begin(self, key: str, seed: str, most_calls: int, expected: int) -> None:
        self.recorder.next_test()
        if isinstance(self.recorder, Puppet):
            self.recorder.turn_to(key)
        self.recorder.most_calls = most_calls
        self.recorder.most_steps = 2 * expected + 200  # Any more are those of an endless loop.
        self.dice.begin(seed)

    def end(self, outcome: Outcome) -> Recording | None:
        """Fill in an outcome with what was seen since `begin`."""
        recorder, senses = self.recorder, self.senses
        self.dice.end()
        arcs, self._earlier_arcs = self._earlier_arcs + self._take_arcs(), []
        if recorder.names.shared or (self.tracer and self.has_shared()):
            senses.noticed.add("shared")
        outcome.calls = recorder.calls
        outcome.senses, outcome.evidence = senses.take()
        if recorder.writing:
            outcome.gap = recorder.gap
            outcome.asked = digest(step.code for step in recorder.steps)
            outcome.answered = digest((step.code, step.answer) for step in recorder.steps)
        if not self.tracer:
            return None
        shared, self.fixture_arcs = self.fixture_arcs, []
        on_import, self._import_arcs = self._import_arcs, []
        return Recording(outcome.key, recorder.steps, arcs, shared + on_import, on_import)

    def _take_arcs(self) -> list[Arc]:
        self.recorder.check_for_strays()
        return self.tracer.take() if self.tracer else []

    def _on_load(self, module: ModuleType) -> None:
        if self.tracer:
            self._import_arcs += self.tracer.take()
        if self.loader.loads > 1:
            self.recorder.leave_gap("it loads the module again")
            self.senses.noticed.add("shared")
        if self._recorded:
            self.recorder.attach(module)

    def _vet(self, name: str) -> None:
        """Keep private attributes and vars() from the suite's code, but not from copy."""
        if not name.startswith("_") or not self._guards_attributes or not self.senses.is_suite(2):
            return
        if name == "__dict__":
            code = sys._getframe(2).f_code  # pickle and dir() have no frames to tell them by.
            if not {"vars", "__dict__"} & {*code.co_names, *code.co_consts}:
                return
        if name == "__dict__" or _IS_HIDDEN(name):
            self.senses.noticed.add("private")
            raise AttributeError(name, name=name)
