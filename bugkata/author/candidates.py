"""The changes to a solution that could be known bugs: mistakes, and mutants that read like one."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from bugkata.kata.bugs import BOUNDARY, CONTRIVED, MISTAKE
from bugkata.kata.manifest import Kata
from bugkata.kata.members import members_served
from bugkata.source import mistakes, mutants
from bugkata.source.code import Code, SourceFile
from bugkata.source.edit import Edit
from bugkata.source.mistakes import quoted

_MOST_CANDIDATES = 400
_MACHINE_MADE = re.compile(r"XX|\bNone\b|\bpass\b|, \)|and False|or True")
_LESS_NATURAL = ("error", "variable", "threshold", "number", "operator")
_ORDER = re.compile(r"[<>]")

_Change = tuple[Edit, str, str]
"""An edit, its kind and its description."""


class Candidate(NamedTuple):
    source: str
    """The kata's code with the change in it."""
    line: int
    kind: str
    """A mistake's operator, or else `boundary`, `calendar`, `threshold`, `number` or `operator`."""
    description: str
    is_mistake: bool
    leaves_traces: bool = False
    """It leaves what no person would, such as a `pass` or a variable that nothing reads."""

    @property
    def is_natural(self) -> bool:
        """People often leave something out or miss a boundary. They seldom write `-` for `+`."""
        return self.kind not in _LESS_NATURAL and not self.leaves_traces

    @property
    def is_at_a_limit(self) -> bool:
        return self.kind in ("boundary", "threshold")

    @property
    def is_typo(self) -> bool:
        """It is a wrong number or operator, and nothing else gives it away."""
        return self.kind in ("number", "operator") and not self.leaves_traces

    @property
    def origin(self) -> str:
        skips_an_item = self.description.startswith("skips")  # As by `items[1:]`.
        if self.leaves_traces or skips_an_item or self.is_typo:
            return CONTRIVED
        return BOUNDARY if self.is_at_a_limit else MISTAKE


def candidates(kata: Kata) -> list[Candidate]:
    """List the candidates of all the modules, the mistakes first."""
    code, found = kata.code(kata.fixed), list[Candidate]()
    for name, text in code.files.items():
        exempt, traces = mutants.exempt_lines(text), _traces(text)
        for edit, kind, description in _changes(code.file(name)):
            line = code.lines_above[name] + _line(edit, text)
            if edit.line(text) not in exempt and members_served(kata.fixed, line):
                edited = edit.apply(text)
                source = Code({**code.files, name: edited}).text
                is_mistake, leaves_traces = edit.origin == "mistake", _traces(edited) > traces
                found.append(Candidate(source, line, kind, description, is_mistake, leaves_traces))
    unique: dict[str, Candidate] = {}
    for candidate in sorted(found, key=lambda candidate: not candidate.is_mistake):
        unique.setdefault(candidate.source, candidate)
    return _sample(list(unique.values()))


def _sample(made: list[Candidate]) -> list[Candidate]:
    """In a large solution, thin out the mutants first, and evenly."""
    mistaken = [candidate for candidate in made if candidate.is_mistake]
    mutated = [candidate for candidate in made if not candidate.is_mistake]
    mistaken = mistaken[:: len(mistaken) // _MOST_CANDIDATES + 1]
    room = max(_MOST_CANDIDATES - len(mistaken), _MOST_CANDIDATES // 4)
    return mistaken + mutated[:: len(mutated) // room + 1]


def _line(edit: Edit, text: str) -> int:
    """Give a line of the statement that changes. An edit may begin at a comment above it."""
    line = edit.line(text)
    lines = text.split("\n")
    while lines[line - 1].lstrip().startswith("#"):
        line += 1
    return line


def _traces(text: str) -> int:
    """Count each `pass`, and each parameter or variable that its function never reads."""
    tree = ast.parse(text)
    count = sum(isinstance(node, ast.Pass) for node in ast.walk(tree))
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            parts = list(ast.walk(function))
            names = [part for part in parts if isinstance(part, ast.Name)]
            known = {part.arg for part in parts if isinstance(part, ast.arg)}
            known |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
            count += len(known - {name.id for name in names if isinstance(name.ctx, ast.Load)})
    return count


def _changes(module: SourceFile) -> Iterator[_Change]:
    for edit, description in mistakes.generate(module.text):
        yield edit, edit.operator, description
    expressions = [node for node in ast.walk(module.tree) if isinstance(node, ast.expr)]
    spans = [module.span(node) for node in expressions if not isinstance(node, ast.Constant)]
    for edit, kind in [*_near_misses(module), *_mutants(module)]:
        start, end = _context(edit, spans, module)
        right = module.text[start:end]
        wrong = module.text[start : edit.start] + edit.new + module.text[edit.end : end]
        yield edit, kind, f"has {quoted(wrong)} in place of {quoted(right)}"


def _mutants(module: SourceFile) -> Iterator[tuple[Edit, str]]:
    """Yield the mutants that a person could have written. A number may also be one too small."""
    thresholds = {module.span(node)[0] for node in _thresholds(module.tree)}
    for edit in mutants.generate(module.text, extra=True):
        old = module.text[edit.start : edit.end]
        is_machine_made = len(_MACHINE_MADE.findall(edit.new)) > len(_MACHINE_MADE.findall(old))
        only_changes_case = edit.new.lower() == old.lower()
        if is_machine_made or only_changes_case or edit.operator.startswith("argument"):
            continue
        if _ORDER.search(old) and old.replace("=", "") == edit.new.replace("=", ""):
            yield edit, "boundary"
        elif old.strip()[:1].isdigit() and edit.new.strip()[:1].isdigit():
            kind = "threshold" if edit.start in thresholds else "number"
            yield edit, kind
            if old.isdecimal() and int(old):
                yield msgspec.structs.replace(edit, new=str(int(old) - 1)), kind
        else:
            yield edit, "operator"


def _thresholds(tree: ast.Module) -> Iterator[ast.expr]:
    """Yield the values that something is compared with, and those of the module's constants."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare):
            yield from (node.left, *node.comparators)
    for node in tree.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            yield node.value


def _near_misses(module: SourceFile) -> Iterator[tuple[Edit, str]]:
    """Yield mistakes that are right for all but the edge cases, which mutants seldom are."""
    strings = [node for node in ast.walk(module.tree) if isinstance(node, ast.JoinedStr)]
    in_strings = {part for string in strings for part in ast.walk(string)}
    for node in ast.walk(module.tree):
        if not isinstance(node, ast.expr | ast.stmt) or node in in_strings:
            continue
        for kind, texts in (("boundary", _half_limits), ("calendar", _same_month)):
            for new in texts(node):
                yield Edit("", "mistake", kind, *module.span(node), new), kind


def _half_limits(node: ast.AST) -> Iterator[str]:
    """Check only the value at a limit and not those past it, or only one side of a number."""
    if not (isinstance(node, ast.Compare) and len(node.ops) == 1):
        return
    [operator], [limit] = node.ops, node.comparators
    number = limit.value if isinstance(limit, ast.Constant) and type(limit.value) is int else None

    def with_(operator: type[ast.cmpop], right: ast.expr = limit) -> str:
        return ast.unparse(ast.Compare(node.left, [operator()], [right]))

    if isinstance(operator, ast.LtE | ast.GtE):
        yield with_(ast.Eq)
    elif isinstance(operator, ast.Lt | ast.Gt) and number is not None:
        yield with_(ast.Eq, ast.Constant(number + (1 if isinstance(operator, ast.Gt) else -1)))
    elif isinstance(operator, ast.NotEq) and number:
        yield from (with_(ast.Lt), with_(ast.Gt))


def _same_month(node: ast.AST) -> Iterator[str]:
    """Count in days of the month, which goes wrong where a month or a year ends."""
    match node:
        case ast.BinOp(ast.Name(day), ast.Add() | ast.Sub() as operator, step):
            if days := _days_in(step):
                yield _moved(day, operator, days)
        case ast.AugAssign(ast.Name(day), ast.Add() | ast.Sub() as operator, step):
            if days := _days_in(step):
                yield f"{day} = {_moved(day, operator, days)}"
        case ast.Attribute(ast.BinOp(ast.Name(later), ast.Sub(), ast.Name(earlier)), "days"):
            yield f"({later}.timetuple().tm_yday - {earlier}.timetuple().tm_yday)"


def _days_in(step: ast.expr) -> ast.expr | None:
    """Give the number of days in a call of `timedelta`."""
    match step:
        case ast.Call(maker, [days], []) | ast.Call(maker, [], [ast.keyword("days", days)]):
            return days if ast.unparse(maker).endswith("timedelta") else None
    return None


def _moved(day: str, operator: ast.operator, days: ast.expr) -> str:
    number = ast.BinOp(ast.Attribute(ast.Name(day), "day"), operator, days)
    return f"{day}.replace(day={ast.unparse(number)})"


def _context(edit: Edit, spans: list[tuple[int, int]], module: SourceFile) -> tuple[int, int]:
    """Find the smallest expression around an edit, or else take its lines."""
    around = [(start, end) for start, end in spans if start <= edit.start and edit.end <= end]
    if around:
        return min(around, key=lambda span: span[1] - span[0])
    return module.whole_lines(edit.start, max(edit.end - 1, edit.start))
