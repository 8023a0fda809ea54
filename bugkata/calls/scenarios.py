"""A kata's scenarios, recorded on its correct code, and the rule that a difference breaks."""

import ast
import builtins
import re
import sys
import traceback
from collections.abc import Collection, Iterable
from functools import cache, cached_property, lru_cache
from random import Random
from types import CodeType, ModuleType, TracebackType
from typing import NamedTuple

from msgspec.structs import replace

from bugkata.calls.player import Player, load, provide
from bugkata.calls.steps import ANY, Answer, Difference, Raised, Step
from bugkata.calls.witness import nameable
from bugkata.support import cache as stored
from bugkata.support import limits
from bugkata.support.problem import Problem


class Reference(NamedTuple):
    """What a kata holds to be right."""

    module: str
    class_name: str
    """The class that `observe` looks at, or "" for all of the module's classes."""
    rules: tuple[str, ...]
    fixed: str
    scenarios: str
    """The source of the kata's scenarios.py, or "" if it has none."""
    given: tuple[tuple[str, str], ...] = ()
    """The name and the text of each file that the module may import."""


class Call(NamedTuple):
    """The shape of a statement."""

    subject: str
    method: str
    arguments: list[str]


@lru_cache(maxsize=8)
def compiled(name: str, source: str) -> CodeType:
    return compile(source, f"{name}.py", "exec", dont_inherit=True)


@lru_cache(maxsize=50_000)
def shape(line: str, class_name: str) -> Call:
    """Find which function a statement calls, or whose method. The name is "" if neither."""

    def is_special(name: str) -> bool:
        """Tell whether `name(box)` calls a method of the box, as `len` does."""
        return bool(class_name) or hasattr(builtins, name)

    match ast.parse(line).body[0]:
        case ast.Assign([ast.Name(name)], ast.Call(ast.Name(maker), args)) if maker == class_name:
            return Call(name, "__init__", list(map(ast.unparse, args)))
        case ast.Expr(ast.Call(ast.Name(function), [ast.Name(name)])) if is_special(function):
            return Call(name, f"__{function}__", [])
        case ast.Expr(value) | ast.Assign(value=value):
            match value:
                case ast.Call(ast.Attribute(ast.Name(name), method), args):
                    return Call(name, method, list(map(ast.unparse, args)))
                case ast.Call(ast.Name(function), args) if not is_special(function):
                    return Call("", function, list(map(ast.unparse, args)))
    return Call("", "", [])


@lru_cache(maxsize=50_000)
def called(line: str) -> tuple[str, str]:
    """Give the object that a statement uses, if any, and the function or attribute."""
    found = re.match(r"(?:\w+ = )?(?:list\()?(?:test\d+\.)?(\w+)(?:\[.*?\])*(?:\.(\w+))?", line)
    return ((found[1], found[2]) if found[2] else ("", found[1])) if found else ("", "")


def rule_of_call(line: str, rules: Collection[str]) -> str:
    """Find the rule that is named after what a statement calls, or else give that name."""
    owner, name = called(line)
    stem = owner.rstrip("0123456789_").lower()
    for rule in rules:
        kind, _, method = rule.rpartition("-")
        if stem and method == name and kind.lower().endswith(stem):
            return rule
    spellings = [name, name.replace("_", "-"), name.lower()]
    spellings += [rule for rule in rules if stem and rule.lower().endswith(stem)]
    return next((spelling for spelling in spellings if spelling in rules), name)


@cache
def readings_of(name: str, calls: tuple[str, ...]) -> str:
    return "\n".join(f"{name}.{call}" for call in calls)


class OpenAnswers:
    """What a kata's scenarios.py says of how closely an answer must match."""

    def __init__(self, supplied: ModuleType) -> None:
        self._result, self._kind, self._message = (
            re.compile("|".join(rf"\b{re.escape(name)}\(" for name in names) or "(?!)").search
            for setting in ("RESULT_LEFT_OPEN", "ERROR_CLASS_LEFT_OPEN", "ERROR_MESSAGE_MATTERS")
            for names in [getattr(supplied, setting, ())]
        )

    def demanded(self, line: str, answer: Answer, defined: Collection[str]) -> Answer:
        """Give what the rules ask for, of the correct code's answer to a statement."""
        if not isinstance(answer, Raised):
            return ANY if self._result(line) else answer
        kinds = answer.kinds[-2:] if self._kind(line) else answer.kinds  # Up from Exception.
        return nameable(replace(answer, kinds=kinds, worded=bool(self._message(line))), defined)


class Scenarios:
    def __init__(self, reference: Reference, cached: bool = False) -> None:
        """Only the command may use the cache. The file is larger than a child may write."""
        self.reference, self._cached = reference, cached
        provide(reference.given)
        self.fixed = load(reference.module, compiled(reference.module, reference.fixed))
        self._player = Player(self.fixed)
        named = reference.class_name and getattr(self.fixed, reference.class_name)
        self.subjects: tuple[type, ...] = (named,) if named else tuple(self._player.names.classes)
        with _Blame():
            self._supplied = load("scenarios", compiled("scenarios", reference.scenarios))
            self._open_answers = OpenAnswers(self._supplied)

    @cached_property
    def lines(self) -> list[list[str]]:
        return [[step.code for step in steps] for steps in self.recordings]

    @cached_property
    def recordings(self) -> list[list[Step]]:
        if not self.reference.scenarios:
            return []
        if not self._cached:
            return self._record_all()
        subject, inputs = f"scenarios of {self.reference.module}", f"{sys.version} {self.reference}"
        made = stored.remembered(subject, inputs, list[list[Step]], self._record_all)
        return [[replace(s, readings=_shared(s.readings)) for s in steps] for steps in made]

    def _record_all(self) -> list[list[Step]]:
        with _Blame():
            made = [
                list(statements) for statements in self._supplied.scenarios(self.fixed, Random(0))
            ]
        for line in dict.fromkeys(line for lines in made for line in lines):
            if not isinstance(line, str) or len(line) < 2:
                raise self._fault(
                    "scenarios", f"yields {line!r} as a statement. Yield lists of text"
                )
        return list(map(self.record, made))

    def record(self, lines: Iterable[str]) -> list[Step]:
        """Run statements on the correct code, and look at every variable after each."""
        player, steps = self._player, []
        player.next_scenario()
        with player.timed(limits.TEST_SECONDS), _Blame():
            for line in lines:
                answer = self._open_answers.demanded(line, player.play(line), player.names.defined)
                readings = "\n".join(filter(None, map(self._readings, list(player.scope.items()))))
                steps.append(Step(line, answer, _shared(readings), player.read(readings)))
                self._require_answers(steps[-1])
        return steps

    def rule(self, lines: list[str], difference: Difference) -> str:
        """Ask the kata which rule a difference breaks, or take the one named for the call."""
        if not hasattr(self._supplied, "rule"):
            return rule_of_call(lines[difference.step], self.reference.rules)
        player = self._player
        player.next_scenario()
        player.replies(Step(line, "") for line in lines[: difference.step])
        call = shape(lines[difference.step], self.reference.class_name)
        owners = {reading.partition(".")[0] for reading in difference.wrong}
        wrong = [reading.partition(".")[2] for reading in difference.wrong]
        with _Blame():
            if (call.subject and owners - {call.subject}) or not call.method:
                return str(self._supplied.rule("", (), None, wrong))
            args = tuple(_value(argument, player) for argument in call.arguments)
            before = None if call.method == "__init__" else player.scope.get(call.subject)
            return str(self._supplied.rule(call.method, args, before, wrong))

    def _readings(self, variable: tuple[str, object]) -> str:
        name, value = variable
        if isinstance(value, self.subjects) and hasattr(self._supplied, "observe"):
            return readings_of(name, tuple(self._supplied.observe(value)))
        return "" if name == "__builtins__" or isinstance(value, ModuleType) else name

    def _require_answers(self, step: Step) -> None:
        if Raised in map(type, step.state):
            for reading, answer in zip(step.readings.split("\n"), step.state, strict=True):
                if isinstance(answer, Raised):
                    error = f"{answer.kinds[0]} ({answer.message[:200]})"
                    complaint = f"asks for {reading}, which raises {error} after {step.code}"
                    raise self._fault("observe", f"{complaint}. Leave that call out")

    def _fault(self, function: str, complaint: str) -> Problem:
        code = getattr(getattr(self._supplied, function), "__code__", None)
        return Problem(
            f"scenarios.py, line {code.co_firstlineno if code else 1}: {function} {complaint}."
        )


class _Blame:
    """Turns an error in scenarios.py into a message that names its line."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if not isinstance(error, Exception) or isinstance(error, Problem):
            return
        frames = [
            frame for frame in traceback.extract_tb(trace) if frame.filename == "scenarios.py"
        ]
        place = "scenarios.py:"
        if frames:
            place = f"scenarios.py, line {frames[-1].lineno}: {frames[-1].name} raises"
        elif isinstance(error, SyntaxError) and error.filename == "scenarios.py":
            place = f"scenarios.py, line {error.lineno}:"
        elif isinstance(error, SyntaxError):
            place = f"scenarios.py gives the statement {(error.text or '').strip()!r}, which has a"
        raise Problem(f"{place} {type(error).__name__}: {error}. Correct that.") from error


@cache
def _shared(readings: str) -> str:
    return readings


def _value(expression: str, player: Player) -> object:
    try:
        return eval(expression, player.scope)
    except Exception as error:
        return error
