"""The duel's record: the bugs that learners have entered, and which suites each one escaped."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from bugkata.classroom.lab.store import Store, Version
from bugkata.kata.manifest import Kata
from bugkata.support import files

# Every bug beside every classmate's suite, with the result of an earlier try if there is one.
_PAIRS = """
    FROM duel_bugs AS bug
    JOIN learners AS author ON author.number = bug.learner AND author.is_enrolled
    JOIN duel_suites AS suite ON suite.kata = bug.kata AND suite.learner != bug.learner
    JOIN learners AS classmate ON classmate.number = suite.learner AND classmate.is_enrolled
    LEFT JOIN duel_results AS result ON result.bug = bug.number AND result.learner = suite.learner
    WHERE bug.kata = ?"""
_IS_DUE = "result.digest IS NOT suite.digest"


class DuelBug(msgspec.Struct):
    rule: str
    """The rule that it breaks, by the kata's own check."""
    correct: dict[str, str]
    """Its author's finished code, by file."""
    changed: dict[str, str]


class Score(NamedTuple):
    bug: int
    author: int
    rule: str
    escaped: int
    tried: int
    """How many suites have given a result."""
    due: int
    """How many have yet to be tried, or have changed since."""


class DueSuite(NamedTuple):
    learner: int
    version: int
    digest: str
    bugs: list[int]


class Duel:
    """The duel in one kata. Those who have left the roster take no part."""

    def __init__(self, store: Store, kata: Kata) -> None:
        self._db, self._kata = store.db, kata

    def enter_bug(self, learner: int, bug: DuelBug) -> None:
        with self._db:
            self._db.execute(
                "INSERT INTO duel_bugs (learner, kata, rule, json) VALUES (?, ?, ?, ?)",
                [learner, self._kata.name, bug.rule, msgspec.json.encode(bug)],
            )

    def enter_suite(self, version: Version) -> None:
        """From now on, the tests in this version stand for their learner."""
        tests = [text for name, text in version.files.items() if name not in self._kata.file_names]
        row = [version.learner, version.kata, version.number, files.digest(*tests)]
        with self._db:
            self._db.execute("REPLACE INTO duel_suites VALUES (?, ?, ?, ?)", row)

    def bug(self, number: int) -> DuelBug:
        [json] = self._db.execute(
            "SELECT json FROM duel_bugs WHERE number = ?", [number]
        ).fetchone()
        return msgspec.json.decode(json, type=DuelBug)

    def untried(self) -> list[DueSuite]:
        """List the suites that some bug has never met, the earliest bug's first."""
        return self._due("result.digest IS NULL")

    def changed(self) -> list[DueSuite]:
        """List the suites that have changed since some bug met them."""
        return self._due("result.digest != suite.digest")

    def _due(self, condition: str) -> list[DueSuite]:
        rows = self._db.execute(
            f"SELECT suite.learner, suite.version, suite.digest, bug.number {_PAIRS} "
            f"AND {condition} ORDER BY bug.number, result.rowid",
            [self._kata.name],
        )
        suites: dict[int, DueSuite] = {}
        for learner, version, digest, bug in rows:
            suites.setdefault(learner, DueSuite(learner, version, digest, [])).bugs.append(bug)
        return list(suites.values())

    def put_results(self, suite: DueSuite, escapes: Mapping[int, bool | None]) -> None:
        """`escapes` is by bug. None means that the try gave no result."""
        rows = [[bug, suite.learner, suite.digest, escaped] for bug, escaped in escapes.items()]
        with self._db:
            self._db.executemany("REPLACE INTO duel_results VALUES (?, ?, ?, ?)", rows)

    def scores_of(self, author: int) -> list[Score]:
        """Score a learner's bugs, in the order of their entry."""
        entered = self._db.execute(
            "SELECT number, rule FROM duel_bugs WHERE kata = ? AND learner = ? ORDER BY number",
            [self._kata.name, author],
        ).fetchall()
        scores = {score.bug: score for score in self._scores("AND bug.learner = ?", author)}
        return [scores.get(bug, Score(bug, author, rule, 0, 0, 0)) for bug, rule in entered]

    def best(self) -> list[Score]:
        """Rank the bugs that escape some suite."""
        scores = [score for score in self._scores("") if score.escaped]
        return sorted(scores, key=lambda score: (-score.escaped, score.bug))

    def against(self, learner: int) -> list[tuple[str, bool]]:
        """Give the rule of each bug that was tried on a learner's suite, and whether it escaped."""
        rows = self._db.execute(
            f"SELECT bug.rule, result.escaped {_PAIRS} "
            "AND suite.learner = ? AND result.escaped IS NOT NULL",
            [self._kata.name, learner],
        )
        return [(rule, bool(escaped)) for rule, escaped in rows]

    def _scores(self, condition: str, *values: object) -> list[Score]:
        rows = self._db.execute(
            "SELECT bug.number, bug.learner, bug.rule, ifnull(sum(result.escaped), 0), "
            f"count(result.escaped), sum({_IS_DUE}) {_PAIRS} {condition} GROUP BY bug.number",
            [self._kata.name, *values],
        )
        return [Score(*row) for row in rows]
