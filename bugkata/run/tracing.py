"""Which lines and conditions of the subject run, as coverage.py's own tracer reports them."""

import builtins
import json
import os
import sys
import threading
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from bugkata.isolate.scratch import host_folder
from bugkata.run import child_tracing
from bugkata.run.files import SubjectFiles
from bugkata.run.messages import Arc
from bugkata.source.conditions import NOTE_CONDITION

_SAMPLE = "<one line>"


class Tracer:
    def __init__(self, files: SubjectFiles, root: Path) -> None:
        self._files = files
        self._live: dict[str, set[Any]] = {file: set() for file in files.in_code.values()}
        """What the tracer writes into, by file."""
        self._seen: dict[str, set[Any]] = {}
        self._conditions: set[tuple[str, int]] = set()
        self._kind, self._disposition = _coverage_tracer()
        self._decisions: dict[str, object] = {}
        self._tracers: list[object] = []
        """One for each thread. Freeing one would end the tracing of whichever thread frees it."""
        self._from_children = self._trace_children(host_folder(root) / "tracing")
        vars(builtins)[NOTE_CONDITION] = self._note_condition
        threading.settrace(lambda *event: self._start()(*event))
        self._main_tracer = self._start()
        self._line_bits = self._measure_line_bits()

    def restart_if_stopped(self) -> bool:
        """Tell whether tracing had stopped. A test can stop it, and so can a RecursionError."""
        if sys.gettrace() == self._main_tracer:
            return False
        self._main_tracer = self._start()
        return True

    def has_run(self) -> bool:
        """Tell whether any of the subject has run since this was last asked."""
        found = False
        for file, arcs in self._live.items():
            if arcs:
                self._seen.setdefault(file, set()).update(arcs)
                arcs.clear()
                found = True
        return found

    def take(self) -> dict[str, set[Arc]]:
        """Give the arcs since last time, by file."""
        self.has_run()
        seen, self._seen = self._seen, {}
        found = {file: set(map(self._as_arc, arcs)) for file, arcs in seen.items()}
        if self._from_children.exists():
            for line in self._from_children.read_text(encoding="utf-8").splitlines():
                file, *numbers = json.loads(line)
                if len(numbers) == 1:
                    self._conditions.add((file, numbers[0]))
                else:
                    found.setdefault(file, set()).add((numbers[0], numbers[1]))
            self._from_children.unlink()
        return found

    def take_conditions(self) -> list[tuple[str, int]]:
        conditions, self._conditions = self._conditions, set()
        return sorted(conditions)

    def _note_condition(self, file: str, number: int, decides_if: bool | None, value: Any) -> Any:
        is_new = (file, number) not in self._conditions
        if is_new and (decides_if is None or bool(value) == decides_if):
            self._conditions.add((file, number))
        return value

    def _trace_children(self, folder: Path) -> Path:
        """Have forks and new Pythons trace themselves. Give the file to which they report."""
        folder.mkdir(exist_ok=True)
        (folder / "sitecustomize.py").write_bytes(Path(child_tracing.__file__).read_bytes())
        output = folder / "findings"
        output.unlink(missing_ok=True)
        settings = {"output": str(output), "files": self._files.in_code, "note": NOTE_CONDITION}
        os.environ[child_tracing.SETTINGS] = json.dumps(settings)
        path = [str(folder), os.environ["PYTHONPATH"]]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, path))
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=child_tracing.start)
        return output

    def _start(self) -> Any:
        tracer = self._kind()
        self._tracers.append(tracer)
        tracer.data, tracer.trace_arcs = self._live, True
        tracer.should_trace, tracer.should_trace_cache = self._decide, self._decisions
        tracer.lock_data = tracer.unlock_data = int
        tracer.warn = lambda *_, **__: None
        tracer.should_start_context = tracer.switch_context = tracer.concur_id_func = None
        return tracer.start()

    def _decide(self, code_name: str, _: object) -> object:
        decision = self._disposition()
        file = _SAMPLE if code_name == _SAMPLE else self._files.named(code_name)
        decision.trace, decision.source_filename = file is not None, file
        decision.file_tracer, decision.has_dynamic_filename = None, False
        return decision

    def _as_arc(self, packed: int | Arc) -> Arc:
        """The tracer in C packs two line numbers, and then their signs, into one number."""
        if isinstance(packed, tuple):
            return packed
        bits = self._line_bits
        mask, signs = (1 << bits) - 1, packed >> 2 * bits
        start, end = packed & mask, packed >> bits & mask
        return -start if signs & 1 else start, -end if signs & 2 else end

    def _measure_line_bits(self) -> int:
        """See how many bits a packed line number has, since coverage.py's versions differ."""
        exec(compile("pass", _SAMPLE, "exec"))
        entry = min(self._live.pop(_SAMPLE))  # From line -1 to line 1. Its top bit is the sign.
        return (entry.bit_length() - 1) // 2 if isinstance(entry, int) else 0


def _coverage_tracer() -> tuple[Any, Any]:
    """Give the classes of the tracer and of its decisions.

    The tracer in C is loaded without its package, whose import takes longer than most runs.
    """
    package = find_spec("coverage")
    folders = package.submodule_search_locations if package else None
    if spec := PathFinder.find_spec("coverage.tracer", folders):
        module = module_from_spec(spec)
        assert spec.loader
        spec.loader.exec_module(module)
        return module.CTracer, module.CFileDisposition
    from coverage.pytracer import PyTracer

    return PyTracer, SimpleNamespace
