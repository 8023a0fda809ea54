"""Usage: python -m benchmarks.suspects [KATA]

Put each known bug alone into the kata's correct code, by default Mancala's. Add one red test, the
bug's witness, to the skeleton's tests, and see where the next step ranks the edited statement.
Where a bug only removes lines, the statements on either side of the gap stand for them.
"""

import ast
import difflib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bugkata.isolate.pool import Pool
from bugkata.kata import manifest
from bugkata.source.code import SourceFile
from bugkata.suite.staging import stage
from bugkata.support import files
from bugkata.support.feedback import Feedback
from bugkata.tutor.assess import Assessor
from bugkata.tutor.progress import assess_tests

TOP = 3


def edited(fixed: str, source: str) -> set[int]:
    """List the first lines of the statements that a bug changes, in its own source."""
    starts: dict[int, int] = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.stmt):
            starts |= dict.fromkeys(range(node.lineno, (node.end_lineno or 0) + 1), node.lineno)
    matcher = difflib.SequenceMatcher(None, fixed.splitlines(), source.splitlines(), autojunk=False)
    lines: set[int] = set()
    for kind, _, _, start, end in matcher.get_opcodes():
        if kind != "equal":
            lines.update(range(start + 1, end + 1) or (start, start + 1))
    return {starts[line] for line in lines if line in starts}


def suspect_lines(kata: manifest.Kata, folder: Path) -> Iterator[list[int]]:
    """Yield the suspects for each known bug, the likeliest first."""
    main = folder / kata.file_names[0]
    files.write(folder / "test_skeleton.py", files.read_text(kata.folder / "skeleton.py"))
    with Pool(1) as pool, Pool(1, warm=False) as code_pool:
        assessor = Assessor(kata, pool, code_pool)
        for bug in kata.bugs:
            files.write(main, bug.source)
            files.write(folder / "test_red.py", kata.test_file(bug.id, bug.witness))
            progress = assess_tests(assessor, stage(folder, kata), main, Feedback.RULES)
            yield [suspect.line for suspect in progress.advice.suspects] if progress else []


def main() -> None:
    kata, right_function, right_line = (
        manifest.load(sys.argv[1] if sys.argv[1:] else "mancala"),
        0,
        0,
    )
    with tempfile.TemporaryDirectory() as folder:
        for bug, suspects in zip(kata.bugs, suspect_lines(kata, Path(folder)), strict=True):
            source, lines = SourceFile(bug.source), edited(kata.fixed, bug.source)
            first = source.name_at(suspects[0]) if suspects else "nothing"
            is_right = first in map(source.name_at, lines)
            right_function += is_right
            right_line += not lines.isdisjoint(suspects[:TOP])
            print(f"{'right' if is_right else 'wrong'}  {bug.id}: {first}", flush=True)
    print(f"The edited function comes first for {right_function} of {len(kata.bugs)} known bugs.")
    print(f"The edited line is in the top {TOP} for {right_line}.")


if __name__ == "__main__":
    main()
