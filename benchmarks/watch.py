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


def answer(screen: IO[bytes]) -> None:
    if not any(line.startswith(b"Watching") for line in screen):
        sys.exit("watch has ended.")


def save(path: Path, screen: IO[bytes]) -> None:
    files.write(path, f"{files.read_text(path)}# {time.time()}\n")
    answer(screen)


def compare(name: str, path: Path, screen: IO[bytes]) -> None:
    """The two sides take turns, since a machine's speed drifts."""
    plain = partial(subprocess.run, PYTEST, cwd=path.parent, capture_output=True)
    pairs = [(timed(partial(save, path, screen))[0], timed(plain)[0]) for _ in range(SAVES)]
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    print(f"{name}: {ours:.2f} s against {theirs:.2f} s, {ours / theirs:.1f}x (target {TARGET}x)")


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
                answer(watch.stdout)
                compare("Saving the tests", suite, watch.stdout)
                compare("Saving a board with defects", board, watch.stdout)
                files.write(board, mended(kata.buggy, kata.inherited))
                answer(watch.stdout)
                compare("Saving a correct board", board, watch.stdout)
            finally:
                watch.terminate()


if __name__ == "__main__":
    main()
