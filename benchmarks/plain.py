"""The plain ways to get a verdict: a fresh pytest for each module, and `mutmut run`."""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_FIXTURE = """\
import pytest

import {0} as module


@pytest.fixture(scope="session", name="{0}")
def supply():
    return module
"""
_MUTMUT = '[tool.mutmut]\nsource_paths = ["src"]\nalso_copy = ["conftest.py"]\n'


def pytest_loop(suite: Path, module: str, sources: Sequence[str], jobs: int) -> list[set[str]]:
    """For each source, give the tests and files that fail in a fresh `python -m pytest -q`."""

    def failures(source: str) -> set[str]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            _copy(suite, folder, module)
            (folder / f"{module}.py").write_text(source, encoding="utf-8")
            output = _python(folder, "pytest", "-q", "--continue-on-collection-errors")
        return set(re.findall(r"^(?:FAILED|ERROR) tests/(.+?)(?: - .*)?$", output, re.MULTILINE))

    with ThreadPoolExecutor(jobs) as workers:
        return list(workers.map(failures, sources))


def pytest_seconds(suite: Path, module: str, source: str) -> float:
    """Time `python -m pytest -q` as after a save: the median of three, with libraries compiled."""
    times = []
    for _ in range(3):
        started = time.perf_counter()
        if failed := pytest_loop(suite, module, [source], jobs=1)[0]:
            sys.exit(f"The suite fails under plain pytest: {failed}")
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def mutmut_run(suite: Path, module: str, source: str, jobs: int) -> dict[str, bool]:
    """Tell for each of mutmut's mutants whether it is killed, by a failure or a time-out."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _copy(suite, folder, module)
        (folder / "src").mkdir()
        (folder / "src" / f"{module}.py").write_text(source, encoding="utf-8")
        (folder / "pyproject.toml").write_text(_MUTMUT)
        _python(folder, "mutmut", "run", f"--max-children={jobs}")
        results = mutmut_results(folder)
    return {name.partition(".")[2]: killed for name, killed in results.items()}


def mutmut_results(folder: Path) -> dict[str, bool]:
    """Read what the last `mutmut run` in a folder killed."""
    listing = _python(folder, "mutmut", "results", "--all=true")
    found = re.findall(r"^ +(\S+): (.+)$", listing, re.MULTILINE)
    return {name: status in ("killed", "timeout") for name, status in found}


def _copy(suite: Path, folder: Path, module: str) -> None:
    if suite.is_dir():
        shutil.copytree(suite, folder / "tests", ignore=shutil.ignore_patterns("__pycache__"))
    else:
        (folder / "tests").mkdir()
        shutil.copy(suite, folder / "tests")
    (folder / "conftest.py").write_text(_FIXTURE.format(module))


def _python(folder: Path, *arguments: str) -> str:
    # Only this project's developers have these plugins, which would slow the plain way down.
    plugins = "-p no:xdist -p no:xdist.looponfail -p no:anyio"
    environment = {**os.environ, "PYTHONHASHSEED": "0", "PYTEST_ADDOPTS": plugins}
    command = [sys.executable, "-m", *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    return done.stdout.decode(errors="replace")
