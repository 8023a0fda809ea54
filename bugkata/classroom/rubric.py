"""Working out a mark from a result, by the course's rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import msgspec

from bugkata.classroom.course import Course, Extension, Override, Part
from bugkata.classroom.marking.result import CheckedCode, Result
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.support.feedback import Feedback
from bugkata.support.problem import Problem
from bugkata.support.terminal import percent

PARTS: dict[Part, str] = {
    "bugs": "Known bugs caught",
    "private": "Private bugs caught",
    "mutation": "Mutants killed",
    "defects": "Bugs fixed in the code",
    "test_first": "Bugs tested before their fix",
    "correct": "Rules that the code keeps",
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
    days_late: int
    """It is 0 unless the penalty is by the day."""
    late_penalty: float
    override: Override | None
    extension: Extension | None
    """The extension that spared a late learner the penalty."""
    whole: bool
    """Every part that has a weight was marked to its end."""
    graded: bool
    """It is whole, and the suite could be graded."""

    @property
    def penalised(self) -> float:
        return round(self.mean * (100 - self.late_penalty) / 100, 1)

    @property
    def score(self) -> float | None:
        """None where only a person can decide."""
        if self.override:
            return self.override.score
        return self.penalised if self.whole else None

    @property
    def counts(self) -> bool:
        """It is fit to go to the platform."""
        return bool(self.override) or self.graded


@dataclass(frozen=True)
class Rubric:
    """All that a mark and its feedback depend on, apart from the result."""

    kata: Kata
    course: Course
    feedback: Feedback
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
    def before_drops(self) -> "Rubric":
        return replace(self, course=msgspec.structs.replace(self.course, drop=[]))

    def handed_out(self, result: Result) -> list[str]:
        """List the bugs that count, of those that the learner's code started with."""
        usual = [bug.id for bug in self.kata.inherited]
        ids = usual if result.dealt is None else result.dealt
        return [bug for bug in ids if bug not in self.course.drop]

    def validate(self) -> None:
        """Refuse a weight on a part in which nothing can be earned."""
        is_dealt = self.course.deal or self.course.lab.deal
        sample = Result(dealt=[bug.id for bug in self.public] if is_dealt else None)
        for part in self.course.weights.by_part():
            if part != "mutation" and not self._share(part, sample).possible:
                if part == "private" and not self.before_drops.private:
                    remedy = "Give --bugs DIR"
                elif part in ("defects", "test_first") and not (is_dealt or self.kata.inherited):
                    remedy = "Put a bug into the code that learners start from"
                else:
                    remedy = "Drop fewer bugs"
                raise Problem(
                    f"The weight '{part}' has nothing to count. {remedy}, or make that weight 0."
                )

    def mark(self, result: Result | None, days_late: int = 0, ids: Sequence[str] = ()) -> Mark:
        """Weigh the result of the learner with these ids. A part that is missing counts as 0."""
        found, weights = result or Result(), self.course.weights.by_part()
        if not self.handed_out(found):  # All that this learner was dealt has been dropped.
            weights = {p: w for p, w in weights.items() if p not in ("defects", "test_first")}
        terms = [Term(PARTS[p], w, self._share(p, found)) for p, w in weights.items()]
        total = sum(term.weight * term.share.percent for term in terms)
        extension = self.course.extension_for(*ids) if days_late else None
        whole = bool(result and terms) and not weights.keys() & found.unmarked
        return Mark(
            terms=terms,
            mean=round(total / sum(weights.values()), 1) if terms else 0,
            days_late=days_late if self.course.late_penalty_per_day else 0,
            late_penalty=0 if extension else self.course.penalty(days_late),
            override=self.course.override_for(*ids),
            extension=extension,
            whole=whole,
            graded=whole and not found.message,
        )

    def in_points(self, score: float) -> float:
        return round(score * self.points / 100, 2)

    def worth(self, bug: Bug) -> float:
        """Give the part of a score of 100 that catching a bug earns."""
        weights = self.course.weights.by_part()
        part: Part = "private" if bug in self._bugs_of("private") else "bugs"
        whole = self._share(part, Result()).possible * sum(weights.values())
        return 100 * weights.get(part, 0) * self._weight(bug) / whole if whole else 0

    def fixed(self, result: Result) -> Share:
        bugs, code = self.handed_out(result), result.code
        left = code.remaining if code and "defects" not in result.unmarked else bugs
        return Share(sum(bug not in left for bug in bugs), len(bugs))

    def test_first(self, result: Result) -> Share:
        bugs, orders = self.handed_out(result), result.orders or {}
        return Share(sum(orders.get(bug) == "test-first" for bug in bugs), len(bugs))

    def kept(self, result: Result) -> Share:
        code = result.code or CheckedCode()
        return Share(len(code.kept), len(self.kata.rules) - len(code.unchecked))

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
        if part == "correct":
            return self.kept(result)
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
