"""The three pages: a learner's feedback, the instructor's page on a learner, and the class's."""

import statistics
from collections import Counter

from bugkata.classroom.marking.result import Result
from bugkata.classroom.reports.feedback import Detail, Feedback, misses
from bugkata.classroom.reports.gradebook import Row
from bugkata.classroom.rubric import Rubric, caught
from bugkata.results.page import render

_SHOWN = 8


def feedback_page(student: str, told: Feedback, rubric: Rubric) -> str:
    return render("classroom/feedback.html", title=student, told=told, kata=rubric.kata.title)


def appeal_page(row: Row, result: Result, rubric: Rubric) -> str:
    graded = row.status == "graded"
    broken = result.code.broken if result.code else []
    return render(
        "classroom/appeal.html",
        title=row.learner.name,
        row=row,
        result=result,
        rubric=rubric,
        rules=[
            (rule, caught(result, bugs), bugs) for rule, bugs in rubric.by_rule.items() if graded
        ],
        misses=misses(result, rubric.kata, rubric.bugs) if graded else [],
        broken=[Detail(rule.rule, rule.message or "", witness=rule.witness) for rule in broken],
    )


class Overview:
    """The class page. It keeps tallies, not results, so that it stays small."""

    def __init__(self, rubric: Rubric) -> None:
        self.rubric = rubric
        self._missed = Counter(dict.fromkeys((bug.id for bug in rubric.bugs), 0))
        self._believers = Counter[str]()
        self._examples: dict[str, str] = {}

    def add(self, result: Result) -> None:
        self._missed.update(bug for bug in result.bugs if not result.caught(bug))
        for rule, reason in result.beliefs.items():
            self._believers[rule] += 1
            example = reason.partition("\n")[2] or reason
            self._examples[rule] = min(self._examples.get(rule, example), example)

    def page(self, rows: list[Row], platform: str, notes: list[str]) -> str:
        rubric, kata, missed = self.rubric, self.rubric.kata, self._missed
        graded = [row for row in rows if row.status == "graded"]
        scores = [row.mark.score for row in graded if row.mark.score is not None]
        bands = Counter(min(int(score // 10), 9) for score in scores)
        shares = {
            rule: round(100 * statistics.mean(missed[bug.id] for bug in bugs) / len(graded))
            for rule, bugs in rubric.by_rule.items()
            if graded
        }
        hardest = sorted(rubric.bugs, key=lambda bug: -missed[bug.id])[:_SHOWN]
        beliefs = sorted(self._believers.items(), key=lambda pair: (-pair[1], pair[0]))
        return render(
            "classroom/class.html",
            title=f"The class on {kata.title}",
            rubric=rubric,
            platform=platform,
            notes=notes,
            rows=rows,
            graded=graded,
            median=statistics.median(scores or [0]),
            bands=[bands[number] for number in range(10)],
            rules=[(rule, kata.rules[rule], n) for rule, n in Counter(shares).most_common(_SHOWN)],
            bugs=[(bug.id, bug.title, missed[bug.id]) for bug in hardest],
            beliefs=[(self._belief(rule), n, self._examples[rule]) for rule, n in beliefs],
        )

    def _belief(self, rule: str) -> str:
        if not rule:
            return "A wrong test that agrees with no known bug"
        return f"Misreads the rule '{rule}': {self.rubric.kata.rules[rule]}"
