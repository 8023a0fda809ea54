"""Whether a kata's bugs are enough to give marks for."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bugkata.author.candidates import candidates
from bugkata.engine.baseline import Baseline
from bugkata.grade.grading import Grade
from bugkata.grade.runs import results_on, without_checks
from bugkata.isolate.pool import Pool
from bugkata.kata.manifest import Kata, suite_files
from bugkata.source import mutants
from bugkata.support.lines import diff
from bugkata.support.terminal import count

FEWEST_BUGS = 8
HIGHEST_UNCHECKED_SCORE = 10
_MISSES_SHOWN = 5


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
    caught = Counter(test for outcome in graded.bugs for test in outcome.caught_by)
    [(best, most)] = caught.most_common(1) or [("", 0)]
    unchecked = None if results is None else sum(bool(result.failing) for result in results)
    return Strength(len(kata.bugs), unchecked, best, most)


class FullMarks(NamedTuple):
    """The least of the reference suite that scores 100."""

    tests: int
    whole_suite: int
    changes: int
    """How many changes to the correct code were tried."""
    missed: list[str]
    """Each change that these tests miss and the whole suite catches, with a test that does."""

    def figures(self) -> str:
        return (
            f"{self.tests} of its {count(self.whole_suite, 'test')} score 100. Of "
            f"{count(self.changes, 'change')} to the code, they miss {len(self.missed) or 'none'} "
            "that the whole suite catches."
        )

    def warnings(self) -> Iterator[str]:
        yield from self.missed[:_MISSES_SHOWN]
        if self.missed:
            yield "To ask for such a test, add its change to bugs/, or make the kata again."


def full_marks(kata: Kata, graded: Grade, baseline: Baseline) -> FullMarks:
    enough = fewest_tests([outcome.caught_by for outcome in graded.bugs])
    spare = [key for key in baseline.valid if baseline.verdicts[key].id not in enough]
    changes = [candidate.source for candidate in candidates(kata)]
    changes += [edit.apply(kata.fixed) for edit in mutants.generate(kata.fixed)]
    changes = list(dict.fromkeys(changes))
    on_fewest = results_on(baseline.without(dict.fromkeys(spare, "")), kata, changes)
    passed = [source for source, run in zip(changes, on_fewest, strict=True) if not run.failing]
    missed = [
        f"It takes {baseline.verdicts[run.failing[0]].id} to catch:\n{diff(kata.fixed, source)}"
        for source, run in zip(passed, results_on(baseline, kata, passed), strict=True)
        if run.failing
    ]
    return FullMarks(len(enough), len(baseline.valid), len(changes), missed)


def fewest_tests(catchers: Sequence[Sequence[str]]) -> set[str]:
    """Given each bug's tests, pick tests that catch every bug, and of which none can be spared."""
    chosen: list[str] = []
    left = [tests for tests in catchers if tests]
    while left:
        [(best, _)] = Counter(test for tests in left for test in tests).most_common(1)
        chosen.append(best)
        left = [tests for tests in left if best not in tests]
    kept = set(chosen)
    for test in chosen:
        if all((kept - {test}).intersection(tests) for tests in catchers if tests):
            kept.remove(test)
    return kept
