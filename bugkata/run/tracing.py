"""Which lines of the module run, as coverage.py's own tracer reports them."""

import threading
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import SimpleNamespace
from typing import Any

Arc = tuple[int, int]

_LINE_BITS = 28


class Tracer:
    def __init__(self, file: str) -> None:
        self._file, self._live, self._seen = file, set[Any](), set[Any]()
        self._kind, self._disposition = _coverage_tracer()
        self._decisions: dict[str, object] = {}
        threading.settrace(lambda *event: self._start()(*event))
        self._start()

    def flush(self) -> bool:
        """Tell whether the module has run since this was last asked."""
        if not self._live:
            return False
        self._seen |= self._live
        self._live.clear()
        return True

    def take(self) -> list[Arc]:
        """Give the moves from line to line since last time. A negative line is an entry or exit."""
        self.flush()
        arcs, self._seen = self._seen, set()
        return sorted(arc if type(arc) is tuple else _unpacked(arc) for arc in arcs)

    def _start(self) -> Any:
        tracer = self._kind()
        tracer.data, tracer.trace_arcs = {self._file: self._live}, True
        tracer.should_trace, tracer.should_trace_cache = self._decide, self._decisions
        tracer.lock_data = tracer.unlock_data = int
        tracer.warn = lambda *_, **__: None
        tracer.should_start_context = tracer.switch_context = tracer.concur_id_func = None
        return tracer.start()

    def _decide(self, file: str, _: object) -> object:
        decision = self._disposition()
        decision.trace, decision.source_filename = file == self._file, file
        decision.file_tracer, decision.has_dynamic_filename = None, False
        return decision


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


def _unpacked(packed: int) -> Arc:
    mask, signs = (1 << _LINE_BITS) - 1, packed >> 2 * _LINE_BITS
    start, end = packed & mask, packed >> _LINE_BITS & mask
    return -start if signs & 1 else start, -end if signs & 2 else end
