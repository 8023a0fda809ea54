"""Marking one unpacked submission: its suite, and its board where there is one."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from bugkata import __version__
from bugkata.grade.check import check
from bugkata.grade.grading import grade
from bugkata.isolate.pool import MachineProblem, Pool, Wrapper
from bugkata.kata.manifest import Kata
from bugkata.kata.mutants import Mutant
from bugkata.report import data
from bugkata.suite.gather import walk
from bugkata.suite.staging import is_test_file, stage
from bugkata.support import files
from bugkata.support.problem import Problem

FORMAT_VERSION = 1

Data = dict[str, Any]


class Weights(NamedTuple):
    bugs: float
    mutation: float
    defects: float


@dataclass(frozen=True)
class Rubric:
    """All that a mark depends on, apart from the submission."""

    kata: Kata
    mutants: list[Mutant] | None
    feedback: str
    weights: Weights
    points: float

    def score(self, result: Data) -> float:
        """Weigh a result. A part that is missing counts as 0."""
        report, board = result["grade"], result["check"]
        parts = (
            report["score"],
            report["mutation"]["score"] if report["mutation"] else 0,
            data.percent(defects_fixed(board), board["inherited"]) if board else 0,
        )
        weighted = sum(weight * part for weight, part in zip(self.weights, parts, strict=True))
        return round(float(weighted) / sum(self.weights), 1)

    def in_points(self, score: float) -> float:
        return round(score * self.points / 100, 2)


def defects_fixed(board: Data) -> int:
    return int(board["inherited"]) - len(board["remaining"])


def ungraded(rubric: Rubric, message: str) -> Data:
    """Give the result of a submission in which nothing could be marked."""
    return {
        "format_version": FORMAT_VERSION,
        "tool_version": __version__,
        "kata_hash": rubric.kata.digest(),
        "grade": data.error_data(rubric.kata.name, message),
        "check": None,
        "source": [],
        "missed": [],
        "beliefs": {},
        "notes": [],
    }


def mark(folder: Path, rubric: Rubric, sandbox: Wrapper | None) -> Data:
    """Give the result. `grade`, `check` and `source` are for the learner; the rest is not."""
    kata, result = rubric.kata, ungraded(rubric, "")
    while len(inside := list(folder.iterdir())) == 1 and inside[0].is_dir():
        folder = inside[0]
    with Pool(1, sandbox=sandbox) as pool:
        sources = {path: files.read_text(path) for path in walk(folder) if path.suffix == ".py"}
        _name_tests(sources)
        try:
            if board := _find_board(sources, kata, result["notes"]):
                result["check"] = data.check_data(check(pool, kata, board), kata, rubric.feedback)
            graded = grade(pool, kata, stage(folder, kata, ceiling=folder), rubric.mutants)
        except MachineProblem:
            raise
        except Problem as problem:
            message = str(problem).replace(f"{folder}/", "")
            return result | {"grade": data.error_data(kata.name, message)}
    return result | {
        "grade": data.grade_data(graded, rubric.feedback),
        "source": data.source_data(graded, rubric.feedback),
        "missed": [each.bug.id for each in graded.bugs if not each.caught_by],
        "beliefs": {
            graded.misreads.get(test.id, ""): test.reason for test in graded.tests if test.wrong
        },
    }


def _name_tests(sources: dict[Path, str]) -> None:
    """If no file is named like a test, rename the copies of those that hold tests."""
    if any(map(is_test_file, sources)):
        return
    for path, text in list(sources.items()):
        if re.search(r"^\s*def test", text, re.MULTILINE):
            sources[path.rename(path.with_name(f"test_{path.name[-200:]}"))] = sources.pop(path)


def _find_board(sources: dict[Path, str], kata: Kata, notes: list[str]) -> Path | None:
    """Take the file with the module's name, or failing that one that defines its class."""
    boards = [path for path in sources if path.stem == kata.module] or [
        path
        for path, text in sources.items()
        if re.search(rf"^class {kata.class_name}\b", text, re.MULTILINE) and not is_test_file(path)
    ]
    boards.sort(key=lambda path: len(path.parts))
    if len(boards) > 1:
        checked = "/".join(boards[0].parts[-2:])
        notes.append(f"{len(boards)} files could be its {kata.module}.py; {checked} was checked.")
    return boards[0] if boards else None
