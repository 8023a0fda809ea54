"""The class page: what the class as a whole missed and believed."""

import statistics
from collections import Counter

from bugkata.classroom.marking import Data
from bugkata.kata.manifest import Kata
from bugkata.report.html import render

_SHOWN = 10


class Overview:
    """Keeps tallies rather than results, so that its size does not grow with the class."""

    def __init__(self, kata: Kata) -> None:
        self.kata = kata
        self._missed = Counter(dict.fromkeys((bug.id for bug in kata.bugs), 0))
        self._believers = Counter[str]()
        self._examples: dict[str, str] = {}

    def add(self, result: Data) -> None:
        self._missed.update(result["missed"])
        for rule, reason in result["beliefs"].items():
            self._believers[rule] += 1
            example = reason.partition("\n")[2]
            self._examples[rule] = min(self._examples.get(rule, example), example)

    def page(self, rows: list[Data]) -> str:
        kata, missed = self.kata, self._missed
        scores = [row["score"] for row in rows if row["status"] == "graded"]
        bands = Counter(min(int(score // 10), 9) for score in scores)
        shares = {
            rule: round(100 * statistics.mean(counts) / len(scores))
            for rule in kata.rules
            if scores and (counts := [missed[bug.id] for bug in kata.bugs if bug.rule == rule])
        }
        titles = {bug.id: bug.title for bug in kata.bugs}
        beliefs = sorted(self._believers.items(), key=lambda pair: (-pair[1], pair[0]))
        return render(
            "class.html",
            title=f"The class on {kata.title}",
            rows=rows,
            median=statistics.median(scores or [0]),
            bands=[
                (f"{10 * n} to {10 * n + 9.9 if n < 9 else 100}", "", bands[n]) for n in range(10)
            ],
            rules=[(rule, kata.rules[rule], n) for rule, n in Counter(shares).most_common(_SHOWN)],
            bugs=[(bug, titles[bug], n) for bug, n in missed.most_common(_SHOWN)],
            beliefs=[(self._belief(rule), n, self._examples[rule]) for rule, n in beliefs],
        )

    def _belief(self, rule: str) -> str:
        if not rule:
            return "A wrong test that agrees with no known bug"
        return f"Misreads the rule '{rule}': {self.kata.rules[rule]}"
