"""Whether a kata's bugs are enough to give marks for."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from bugkata.grade.grading import Grade
from bugkata.grade.runs import without_checks
from bugkata.isolate.pool import Pool
from bugkata.kata.manifest import Kata, suite_files
from bugkata.support.terminal import count

FEWEST_BUGS = 8
HIGHEST_UNCHECKED_SCORE = 10


class Strength(NamedTuple):
    bugs: int
    unchecked: int | None
    """How many of them the reference suite catches without its assertions, if it runs so."""
    best_test: str
    best_catch: int

    def figures(self) -> str:
        score = "cannot be run" if self.unchecked is None else f"scores {self._unchecked_score:.0f}"
        return (
            f"Without its assertions the suite {score}. Its best test "
            f"catches {self.best_catch} of {count(self.bugs, 'bug')}."
        )

    def warnings(self) -> Iterator[str]:
        if self.bugs < FEWEST_BUGS:
            yield f"It has {count(self.bugs, 'bug')}, so one more or less moves a mark a long way."
        if self._unchecked_score >= HIGHEST_UNCHECKED_SCORE:
            yield f"A suite that checks nothing can catch {self.unchecked} of the bugs by a crash."
        if 2 * self.best_catch > self.bugs:
            yield f"One test, {self.best_test}, catches more than half of the bugs."

    @property
    def _unchecked_score(self) -> float:
        return 100 * (self.unchecked or 0) / self.bugs


def measure(pool: Pool, kata: Kata, graded: Grade) -> Strength:
    """`graded` is the grade of the kata's own suite."""
    suite = kata.tests or suite_files(kata.suite)
    results = without_checks(pool, kata, suite, [bug.source for bug in kata.bugs])
    caught = Counter(test for each in graded.bugs for test in each.caught_by)
    [(best, most)] = caught.most_common(1) or [("", 0)]
    unchecked = None if results is None else sum(bool(each.failing) for each in results)
    return Strength(len(kata.bugs), unchecked, best, most)
