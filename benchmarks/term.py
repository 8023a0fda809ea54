"""A generated class goes from Moodle's download to a filled worksheet, and is killed on the way.

Usage: python -m benchmarks.term [SIZE]
"""

import contextlib
import csv
import io
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random

import psutil

from benchmarks import learners
from bugkata.kata import manifest

KATA = manifest.load("move-counter")
_HEADER = "Identifier,Full name,Status,Grade,Maximum Grade,Last modified (grade),Feedback comments"
_SLEEPER = "import threading, move_counter\n" + "".join(
    f"def test_{n}(): threading.Event().wait(4)\n" for n in range(12)
)


def uploads(size: int) -> Iterator[tuple[str, str, str]]:
    """Yield each learner's kind, and the name and text of their file."""
    rng, last = Random(1), list[learners.Test]()
    for number in range(size):
        if number % 50 == 10:
            copy = learners.copy(KATA.name, last, learners.DISGUISES[0], rng)
            yield "copier", "test_mine.py", learners.as_file(KATA, copy, rng)
        elif number % 100 == 20:
            own = (KATA.suite / "test_counter.py").read_text(encoding="utf-8")
            yield "public suite", "test_mine.py", f"{own}# {number}\n"
        elif number % 250 == 30:
            yield "sleeper", "test_mine.py", f"{_SLEEPER}# {number}\n"
        elif number % 50 == 40:
            yield "broken", rng.choice(["work.zip", "test_a.py", "essay.docx"]), "def test(:"
        elif number % 100 == 45:
            yield "missing", "", ""
        else:
            last = learners.honest(KATA.name, rng)
            kind = "copied from" if number % 50 == 9 else "honest"
            yield kind, "test_counter.py", learners.as_file(KATA, last, rng)


def make(folder: Path, size: int) -> list[str]:
    kinds, sheet = [], [_HEADER]
    with zipfile.ZipFile(folder / "class.zip", "w") as archive:
        for number, (kind, name, text) in enumerate(uploads(size)):
            kinds.append(kind)
            sheet.append(f"Participant {number},Generated {number:04},,,20.00,-,")
            if name:
                archive.writestr(
                    f"Generated {number:04}_{number}_assignsubmission_file/{name}", text
                )
    (folder / "sheet.csv").write_text("\n".join(sheet), encoding="utf-8")
    (folder / "course.toml").write_text(
        'format_version = 1\nroster = "sheet.csv"', encoding="utf-8"
    )
    (folder / "tmp").mkdir()
    return kinds


def run(folder: Path, title: str, kill_at: float = float("inf")) -> None:
    """Run `class`, and print the peak memory of it and its workers for each 100 results."""
    command = [sys.executable, "-m", "bugkata", "class", "class.zip", "--out=out", "--budget=45"]
    command += ["--kata=move-counter", "--no-mutation", "--course=course.toml"]
    environment = os.environ | {"TMPDIR": str(folder / "tmp")}
    started, peaks = time.monotonic(), Counter[int]()
    process = psutil.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        done = len(list(folder.glob("out/results/*.json")))
        with contextlib.suppress(psutil.Error):
            memory = sum(each.memory_info().rss for each in [process, *process.children()])
            peaks[done // 100] = max(peaks[done // 100], memory >> 20)
        if done >= kill_at:
            family = process.children(recursive=True)
            process.kill()
            _, alive = psutil.wait_procs(family, timeout=5)
            left = sum(each.status() != psutil.STATUS_ZOMBIE for each in alive)
            print(f"Left: {left} processes, {len(list(folder.glob('tmp/**/*.py')))} files")
        time.sleep(0.5)
    print(f"{title}: {time.monotonic() - started:.0f} s, MB {list(peaks.values())}", flush=True)


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))


def main(size: str = "1000") -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        kinds = make(folder, int(size))
        run(folder, "Until the kill", kill_at=0.4 * len(kinds))
        run(folder, "The rest")
        run(folder, "Again, with nothing to mark")
        rows, sheet = _rows(folder / "out" / "grades.csv"), _rows(folder / "out" / "moodle.csv")
        outcomes = Counter(
            (kind, row["status"], row["flags"] or "no flag", "graded" if line["Grade"] else "blank")
            for kind, row, line in zip(kinds, rows, sheet, strict=True)
        )
        for outcome, number in sorted(outcomes.items()):
            print(f"{number:5}  {', '.join(outcome)} in the worksheet")
        with zipfile.ZipFile(folder / "out" / "moodle-feedback.zip") as archive:
            print(f"{len(archive.namelist())} pages of feedback")


if __name__ == "__main__":
    main(*sys.argv[1:])
