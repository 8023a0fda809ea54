"""Usage: python -m benchmarks.suspects [SUITE]

Put each known bug alone into the correct Mancala board, run the kata's own suite or another on
it, and see where the next step ranks the edited statement. Where a bug only removes lines, the
statements on either side of the gap stand for them.
"""

import ast
import difflib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bugkata.isolate.pool import Pool
from bugkata.kata import manifest
from bugkata.suite.staging import stage
from bugkata.support import files
from bugkata.support.feedback import Feedback
from bugkata.tutor.assess import Assessor
from bugkata.tutor.progress import glance

TOP, TARGET = 5, 50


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


def ranks(kata: manifest.Kata, tests: Path, folder: Path) -> Iterator[tuple[str, int | None]]:
    with Pool(1) as pool, Pool(1, warm=False) as board_pool:
        assessor = Assessor(kata, pool, board_pool)
        suite = stage(tests, kata)
        for bug in kata.bugs:
            files.write(board := folder / bug.id / f"{kata.module}.py", bug.source)
            progress = glance(assessor, suite, board, Feedback.RULES)
            suspects = progress.advice.suspects if progress else []
            lines = edited(kata.fixed, bug.source)
            places = (n for n, each in enumerate(suspects, 1) if each.line in lines)
            yield bug.id, next(places, None)


def main() -> None:
    kata, found = manifest.load("mancala"), []
    tests = Path(sys.argv[1]) if sys.argv[1:] else kata.suite
    with tempfile.TemporaryDirectory() as folder:
        for name, rank in ranks(kata, tests, Path(folder)):
            print(f"{rank or '-':>3} {name}", flush=True)
            found += [rank] if rank else []
    print(f"The edited line comes first for {found.count(1)} of {len(kata.bugs)} known bugs.")
    print(f"It is in the top {TOP} for {sum(rank <= TOP for rank in found)} (target {TARGET}).")


if __name__ == "__main__":
    main()
