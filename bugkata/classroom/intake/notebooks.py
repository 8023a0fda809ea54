"""Turning a Jupyter notebook into the Python files that it stands for."""

import ast
import re

import msgspec

from bugkata.support.problem import Problem

_MAGIC = re.compile(r"(?m)^([ \t]*)(?=[%!][%\w./])")
_WRITES_FILE = re.compile(r"\s*%%(?:writefile|file) +(-a +)?(?:\S*/)?([\w-]+\.py) *\n")
_NOTEBOOK_ONLY = {"ipytest", "IPython", "google", "get_ipython", "display"}


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def scripts(name: str, text: str, notes: list[str]) -> dict[str, str]:
    """Give the code cells as one file, under "", and each file that `%%writefile` makes."""
    try:
        cells = msgspec.json.decode(text, type=_Notebook).cells
    except (msgspec.DecodeError, RecursionError) as error:
        raise Problem(f"{name} is no readable notebook: {error}.") from error
    made = {"": ""}
    for number, cell in enumerate(cells, 1):
        source = "".join(cell.source).replace("\r\n", "\n")
        if cell.cell_type != "code":
            continue
        if found := _WRITES_FILE.match(source):
            start = made.get(found[2], "") if found[1] else ""
            made[found[2]] = f"{start}{source[found.end() :]}\n"
        elif (code := _python(source)) is None:
            notes.append(f"Cell {number} of {name} is not Python, and was left out.")
        else:
            made[""] += f"# Cell {number}\n{code}\n\n"
    return made


def _python(source: str) -> str | None:
    """Give a cell without its magics, and without the statements that run the tests."""
    for code in (source, _MAGIC.sub(r"\1pass  # ", source)):
        try:
            statements = ast.parse(code).body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
        lines = code.split("\n")
        for statement in filter(_drives_notebook, statements):
            for index in range(statement.lineno - 1, statement.end_lineno or 0):
                lines[index] = _other_imports(statement) if index < statement.lineno else ""
        return "\n".join(lines)
    return None


def _drives_notebook(statement: ast.stmt) -> bool:
    match statement:
        case ast.Import(names):
            return any(_is_notebook_only(alias.name) for alias in names)
        case ast.ImportFrom(module):
            return _is_notebook_only(module or "")
        case ast.Expr(ast.Call(function)):
            name = ast.unparse(function)
            runs_tests = name.startswith(("test", "Test", "unittest.")) or name == "pytest.main"
            return runs_tests or _is_notebook_only(name)
    return False


def _other_imports(statement: ast.stmt) -> str:
    names = statement.names if isinstance(statement, ast.Import) else []
    kept = [alias for alias in names if not _is_notebook_only(alias.name)]
    return ast.unparse(ast.Import(kept)) if kept else ""


def _is_notebook_only(dotted: str) -> bool:
    return re.split(r"[.(]", dotted)[0] in _NOTEBOOK_ONLY
