"""The course file: a course's own rules for turning results into marks."""

import difflib
import tomllib
from collections.abc import Collection
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec

from bugkata.kata.manifest import Kata
from bugkata.support import files
from bugkata.support.problem import Problem

FORMAT_VERSION = 1
MARKING_DATE = date(2027, 1, 6)
"""A Wednesday, within six days of the end of a month and a year."""

Part = Literal["bugs", "private", "mutation", "defects", "test_first", "correct"]
_Weight = Annotated[float, msgspec.Meta(ge=0, le=1e6)]
_Percentage = Annotated[float, msgspec.Meta(ge=0, le=100)]
_Count = Annotated[int, msgspec.Meta(ge=0, le=1_000_000)]
_Reason = Annotated[str, msgspec.Meta(min_length=1)]


class Weights(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    bugs: _Weight = 1
    private: _Weight | None = None
    """Without a weight of their own, private bugs count among the rest."""
    mutation: _Weight = 0
    defects: _Weight = 0
    test_first: _Weight = 0
    correct: _Weight = 0

    def by_part(self) -> dict[Part, float]:
        """Give the weights that are not 0."""
        return {part: weight for part, weight in msgspec.to_builtins(self).items() if weight}


class Override(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: str | int
    score: _Percentage
    reason: _Reason


class Extension(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A learner who pays no late penalty."""

    id: str | int
    reason: _Reason


_Entry = TypeVar("_Entry", Override, Extension)


class Deal(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What `start --deal` and `--seed` were given. {id} in the seed stands for a learner's id."""

    bugs: Annotated[int, msgspec.Meta(ge=1)]
    seed: str | int


class LabRules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The rules of `serve --lab`. A count that is left out has no limit."""

    deadline: datetime | None = None
    feedback: Literal["score", "rules", "full"] = "rules"
    graded_runs: _Count | None = None
    hints: _Count | None = None
    deal: _Count = 0
    """How many bugs each learner is dealt. With 0, all get the kata's own buggy code."""
    attack: bool | None = None
    """Whether learners who have finished may attack. Left out, they may after the deadline."""
    duel: bool = False


class Course(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format_version: int = FORMAT_VERSION
    roster: str | None = None
    drop: list[str] = []
    late_penalty: _Percentage = 0
    late_penalty_per_day: _Percentage = 0
    marking_date: date = MARKING_DATE
    weights: Weights = Weights()
    rule_weights: dict[str, _Weight] = {}
    override: list[Override] = []
    extension: list[Extension] = []
    deal: Deal | None = None
    lab: LabRules = LabRules()

    def penalty(self, days_late: int) -> float:
        """Give the percentage of the mark that lateness costs."""
        if not days_late:
            return 0
        return min(self.late_penalty + self.late_penalty_per_day * days_late, 100)

    def override_for(self, *ids: str) -> Override | None:
        return _for_one_of(ids, self.override)

    def extension_for(self, *ids: str) -> Extension | None:
        return _for_one_of(ids, self.extension)


def _for_one_of(ids: Collection[str], entries: list[_Entry]) -> _Entry | None:
    return next((entry for entry in entries if str(entry.id) in filter(None, ids)), None)


def read_course(path: Path, *katas: Kata) -> Course:
    """Read a course file, and check it against the katas. The roster's path is made whole."""
    try:
        table = tomllib.loads(files.read_text(path))
        if (version := table.get("format_version")) != FORMAT_VERSION:
            raise Problem(
                f"{path} must start with `format_version = {FORMAT_VERSION}`"
                + (f", not {version!r}. If it is newer, upgrade bugkata." if version else ".")
            )
        course = msgspec.convert(table, Course)
    except tomllib.TOMLDecodeError as error:
        raise Problem(f"{path} is not valid TOML: {error}. Correct that line.") from error
    except msgspec.ValidationError as error:
        cause = str(error).replace("$.", "").replace("Object contains", "it has the")
        raise Problem(f"{path}: {cause}. docs/class.md lists the fields.") from error
    bugs = [bug.id for kata in katas for bug in kata.bugs]
    require_known(f"{path}: 'drop'", course.drop, "known bug", bugs)
    rules = [rule for kata in katas for rule in kata.rules]
    require_known(f"{path}: [rule_weights]", course.rule_weights, "rule", rules)
    ids = [str(override.id) for override in course.override]
    if twice := [number for number in ids if ids.count(number) > 1]:
        raise Problem(f"{path}: two overrides have the id '{twice[0]}'. Remove one.")
    if not 1971 <= course.marking_date.year <= 2999:
        raise Problem(f"{path}: 'marking_date' must lie between 1971 and 2999. Correct its year.")
    roster = str(path.parent / course.roster) if course.roster else None
    return msgspec.structs.replace(course, roster=roster)


def require_known(place: str, names: Collection[str], noun: str, known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(name, known, 1)
            advice = f"Did you mean '{near[0]}'?" if near else "Correct it, or remove it."
            raise Problem(f"{place} names '{name}', which is no {noun}. {advice}")
