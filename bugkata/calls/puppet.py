"""Giving a test the answers of a module that ran somewhere else.

The corrected module makes each call, and where the other module's answer was different, the test
gets that one. So a suite can judge a learner's module without ever sharing a process with it.
"""

import ast
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, MappingView
from itertools import islice
from types import GeneratorType, ModuleType
from typing import Any

from bugkata.calls.player import Player, mutables
from bugkata.calls.rebuilding import Rebuilder
from bugkata.calls.recorder import Recorder, TooManyCalls, Writer
from bugkata.calls.steps import HANG, Answer, Cues, Raised, Step, hangs
from bugkata.support import limits

_NEXT = re.compile(r"(?:\w+ = )?next\((\w+)\)")
_INDEXED = re.compile(r"(\w+)\[\d")
_BY_FUNCTION = ("bool", "float", "hash", "int", "iter", "len", "next", "reversed")


class Puppet(Recorder):
    def __init__(self, script: dict[str, Cues], vet: Callable[[str], None], hidden: str) -> None:
        """The script has cues for each test, and under "" for collection and for constants."""
        super().__init__(vet, hidden)
        self._script, self._cues, self._made = script, script.get("", {}), Counter[str]()

    def attach(self, module: ModuleType) -> None:
        super().attach(module)
        cues, rebuilder = self._script.get("", {}), Rebuilder(self.names)

        def read(_: object, name: str) -> object:
            """Show tests the other module's constants, while this one's code keeps its own."""
            value, cue = ModuleType.__getattribute__(module, name), cues.get((name, 0))
            if cue and isinstance(cue.answer, Raised):
                raise AttributeError(name)
            return rebuilder.value(str(cue.answer), value) if cue else value

        module.__class__ = type("module", (ModuleType,), {"__getattribute__": read})

    def turn_to(self, key: str) -> None:
        self._cues, self._made = self._script.get(key, {}), Counter()

    def _recorded(
        self, function: Callable[..., Any], write: Writer, args: tuple[Any, ...], keywords: Any
    ) -> Any:
        given = [(each, self.names.loosely(each)) for each in mutables([*args, *keywords.values()])]
        try:
            result = super()._recorded(function, write, args, keywords)
        except Exception:
            if not (cue := self._cue(given)):
                raise
            result = None
        else:
            if not (cue := self._cue(given)):
                return result
        if hangs(cue.answer):
            raise TooManyCalls
        if isinstance(cue.answer, Raised):
            raise Rebuilder(self.names).error(cue.answer)
        if getattr(function, "__name__", "") == "__init__":
            return None
        if cue.answer == "<generator>" and type(result) in (list, tuple):
            return iter(result)
        is_iterable = type(result) is GeneratorType and cue.answer.startswith(("[", "(", "range("))
        if is_iterable or cue.answer == self.steps[-1].answer:
            return result
        return Rebuilder(self.names).value(cue.answer, result)

    def _cue(self, given: list[tuple[Any, str]]) -> Step | None:
        """Find the cue for the last call, and leave its arguments as the other module left them."""
        code = self.steps[-1].code
        cue = self._cues.get((code, self._made[code]))
        self._made[code] += 1
        if cue and cue.changed != self.steps[-1].changed:
            for value, before in given:
                now = Rebuilder(self.names).value(dict(cue.changed).get(before, before), value)
                if type(now) is type(value):
                    value.clear()
                    (value.extend if type(value) is list else value.update)(now)
        return cue


class Respondent(Player):
    """Answers calls that were recorded on another module, which may be built in another way."""

    def __init__(self, module: ModuleType) -> None:
        super().__init__(module, exact=True)

    def respond(self, code: str) -> Step:
        if found := _NEXT.fullmatch(code):  # A list will do in place of a generator.
            self.play(f"{found[1]} = iter({found[1]})")
        for name in _INDEXED.findall(code):  # And a generator in place of a list.
            if isinstance(self.scope.get(name), Iterator):
                self.play(f"{name} = list({name})")
        answer = self.play(code)
        if _is_declined(answer) and (plain := _by_operator(code)):
            answer = self.play(plain)
        return Step(code, answer, changed=self.changed)

    def play(self, code: str) -> Answer:
        try:
            return super().play(code)
        except Exception as error:  # It came from an iterator, as its values were listed.
            return self.names.raised(error)

    def _answer(self, box: list[object], target: str) -> str:
        if isinstance(box[0], MappingView):
            return super()._answer([list(box[0])], target)  # type: ignore[call-overload]
        if not isinstance(box[0], Iterator) or type(box[0]) in self.names.classes:
            return super()._answer(box, target)
        if target:
            return "<generator>"
        return f"iter({super()._answer([list(islice(box[0], limits.VALUE_CHARACTERS))], '')})"


def responses(
    module: ModuleType,
    tests: Iterable[Iterable[str]],
    begin: Callable[[float], None],
    seconds: float = limits.TEST_SECONDS,
) -> Iterator[list[Step]]:
    """Make the calls of a suite's collection and of each test, up to the first that hangs."""
    respondent = Respondent(module)
    for number, lines in enumerate(tests):
        begin(2 * limits.TEST_SECONDS)
        respondent.next_test(number)
        steps: list[Step] = []
        with respondent.timed(seconds) as timer:
            for line in lines:
                steps.append(Step(line, Raised((HANG,), "")))
                steps[-1] = respondent.respond(line)
                if timer.rang:
                    break
        yield steps
        if timer.rang:
            return


def _is_declined(answer: Answer) -> bool:
    is_missing = isinstance(answer, Raised) and answer.kinds[0] == "AttributeError"
    return is_missing or answer == "NotImplemented"


def _by_operator(code: str) -> str | None:
    """Write `a.__gt__(b)` so that Python may find another way to do it, as it does for `a > b`."""
    match statement := ast.parse(code).body[0]:
        case (
            ast.Expr(ast.Call(ast.Attribute(owner, name)) as call)
            | ast.Assign(value=ast.Call(ast.Attribute(owner, name)) as call)
        ) if name.startswith("__"):
            name = name.strip("_")
            if name in _BY_FUNCTION:
                call.func, call.args = ast.Name(name), [owner]
            elif hasattr(operator, f"__{name}__"):
                call.func, call.args = ast.Name(f"operator.__{name}__"), [owner, *call.args]
            elif hasattr(operator, f"__{name[1:]}__"):
                call.func, call.args = ast.Name(f"operator.__{name[1:]}__"), [*call.args, owner]
            return ast.unparse(statement)
    return None
