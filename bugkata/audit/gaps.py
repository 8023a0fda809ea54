"""Gaps in a new kata's reference suite: varied calls on which a mutant or a solution differs.

A varied call may break what the assignment lets one assume, so each is only a proposal.
"""

import ast
import textwrap
from functools import lru_cache
from typing import NamedTuple

from bugkata.audit.search import Found, Playing, Survivor, Target, Task
from bugkata.author.making import Draft
from bugkata.calls.vary import Scenario, scenarios
from bugkata.kata.outline import Function
from bugkata.run import variants
from bugkata.run.messages import COLLECTION
from bugkata.source.edit import Edit
from bugkata.support.lines import diff

FILE = "gaps.py"
_MOST_MUTANTS = 150
_MOST_SCENARIOS = 500
_PREFACE = '''"""Gaps in the reference suite. No command reads this file.

Each test passes on fixed.py. Its call may be one that the assignment does not allow, so read it.
To accept it, move it and its imports to a file in tests/. If you do not want it, delete it.
"""
'''


class Gap(NamedTuple):
    test: str
    """A whole test file."""
    why: str


def find(draft: Draft) -> list[Gap]:
    """Search for a test for each other solution and each surviving mutant."""
    kata, referee = draft.kata, draft.referee
    mutants = [each.edit for each in draft.tried if each.exposure is None][:_MOST_MUTANTS]
    sources = [kata.fixed, *kata.solutions, *(edit.apply(kata.fixed) for edit in mutants)]
    if len(sources) == 1:
        return []
    reasons = [
        f"solutions/{name} answers otherwise. To accept this test, take that solution out."
        for name in draft.solution_names
    ] + [
        f"No test notices this change to line {edit.line(kata.fixed)} of fixed.py:\n"
        + diff(kata.fixed, edit.apply(kata.fixed))
        for edit in mutants
    ]
    reference, *others = variants.prepare(kata.module, kata.fixed, sources, disguise=False)
    places = [None] * len(kata.solutions) + [_function(kata.fixed, edit) for edit in mutants]
    groups: dict[range | None, list[Survivor]] = {}
    for number, (place, each) in enumerate(zip(places, others, strict=True)):
        reach = set(each.lines) if each.lines and place else None
        groups.setdefault(place, []).append(Survivor(number, each.code, reach))
    known, hosts = _known(draft, None), len(referee.pool)
    targets = [Target(lines, _known(draft, lines), group) for lines, group in groups.items()]
    task = Task(referee.suite.staged, ["."], kata.fixed, reference.code, known, [])
    tasks = [task._replace(targets=targets[start::hosts]) for start in range(hosts)]
    attempts = referee.pool.call("bugkata.audit.search:search", [t for t in tasks if t.targets])
    events: list[Playing | Found] = [e for a in attempts for e in a.events(Playing | Found)]  # type: ignore[arg-type]
    found = sorted((e.number, e.witness) for e in events if isinstance(e, Found) and e.witness)
    tests: dict[str, str] = {}
    for number, test in found:
        tests.setdefault(test, reasons[number])
    return [Gap(*pair) for pair in tests.items()]


def _function(source: str, edit: Edit) -> range | None:
    """Give the lines of the outermost function that an edit lies in."""
    return next((lines for lines in _functions(source) if edit.line(source) in lines), None)


@lru_cache(maxsize=1)
def _functions(source: str) -> list[range]:
    nodes = [node for node in ast.walk(ast.parse(source)) if isinstance(node, Function)]
    return [range(node.lineno, (node.end_lineno or 0) + 1) for node in nodes]


def _known(draft: Draft, lines: range | None) -> list[Scenario]:
    """Give the scenarios of the tests that run some lines, or of them all."""
    ran = draft.referee.baseline.lines
    return scenarios(
        steps if key == COLLECTION or not lines or not ran.get(key, set()).isdisjoint(lines) else []
        for key, steps in draft.referee.recorded.recordings.items()
    )[:_MOST_SCENARIOS]


def as_file(gaps: list[Gap]) -> str:
    imports, tests = set[str](), []
    for number, gap in enumerate(gaps, 1):
        lines, function = gap.test.split("\n"), ast.parse(gap.test).body[-1]
        imports.update(filter(None, lines[: function.lineno - 1]))
        text = "\n".join(lines[function.lineno - 1 :]).replace("(", f"_gap_{number}(", 1)
        tests.append(f"{textwrap.indent(gap.why, '# ', lambda _: True)}\n{text}")
    in_order = sorted(imports, key=lambda line: (line.startswith("from"), line))
    return "\n\n".join([_PREFACE + "\n" + "\n".join(in_order) + "\n", *tests])
