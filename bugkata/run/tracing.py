"""Which lines of the module run, as pairs of line numbers in the form that coverage.py uses."""

import dis
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

Arc = tuple[int, int]

_YIELD = dis.opmap["YIELD_VALUE"]
_RESUME = dis.opmap["RESUME"]


class Tracer:
    """Unlike coverage.py's tracer, this one tells when the module is entered, and loads at once."""

    def __init__(self, module: str, file: str, on_entry: Callable[[], set[Arc] | None]) -> None:
        """`on_entry` may give a set into which that call's arcs go instead."""
        self.arcs: set[Arc] = set()

        def on_call(frame: FrameType, *_: object) -> Any:
            # Reading f_code raises an audit event, so the cheaper test comes first.
            if (
                frame.f_globals.get("__name__") != module
                or (code := frame.f_code).co_filename != file
            ):
                return None
            apart = on_entry()
            add = (self.arcs if apart is None else apart).add
            last = frame.f_lineno if _resumes(code.co_code, frame.f_lasti) else -code.co_firstlineno

            def on_event(frame: FrameType, event: str, _: object) -> Any:
                nonlocal last
                if event == "line":
                    add((last, last := frame.f_lineno))
                elif event == "return" and not _yields(code.co_code, frame.f_lasti):
                    add((last, -code.co_firstlineno))
                return on_event

            return on_event

        threading.settrace(on_call)
        sys.settrace(on_call)

    def take(self) -> list[Arc]:
        arcs = sorted(self.arcs)
        self.arcs.clear()
        return arcs


def _resumes(code: bytes, at: int) -> bool:
    return code[at + 1] & 3 != 0 if code[at] == _RESUME else at > 0


def _yields(code: bytes, at: int) -> bool:
    return code[at] in (_YIELD, _RESUME)
