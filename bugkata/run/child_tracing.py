"""Tracing the processes that a test starts. A new Python runs a copy of this as `sitecustomize`.

So it imports nothing of bugkata. Each finding is appended to a file at once, as a line of JSON,
because a child may end without any clean-up.
"""

import builtins
import json
import os
import sys
import threading
from types import FrameType
from typing import Any

SETTINGS = "BUGKATA_TRACE"
"""The environment variable that names the file of findings, and the files to trace."""


def start() -> None:
    settings = json.loads(os.environ[SETTINGS])
    names: dict[str, str | None] = settings["files"]
    seen: set[tuple[object, ...]] = set()

    def report(*finding: object) -> None:
        if finding not in seen:
            seen.add(finding)
            with open(settings["output"], "a", encoding="utf-8") as output:  # noqa: PTH123
                output.write(json.dumps(finding) + "\n")

    def note_condition(file: str, number: int, decides_if: bool | None, value: Any) -> Any:
        if decides_if is None or bool(value) == decides_if:
            report(file, number)
        return value

    def on_call(frame: FrameType, *_: object) -> Any:
        name, entry = frame.f_code.co_filename, -frame.f_code.co_firstlineno
        if name not in names:
            names[name] = names.get(os.path.realpath(name))
        last = entry

        def on_event(frame: FrameType, event: str, _: object) -> Any:
            nonlocal last
            if event in ("line", "return"):
                line = frame.f_lineno if event == "line" else entry
                report(names[name], last, line)
                last = line
            return on_event

        return on_event if names[name] else None

    vars(builtins)[settings["note"]] = note_condition
    threading.settrace(on_call)
    sys.settrace(on_call)


if __name__ == "sitecustomize" and SETTINGS in os.environ:
    start()
