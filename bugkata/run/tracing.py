"""Which lines and conditions of the subject run, as coverage.py measures them."""

import builtins
import json
import os
import re
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from bugkata.isolate.scratch import host_folder
from bugkata.run import child_tracing
from bugkata.run.messages import Arc
from bugkata.run.surroundings import SubjectFiles
from bugkata.source.conditions import NOTE_CONDITION


class Tracer:
    def __init__(self, files: SubjectFiles, root: Path) -> None:
        import coverage  # Only a traced run pays for this.

        self._files = {os.path.realpath(name): file for name, file in files.in_code.items()}
        self._arcs: dict[str, set[Arc]] = {}
        self._conditions: set[tuple[str, int]] = set()
        self._from_children = _trace_children(files, host_folder(root) / "tracing")
        vars(builtins)[NOTE_CONDITION] = self._note_condition

        patterns = [re.sub(r"[\[\]*]", "?", path) for path in self._files]
        self._coverage = coverage.Coverage(None, branch=True, config_file=False, include=patterns)
        self._coverage.set_option("run:core", "ctrace")  # The others report a line only once.
        self._coverage.set_option("run:disable_warnings", ["no-ctracer", "trace-changed"])
        self._start()

    def restart_if_stopped(self) -> bool:
        """Tell whether tracing had stopped. A test can stop it, and so can a RecursionError."""
        if sys.gettrace() == self._trace_function:
            return False
        self._coverage.stop()
        self._start()
        return True

    def take(self) -> dict[str, set[Arc]]:
        """Give the arcs since last time, by file."""
        self._coverage.switch_context("")  # This hands over what has been measured.
        found, self._arcs = self._arcs, {}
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

    def _start(self) -> None:
        # The arcs come here, since coverage.py's database is too slow to ask after each test.
        vars(self._coverage.get_data())["add_arcs"] = self._add_arcs
        self._coverage.start()
        self._trace_function = sys.gettrace()

    def _add_arcs(self, measured: Mapping[str, Collection[Arc]]) -> None:
        for path, arcs in measured.items():
            if arcs and path in self._files:
                self._arcs.setdefault(self._files[path], set()).update(arcs)

    def _note_condition(self, file: str, number: int, decides_if: bool | None, value: Any) -> Any:
        is_new = (file, number) not in self._conditions
        if is_new and (decides_if is None or bool(value) == decides_if):
            self._conditions.add((file, number))
        return value


def _trace_children(files: SubjectFiles, folder: Path) -> Path:
    """Have forks and new Pythons trace themselves. Give the file to which they report."""
    folder.mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_bytes(Path(child_tracing.__file__).read_bytes())
    output = folder / "findings"
    output.unlink(missing_ok=True)
    settings = {"output": str(output), "files": files.in_code, "note": NOTE_CONDITION}
    os.environ[child_tracing.SETTINGS] = json.dumps(settings)
    path = [str(folder), os.environ["PYTHONPATH"]]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, path))
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=child_tracing.start)
    return output
