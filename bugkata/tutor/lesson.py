"""A kata's optional lesson.toml: its stages, its ideas, and the mistakes that it is about."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from bugkata.kata.manifest import Kata
from bugkata.support.fields import Fields

FILE = "lesson.toml"
# Code with no more bugs than this, as in most deals, is short enough to take in one go.
_MOST_BUGS_WITHOUT_STAGES = 5

FlawKind = Literal["patch", "file", "spoiled", "depends", "clock", "any-error"]


class Stage(NamedTuple):
    title: str
    rules: list[str]


@dataclass
class Lesson:
    stages: list[Stage] = field(default_factory=list)
    """The stages that hold a bug of the learner's code."""
    ideas: dict[str, str] = field(default_factory=dict)
    """By a bug's id, the idea of testing that finds it."""
    flaws: list[str] = field(default_factory=list)
    """The kata is not finished while a test has one of these flaws."""
    property_test: str = ""
    """In a kata that only a property can finish, the test file that is the last hint for one."""

    def stage_of(self, rule: str) -> int:
        """Number the stage that holds a rule, from 0. A rule of no stage comes after them all."""
        holding = (number for number, stage in enumerate(self.stages) if rule in stage.rules)
        return next(holding, len(self.stages))


def load(kata: Kata) -> Lesson:
    lesson, path = Lesson(), kata.folder / FILE
    if not path.is_file():
        return lesson
    fields = Fields.read(path)
    fields.allow(["format_version", "stage", "idea", "flaws", "property_test"])
    lesson.flaws = fields.items("flaws", str, [])
    lesson.property_test = fields.get("property_test", str, "")
    if unknown := [kind for kind in lesson.flaws if kind not in get_args(FlawKind)]:
        known = ", ".join(get_args(FlawKind))
        raise fields.fault("flaws", f"names '{unknown[0]}'. Choose among {known}")
    broken = [bug.rule for bug in kata.inherited]
    for stage in _tables(fields, "stage", ["title", "rules"]):
        rules = stage.items("rules", str)
        if unknown := [rule for rule in rules if rule not in kata.rules]:
            raise stage.fault("rules", f"names '{unknown[0]}'. See [rules] in kata.toml")
        if len(broken) > _MOST_BUGS_WITHOUT_STAGES and any(rule in broken for rule in rules):
            lesson.stages.append(Stage(stage.get("title", str), rules))
    for idea in _tables(fields, "idea", ["text", "bugs"]):
        lesson.ideas |= dict.fromkeys(idea.items("bugs", str), idea.get("text", str))
    return lesson


def _tables(fields: Fields, name: str, allowed: list[str]) -> list[Fields]:
    tables = []
    for number, values in enumerate(fields.items(name, dict, []), 1):
        tables.append(Fields(values, f"{fields.place}, {name} {number}"))
        tables[-1].allow(allowed)
    return tables
