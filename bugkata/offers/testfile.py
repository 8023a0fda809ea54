"""Writing a test as a file that a maintainer could merge, and joining such files into one."""

import ast
import builtins
import keyword
import math
import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import count
from typing import Any

from msgspec.structs import replace

from bugkata.calls import witness
from bugkata.calls.steps import Answer, Difference, Step, assigned, numbered_from_one, renamed, stem
from bugkata.calls.values import IMPORTS

_DIGITS = 10
_ALL_ITEMS = "async def all_items(items):\n    return [item async for item in items]\n\n"
_IMPORTS = IMPORTS | {
    "asyncio": "import asyncio",
    "islice": "from itertools import islice",
    "pytest": "import pytest",
}
_FIXTURES = ("capsys", "pytestconfig")
_PREFACE = """\
Tests that bugkata wrote, each for a change that no other test noticed.

They state what the code does today, which may be a bug. Read each before you keep it.
"""


def body(steps: Sequence[Step], difference: Difference, taken: Collection[str]) -> str:
    """Write the statements of a test. Its variables get short names that are not `taken`."""
    *before, last = steps[: difference.step + 1]
    state = tuple(map(_approximate, last.state[:1]))
    last = replace(last, answer=_approximate(last.answer), state=state)
    difference = difference._replace(expected=_approximate(difference.expected))
    text = witness.as_test([*before, last], difference)
    for name in assigned(text.split("\n")):
        if name not in _names(ast.parse(text), ast.Load):
            text = re.sub(rf"(?m)^{name} = ", "", text)
    return renamed(text, _short_names(text.split("\n"), taken))


def _approximate(answer: Answer) -> Answer:
    """Put each float in pytest.approx, since the next platform may round it otherwise."""
    if not isinstance(answer, str) or not re.search(r"\d[.e]", answer):
        return answer
    return ast.unparse(_Approximation().visit(ast.parse(answer, mode="eval")))


class _Approximation(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.List(items) | ast.Tuple(items) | ast.Dict(values=items):
                if items and all(map(_is_float, items)):
                    return _approx(node)
                items[:] = map(self.visit, items)
            case ast.Expression():
                node.body = self.visit(node.body)
        return _approx(node) if _is_float(node) else node


def _is_float(node: ast.AST) -> bool:
    number = node.operand if isinstance(node, ast.UnaryOp) else node
    return isinstance(number, ast.Constant) and type(number.value) is float


def _approx(node: Any) -> ast.expr:
    for part in ast.walk(node):
        if isinstance(part, ast.Constant) and type(part.value) is float:
            rounded = float(f"{part.value:.{_DIGITS}g}")
            part.value = rounded if math.isfinite(rounded) else part.value
    return ast.Call(ast.Name("pytest.approx"), [node], [])


def _short_names(statements: list[str], taken: Collection[str]) -> dict[str, str]:
    """Call the only box `box`, and two of them `box1` and `box2`."""
    names = numbered_from_one(statements)
    stems = [stem(name) for name in names]
    for name in names:
        is_free = stem(name) not in taken and not keyword.iskeyword(stem(name))
        if stems.count(stem(name)) == 1 and is_free:
            names[name] = stem(name)
    return {} if any(name in taken for name in names.values()) else names


def whole(title: str, body: str, visible: Mapping[str, Any], module: str, path: str = "") -> str:
    """Put a body in a test function, after its imports.

    `visible` holds the names that it may use. Give the `path` of a module that pytest cannot
    import by name, from the project's root.
    """
    used = _names(ast.parse(body), ast.Load) - _names(ast.parse(body), ast.Store)
    imports, own = set(), []
    for name in sorted(used & visible.keys() - {*_FIXTURES, "all_items"}):
        home = getattr(visible[name], "__module__", None)
        if name in _IMPORTS and home != module:
            imports.add(_IMPORTS[name])
        elif vars(builtins).get(name) is visible[name]:
            continue
        elif isinstance(visible[name], type) and home != module and _is_in(home, visible[name]):
            imports.add(f"from {home} import {name}")
        else:
            own.append(name)
    if path and own:
        imports.add("import runpy")
        loading = f"script = runpy.run_path(str(pytestconfig.rootpath / {path!r}))\n"
        body = loading + "".join(f"{name} = script[{name!r}]\n" for name in own) + body
        used.add("pytestconfig")
    else:
        imports.update(f"from {module} import {name}" for name in own)
    if "all_items" in used:
        body = _ALL_ITEMS + body
    fixtures = ", ".join(name for name in _FIXTURES if name in used)
    function = f"def {title}({fixtures}):\n{textwrap.indent(body, '    ')}\n"
    return f"{_import_block(imports)}\n\n\n{function}".lstrip()


def _is_in(module: str | None, kind: type) -> bool:
    return getattr(sys.modules.get(module or ""), kind.__name__, None) is kind


def _names(tree: ast.AST, context: type[ast.expr_context]) -> set[str]:
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    return {node.id for node in nodes if isinstance(node.ctx, context)}


def _import_block(statements: Iterable[str]) -> str:
    """Order imports of one name each as isort does: the standard library, pytest, the project."""
    names: dict[tuple[int, bool, str], set[str]] = defaultdict(set)
    for statement in statements:
        words = statement.split()
        package = words[1].partition(".")[0]
        group = 0 if package in sys.stdlib_module_names else 1 if package == "pytest" else 2
        names[group, words[0] == "from", words[1]].add(words[-1])
    groups: dict[int, list[str]] = defaultdict(list)
    for (group, is_from, module), wanted in sorted(names.items()):
        line = f"from {module} import {', '.join(sorted(wanted))}"
        groups[group].append(line if is_from else f"import {module}")
    return "\n\n".join(map("\n".join, groups.values()))


def names_in(test_ids: Iterable[str]) -> set[str]:
    """Give the function's name in each of pytest's ids, such as `tests/test_a.py::test_b[1]`."""
    return {each.partition("[")[0].rpartition("::")[2] for each in test_ids}


def name_of(test: str) -> str:
    """Give the name of the one test in a file."""
    return _function(ast.parse(test)).name


def with_free_names(tests: Iterable[str], taken: Collection[str]) -> dict[str, str]:
    """Give each test file again, with a function name that no other has and that is not taken."""
    used, files = set(taken), {}
    for test in dict.fromkeys(tests):
        title = name_of(test)
        numbered = (f"{title}_{number}" if number > 1 else title for number in count(1))
        used.add(free := next(name for name in numbered if name not in used))
        files[test] = test.replace(f"def {title}(", f"def {free}(", 1)
    return files


def combined(
    tests: Iterable[str],
    taken: Collection[str],
    preface: str = _PREFACE,
    comments: Mapping[str, str] | None = None,
) -> str:
    """Join test files into one, with each test once. A test's comment goes above it."""
    imports: dict[str, str] = {}
    functions = []
    for original, test in with_free_names(tests, taken).items():
        tree = ast.parse(test)
        heading, *lines = test.split("\n")[_function(tree).lineno - 1 :]
        # Where two modules have a function of one name, the second is imported inside its test.
        clashing = [
            f"    {statement}"
            for name, statement in _imports(tree)
            if imports.setdefault(name, statement) != statement
        ]
        comment = [f"# {line}" for line in (comments or {}).get(original, "").splitlines()]
        functions.append("\n".join([*comment, heading, *clashing, *lines]))
    opening = f'"""{preface}"""\n\n{_import_block(imports.values())}'.rstrip()
    return "\n\n".join([opening + "\n", *functions])


def _function(tree: ast.Module) -> ast.FunctionDef:
    return next(node for node in tree.body if isinstance(node, ast.FunctionDef))


def _imports(tree: ast.Module) -> list[tuple[str, str]]:
    """List each name that a file imports, with a statement that imports it alone."""
    found = []
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
            found += [(alias.name, f"{start}import {alias.name}") for alias in node.names]
    return found
