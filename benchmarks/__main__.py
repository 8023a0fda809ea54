"""Usage: python -m benchmarks [grade] [mutation] [scale] [check] [class]"""

import os
import platform
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import Measured, bugkata, timed
from benchmarks.plain import mutmut_run, pytest_loop
from bugkata.isolate.pool import cores
from bugkata.kata import manifest
from bugkata.report.data import percent
from bugkata.support import files
from examples import make_class

JOBS = cores()
MANCALA = manifest.load("mancala")
TYPICAL = Path("examples/test_typical.py")


def loop(suite: Path) -> set[str]:
    """Run the loop that an instructor would write, and give the bugs that it finds caught."""
    failures = pytest_loop(suite, "mancala", [bug.source for bug in MANCALA.bugs], JOBS)
    return {bug.id for bug, failed in zip(MANCALA.bugs, failures, strict=True) if failed}


def report(name: str, pairs: list[tuple[Measured, float]], target: int) -> None:
    """Print the median pair of times. The two sides take turns, since a machine's speed drifts."""
    pairs.sort(key=lambda pair: pair[1] / pair[0].seconds)
    ratios = ", ".join(f"{plain / ours.seconds:.1f}x" for ours, plain in pairs)
    ours, plain = pairs[len(pairs) // 2]
    print(f"{name}: {ours.seconds:.2f} s, {ours.megabytes:.0f} MB, against {plain:.1f} s.")
    print(f"  {ratios} (target {target}x)")


def agree(ours: object, plain: object) -> None:
    if ours != plain:
        sys.exit(f"The verdicts differ: {ours} against {plain}")


def grade(_: Path) -> None:
    def pair(suite: Path) -> tuple[Measured, float]:
        ours = bugkata("grade", suite, "--no-mutation", f"--jobs={JOBS}")
        seconds, caught = timed(partial(loop, suite))
        agree({bug["id"] for bug in ours.output["bugs"] if bug["caught"]}, caught)
        return ours, seconds

    report("Known bugs, typical suite", [pair(TYPICAL) for _ in range(5)], 6)
    report("Known bugs, own suite", [pair(MANCALA.suite)], 3)


def mutation(folder: Path) -> None:
    def pair(suite: Path) -> tuple[Measured, float]:
        ours = bugkata("grade", suite, f"--jobs={JOBS}")
        seconds, killed = timed(partial(mutmut_run, suite, "mancala", MANCALA.fixed, JOBS))
        counts = ours.output["mutation"]
        agree((counts["total"], counts["killed"]), (len(killed), sum(killed.values())))
        return ours, seconds

    os.environ["XDG_CACHE_HOME"] = str(folder)
    first = bugkata("grade", TYPICAL, f"--jobs={JOBS}")
    print(f"Mutation, typical suite, first run: {first.seconds:.1f} s, {first.megabytes:.0f} MB")
    report("Mutation, typical suite", [pair(TYPICAL) for _ in range(5)], 4)
    report("Mutation, own suite", [pair(MANCALA.suite) for _ in range(3)], 2)


def scale(folder: Path) -> None:
    text = TYPICAL.read_text(encoding="utf-8")
    for times in (1, 10, 100):
        copies = (re.sub("def test_", f"def test_{n}_", text) for n in range(times))
        files.write(suite := folder / f"test_{times}.py", "\n".join(copies))
        ours = bugkata("grade", suite, "--no-mutation", f"--jobs={JOBS}", repeats=3)
        print(f"{len(ours.output['tests'])} tests: {ours.seconds:.2f} s, {ours.megabytes:.0f} MB")


def check(_: Path) -> None:
    print(
        f"Checking a correct board: {bugkata('check', 'fixed/mancala.py', repeats=3).seconds:.2f} s"
    )


def grade_class(folder: Path) -> None:
    for size in (30, 300):
        suites = [folder / f"{size}" / f"{n:03}" / "test_mancala.py" for n in range(size)]
        for number, suite in enumerate(suites):
            files.write(suite, make_class.suite(number))
        ours = bugkata("class", folder / f"{size}", "--no-mutation", f"--out={folder}/out{size}")
        sample = {n: timed(partial(loop, suites[n])) for n in range(0, size, size // 3)}
        for number, (_, caught) in sample.items():
            agree(ours.output["rows"][number]["score"], percent(len(caught), len(MANCALA.bugs)))
        plain = size * sum(seconds for seconds, _ in sample.values()) / len(sample)
        report(f"Class of {size}", [(ours, plain)], 6)


PARTS = {"grade": grade, "mutation": mutation, "scale": scale, "check": check, "class": grade_class}

if not set(sys.argv[1:]) <= PARTS.keys():
    sys.exit(__doc__)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Both sides may keep their bytecode.
print(f"{platform.system()} {platform.machine()}, {JOBS} cores, Python {platform.python_version()}")
for part in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as temporary:
        PARTS[part](Path(temporary))
