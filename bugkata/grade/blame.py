"""Finding which functions of a learner's code are wrong, when a test fails for a whole chain.

A function is suspected if it differs from the correct one and a failing test runs it. It is to
blame if fewer tests fail once the correct one takes its place.
"""

import ast
import copy
import re
from collections.abc import Callable, Iterator, Mapping, Set
from math import sqrt
from typing import NamedTuple

from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.kata.members import Member, members_served, spoken
from bugkata.source.code import Code, FunctionNode, parse
from bugkata.source.testfile import bound_names, single_imports

_MOST_REPAIRS = 24


class Definition(NamedTuple):
    """A function, a method or a constant of the correct code."""

    file: str
    title: str
    node: ast.stmt
    served: list[Member]
    """The public function that it is, or those that use it."""
    tests: frozenset[str]
    """The tests that run it."""
    lines: range
    """Its place in the text of the kata's code."""
    is_there: bool = True
    """The learner's code defines it."""

    @property
    def spoken(self) -> str:
        name = self.title.rpartition(".")[2]
        is_helper = name.startswith("_") and not name.endswith("__")
        return (
            name if is_helper or not isinstance(self.node, FunctionNode) else spoken(self.served[0])
        )


def blame(
    kata: Kata,
    source: str,
    failing: Set[str],
    ran: Set[str],
    tests_at: Mapping[int, Set[str]],
    run: Callable[[str], Set[str]],
) -> list[tuple[Definition, set[str]]]:
    """Give each wrong part of a source, with the failing tests that run it.

    `ran` has the tests that could be loaded, and `tests_at` those that run each line of the
    correct code. `run` gives the tests that fail on another source.
    """
    trees = _trees(kata, source)
    parts = [p._replace(is_there=bool(_find(p, trees))) for p in _parts(kata, tests_at)]
    suspects = [part for part in parts if part.is_there and _differs(part, trees)]
    # Code may do without a helper or a constant, but not without a public function.
    missing = [p for p in parts if not p.is_there and p.title == p.served[0].title]
    wrong = [part for part in missing if part.tests and part.tests <= failing]
    # A test file that imports a missing function cannot run, and so says nothing about the rest.
    left, repairs = set(ran & failing if wrong else failing), 0
    while left and repairs < _MOST_REPAIRS:
        for part in _likeliest_first(suspects, wrong, left):
            repaired = _repaired(part, trees, kata)
            repairs += 1
            if repairs <= _MOST_REPAIRS and (now := run(_text(repaired))) < left:
                wrong.append(part)
                trees, left = repaired, set(now)
                break
        else:
            break
    # The correct function may not fit into code that is built otherwise. Then the odds decide.
    left -= {test for part in wrong if not part.is_there for test in part.tests}
    while likeliest := _likeliest_first(suspects, wrong, left):
        wrong.append(likeliest[0])
        left -= likeliest[0].tests
    return [(part, set(part.tests & failing)) for part in wrong if part.tests & failing]


def with_the_rest_correct(kata: Kata, source: str, bug: Bug) -> str:
    """Correct all the parts of some code but those in which a known bug lies.

    Code that lacks one of those may have the bug anywhere, so it is left as it is.
    """
    trees, with_bug = _trees(kata, source), _trees(kata, bug.source)
    parts = list(_parts(kata, {}))
    own = [part for part in parts if _differs(part, with_bug)]
    if not own or not all(_find(part, trees) for part in own):
        return source
    for part in parts:
        if part not in own and _differs(part, trees):
            trees = _repaired(part, trees, kata)
    return _text(trees)


def _likeliest_first(
    suspects: list[Definition], blamed: list[Definition], failing: Set[str]
) -> list[Definition]:
    """Rank the other suspects by Ochiai's measure: many failing tests run them, and few others."""
    parts = [part for part in suspects if part not in blamed]
    scores = {p.title: len(p.tests & failing) / sqrt(len(p.tests)) for p in parts if p.tests}
    ranked = [part for part in parts if scores.get(part.title)]
    return sorted(ranked, key=lambda part: -scores[part.title])


def _parts(kata: Kata, tests_at: Mapping[int, Set[str]]) -> Iterator[Definition]:
    def running(node: ast.stmt, above: int = 0) -> frozenset[str]:
        first = node.body[0].lineno if isinstance(node, FunctionNode) else node.lineno
        lines = range(first + above, (node.end_lineno or first) + above + 1)
        return frozenset(test for line in lines for test in tests_at.get(line, ()))

    offsets = kata.code(kata.fixed).lines_above
    for file, text in kata.split(kata.fixed).items():
        for title, node, _ in _definitions(ast.parse(text)):
            served = members_served(kata.fixed, node.lineno + offsets[file])
            tests = running(node, offsets[file])
            if not isinstance(node, FunctionNode):
                users = [definition for member in served for definition in member.nodes]
                tests = frozenset().union(
                    *(running(u) for u in users if isinstance(u, FunctionNode))
                )
            lines = range(node.lineno + offsets[file], (node.end_lineno or 0) + offsets[file] + 1)
            if served:
                yield Definition(file, title, node, served, tests, lines)


def _definitions(tree: ast.Module) -> Iterator[tuple[str, ast.stmt, list[ast.stmt]]]:
    """Yield each function, method and constant, with its title and the block that it stands in."""
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    for prefix, block in [("", tree.body), *((f"{owner.name}.", owner.body) for owner in classes)]:
        for node in block:
            if isinstance(node, FunctionNode | ast.Assign | ast.AnnAssign):
                yield prefix + " ".join(sorted(bound_names(node))) + _role(node), node, block


def _role(node: ast.stmt) -> str:
    """Tell a property's setter from its getter, which has the same name."""
    decorators = map(ast.unparse, getattr(node, "decorator_list", ()))
    return " setter" if any(decorator.endswith(".setter") for decorator in decorators) else ""


def _find(
    part: Definition, trees: Mapping[str, ast.Module]
) -> tuple[ast.stmt, list[ast.stmt]] | None:
    definitions = _definitions(trees[part.file]) if part.file in trees else ()
    found = [(node, block) for title, node, block in definitions if title == part.title]
    return found[-1] if found else None


def _differs(part: Definition, trees: Mapping[str, ast.Module]) -> bool:
    found = _find(part, trees)
    return not found or ast.dump(found[0]) != ast.dump(part.node)


def _repaired(part: Definition, trees: dict[str, ast.Module], kata: Kata) -> dict[str, ast.Module]:
    """Put a correct part into some code, with the imports and helpers that the code lacks."""
    tree = copy.deepcopy(trees[part.file])
    trees = trees | {part.file: tree}
    correct = ast.parse(kata.split(kata.fixed)[part.file])
    if found := _find(part, trees):
        node, block = found
        block[block.index(node)] = part.node
        if block is not tree.body:
            home = next(its for title, _, its in _definitions(correct) if title == part.title)
            block += _lacking(home, block)
    first = next(
        (n for n, statement in enumerate(tree.body) if bound_names(statement) - {"annotations"}), 0
    )
    tree.body[first:first] = _lacking(correct.body, tree.body)
    return trees


def _lacking(correct: list[ast.stmt], own: list[ast.stmt]) -> list[ast.stmt]:
    """List the imports, constants and private helpers of a correct block that another has not."""
    bound = {name for statement in own for name in bound_names(statement)} | {"annotations"}
    lacking: list[ast.stmt] = []
    for node in correct:
        if isinstance(node, ast.Import | ast.ImportFrom):
            lacking += single_imports(node)
        elif all(re.fullmatch(r"_[^_].*|[A-Z_0-9]+", name) for name in bound_names(node)):
            lacking.append(node)
    return [node for node in lacking if bound_names(node) - bound]


def _trees(kata: Kata, source: str) -> dict[str, ast.Module]:
    return {name: parse(text) for name, text in kata.split(source).items()}


def _text(trees: Mapping[str, ast.Module]) -> str:
    return Code({name: ast.unparse(tree) + "\n" for name, tree in trees.items()}).text
