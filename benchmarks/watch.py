"""Usage: python -m benchmarks.watch

Time `watch` from a save to its answer, against a plain pytest run in the same workspace.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import IO

from benchmarks.measure import timed
from bugkata.kata import manifest
from bugkata.kata.bugs import mended
from bugkata.support import files

SAVES, TARGET = 7, 2
BUGKATA = [sys.executable, "-m", "bugkata"]
# Only this project's developers have xdist, and loading it would slow the plain way down.
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:xdist", "-p", "no:xdist.looponfail"]
TYPICAL = manifest.data_root() / "examples" / "test_typical.py"


def wait_for(footer: bytes, screen: IO[bytes]) -> None:
    if not any(line.startswith(footer) for line in screen):
        sys.exit("watch has ended.")


def save(path: Path, screen: IO[bytes]) -> tuple[float, float]:
    """Give the seconds until the tests' results show, and until the whole grade does."""
    files.write(path, f"{files.read_text(path)}# {time.time()}\n")
    first, _ = timed(partial(wait_for, b"Grading", screen))
    return first, first + timed(partial(wait_for, b"Watching", screen))[0]


def compare(name: str, path: Path, screen: IO[bytes]) -> None:
    """The two sides take turns, since a machine's speed drifts."""
    plain = partial(subprocess.run, PYTEST, cwd=path.parent, capture_output=True)
    rows = [(*save(path, screen), timed(plain)[0]) for _ in range(SAVES)]
    first, whole, theirs = map(statistics.median, zip(*rows, strict=True))
    print(f"{name}, against {theirs:.2f} s for pytest (target {TARGET}x):")
    print(f"  the tests' results in {first:.2f} s, {first / theirs:.1f}x")
    print(f"  the whole grade in {whole:.2f} s, {whole / theirs:.1f}x", flush=True)


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Both sides may keep their bytecode.
    kata = manifest.load("mancala")
    with tempfile.TemporaryDirectory() as name:
        subprocess.run([*BUGKATA, "start", "mancala", name], check=True, capture_output=True)
        board, suite = Path(name, "mancala.py"), Path(name, "test_mancala.py")
        shutil.copy(TYPICAL, suite)
        files.write(board, mended(kata.buggy, kata.inherited[:5]))
        with subprocess.Popen([*BUGKATA, "watch"], cwd=name, stdout=subprocess.PIPE) as watch:
            assert watch.stdout
            try:
                wait_for(b"Watching", watch.stdout)
                compare("Saving the tests", suite, watch.stdout)
                compare("Saving code with bugs", board, watch.stdout)
                files.write(board, mended(kata.buggy, kata.inherited))
                wait_for(b"Watching", watch.stdout)
                compare("Saving correct code", board, watch.stdout)
            finally:
                watch.terminate()


if __name__ == "__main__":
    main()
