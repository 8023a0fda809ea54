"""Hints that go one step further each time: the idea, then the place, then a test."""

from pathlib import Path
from typing import NamedTuple

from bugkata.grade.grading import BugResult
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.kata.witnesses import is_whole_file
from bugkata.support import files
from bugkata.tutor import record

PROPERTY = "property"
"""The key of the hints that lead to a property."""

# The ladders whose keys start like this give a whole test as their third hint.
_ENDING_IN_A_TEST = ("bug ", "rest of ", "fault ", "mutant ", PROPERTY)
_WHOLE_TEST = 3
_CHECK_EVERYTHING = "A test notices only what it asserts. Check all that a rule promises."
_CHECK_NEIGHBOURS = "After a fix, test the cases around the one that you made it for."


class Hint(NamedTuple):
    text: str
    code: str = ""
    is_stock: bool = False
    """It is the same for every learner and kata, so it gives nothing away."""


class Ladder(NamedTuple):
    key: str
    """What the hints are counted under."""
    hints: list[Hint]


_BY_HAND = Hint(
    "Work out the test's calls on paper from SPEC.md. Then follow them through your code, line by "
    "line, and find the first place where the two differ.",
    is_stock=True,
)
_FROM_THE_RULES = Hint(
    "Take each expected value from SPEC.md, never from what your code answers.", is_stock=True
)
_AFTER_A_CRASH = Hint(
    "An error stops the test, not a comparison. Check what it gives the code, against SPEC.md.",
    is_stock=True,
)
_LOOP = Hint(
    "Each pass through a loop must bring its end nearer, whichever branch it takes.", is_stock=True
)


def for_bug(kata: Kata, missed: BugResult, general: str | None) -> Ladder:
    """Lead to a test of a known bug, from the `general` idea of testing that finds it.

    Its author's last hint is the place, and the rest lead up to that.
    """
    bug = missed.bug
    *ideas, place = bug.hints
    if general:
        ideas.insert(0, general)
    if missed.miss == "not-asserted":
        ideas = [_CHECK_EVERYTHING]
        place = f"A test of yours gets this far, and must check the result exactly: {place}"
    hints = [Hint("\n".join(ideas) or _CHECK_EVERYTHING), Hint(f"{_rule(kata, bug.rule)}\n{place}")]
    if bug.witness:
        hints.append(_test(kata, bug.id, bug.witness))
    return Ladder(f"bug {bug.id}", hints)


def for_property(kata: Kata, bug: Bug, test_file: str) -> Ladder:
    """Lead to a property that catches a bug."""
    idea = "Read a rule, and ask what it promises of every answer, whatever the input is."
    place = f"{_rule(kata, bug.rule)}\n{bug.hints[-1]}"
    return Ladder(PROPERTY, [Hint(idea), Hint(place), Hint("Add this to your tests:", test_file)])


def for_rest_of_bug(kata: Kata, bug: Bug, wrong_call: str) -> Ladder:
    """Lead to the part of a bug that the learner's test of it does not show."""
    idea = "One example does not prove a rule. Try one input of each kind that the rule names."
    hints = [Hint(idea), Hint(f"{_rule(kata, bug.rule)}\n{wrong_call}".rstrip())]
    if bug.probe:
        hints.append(_test(kata, f"{bug.id}_in_full", bug.probe))
    return Ladder(f"rest of {bug.id}", hints)


def for_witness(kata: Kata, key: str, rule: str, witness: str) -> Ladder:
    """Lead to a test that bugkata has worked out, for a mutant or a bug of the learner's making."""
    idea = _CHECK_EVERYTHING if key.startswith("mutant ") else _CHECK_NEIGHBOURS
    hints = [Hint(f"{idea}\n{_rule(kata, rule)}" if rule else idea)]
    if witness and is_whole_file(witness):
        hints.append(
            Hint("Try each kind of input that the rule names, and the edges between them.")
        )
    elif witness:
        start = next(line for line in witness.splitlines() if not line.startswith("with "))
        hints.append(Hint("Start from this:", start.strip().removeprefix("assert ")))
    if witness:
        hints.append(_test(kata, f"{rule}_{files.digest(witness)[:4]}", witness))
    return Ladder(key, hints)


def for_red_test(kata: Kata, test: str, bugs: list[Bug]) -> Ladder:
    """Help to fix the code. `bugs` are those that the test catches, if they may be named."""
    rules = [_rule(kata, rule) for rule in dict.fromkeys(bug.rule for bug in bugs)]
    if len(rules) > 1:
        rules.insert(0, "This test runs into bugs in several rules, so it may take several fixes.")
    hints = [Hint("\n".join(rules)), _BY_HAND] if rules else [_BY_HAND]
    if len(bugs) == 1:
        hints.append(Hint(f"The bug: {bugs[0].title}"))
    return Ladder(f"red {test}", hints)


def for_wrong_test(kata: Kata, test: str, rule: str | None, has_crashed: bool) -> Ladder:
    hints = [Hint(_rule(kata, rule))] if rule else []
    return Ladder(f"invalid {test}", [*hints, _AFTER_A_CRASH if has_crashed else _FROM_THE_RULES])


def for_hang() -> Ladder:
    return Ladder("hang", [_LOOP])


def take(ladder: Ladder, path: Path) -> int:
    """Give the number of the next hint, from 1, and note in the record that it was given."""
    kept = record.read(path)
    number = min(kept.taken.get(ladder.key, 0) + 1, len(ladder.hints))
    kept.taken[ladder.key] = number
    record.write(path, kept)
    return number


def count_full(taken: dict[str, int]) -> int:
    """Count the hints that gave away a whole test."""
    return sum(key.startswith(_ENDING_IN_A_TEST) and n >= _WHOLE_TEST for key, n in taken.items())


def gave_test(taken: dict[str, int], bug: Bug, is_property: bool) -> bool:
    """Tell whether a hint gave away a whole test of a bug: a property, or else an example."""
    keys = [PROPERTY] if is_property else [f"bug {bug.id}", f"rest of {bug.id}"]
    return any(taken.get(key, 0) >= _WHOLE_TEST for key in keys)


def _rule(kata: Kata, rule: str) -> str:
    return f"Read the rule '{rule}' in SPEC.md: {kata.rules.get(rule, '')}"


def _test(kata: Kata, name: str, body: str) -> Hint:
    return Hint("This test shows it. Add it to your tests:", kata.test_file(name, body))
