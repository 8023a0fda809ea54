"""What `run_autograder` runs: mark the one submission, and write results.json."""

import json
import sys
import tempfile
import time
from pathlib import Path

import click

from bugkata import __version__
from bugkata.classroom import archive, marking
from bugkata.classroom.gradescope.bundle import read_rubric
from bugkata.classroom.marking import Data
from bugkata.isolate import sandbox
from bugkata.isolate.pool import Wrapper
from bugkata.report import text
from bugkata.report.data import by_rule
from bugkata.support import files
from bugkata.support.problem import Problem
from bugkata.support.terminal import plain


def results(root: Path) -> Data:
    started, rubric = time.monotonic(), read_rubric(root / "source")
    wrapper = _isolation(root)
    with tempfile.TemporaryDirectory(prefix="bugkata-") as temporary:
        unpacker = archive.Unpacker(Path(temporary, "submission").resolve())
        unpacker.folder.mkdir()
        try:
            unpacker.unpack(list(archive.from_folder(root / "submission")))
            result = marking.mark(unpacker.folder, rubric, wrapper)
        except (Problem, OSError) as problem:
            result = marking.ungraded(rubric, str(problem))
    report, board = result["grade"], result["check"]
    sections = [
        plain(report["message"]) if report["message"] else text.grade_text(report),
        *([f"Your own code:\n{text.check_text(board)}"] if board else []),
        *map(plain, unpacker.notes[:5]),
        f"bugkata {__version__}, kata {result['kata_hash'][:12]}",
    ]
    return {
        "score": rubric.in_points(rubric.score(result)),
        "execution_time": round(time.monotonic() - started),
        "output": click.unstyle("\n\n".join(sections)),
        "output_format": "text",
        "visibility": "visible",
        "stdout_visibility": "hidden",
        "tests": _tests(report),
    }


def _isolation(root: Path) -> Wrapper | None:
    try:
        return sandbox.bubblewrap([root / "source", root / "results"])
    except Problem:
        if not (wrapper := sandbox.as_nobody()):
            print("Warning: the user nobody cannot run this Python, so tests can read the bugs.")
        return wrapper


def _tests(report: Data) -> list[Data]:
    rules = {
        rule: [bug["caught"] for bug in bugs] for rule, bugs in by_rule(report["bugs"]).items()
    }
    return [
        {
            "name": f"{rule}: {sum(caught)} of {len(caught)} bugs caught",
            "status": "passed" if all(caught) else "failed",
            "output": report["rules"][rule],
            "output_format": "text",
        }
        for rule, caught in rules.items()
    ]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    files.write(folder / "results" / "results.json", json.dumps(results(folder), indent=1))
