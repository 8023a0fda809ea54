"""Watching a run: the lines that each test runs, and the calls that it makes."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from bugkata.calls.recorder import Recorder
from bugkata.run import swapping
from bugkata.run.messages import Arc, Recording, Request, StagedSuite, Trace
from bugkata.run.policy import Policy
from bugkata.run.surroundings import SubjectFiles
from bugkata.run.tracing import Tracer


class Observer:
    def __init__(self, suite: StagedSuite, root: Path, request: Request, policy: Policy) -> None:
        self._suite, self._root, self._files = suite, root, SubjectFiles(suite, root)
        self._policy = policy
        self._own_arcs: dict[str, set[Arc]] = {}
        self._shared_arcs: dict[str, set[Arc]] = {}
        self._first_with_arcs: dict[str, str] = {}
        self._recorders: dict[str, Recorder] = {}
        self._tracer = Tracer(self._files, root) if request.trace else None
        if request.record:
            # A kata's modules share one recording, and those of a user's project get one each.
            for file in list(suite.modules)[: 1 if suite.is_kata else None]:
                self._recorders[file] = Recorder(request.private, policy.notice_private)
                if suite.is_kata:
                    self._recorders[file].has_run = policy.has_code_run
            sys.meta_path.insert(0, _AfterImport(self._files, self._attach))

    @contextlib.contextmanager
    def shared_fixture(self) -> Iterator[None]:
        """Credit the lines of a fixture that serves several tests to the whole suite."""
        self._move_arcs(self._own_arcs)
        try:
            yield
        finally:
            self._move_arcs(self._shared_arcs)

    def take(self, key: str) -> Iterator[Trace | Recording]:
        """Report on the test that has just ended, or on the collection."""
        self._move_arcs(self._own_arcs)
        if self._tracer:
            own, shared = (
                {file: sorted(arcs) for file, arcs in by_file.items()}
                for by_file in (self._own_arcs, self._shared_arcs)
            )
            conditions = self._tracer.take_conditions()
            trace = Trace(key, own, shared, conditions, self._tracer.restart_if_stopped())
            first = self._first_with_arcs.setdefault(repr(own), key)
            if first != key:
                trace.arcs, trace.like = {}, first
            yield trace
            self._own_arcs, self._shared_arcs = {}, {}
        if self._recorders:
            calls = {
                file: recorder.steps for file, recorder in self._recorders.items() if recorder.steps
            }
            gaps = {
                file: recorder.gap for file, recorder in self._recorders.items() if recorder.gap
            }
            yield Recording(key, calls, gaps)
            for recorder in self._recorders.values():
                recorder.next_test()

    def suspended(self) -> list[tuple[str, int]]:
        return swapping.suspended(self._files)

    def _move_arcs(self, found: dict[str, set[Arc]]) -> None:
        for recorder in self._recorders.values():
            recorder.notice_unrecorded_code()
        for file, arcs in self._tracer.take().items() if self._tracer else ():
            found.setdefault(file, set()).update(arcs)

    def _attach(self, file: str, module: ModuleType) -> None:
        self._policy.has_code_run()  # The import is no call that went unrecorded.
        self._recorders.get(file, next(iter(self._recorders.values()))).attach(module)


class _AfterImport:
    """A finder that leaves the work to the others, and reports each of the subject's modules."""

    def __init__(self, files: SubjectFiles, report: Callable[[str, ModuleType], None]) -> None:
        self._files, self._report = files, report

    def find_spec(self, name: str, path: Sequence[str] | None, *_: object) -> ModuleSpec | None:
        others = [finder for finder in sys.meta_path if finder is not self]
        others = [finder for finder in others if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, None) for finder in others)), None)
        file = self._files.on_disk.get(spec.origin or "") if spec else None
        if spec and spec.loader and file and not hasattr(spec.loader, "find_spec"):
            execute = spec.loader.exec_module

            def execute_and_report(module: ModuleType) -> None:
                execute(module)
                self._report(file, module)

            vars(spec.loader)["exec_module"] = execute_and_report
        return spec
