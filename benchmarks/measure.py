"""Timing one whole bugkata command, and watching the memory of its processes."""

import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import psutil

T = TypeVar("T")


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    """The most that any one of its processes was seen to hold."""
    output: Any


def timed(work: Callable[[], T]) -> tuple[float, T]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def bugkata(*arguments: object, repeats: int = 1) -> Measured:
    """Give the median time and the peak memory of a command that prints JSON."""
    runs = [timed(lambda: _run(list(map(str, arguments)))) for _ in range(repeats)]
    seconds = statistics.median(seconds for seconds, _ in runs)
    return Measured(seconds, max(peak for _, (peak, _) in runs), runs[0][1][1])


def _run(arguments: list[str]) -> tuple[float, Any]:
    command, peak = [sys.executable, "-m", "bugkata", *arguments, "--format=json"], 0
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        process = psutil.Popen(command, stdout=output, stderr=errors)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                for each in [process, *process.children(recursive=True)]:
                    peak = max(peak, each.memory_info().rss)
            with contextlib.suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                process.wait(0.25)
        for stream in (output, errors):
            stream.seek(0)
        if process.returncode:
            sys.exit(errors.read().decode())
        return peak / 2**20, json.load(output)
