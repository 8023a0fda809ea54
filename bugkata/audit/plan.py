"""Choosing the mutants of an audit: in which files, on which lines, and what is exempt."""

import sys
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import NamedTuple

import msgspec

from bugkata.audit import reverts
from bugkata.audit.branch import BranchChange
from bugkata.engine.asserted import disablers
from bugkata.source.code import SourceFile, deep_recursion
from bugkata.source.edit import Edit, piece_of
from bugkata.support import cache
from bugkata.support.problem import Problem
from bugkata.support.terminal import some


class Selection(NamedTuple):
    """The part of the mutants that the command line asks for."""

    function: str = ""
    """A function, a method or a class."""
    mutants: frozenset[tuple[str, str]] = frozenset()
    """Each is named by its file and its id."""
    shard: int = 1
    shards: int = 1


EVERYTHING = Selection()


@dataclass
class FilePlan:
    source: SourceFile
    every: list[Edit]
    """All its mutants, whether they are tried or not."""
    edits: list[Edit]
    """The mutants to try."""
    exempt: list[Edit]
    """Those that would be tried but for a `# pragma: no mutate`."""
    lines: set[int] | None = None
    """The lines that the figures are about, unless that is all of them."""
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
    change: BranchChange | None
    selection: Selection = EVERYTHING

    @property
    def edits(self) -> list[Edit]:
        return [edit for file in self.files.values() for edit in file.edits]

    @property
    def is_whole(self) -> bool:
        """Tell whether it tries every mutant of its files."""
        return self.extra and self.change is None and self.selection == EVERYTHING

    def add(self, other: "Plan", edits: Collection[Edit]) -> None:
        """Also try some of the mutants of another plan, although their lines have not changed."""
        for file in sorted({edit.file for edit in edits}):
            source, every = other.files[file].source, other.files[file].every
            unchanged = FilePlan(source, every, [], [], set(), set(), every)
            planned = self.files.setdefault(file, unchanged)
            added = [edit for edit in every if edit in edits]
            planned.edits += added
            planned.elsewhere = [edit for edit in planned.elsewhere if edit not in edits]
            planned.lines = {*(planned.lines or ()), *(edit.line(source.text) for edit in added)}


class _Mutants(msgspec.Struct):
    edits: list[Edit]
    exempt: list[Edit]
    exempt_lines: set[int]


@deep_recursion()
def make_plan(
    sources: Mapping[str, str],
    extra: bool,
    selection: Selection = EVERYTHING,
    change: BranchChange | None = None,
) -> Plan:
    """With `extra`, also mutate what mutmut leaves out. With a `change`, only what it touched."""
    named = {file for file, _ in selection.mutants}
    changed = set(change.before if change else ())
    wanted = named or (changed if change else set(sources))
    parsed = {file: SourceFile(sources[file]) for file in wanted | changed}
    changes = reverts.compare(change, parsed) if change else {}
    files = {}
    for file in sorted(wanted):
        files[file] = planned = _plan_file(file, parsed[file], extra, changes.get(file))
        if named:
            _keep_named(planned, file, {name for its, name in selection.mutants if its == file})
        if selection.function:
            _keep_lines(planned, _lines_of(selection.function, file, planned.source))
        if selection.shards > 1:
            _keep_shard(planned, file, selection.shard, selection.shards)
    return Plan(files, extra, change, selection)


@deep_recursion()
def plan_patches(sources: Mapping[str, str], patches: Sequence[Edit], selection: Selection) -> Plan:
    """Plan to try patches in the place of mutants. Each belongs to the first file it changes."""
    files = {}
    for part in sorted((part for patch in patches for part in patch.parts), key=lambda p: p.file):
        if part.file not in files:
            own = [patch for patch in patches if patch.file == part.file]
            files[part.file] = FilePlan(SourceFile(sources[part.file]), own, own, [], set())
        planned = files[part.file]
        lines = planned.source.guarding_lines(part.apply(planned.source.text))
        planned.lines = lines.union(planned.lines or ())
    for file, planned in files.items() if selection.shards > 1 else ():
        _keep_shard(planned, file, selection.shard, selection.shards)
    return Plan(files, extra=False, change=None, selection=selection)


def _plan_file(
    file: str, source: SourceFile, extra: bool, change: reverts.FileChange | None
) -> FilePlan:
    mutants = cache.remembered(
        f"mutants {sys.version} {extra} {file} {source.text}",
        "",
        _Mutants,
        lambda: _generate(file, source.text, extra),
    )
    planned = FilePlan(source, mutants.edits, mutants.edits, mutants.exempt)
    if change:
        _keep_lines(planned, change.lines)
        tried = set(planned.edits)
        planned.changed = change.lines
        planned.elsewhere = [edit for edit in mutants.edits if edit not in tried]
        for edit in change.reverts if extra else []:
            undone = reverts.undone_by(edit, source)
            body = range(getattr(undone.node, "body", [undone.node])[0].lineno, undone.lines.stop)
            is_exempt = mutants.exempt_lines.issuperset(body)
            (planned.exempt if is_exempt else planned.edits).append(edit)
    return planned


def _keep_lines(planned: FilePlan, lines: set[int]) -> None:
    source = planned.source

    def is_on_them(edit: Edit) -> bool:
        if edit.origin == "revert":
            return source.line_at(edit.end - 1) in lines
        piece = piece_of(edit, source.text)
        return not lines.isdisjoint(source.lines_between(piece.start, piece.end))

    planned.edits = list(filter(is_on_them, planned.edits))
    planned.exempt = list(filter(is_on_them, planned.exempt))
    planned.lines = lines if planned.lines is None else lines & planned.lines


def _lines_of(name: str, file: str, source: SourceFile) -> set[int]:
    """Find a function, a class or a constant. A method may be named without its class."""
    definitions = reverts.definitions(source)
    found = [part for part in definitions if f"{part.name}.".startswith(f"{name}.")]
    found = found or [part for part in definitions if part.name.endswith(f".{name}")]
    if not found:
        names = list(dict.fromkeys(function.name for function in source.definitions))
        names = get_close_matches(name, names) or names
        advice = f"Name another, such as {some(names)}." if names else "Name just the file."
        raise Problem(f"{file} has no function {name}. {advice}")
    return {line for part in found for line in part.lines}


def _keep_named(planned: FilePlan, file: str, names: set[str]) -> None:
    edits = {edit.name: edit for edit in [*planned.every, *planned.edits]}
    for name in sorted(names - edits.keys()):
        advice = "Ids change when their function does, so take one from a new audit."
        if "__revert_" in name:
            advice = "It undoes a change, so give the same --since as when it was found."
        raise Problem(f"{file} has no mutant {name}. {advice}")
    planned.edits = [edit for name, edit in edits.items() if name in names]
    planned.lines = {edit.line(planned.source.text) for edit in planned.edits}
    planned.exempt, planned.elsewhere = [], []


def _keep_shard(planned: FilePlan, file: str, shard: int, shards: int) -> None:
    """Deal each function's mutants out in turn, so that an edit elsewhere moves none of them.

    Equal changes to equal lines stay together, because an accepted gap may stand for any of them.
    """
    source, kept = planned.source, set()
    turns: dict[str, dict[tuple[str, str], int]] = {}
    for edit in [*planned.every, *planned.edits]:
        start, end, new = piece_of(edit, source.text)
        first, last = source.whole_lines(start, end)
        text, function = source.without_comments, source.name_at(source.line_at(start))
        change = (text[first:last].strip(), (text[first:start] + new + text[end:last]).strip())
        own = turns.setdefault(function, {})
        turn = own.setdefault(change, len(own)) + zlib.crc32(f"{file} {function}".encode())
        if turn % shards == shard - 1:
            kept.add(edit)
    planned.edits = [edit for edit in planned.edits if edit in kept]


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
