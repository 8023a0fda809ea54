"""Keeping an audit's results, for as long as nothing that they rest on has changed.

Any test may depend on any file, so they rest on the whole copy of the project. They also rest on
the environment variables, the installed packages, and each module that the suite imported.
"""

import contextlib
import os
import sys
from collections.abc import Sequence
from typing import TypeVar

import msgspec

from bugkata.engine.baseline import Baseline
from bugkata.engine.trial import Trial, TrialResult
from bugkata.source.edit import Edit
from bugkata.suite.project import Project
from bugkata.support import cache, files

T = TypeVar("T")

_SET_BY_THE_SHELL = {"_", "OLDPWD", "SHLVL"}


class _Kept(msgspec.Struct):
    libraries: dict[str, tuple[int, int]]
    """The time and the size of each file that was imported from outside the project."""
    valid: set[str]
    results: list[tuple[Trial, TrialResult]]


class KeptResults:
    def __init__(self, project: Project, is_sandboxed: bool) -> None:
        self._name = f"audit of {project.root} {project.path} {project.suite.staged.targets}"
        self._inputs = files.digest(_digest_of(project), _digest_of_python(), str(is_sandboxed))
        kept = cache.load(self._name, self._inputs, _Kept)
        is_current = kept is not None and kept.libraries == _stamps(list(kept.libraries))
        self._kept = kept if kept and is_current else _Kept({}, set(), [])

    def findings(self, edits: Sequence[Edit], kind: type[T]) -> T | None:
        """Give all that a finished audit of the same edits found."""
        return cache.load(f"findings of the {self._name}", self._inputs_with(edits), kind)

    def keep_findings(self, edits: Sequence[Edit], findings: object) -> None:
        cache.store(f"findings of the {self._name}", self._inputs_with(edits), findings)

    def results(self, baseline: Baseline) -> dict[Trial, TrialResult]:
        """Give the results so far, if the same tests are valid. Later ones rest on `baseline`."""
        results = dict(self._kept.results) if self._kept.valid == baseline.valid else {}
        self._kept = _Kept(_stamps(baseline.libraries), baseline.valid, [])
        return results

    def keep_results(self, results: dict[Trial, TrialResult]) -> None:
        self._kept.results = list(results.items())
        cache.store(self._name, self._inputs, self._kept)

    def _inputs_with(self, edits: Sequence[Edit]) -> str:
        return files.digest(self._inputs, repr(self._kept.libraries), msgspec.json.encode(edits))


def _digest_of(project: Project) -> str:
    staged = project.suite.staged
    contents = [files.digest(name, data) for name, data in sorted(staged.files.items())]
    layout = (staged.path, staged.modules, sorted(staged.executables), project.suite.names)
    return files.digest(*contents, repr(layout))


def _digest_of_python() -> str:
    variables = sorted(each for each in os.environ.items() if each[0] not in _SET_BY_THE_SHELL)
    installed = []
    for folder in sys.path:
        with contextlib.suppress(OSError):
            installed += sorted(name for name in os.listdir(folder) if name.endswith("-info"))  # noqa: PTH208
    return files.digest(sys.version, sys.executable, repr(variables), *installed)


def _stamps(paths: Sequence[str]) -> dict[str, tuple[int, int]]:
    stamps = {}
    for path in paths:
        with contextlib.suppress(OSError):
            status = os.stat(path)  # noqa: PTH116
            stamps[path] = status.st_mtime_ns, status.st_size
    return stamps
