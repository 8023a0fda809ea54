"""Turning a Jupyter notebook into the Python files that it stands for.

In a notebook, a statement that fails does not stop the later cells. The file keeps that, so a cell
that mounts a drive or draws a chart does not cost the learner their tests.
"""

import ast
import re
import textwrap
from collections.abc import Iterator

import msgspec

from bugkata.support.problem import Problem

_WRITES_FILE = re.compile(r"""\s*%%(?:writefile|file) +(-a +)?["']?(?:.*/)?([\w-]+\.py)["']? *\n""")
_OTHER_LANGUAGE = re.compile(
    r"\s*%%(bash|sh|shell|script|cmd|html|javascript|js|latex|markdown|svg|sql|perl|ruby"
    r"|writefile|file)\b",
    re.IGNORECASE,
)
_COMMAND = re.compile(
    r"""[%!?].*                  # %time f(), ! pip install pytest
      | [\w, ]+=\s*[%!].*        # files = !ls
      | [\w.]+\?\??              # print?
      | (pip|conda|ls|cd|cat|cp|mv|rm|mkdir|run|env|load_ext|autoreload|matplotlib)\s.*""",
    re.VERBOSE,
)
_RUNS_TESTS = ("test", "Test", "unittest.", "ipytest.", "pytest.main")
_UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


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
    made, future = {"": ""}, ""
    for number, cell in enumerate(cells, 1):
        source = "".join(cell.source).replace("\r\n", "\n")
        if cell.cell_type != "code":
            continue
        if found := _WRITES_FILE.match(source):
            start = made.get(found[2], "") if found[1] else ""
            made[found[2]] = f"{start}{source[found.end() :]}\n"
        elif not _OTHER_LANGUAGE.match(source):
            try:
                statements = list(_statements(_parse(source)))
            except _UNREADABLE:
                notes.append(f"Cell {number} of {name} is not Python, and was left out.")
                continue
            # Python takes these imports only at the top of a file.
            future += "".join(code for code in statements if code.startswith("from __future__ "))
            rest = "".join(code for code in statements if not code.startswith("from __future__ "))
            made[""] += f"# Cell {number}\n{rest}\n"
    made[""] = future + made[""]
    return made


def _parse(source: str) -> ast.Module:
    """Parse a cell. A line that Python refuses is left out if it is one of IPython's commands."""
    lines = textwrap.dedent(source).split("\n")
    while True:
        try:
            return ast.parse("\n".join(lines))
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            command = lines[at].strip()
            if not _COMMAND.fullmatch(command):
                raise
        while lines[at].endswith("\\") and lines[at + 1 :]:
            lines[at] = lines[at][:-1] + lines.pop(at + 1)
        indent = lines[at][: lines[at].index(command[0])]
        lines[at] = f"{indent}pass"


def _statements(cell: ast.Module) -> Iterator[str]:
    """Yield the code of each statement, but for those that run the tests."""
    for statement in cell.body:
        match statement:
            case ast.Pass():
                continue
            case ast.Expr(ast.Call(function)) if ast.unparse(function).startswith(_RUNS_TESTS):
                continue
            case ast.Import(names):
                yield from (_may_fail(ast.Import([alias])) for alias in names)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield _compiled(ast.unparse(statement))
            case ast.ImportFrom("__future__"):
                yield _compiled(ast.unparse(statement))
            case _:
                yield _may_fail(statement)


def _may_fail(statement: ast.stmt) -> str:
    guard = ast.parse("try: pass\nexcept (Exception, SystemExit): pass").body[0]
    assert isinstance(guard, ast.Try)
    guard.body = [statement]
    try:
        return _compiled(ast.unparse(guard))
    except SyntaxError:  # Only a notebook allows `await` outside a function.
        return ""


def _compiled(code: str) -> str:
    """Raise SyntaxError for what parses and yet would keep the whole file from loading."""
    compile(code, "cell", "exec", dont_inherit=True)
    return f"{code}\n"
