"""Writing test files: a function around some statements, and one file out of many.

Every test that bugkata shows or runs is laid out here: a kata's witnesses, the small tests made
from a reference suite, and the tests that `audit` offers.
"""

import ast
import re
import sys
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import count, groupby
from typing import NamedTuple

from bugkata.source.code import FunctionNode, first_line, parse
from bugkata.support.lines import lines_of

_FIXTURES = (
    *("tmp_path", "tmp_path_factory", "monkeypatch", "capsys", "capfd", "caplog", "recwarn"),
    "pytestconfig",
)
_Definition = FunctionNode | ast.ClassDef


class Part(NamedTuple):
    """A statement at the top level of a test file. An import brings in one name."""

    names: frozenset[str]
    """The names that it binds."""
    text: str

    @property
    def is_import(self) -> bool:
        return self.text.startswith(("import ", "from "))


def names_in(text: str, context: type[ast.expr_context] = ast.expr_context) -> set[str]:
    """Give the variables in some code: all, or those that are read, or those that are set."""
    nodes = [node for node in ast.walk(parse(text)) if isinstance(node, ast.Name)]
    return {node.id for node in nodes if isinstance(node.ctx, context)}


def fixtures_in(body: str) -> list[str]:
    used = names_in(body)
    return [name for name in _FIXTURES if name in used]


def function(name: str, body: str) -> Part:
    """Put some statements in a test, which asks for those of pytest's fixtures that they use."""
    heading = f"def {name}({', '.join(fixtures_in(body))}):"
    return Part(frozenset([name]), f"{heading}\n{textwrap.indent(body, '    ')}")


def tests_in(tree: ast.Module) -> list[FunctionNode]:
    """List a file's test functions, and the test methods of its classes."""
    methods = [part for node in tree.body if isinstance(node, ast.ClassDef) for part in node.body]
    functions = [node for node in [*tree.body, *methods] if isinstance(node, FunctionNode)]
    return [node for node in functions if node.name.startswith("test") and not is_fixture(node)]


def is_fixture(node: FunctionNode) -> bool:
    called = [
        decorator.func if isinstance(decorator, ast.Call) else decorator
        for decorator in node.decorator_list
    ]
    return any(ast.unparse(callee).rpartition(".")[2] == "fixture" for callee in called)


def name_of(file: str) -> str:
    """Give the name of a file's first test."""
    return tests_in(ast.parse(file))[0].name


def with_test_name(file: str, name: str) -> str:
    """Rename a file's first test, and number any others after it."""
    lines = lines_of(file)
    for number, test in enumerate(tests_in(ast.parse(file)), 1):
        new = name if number == 1 else f"{name}__{number}"
        lines[test.lineno - 1] = lines[test.lineno - 1].replace(test.name, new, 1)
    return "\n".join(lines) + "\n"


def with_free_names(files: Iterable[str], test_ids: Iterable[str]) -> dict[str, str]:
    """Give each file again, with a name for its test that no other has, nor any of pytest's ids."""
    taken = {test_id.partition("[")[0].rpartition("::")[2] for test_id in test_ids}
    renamed = {}
    for file in dict.fromkeys(files):
        taken.add(name := _free(name_of(file), taken))
        renamed[file] = with_test_name(file, name)
    return renamed


def joined(files: Iterable[str], preface: str = "", comments: Mapping[str, str] = {}) -> str:
    """Make one file of several. The comment on a file goes above its last statement."""
    parts: list[Part] = []
    for file in dict.fromkeys(files):
        parts += new_parts(file, parts)
        comment = "".join(f"# {line}\n" for line in comments.get(file, "").splitlines())
        parts[-1] = parts[-1]._replace(text=comment + parts[-1].text)
    return (f'"""{preface}"""\n\n' if preface else "") + as_text(parts)


def as_text(parts: Iterable[Part]) -> str:
    """Lay out a file, with its imports first."""
    parts = list(parts)
    imports = _import_block(part.text for part in parts if part.is_import)
    blocks = [imports, *(part.text for part in parts if not part.is_import)]
    return "\n\n\n".join(filter(None, blocks)) + "\n"


def _import_block(statements: Iterable[str]) -> str:
    """Order imports as isort does, with those from one module on one line."""
    names: dict[str, set[str]] = {}
    for statement in statements:
        start, _, name = statement.partition(" import ")
        if name and name != "*":
            names.setdefault(f"{start} import ", set()).add(name)
        else:
            names[statement] = set()
    lines = [start + ", ".join(sorted(its_names)) for start, its_names in names.items()]
    # A star comes early, so that it hides nothing that is imported by name.
    lines.sort(key=lambda line: (_section(line), line.startswith("from"), "*" not in line, line))
    return "\n\n".join("\n".join(section) for _, section in groupby(lines, _section))


def _section(statement: str) -> int:
    package = statement.split()[1].partition(".")[0]
    if package == "__future__":
        return 0
    if package in sys.stdlib_module_names:
        return 1
    return 2 if package == "pytest" else 3


def parts_of(file: str) -> list[Part]:
    lines, parts = lines_of(file), []
    body = ast.parse(file).body
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            parts += [
                Part(bound_names(single), ast.unparse(single)) for single in single_imports(node)
            ]
            continue
        shares_a_line = node.col_offset or any(
            other is not node and other.lineno == node.end_lineno for other in body
        )
        written = "\n".join(lines[first_line(node) - 1 : node.end_lineno])
        parts.append(Part(bound_names(node), ast.unparse(node) if shares_a_line else written))
    return parts


def new_parts(file: str, known: list[Part]) -> list[Part]:
    """Give the parts of a file that are not known yet. A name that is taken gets a number."""
    taken = {name for part in known for name in part.names}
    texts = {part.text for part in known}
    while True:
        new = [part for part in parts_of(file) if part.text not in texts]
        # `import a.b` and `import a.c` bind one name to one thing.
        own = [part for part in new if not re.fullmatch(r"import [\w.]+\.\w+", part.text)]
        clashes = {name for part in own for name in part.names & taken}
        if not clashes:
            return new
        file = _renamed(file, {name: _free(name, taken | names_in(file)) for name in clashes})


def bound_names(node: ast.stmt) -> frozenset[str]:
    """Give the names that a statement binds in the scope that it stands in."""
    if isinstance(node, _Definition):
        return frozenset([node.name])
    loops = [part for part in ast.walk(node) if isinstance(part, ast.comprehension)]
    local = {part for loop in loops for part in ast.walk(loop.target)}
    names = set()
    for part in set(ast.walk(node)) - local:
        if isinstance(part, ast.alias) and part.name != "*":
            names.add(part.asname or part.name.partition(".")[0])
        elif isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            names.add(part.id)
    return frozenset(names)


def single_imports(node: ast.Import | ast.ImportFrom) -> Iterator[ast.Import | ast.ImportFrom]:
    """Split an import into one statement for each name."""
    for alias in node.names:
        if isinstance(node, ast.Import):
            yield ast.Import([alias])
        else:
            yield ast.ImportFrom(node.module, [alias], node.level)


def _free(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}_{number}" if number > 1 else name for number in count(1))
    return next(test for test in numbered if test not in taken)


def _renamed(file: str, names: Mapping[str, str]) -> str:
    tree = ast.parse(file)
    for node in tree.body:
        if isinstance(node, _Definition):
            node.name = names.get(node.name, node.name)
    for part in ast.walk(tree):
        if isinstance(part, ast.Name):
            part.id = names.get(part.id, part.id)
        elif isinstance(part, ast.arg):
            part.arg = names.get(part.arg, part.arg)
        elif isinstance(part, ast.alias):
            part.asname = names.get(part.asname or part.name, part.asname)
    return ast.unparse(tree)
