"""Rewriting a file's imports for a kata, in which every module has a plain name.

`from .util import x` in a package `shop` becomes `from shop_util import x`. A project that has no
packages needs none of this, and its files come through as they are.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import libcst as cst
from libcst.helpers import get_full_name_for_node

from bugkata.author.project import Assignment, dotted, holds, parse
from bugkata.kata.members import members, top_names
from bugkata.support import files


def flattened(project: Assignment, path: Path, like: Path | None = None) -> tuple[str, list[Path]]:
    """Give a file's new text, and the project's files that it imports.

    It imports as if it lay at `like`.
    """
    parse(path)
    flattener = _Flattener(project, like or path)
    return cst.parse_module(files.read_text(path)).visit(flattener).code, flattener.imported


class _Flattener(cst.CSTTransformer):
    def __init__(self, project: Assignment, path: Path) -> None:
        self._project, self._path = project, path
        self._is_test = path in project.tests or project.is_helper(path)
        self.imported: list[Path] = []
        self._packages: set[str] = set()
        """The first names of imports such as `import shop.cart`."""

    def leave_SimpleStatementLine(
        self, original_node: cst.SimpleStatementLine, updated_node: cst.SimpleStatementLine
    ) -> cst.SimpleStatementLine | cst.FlattenSentinel[cst.SimpleStatementLine]:
        statements = [new for old in original_node.body for new in self._statements(old)]
        if statements == list(original_node.body):
            return updated_node
        first, *rest = [[each] for each in statements]
        return cst.FlattenSentinel(
            [updated_node.with_changes(body=first), *map(cst.SimpleStatementLine, rest)]
        )

    def leave_Attribute(
        self, original_node: cst.Attribute, updated_node: cst.Attribute
    ) -> cst.BaseExpression:
        name = cst.Module([]).code_for_node(original_node)
        if name.partition(".")[0] in self._packages and re.fullmatch(r"[\w.]+", name):
            found = self._project.find(name, 0, self._path)
            return cst.Name(self._name(found)) if found else updated_node
        return updated_node

    def leave_SimpleString(
        self, original_node: cst.SimpleString, updated_node: cst.SimpleString
    ) -> cst.SimpleString:
        """Follow the names that tests give to `mock.patch` and `monkeypatch.setattr`."""
        text = updated_node.value
        for module in self._project.modules if self._is_test else ():
            old = updated_node.quote + ".".join([*dotted(module), ""])
            attribute = re.split(r"\W", text.removeprefix(old))[0]
            if text.startswith(old) and attribute in top_names(files.read_text(module)):
                new = f"{updated_node.quote}{self._project.name(module)}."
                return updated_node.with_changes(value=text.replace(old, new, 1))
        return updated_node

    def _statements(self, node: cst.BaseSmallStatement) -> list[cst.BaseSmallStatement]:
        """Rewrite an import. If none of its names moves, it stays as it was written."""
        if isinstance(node, cst.Import):
            old = [f"import {_written(alias)}" for alias in node.names]
            new = [self._import(alias) for alias in node.names]
        elif isinstance(node, cst.ImportFrom):
            module = (get_full_name_for_node(node.module) or "") if node.module else ""
            start = f"from {'.' * len(node.relative)}{module} import "
            names = ["*"] if isinstance(node.names, cst.ImportStar) else map(_written, node.names)
            old = [start + name for name in names]
            new = [self._import_from(module, len(node.relative), line) for line in old]
        else:
            return [node]
        if new == old:
            return [node]
        lines = [cst.parse_statement(line) for line in _merged(new)]
        return [cst.ensure_type(line, cst.SimpleStatementLine).body[0] for line in lines]

    def _import(self, alias: cst.ImportAlias) -> str:
        name = alias.evaluated_name
        if not (found := self._project.find(name, 0, self._path)):
            return f"import {_written(alias)}"
        if "." in name and not alias.asname:
            self._packages.add(name.partition(".")[0])
            return f"import {self._name(found)}"
        return _import_as(self._name(found), alias.evaluated_alias or name)

    def _import_from(self, module: str, level: int, line: str) -> str:
        """Rewrite a line that imports one name."""
        project, written = self._project, line.partition(" import ")[2]
        name, local = written.split()[0], written.split()[-1]
        home = project.find(module, level, self._path)
        inner = project.find(f"{module}.{name}".lstrip("."), level, self._path)
        if home and (origin := self._origin(name, home)):
            home, inner = origin, None
        if inner and inner != home:
            return _import_as(self._name(inner), local)
        if not home:
            return line
        if self._is_test and home in project.modules and re.match(r"_[^_]", name):
            # A kata hides private names. Only the tests that use this one should fail for that.
            return f'{local} = getattr(__import__("{self._name(home)}"), "{name}", None)'
        return f"from {self._name(home)} import {written}"

    def _origin(self, name: str, package: Path) -> Path | None:
        """Find the module of the kata that defines a name which its package passes on."""
        for path in [package, *self._project.modules]:
            if holds(package, path) and name in {m.title for m in members(files.read_text(path))}:
                return path
        return None

    def _name(self, path: Path) -> str:
        self.imported.append(path)
        return self._project.name(path)


def _written(alias: cst.ImportAlias) -> str:
    return " as ".join(filter(None, [alias.evaluated_name, alias.evaluated_alias]))


def _import_as(module: str, local: str) -> str:
    return f"import {module}" if module == local else f"import {module} as {local}"


def _merged(lines: list[str]) -> Iterator[str]:
    """Join the lines that import from one module."""
    groups: dict[str, list[str]] = {}
    for line in lines:
        if found := re.fullmatch(r"(from \S+ import )(.*)", line):
            groups.setdefault(found[1], []).append(found[2])
        else:
            groups[line] = []
    return (start + ", ".join(names) for start, names in groups.items())
