"""Usage: python -m benchmarks [PART]...

The parts are runs, floor, grade, mutation, portable, scale, check and class.
"""

import os
import platform
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import Measured, bugkata, timed
from benchmarks.plain import mutmut_run, pytest_loop, pytest_seconds
from bugkata.isolate.system import SWITCH, cores
from bugkata.kata import manifest
from bugkata.support import files
from bugkata.support.terminal import percent
from examples import make_class

JOBS = cores()
MANCALA = manifest.load("mancala")
TYPICAL = Path("examples/test_typical.py")
GAMES = Path("examples/test_many_games.py")


def loop(suite: Path) -> set[str]:
    """Run the loop that an instructor would write, and give the bugs that it finds caught."""
    failures = pytest_loop(suite, "mancala", [bug.source for bug in MANCALA.bugs], JOBS)
    return {bug.id for bug, failed in zip(MANCALA.bugs, failures, strict=True) if failed}


def report(name: str, pairs: list[tuple[Measured, float]], against: str, target: int) -> None:
    """Print the median pair of times. The two sides take turns, since a machine's speed drifts."""
    pairs.sort(key=lambda pair: pair[1] / pair[0].seconds)
    ratios = ", ".join(f"{plain / ours.seconds:.1f}" for ours, plain in pairs)
    ours, plain = pairs[len(pairs) // 2]
    print(f"{name}: {ours.seconds:.2f} s, {ours.megabytes:.0f} MB; {against} {plain:.1f} s.")
    print(f"  times faster: {ratios} (target {target})")


def in_pytest_runs(name: str, suite: Path, *flags: str, target: int, pairs: int = 3) -> None:
    """Print how many plain pytest runs of a suite take as long as its grade."""
    times = [
        (bugkata("grade", suite, *flags).seconds, pytest_seconds(suite, "mancala", MANCALA.fixed))
        for _ in range(pairs)
    ]
    times.sort(key=lambda pair: pair[0] / pair[1])
    ours, plain = times[pairs // 2]
    ratios = ", ".join(f"{ours / plain:.1f}" for ours, plain in times)
    print(f"{name}: {ours:.2f} s; one pytest run {plain:.2f} s.")
    print(f"  pytest runs: {ratios} (target at most {target})")


def agree(ours: object, plain: object) -> None:
    if ours != plain:
        sys.exit(f"The verdicts differ: {ours} against {plain}")


def grade(_: Path) -> None:
    def pair(suite: Path) -> tuple[Measured, float]:
        ours = bugkata("grade", suite, "--no-mutation", f"--jobs={JOBS}")
        seconds, caught = timed(partial(loop, suite))
        agree({bug["id"] for bug in ours.output["bugs"] if bug["caught"]}, caught)
        return ours, seconds

    report("Known bugs, typical suite", [pair(TYPICAL) for _ in range(3)], "the loop", 10)


def runs(folder: Path) -> None:
    os.environ["XDG_CACHE_HOME"] = str(folder)
    print(f"Typical suite with mutants, first run: {bugkata('grade', TYPICAL).seconds:.1f} s")
    in_pytest_runs("Typical suite with mutants", TYPICAL, target=6, pairs=5)
    in_pytest_runs("Own suite with mutants", MANCALA.suite, target=10)
    in_pytest_runs("Fifty games with mutants", GAMES, target=20)
    del os.environ["XDG_CACHE_HOME"]


def floor(_: Path) -> None:
    command = [sys.executable, "-m", "benchmarks.floor", str(TYPICAL)]

    def pair() -> tuple[Measured, float]:
        seconds, _ = timed(partial(subprocess.run, command, check=True, capture_output=True))
        return bugkata("grade", TYPICAL), seconds

    report("Typical suite with mutants", [pair() for _ in range(3)], "the floor", 1)


def portable(_: Path) -> None:
    os.environ[SWITCH] = "1"
    in_pytest_runs("Known bugs, typical suite, without fork", TYPICAL, "--no-mutation", target=30)
    del os.environ[SWITCH]


def mutation(_: Path) -> None:
    def pair(suite: Path) -> tuple[Measured, float]:
        ours = bugkata("grade", suite, f"--jobs={JOBS}")
        seconds, killed = timed(partial(mutmut_run, suite, "mancala", MANCALA.fixed, JOBS))
        counts = ours.output["mutation"]
        agree((counts["total"], counts["killed"]), (len(killed), sum(killed.values())))
        return ours, seconds

    report("Mutation, typical suite", [pair(TYPICAL) for _ in range(3)], "mutmut run", 5)
    report("Mutation, own suite", [pair(MANCALA.suite)], "mutmut run", 2)


def scale(folder: Path) -> None:
    text = TYPICAL.read_text(encoding="utf-8")
    for times in (1, 10, 100):
        copies = (re.sub("def test_", f"def test_{n}_", text) for n in range(times))
        files.write(suite := folder / f"test_{times}.py", "\n".join(copies))
        ours = bugkata("grade", suite, "--no-mutation", f"--jobs={JOBS}")
        print(f"{len(ours.output['tests'])} tests: {ours.seconds:.2f} s, {ours.megabytes:.0f} MB")


def check(_: Path) -> None:
    print(
        f"Checking a correct board: {bugkata('check', 'fixed/mancala.py', repeats=3).seconds:.2f} s"
    )


def grade_class(folder: Path) -> None:
    size = 300
    suites = [folder / "class" / f"{n:03}" / "test_mancala.py" for n in range(size)]
    for number, suite in enumerate(suites):
        files.write(suite, make_class.suite(number))
    ours = bugkata("class", folder / "class", "--no-mutation", f"--out={folder}/out")
    sample = {n: timed(partial(loop, suites[n])) for n in range(0, size, size // 3)}
    for number, (_, caught) in sample.items():
        agree(ours.output["rows"][number]["score"], percent(len(caught), len(MANCALA.bugs)))
    plain = size * sum(seconds for seconds, _ in sample.values()) / len(sample)
    report(f"Class of {size}", [(ours, plain)], "the loop", 15)


PARTS = {
    "runs": runs,
    "floor": floor,
    "grade": grade,
    "portable": portable,
    "mutation": mutation,
    "scale": scale,
    "check": check,
    "class": grade_class,
}

if not set(sys.argv[1:]) <= PARTS.keys():
    sys.exit(__doc__)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Both sides may keep their bytecode.
print(f"{platform.system()} {platform.machine()}, {JOBS} cores, Python {platform.python_version()}")
bugkata("grade", TYPICAL)  # This lets Python compile bugkata's own modules.
for part in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as temporary:
        PARTS[part](Path(temporary))
