"""Choosing the mutants of an audit: in which files, on which lines, and what is exempt."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec

from bugkata.audit import branch
from bugkata.audit.branch import reverts, undone_by
from bugkata.engine.asserted import disablers
from bugkata.source.code import SourceFile, deep_recursion
from bugkata.source.edit import Edit, piece_of
from bugkata.support import cache
from bugkata.support.problem import Problem


@dataclass
class FilePlan:
    source: SourceFile
    edits: list[Edit]
    """The mutants to try."""
    exempt: list[Edit]
    """Those that would be tried but for a `# pragma: no mutate`."""
    changed: set[int] | None = None
    """With `--since`, the lines that have changed."""
    elsewhere: list[Edit] = field(default_factory=list)
    """With `--since`, the mutants of the other lines."""


@dataclass
class Plan:
    files: dict[str, FilePlan]
    """By their paths from the project's root."""
    extra: bool
    """Whether it has the mutants that mutmut does not make."""
    change: branch.BranchChange | None

    @property
    def edits(self) -> list[Edit]:
        return [edit for file in self.files.values() for edit in file.edits]


class _Mutants(msgspec.Struct):
    edits: list[Edit]
    exempt: list[Edit]
    exempt_lines: set[int]


def plan(
    sources: Mapping[str, str], extra: bool, change: branch.BranchChange | None = None
) -> Plan:
    """With `extra`, also mutate what mutmut leaves out. With a `change`, only what it touched."""
    files = {}
    for file in sorted(sources):
        if change is None or file in change.before:
            with deep_recursion():
                before = change.before[file] if change else None
                files[file] = _plan_file(file, SourceFile(sources[file]), extra, before)
    return Plan(files, extra, change)


def _plan_file(file: str, source: SourceFile, extra: bool, before: str | None) -> FilePlan:
    mutants = cache.remembered(
        f"mutants {sys.version} {extra} {file} {source.text}",
        "",
        _Mutants,
        lambda: _generate(file, source.text, extra),
    )
    if before is None:
        return FilePlan(source, mutants.edits, mutants.exempt)

    changed = branch.changed_lines(before, source.text)

    def is_on_a_changed_line(edit: Edit) -> bool:
        piece = piece_of(edit, source.text)
        return not changed.isdisjoint(source.lines_between(piece.start, piece.end))

    result = FilePlan(source, [], list(filter(is_on_a_changed_line, mutants.exempt)), changed)
    for edit in mutants.edits:
        (result.edits if is_on_a_changed_line(edit) else result.elsewhere).append(edit)
    for edit in reverts(file, before, source) if extra else []:
        function = undone_by(edit, source)
        body = range(function.node.body[0].lineno, function.lines.stop)
        (result.exempt if mutants.exempt_lines.issuperset(body) else result.edits).append(edit)
    return result


def _generate(file: str, text: str, extra: bool) -> _Mutants:
    from bugkata.source import mutants  # It is slow to import.

    def make(obey_pragmas: bool, spared: set[int]) -> list[Edit]:
        edits = mutants.generate(text, extra, obey_pragmas)
        if extra:
            edits += disablers(text, spared | {edit.line(text) for edit in edits})
        edits.sort(key=lambda edit: edit.line(text))
        return [msgspec.structs.replace(edit, file=file) for edit in edits]

    try:
        exempt_lines = mutants.exempt_lines(text)
        edits = make(obey_pragmas=True, spared=exempt_lines)
    except Problem as problem:
        raise Problem(f"{file}: {problem}") from problem
    exempt = []
    if exempt_lines:
        made = {(edit.start, edit.end, edit.new) for edit in edits}
        every = make(obey_pragmas=False, spared=set())
        exempt = [edit for edit in every if (edit.start, edit.end, edit.new) not in made]
    return _Mutants(edits, exempt, exempt_lines)
