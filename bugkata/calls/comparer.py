"""Searching a kata's scenarios for the places where a module differs from the corrected one."""

import sys
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial
from random import Random
from types import CodeType, ModuleType
from typing import Any, TypedDict

from bugkata.calls import witness
from bugkata.calls.steps import (
    Difference,
    Hang,
    Scope,
    Step,
    cpu_limit,
    evaluate,
    record,
    replay,
    shape,
)
from bugkata.isolate.journal import Journal
from bugkata.support import limits

# So many scenarios share one import of the module, which lets state that leaks show itself.
_BATCH = 100
_SHRUNK_PER_RULE = 3


class Finding(TypedDict):
    rule: str
    witness: str
    message: str


@lru_cache(maxsize=8)
def _code(name: str, source: str) -> CodeType:
    return compile(source, f"{name}.py", "exec", dont_inherit=True)


def load(name: str, source: str) -> ModuleType:
    """Import source text as a new module."""
    module = sys.modules[name] = ModuleType(name)
    exec(_code(name, source), vars(module))
    return module


class Comparer:
    def __init__(self, kata: dict[str, Any], journal: Journal) -> None:
        self.module, self.class_name = kata["module"], kata["class"]
        self.rules: list[str] = kata["rules"]
        # Called often, to show the supervisor that the work is not stuck.
        self.beat = partial(journal.begin, limits.TEST_SECONDS)
        self.fixed = load(self.module, kata["fixed"])
        self.subject: type = getattr(self.fixed, self.class_name)
        self.supplied = load("scenarios", kata["scenarios"])

    @cached_property
    def recordings(self) -> list[list[Step]]:
        return [self._record(lines) for lines in self.supplied.scenarios(self.fixed, Random(0))]

    def scope(self, source: str) -> Scope:
        self.beat()
        return {self.class_name: getattr(load(self.module, source), self.class_name)}

    def passes(self, source: str, body: str) -> bool:
        """Run a witness or a probe."""
        import pytest

        scope = {**self.scope(source), "pytest": pytest}
        try:
            with cpu_limit(limits.SCENARIO_SECONDS / 2):
                exec(body, scope)
        except BaseException:
            return False
        return True

    def first(self, source: str) -> Finding | None:
        lines = next(self._failing(source), None)
        return None if lines is None else self._finding(source, lines)

    def by_rule(self, source: str) -> list[Finding]:
        """Give the shortest witness found for each rule that the module breaks."""
        seen: Counter[str] = Counter()
        findings = []
        for lines in self._failing(source):
            difference = self._differs(source, lines)
            rule = self._rule(lines, difference) if difference else ""
            seen[rule] += 1
            if seen[rule] <= _SHRUNK_PER_RULE:
                findings.append(self._finding(source, lines))
        findings.sort(key=lambda finding: -len(finding["witness"]))
        return list({finding["rule"]: finding for finding in findings}.values())

    def behaviour(self, source: str) -> list[str]:
        """Sum up what a module does wrong, scenario by scenario, to tell two modules apart."""
        scope = self.scope(source)
        wrong: list[str] = []
        for steps in self.recordings:
            self.beat()
            difference = replay(steps, played := dict(scope))
            if difference and isinstance(difference.actual, Hang):
                return [*wrong, "hangs"]
            if difference:
                left = [evaluate(reading, played) for reading in steps[difference.step].readings]
                wrong.append(repr((steps[0].line, difference, left)))
        return wrong

    def _record(self, lines: list[str]) -> list[Step]:
        self.beat()
        left_open: set[str] = getattr(self.supplied, "RESULT_LEFT_OPEN", set())
        return record(lines, self.subject, self.supplied.observe, left_open)

    def _differs(self, source: str, lines: list[str]) -> Difference | None:
        return replay(self._record(lines), self.scope(source))

    def _failing(self, source: str) -> Iterator[list[str]]:
        for start in range(0, len(self.recordings), _BATCH):
            scope = self.scope(source)
            history: list[str] = []
            for steps in self.recordings[start : start + _BATCH]:
                self.beat()
                lines = [step.line for step in steps]
                if difference := replay(steps, dict(scope)):
                    lines = lines[: difference.step + 1]
                    alone = replay(steps, self.scope(source))
                    yield lines if alone else history + lines
                    if isinstance(difference.actual, Hang):
                        return
                    scope, history = self.scope(source), []
                else:
                    history += lines

    def _finding(self, source: str, lines: list[str]) -> Finding:
        lines = self._shrink(source, lines)
        steps = self._record(lines)
        difference = replay(steps, self.scope(source))
        if difference is None:
            last = len(lines) - 1
            difference = Difference(last, "", steps[last].result, None)
            message = "The same calls give different answers from one run to the next."
        else:
            message = witness.describe(steps, difference)
        return Finding(
            rule=self._rule(lines, difference),
            witness=witness.as_test(steps, difference),
            message=message,
        )

    def _shrink(self, source: str, lines: list[str]) -> list[str]:
        """Shrink towards the rules that the manifest lists first, the more basic ones."""
        allowed = self.rules

        def still_differs(fewer: list[str]) -> Difference | None:
            nonlocal allowed
            difference = self._differs(source, fewer)
            if not difference or (rule := self._rule(fewer, difference)) not in allowed:
                return None
            allowed = allowed[: allowed.index(rule) + 1]
            return difference

        still_differs(lines)
        return witness.shrink(lines, still_differs)

    def _rule(self, lines: list[str], difference: Difference) -> str:
        scope: Scope = {self.class_name: self.subject}
        for line in lines[: difference.step]:
            evaluate(line, scope)
        call = shape(lines[difference.step], self.class_name)
        owners = {reading.partition(".")[0] for reading in difference.wrong}
        wrong = [reading.partition(".")[2] for reading in difference.wrong]
        if owners - {call.subject} or not call.method:
            return str(self.supplied.rule("", (), None, wrong))
        args = tuple(evaluate(argument, scope) for argument in call.arguments)
        before = None if call.method == "__init__" else scope.get(call.subject)
        return str(self.supplied.rule(call.method, args, before, wrong))
