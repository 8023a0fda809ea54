"""Mutants that can be patched into a module after its import, which saves a fresh pytest.

That is exact for a literal default argument, and for a constant that only function bodies read.
"""

import ast
import builtins
import re
from collections.abc import Iterator

from bugkata.grade.edits import SourceMap
from bugkata.kata.edit import Edit
from bugkata.run.loader import SET_DEFAULT
from bugkata.suite.project import Project

_TEXTS = (".py", ".md", ".rst", ".txt")

_Place = tuple[ast.stmt | ast.expr, str, set[int]]
"""An assignment or a default, the start of the call that sets a default, and the lines affected."""


class Shortcuts:
    def __init__(self, project: Project) -> None:
        self._source, self._map = project.source, SourceMap(project.source)
        staged, tree = project.suite.staged, ast.parse(project.source)
        texts = [
            data.decode(errors="replace")
            for name, data in staged.files.items()
            if name.endswith(_TEXTS) and name not in staged.stand_ins
        ]
        self._elsewhere = "\n".join([*texts, *re.findall(r"(?:>>>|\.\.\.) .*", project.source)])
        self._names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
        imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
        self._fixed = {
            (each.asname or each.name).partition(".")[0] for i in imports for each in i.names
        }
        self._fixed |= vars(builtins).keys() - {"globals", "vars", "locals", "eval", "exec"}
        self._fixed -= {node.id for node in self._names if isinstance(node.ctx, ast.Store)}
        self._places: list[_Place] = [*self._constants(tree), *self._defaults(tree.body)]

    def find(self, edit: Edit) -> tuple[str, set[int]] | None:
        """Give the code that makes an edit in the live module, and the lines that it can affect."""
        for node, call, lines in self._places:
            start, end = self._map.span(node)
            if start <= edit.start and edit.end <= end:
                new = self._source[start : edit.start] + edit.new + self._source[edit.end : end]
                return f"{call}({new}))" if call else new, lines
        return None

    def _constants(self, tree: ast.Module) -> Iterator[_Place]:
        in_bodies = {
            node
            for function in ast.walk(tree)
            if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)
            for statement in function.body
            for node in ast.walk(statement)
        }
        for node in tree.body:
            match node:
                case ast.Assign([ast.Name() as target], value) | ast.AnnAssign(
                    ast.Name() as target, _, ast.expr() as value
                ):
                    uses = [n for n in self._names if n.id == target.id and n is not target]
                    read = {n.id for n in ast.walk(value) if isinstance(n, ast.Name)}
                    is_private = not re.search(rf"\b{target.id}\b", self._elsewhere)
                    if uses and is_private and in_bodies.issuperset(uses) and read <= self._fixed:
                        lines = {n for use in uses for n in self._map.reach(use.lineno) or ()}
                        yield node, "", lines

    def _defaults(self, body: list[ast.stmt]) -> Iterator[_Place]:
        for node in body:
            if isinstance(node, ast.ClassDef):
                yield from self._defaults(node.body)
            elif isinstance(node, ast.FunctionDef) and not node.decorator_list:
                arguments, lines = node.args, set(self._map.function(node.lineno) or ())
                named = zip(
                    (each.arg for each in arguments.kwonlyargs), arguments.kw_defaults, strict=True
                )
                for place, value in [*enumerate(arguments.defaults), *named]:
                    if isinstance(value, ast.Constant):
                        yield value, f"{SET_DEFAULT}({node.lineno}, {place!r}, ", lines
