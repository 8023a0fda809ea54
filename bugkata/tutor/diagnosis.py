"""Finding the call at which the learner's code first departs from the rules."""

import ast
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from bugkata.calls import witness
from bugkata.calls.comparer import Candidate
from bugkata.calls.operators import natural
from bugkata.calls.scenarios import Scenarios
from bugkata.calls.steps import MADE, Difference, Raised, Reply, Step, agrees, first_difference

# Reading every object's state after each call takes time, so a long test is not examined so.
_MOST_CALLS = 200
_CALLED = re.compile(r"(\w+)\(")
_SUBJECT = re.compile(r"\w+(?=\.| = )")
_TYPES = {float: "a float", str: "a string", list: "a list", tuple: "a tuple", dict: "a dict"}


class WrongCall(NamedTuple):
    sentence: str
    names: list[str]
    """The function or class that was called, and then the one that shows the result.

    The first is "" if no call is the cause, as when a test changes a list that the code has kept.
    """
    should_raise: bool = False
    lines: Sequence[str] = ()
    """The test's calls, up to the wrong one."""
    sound_readings: Sequence[str] = ()
    """The methods that still showed the state rightly after it."""
    should_refuse: bool = False
    """By the rules, it gives False."""


def called(code: str) -> str:
    """Name the function, method or class that a line calls."""
    found = _CALLED.search(code)
    return found[1] if found else ""


def readable(text: str, lines: Sequence[str]) -> str:
    """Where a test has one object, call it board and not board1."""
    names = {found[1] for line in lines if (found := MADE.match(line))}
    if len(names) != 1:
        return text
    [name] = names
    return re.sub(rf"\b{name}\b", name.rstrip("0123456789"), text)


def last_call(steps: Sequence[Step]) -> str:
    """Write the last of a test's calls as a person would."""
    call = natural(re.sub(r"^\w+ = ", "", steps[-1].code))
    return readable(call, [step.code for step in steps])


def as_people_write(steps: Sequence[Step]) -> list[str]:
    """Tidy the calls of a probe, which names every list and result: value0, list0 and so on."""
    pending, lines = "\n".join(step.code for step in steps), []
    while pending:
        line, _, pending = pending.partition("\n")
        if not (made := MADE.match(line)):
            lines.append(line)
            continue
        value, pieces = line[made.end() :], re.split(rf"\b{made[1]}\b", pending)
        uses, words = len(pieces) - 1, re.findall(r"[A-Z][a-z]+", called(value))
        if not uses:
            lines.append(value)
        elif uses == 1 and value.startswith("["):
            pending = value.join(pieces)
        else:
            name = f"{words[-1].lower()}{len(lines)}" if words else made[1]
            lines.append(f"{name} = {value}")
            pending = name.join(pieces)
    return lines


def compare(
    scenarios: Scenarios | None, steps: list[Step], replies: list[Reply]
) -> Difference | None:
    """Find the first answer to a test's calls that the rules do not allow."""
    for number, (step, (answer, _)) in enumerate(zip(steps, replies, strict=False)):
        if not agrees(step.answer, answer):
            right = with_states(scenarios, [made.code for made in steps[: number + 1]]) or [step]
            if not agrees(right[-1].answer, answer):  # Or else the rules leave it open.
                return Difference(number, "", step.answer, answer)
    return None


def answers(steps: list[Step], own: list[Step]) -> list[Reply]:
    """Give the answers that a test got from another module, for as long as it asked the same."""

    def is_alike(pair: tuple[Step, Step]) -> bool:  # A call that raises is assigned to nothing.
        return len({re.sub(r"^\w+ = ", "", step.code) for step in pair}) == 1

    return [(step.answer, ()) for _, step in takewhile(is_alike, zip(steps, own, strict=False))]


def wrong_call(
    scenarios: Scenarios | None, code: Candidate, steps: list[Step], replies: list[Reply]
) -> WrongCall | None:
    """Start from the first wrong answer, and go back to the call that left the state wrong."""
    difference = compare(scenarios, steps, replies)
    if not difference:
        return None
    lines = bearing_on_the_last([step.code for step in steps[: difference.step + 1]])
    difference = difference._replace(step=len(lines) - 1)
    sound: list[str] = []
    right = with_states(scenarios, lines)
    replayed = next(iter(code([right], 1)), []) if right else []
    if right and (origin := _origin(right, replayed)):
        difference, sound = origin, _sound_readings(right[origin.step], origin)
    names = [called(line) for line in (lines[difference.step], difference.reading) if line]
    if right and not first_difference(right, replayed):
        names = ["", *names]  # The calls alone go right, so the cause lies between them.
    sentence = readable(witness.describe(lines, difference), lines)
    should_raise = isinstance(difference.expected, Raised)
    should_refuse = difference.expected == "False" and not difference.reading
    lines = lines[: difference.step + 1]
    return WrongCall(sentence, names, should_raise, lines, sound, should_refuse)


def _sound_readings(step: Step, difference: Difference) -> list[str]:
    """Name the methods that showed a state rightly. A mere yes or no says too little to count."""
    pairs = zip(step.readings.split("\n"), step.state, strict=True)
    telling = {called(reading) for reading, answer in pairs if answer not in ("True", "False")}
    return sorted(telling - set(map(called, difference.wrong)))


def is_reading(step: Step) -> bool:
    """Tell whether a call is one of those that only show an object's state."""
    return step.code in step.readings.split("\n")


def bearing_on_the_last(lines: list[str]) -> list[str]:
    """Of a long test, keep the calls on the object that the last call is made on."""
    subject = _SUBJECT.match(lines[-1]) if len(lines) > _MOST_CALLS else None
    return [line for line in lines if not subject or re.search(rf"\b{subject[0]}\b", line)]


def with_states(scenarios: Scenarios | None, lines: list[str]) -> list[Step]:
    """Record calls afresh. Give none if they cannot stand alone, or the kata cannot read them."""
    try:
        right = scenarios.record(lines) if scenarios and len(lines) <= _MOST_CALLS else []
    except Exception:
        return []
    kinds = [step.answer.kinds[0] for step in right if isinstance(step.answer, Raised)]
    return [] if "NameError" in kinds else right


def _origin(right: list[Step], replies: list[Reply]) -> Difference | None:
    """Find the call since which the state has been wrong in what the last call asks about."""
    origin, asked = None, right[-1].code if is_reading(right[-1]) else None
    for number in reversed(range(len(right) - 1) if len(replies) == len(right) else ()):
        step, (_, state) = right[number], replies[number]
        found = first_difference([step], [(step.answer, state)])
        if not found or (asked and asked not in found.wrong):
            break
        place = step.readings.split("\n").index(reading := asked or found.reading)
        actual = [*state, ""][min(place, len(state))]
        origin = Difference(number, reading, step.state[place], actual, found.wrong)
    return origin


def untried_input(call: str, tried: Iterable[str]) -> str | None:
    """Name a kind of value in a call that no earlier call of that function has in that place."""
    seen = {kind for line in tried if called(line) == called(call) for kind in _kinds(line)}
    kinds = _kinds(call)
    for place, name in kinds:
        if (place, name) not in seen:
            has_one_argument = all(other == 0 for other, _ in kinds)
            return name if has_one_argument else f"{name} as argument {place + 1}"
    return None


def _kinds(line: str) -> list[tuple[int, str]]:
    """List the kinds of value in a line's first call, each with its argument's position."""
    try:
        call = next(node for node in ast.walk(ast.parse(line)) if isinstance(node, ast.Call))
        values = [ast.literal_eval(argument) for argument in call.args]
    except (SyntaxError, ValueError, TypeError, StopIteration):
        return []
    return [(place, kind) for place, value in enumerate(values) for kind in _kinds_of(value)]


def _kinds_of(value: object) -> list[str]:
    if value is None or isinstance(value, bool):
        return [repr(value)]
    if isinstance(value, int):
        return ["a negative number" if value < 0 else "zero" if value == 0 else "a positive number"]
    name = _TYPES.get(type(value))
    if not name:
        return []
    if isinstance(value, str | list | tuple | dict) and not value:
        return [name.replace("a ", "an empty ")]
    items = value if isinstance(value, list | tuple) else ()
    return [name, *(f"{name} that holds {kind}" for item in items for kind in _kinds_of(item))]
