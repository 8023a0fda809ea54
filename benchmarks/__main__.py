"""Usage: python -m benchmarks [grade] [mutation] [scale] [check] [class]"""

import os
import platform
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import bugkata, timed
from benchmarks.plain import mutmut_run, pytest_loop
from bugkata import files, kata
from bugkata.run.pool import cores
from examples import make_class

JOBS = cores()
MANCALA = kata.load("mancala")
TYPICAL = Path("examples/test_typical.py")
SUITES = {"typical suite": (TYPICAL, 5), "own suite": (MANCALA.suite, 3)}
"""Each with how many runs of bugkata to take the median of."""


def loop(suite: Path) -> tuple[float, set[str]]:
    """Time the loop that an instructor would write, and give the bugs that it finds caught."""
    sources = [bug.source for bug in MANCALA.bugs]
    seconds, failures = timed(partial(pytest_loop, suite, "mancala", sources, JOBS))
    return seconds, {bug.id for bug, failed in zip(MANCALA.bugs, failures, strict=True) if failed}


def report(name: str, ours: float, plain: float, target: int, agree: bool) -> None:
    print(f"{name}: {ours:.2f} s against {plain:.1f} s, {plain / ours:.1f}x (target {target}x)")
    if not agree:
        sys.exit("The verdicts differ.")


def grade(_: Path) -> None:
    for (name, (suite, repeats)), target in zip(SUITES.items(), (6, 3), strict=True):
        ours = bugkata("grade", suite, "--no-mutation", f"--jobs={JOBS}", repeats=repeats)
        seconds, caught = loop(suite)
        agree = caught == {bug["id"] for bug in ours.output["bugs"] if bug["caught"]}
        report(f"Known bugs, {name}, {ours.megabytes:.0f} MB", ours.seconds, seconds, target, agree)


def mutation(folder: Path) -> None:
    os.environ["XDG_CACHE_HOME"] = str(folder)
    first = bugkata("grade", TYPICAL, f"--jobs={JOBS}")
    print(
        f"Mutation, typical suite, nothing cached: {first.seconds:.1f} s, {first.megabytes:.0f} MB"
    )
    for (name, (suite, repeats)), target in zip(SUITES.items(), (4, 2), strict=True):
        ours = bugkata("grade", suite, f"--jobs={JOBS}", repeats=repeats)
        seconds, killed = timed(partial(mutmut_run, suite, "mancala", MANCALA.fixed, JOBS))
        counts = ours.output["mutation"]
        agree = (counts["total"], counts["killed"]) == (len(killed), sum(killed.values()))
        report(f"Mutation, {name}, {ours.megabytes:.0f} MB", ours.seconds, seconds, target, agree)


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
        sample = {number: loop(suites[number]) for number in range(0, size, size // 3)}
        plain = size * sum(seconds for seconds, _ in sample.values()) / len(sample)
        agree = all(
            ours.output["rows"][number]["score"] == round(100 * len(caught) / len(MANCALA.bugs), 1)
            for number, (_, caught) in sample.items()
        )
        report(f"Class of {size}, {ours.megabytes:.0f} MB", ours.seconds, plain, 6, agree)


PARTS = {"grade": grade, "mutation": mutation, "scale": scale, "check": check, "class": grade_class}

if not set(sys.argv[1:]) <= PARTS.keys():
    sys.exit(__doc__)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Both sides may keep their bytecode.
print(f"{platform.system()} {platform.machine()}, {JOBS} cores, Python {platform.python_version()}")
for part in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as temporary:
        PARTS[part](Path(temporary))
