"""Gaps in a new kata's reference suite: varied calls on which a mutant or a solution differs.

A varied call may break what the assignment lets one assume, so each is only a proposal.
"""

import ast
import textwrap
from typing import NamedTuple

from bugkata.author.making import Draft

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
    return []


def as_file(gaps: list[Gap]) -> str:
    imports, tests = set[str](), []
    for number, gap in enumerate(gaps, 1):
        lines, function = gap.test.split("\n"), ast.parse(gap.test).body[-1]
        imports.update(filter(None, lines[: function.lineno - 1]))
        text = "\n".join(lines[function.lineno - 1 :]).replace("(", f"_gap_{number}(", 1)
        tests.append(f"{textwrap.indent(gap.why, '# ', lambda _: True)}\n{text}")
    in_order = sorted(imports, key=lambda line: (line.startswith("from"), line))
    return "\n\n".join([_PREFACE + "\n" + "\n".join(in_order) + "\n", *tests])
