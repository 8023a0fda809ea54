"""A kata's scenarios, recorded on its corrected module, and the rule that a difference breaks."""

import ast
from collections.abc import Callable, Iterable
from functools import cache, cached_property, lru_cache
from random import Random
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from bugkata.calls.player import Player, load
from bugkata.calls.steps import ANY, Difference, Raised, Step
from bugkata.support import limits


class Reference(NamedTuple):
    """What a kata holds to be right."""

    module: str
    class_name: str
    rules: tuple[str, ...]
    fixed: str
    scenarios: str
    """The source of the kata's scenarios.py."""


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
    """Find whose method a statement calls. The method is "" if it calls none."""
    match ast.parse(line).body[0]:
        case ast.Assign([ast.Name(name)], ast.Call(ast.Name(maker), args)) if maker == class_name:
            return Call(name, "__init__", list(map(ast.unparse, args)))
        case ast.Expr(ast.Call(ast.Name(builtin), [ast.Name(name)])):
            return Call(name, f"__{builtin}__", [])
        case ast.Expr(value) | ast.Assign(value=value):
            match value:
                case ast.Call(ast.Attribute(ast.Name(name), method), args):
                    return Call(name, method, list(map(ast.unparse, args)))
    return Call("", "", [])


@cache
def readings_of(name: str, calls: tuple[str, ...]) -> str:
    return "\n".join(f"{name}.{call}" for call in calls)


class Scenarios:
    def __init__(self, reference: Reference) -> None:
        self.reference = reference
        self.fixed = load(reference.module, compiled(reference.module, reference.fixed))
        self.subject: type = getattr(self.fixed, reference.class_name)
        self._supplied: Any = load("scenarios", compiled("scenarios", reference.scenarios))
        self.observe: Callable[[Any], list[str]] = self._supplied.observe
        self.left_open: set[str] = getattr(self._supplied, "RESULT_LEFT_OPEN", set())
        self._player = Player(self.fixed)

    @cached_property
    def lines(self) -> list[list[str]]:
        return list(self._supplied.scenarios(self.fixed, Random(0)))

    @cached_property
    def recordings(self) -> list[list[Step]]:
        return list(map(self.record, self.lines))

    def record(self, lines: Iterable[str]) -> list[Step]:
        """Run statements on the corrected module, and look at every variable after each."""
        player, steps = self._player, []
        player.next_scenario()
        with player.timed(limits.TEST_SECONDS):
            for line in lines:
                answer = player.play(line)
                if self.is_left_open(line) and not isinstance(answer, Raised):
                    answer = ANY
                readings = "\n".join(filter(None, map(self._readings, list(player.scope.items()))))
                steps.append(Step(line, answer, _shared(readings), player.read(readings)))
                _require_answers(steps[-1])
        return steps

    def is_left_open(self, line: str) -> bool:
        return any(f".{method}(" in line for method in self.left_open)

    def rule(self, lines: list[str], difference: Difference) -> str:
        """Ask the kata which rule a difference breaks."""
        player = self._player
        player.next_scenario()
        player.replies(Step(line, "") for line in lines[: difference.step])
        call = shape(lines[difference.step], self.reference.class_name)
        owners = {reading.partition(".")[0] for reading in difference.wrong}
        wrong = [reading.partition(".")[2] for reading in difference.wrong]
        if owners - {call.subject} or not call.method:
            return str(self._supplied.rule("", (), None, wrong))
        args = tuple(_value(argument, player) for argument in call.arguments)
        before = None if call.method == "__init__" else player.scope.get(call.subject)
        return str(self._supplied.rule(call.method, args, before, wrong))

    def _readings(self, variable: tuple[str, object]) -> str:
        name, value = variable
        if isinstance(value, self.subject):
            return readings_of(name, tuple(self.observe(value)))
        return "" if name == "__builtins__" or isinstance(value, ModuleType) else name


def _require_answers(step: Step) -> None:
    if Raised in map(type, step.state):
        for reading, answer in zip(step.readings.split("\n"), step.state, strict=True):
            if isinstance(answer, Raised):
                raise ValueError(f"observe asks for {reading}, which raises {answer.kinds[0]}")


@cache
def _shared(readings: str) -> str:
    return readings


def _value(expression: str, player: Player) -> object:
    try:
        return eval(expression, player.scope)
    except Exception as error:
        return error
