"""The file of accepted survivors, which `--accept` writes and `--fail-on-new` obeys.

An entry names a mutant by its file, its function and the text of its line, never by a number, so
that it still holds after an edit elsewhere.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from bugkata.audit.plan import Plan
from bugkata.audit.reverts import Definition, definitions, undone_by
from bugkata.source.code import SourceFile
from bugkata.source.edit import Edit, piece_of
from bugkata.support import files
from bugkata.support.fields import FORMAT_VERSION, Fields, toml_table
from bugkata.support.lines import diff

FILE_NAME = "bugkata-accepted.toml"
NO_REASON = "no reason given"

_UNDONE = "the function as it was before the change"
_PATCH = "the patch "
_MOST_CHARACTERS = 120
_HEADER = f"""\
# Mutants that no test kills, and that `bugkata audit --fail-on-new` lets pass.
# Write in `reason` why each needs no test. `--accept` keeps reasons, but not comments.
format_version = {FORMAT_VERSION}
"""


class Key(NamedTuple):
    file: str
    function: str
    code: str
    mutant: str


class AcceptedGap(NamedTuple):
    key: Key
    reason: str


def read(path: Path) -> list[AcceptedGap]:
    if not path.exists():
        return []
    document = Fields.read(path)
    document.allow(["format_version", "survivor"])
    entries = []
    for number, table in enumerate(document.items("survivor", dict, []), 1):
        fields = Fields(table, f"{path}, survivor {number}")
        fields.allow([*Key._fields, "reason"])
        key = Key(*(fields.get(name, str) for name in Key._fields))
        entries.append(AcceptedGap(key, fields.get("reason", str, "")))
    return entries


def write(path: Path, entries: Iterable[AcceptedGap]) -> None:
    """Entries are grouped by function, so that two branches seldom add theirs in one place."""
    tables = []
    for key, reason in sorted(entries, key=lambda entry: (entry.key.file, entry.key.function)):
        tables.append("[[survivor]]\n" + toml_table({**key._asdict(), "reason": reason}))
    files.write(path, "\n".join([_HEADER, *tables]))


def match(
    entries: list[AcceptedGap], plan: Plan, survivors: Iterable[Edit]
) -> dict[Edit, AcceptedGap]:
    """Find each survivor's entry. Two equal lines in a function need an entry each."""
    unused: dict[Key, list[AcceptedGap]] = {}
    for entry in entries:
        unused.setdefault(entry.key, []).append(entry)
    # An entry may belong to a line that `--since` passed over. A new copy must not take it.
    passed_over = [edit for file in plan.files.values() for edit in file.elsewhere]
    matched = {}
    for edit in [*passed_over, *survivors] if entries else []:
        if found := unused.get(key_of(edit, plan.files[edit.file].source)):
            matched[edit] = found.pop(0)
    return matched


def updated(
    entries: list[AcceptedGap], plan: Plan, survivors: list[Edit], root: Path
) -> list[AcceptedGap]:
    """Add the new survivors, and drop the entries that the audit has shown to be out of date."""
    matched = match(entries, plan, survivors)
    in_use = {id(entry) for entry in matched.values()}  # Two entries may be equal.
    kept = [
        entry for entry in entries if id(entry) in in_use or _may_still_hold(entry.key, plan, root)
    ]
    new = [edit for edit in survivors if edit not in matched]
    keys = [key_of(edit, plan.files[edit.file].source) for edit in new]
    # An equal line that `--since` passed over is served first, so it needs an entry too.
    for planned in plan.files.values():
        passed_over = [edit for edit in planned.elsewhere if edit not in matched] if keys else []
        keys += [key for edit in passed_over if (key := key_of(edit, planned.source)) in keys]
    return kept + [AcceptedGap(key, "") for key in keys]


def key_of(edit: Edit, source: SourceFile) -> Key:
    if edit.origin == "revert":
        function = undone_by(edit, source)
        return Key(edit.file, function.name, _version_of(function, source), _UNDONE)
    if edit.origin == "patch":
        changed = [diff(source.text, edit.apply(source.text)), *(part.new for part in edit.more)]
        name = source.name_at(edit.line(source.text))
        return Key(edit.file, name, f"version {files.digest(*changed)[:12]}", _PATCH + edit.name)
    start, end, new = piece_of(edit, source.text)
    first, last = source.whole_lines(start, end)
    text = source.without_comments
    before, old, after = text[first:start], text[start:end], text[end:last]
    code, mutant = (_one_line(before, piece, after) for piece in (old, new))
    return Key(edit.file, source.name_at(source.line_at(start)), code, mutant)


def _may_still_hold(key: Key, plan: Plan, root: Path) -> bool:
    """Tell whether an entry that no survivor needed may be needed by another audit."""
    if key.file not in plan.files:
        return (root / key.file).exists()
    if key.mutant == _UNDONE:
        source = plan.files[key.file].source
        functions = [function for function in definitions(source) if function.name == key.function]
        return key.code in [_version_of(function, source) for function in functions]
    if key.mutant.startswith(_PATCH):
        return all(_PATCH + edit.name != key.mutant for edit in plan.edits)
    return not plan.is_whole


def _version_of(function: Definition, source: SourceFile) -> str:
    """Accepting that one change has no test must not accept the next change too.

    This goes by the text, because the syntax tree differs between versions of Python.
    """
    start, end = source.line_start(function.lines[0]), source.span(function.node)[1]
    return f"version {files.digest(*source.without_comments[start:end].split())[:12]}"


def _one_line(before: str, piece: str, after: str) -> str:
    """Join a piece and the rest of its line, with single spaces, and cut a very long one short."""
    piece = re.sub(r"\s+", " ", piece)
    if len(piece) > _MOST_CHARACTERS:
        piece = f"{piece[:_MOST_CHARACTERS]}..."
    return " ".join((before[-_MOST_CHARACTERS:] + piece + after[:_MOST_CHARACTERS]).split())
