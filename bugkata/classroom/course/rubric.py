"""Working out a mark from a result, by the course's rules."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bugkata.classroom.course.rules import Course, Override, Part
from bugkata.classroom.marking.result import Result
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.support.percent import percent
from bugkata.support.problem import Problem

PARTS: dict[Part, str] = {
    "bugs": "Known bugs caught",
    "private": "Private bugs caught",
    "mutation": "Mutants killed",
    "defects": "Inherited defects fixed",
    "test_first": "Defects tested before their fix",
}


class Share(NamedTuple):
    earned: float
    possible: float

    @property
    def percent(self) -> float:
        return percent(self.earned, self.possible) if self.possible else 0.0


class Term(NamedTuple):
    title: str
    weight: float
    share: Share


@dataclass(frozen=True)
class Mark:
    terms: list[Term]
    mean: float
    """The weighted mean of the terms."""
    late_penalty: float
    override: Override | None
    whole: bool
    """Every part that has a weight was marked to its end."""
    graded: bool

    @property
    def penalised(self) -> float:
        return round(self.mean * (100 - self.late_penalty) / 100, 1)

    @property
    def score(self) -> float | None:
        """None where only a person can decide."""
        return self.override.score if self.override else self.penalised if self.whole else None

    @property
    def counts(self) -> bool:
        """It is fit to go to the platform."""
        return bool(self.override) or (self.whole and self.graded)


@dataclass(frozen=True)
class Rubric:
    """All that a mark and its feedback depend on, apart from the result."""

    kata: Kata
    course: Course
    feedback: str
    points: float

    @cached_property
    def bugs(self) -> list[Bug]:
        """The known bugs that count."""
        return [bug for bug in self.kata.bugs if bug.id not in self.course.drop]

    @cached_property
    def private(self) -> list[Bug]:
        return [bug for bug in self.bugs if bug.private]

    @cached_property
    def public(self) -> list[Bug]:
        return [bug for bug in self.bugs if not bug.private]

    @cached_property
    def by_rule(self) -> dict[str, list[Bug]]:
        rules = {rule: [bug for bug in self.bugs if bug.rule == rule] for rule in self.kata.rules}
        return {rule: bugs for rule, bugs in rules.items() if bugs}

    @cached_property
    def defects(self) -> list[str]:
        return [bug.id for bug in self.kata.inherited if bug.id not in self.course.drop]

    def validate(self) -> None:
        """Refuse a weight on a part in which nothing can be earned."""
        for part in self.course.weights.by_part():
            if part != "mutation" and not self._share(part, Result()).possible:
                source = "Give --bugs DIR" if part == "private" else "Drop fewer bugs"
                raise Problem(
                    f"The weight '{part}' has nothing to count. {source}, or make that weight 0."
                )

    def mark(self, result: Result | None, late: bool, override: Override | None) -> Mark:
        """Weigh a result. A part that is missing counts as 0."""
        weights = self.course.weights.by_part()
        terms = [Term(PARTS[p], w, self._share(p, result or Result())) for p, w in weights.items()]
        mean = round(sum(t.weight * t.share.percent for t in terms) / sum(weights.values()), 1)
        penalty = self.course.late_penalty if late else 0
        if not result or weights.keys() & result.unmarked:
            return Mark(terms, mean, penalty, override, whole=False, graded=False)
        return Mark(terms, mean, penalty, override, whole=True, graded=not result.message)

    def in_points(self, score: float) -> float:
        return round(score * self.points / 100, 2)

    def worth(self, bug: Bug) -> float:
        """Give the part of a score of 100 that catching a bug earns."""
        weights = self.course.weights.by_part()
        part: Part = "private" if bug in self._bugs_of("private") else "bugs"
        whole = self._share(part, Result()).possible * sum(weights.values())
        return 100 * weights.get(part, 0) * self._weight(bug) / whole if whole else 0

    def fixed(self, result: Result) -> Share:
        left = result.board.report["remaining"] if result.board else self.defects
        return Share(sum(defect not in left for defect in self.defects), len(self.defects))

    def test_first(self, result: Result) -> Share:
        orders = result.orders or {}
        return Share(sum(orders.get(d) == "test-first" for d in self.defects), len(self.defects))

    def _bugs_of(self, part: Part) -> list[Bug]:
        if self.course.weights.private is None:
            return self.bugs if part == "bugs" else []
        return self.public if part == "bugs" else self.private

    def _weight(self, bug: Bug) -> float:
        return self.course.rule_weights.get(bug.rule, 1)

    def _share(self, part: Part, result: Result) -> Share:
        if part == "defects":
            return self.fixed(result)
        if part == "test_first":
            return self.test_first(result)
        if part == "mutation":
            killed = result.mutation["killed"] if result.mutation else 0
            return Share(killed, killed + len(result.survivors))
        bugs = self._bugs_of(part)
        earned = sum(self._weight(bug) for bug in bugs if result.caught(bug.id))
        return Share(earned, sum(map(self._weight, bugs)))


def caught(result: Result, bugs: Iterable[Bug]) -> Share:
    """Count bugs, each as one."""
    found = [result.caught(bug.id) for bug in bugs]
    return Share(sum(found), len(found))
