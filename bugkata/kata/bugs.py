"""Known bugs: small edits to the corrected source, read from TOML files."""

import difflib
import textwrap
from collections.abc import Container, Iterable
from dataclasses import dataclass
from pathlib import Path

from bugkata.support.fields import Fields
from bugkata.support.problem import Problem

_FIELDS = [
    "id",
    "rule",
    "origin",
    "title",
    "old",
    "new",
    "hints",
    "witness",
    "mend",
    "probe",
    "needs",
]


@dataclass(frozen=True)
class Edit:
    old: str
    new: str

    def apply(self, source: str) -> str:
        """Raise ValueError unless the old text occurs exactly once."""
        found = source.count(self.old)
        if found != 1:
            raise ValueError(f"occurs {found} times")
        return source.replace(self.old, self.new)


@dataclass(frozen=True)
class Bug:
    id: str
    rule: str
    origin: str
    title: str
    source: str
    """The corrected source with this bug in it."""
    hints: list[str]
    witness: str
    """The body of a test that fails on this bug and passes on every correct module."""
    mend: list[Edit]
    """For a defect of the buggy module, the edits that take it out of that module."""
    probe: str
    """The body of a test that fails while the defect is there, whatever else is wrong."""
    needs: list[str]
    """The defects that must be mended before the probe can pass."""
    place: str
    private: bool = False
    """It comes from --bugs, not from the kata."""

    @property
    def inherited(self) -> bool:
        return bool(self.mend)


def bug_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() == ".toml")


def read_bugs(folder: Path, fixed: str, rules: Container[str]) -> list[Bug]:
    paths = bug_files(folder)
    if not paths:
        raise Problem(f"There are no bug files in {folder}. Name a folder that holds *.toml files.")
    bugs = []
    for path in paths:
        file = Fields.read(path)
        file.allow(["format_version", "bug"])
        for number, table in enumerate(file.items("bug", dict), 1):
            place = f"{path}, bug {table.get('id', number)}"
            bugs.append(_bug(Fields(table, place), fixed, rules))
    return bugs


def _bug(fields: Fields, fixed: str, rules: Container[str]) -> Bug:
    fields.allow(_FIELDS)
    if fields.get("rule", str) not in rules:
        raise fields.fault("rule", "names no rule of the kata. See [rules] in its kata.toml")
    try:
        source = _edit(fields).apply(fixed)
    except ValueError as error:
        raise fields.fault(
            "old", f"{error} in the corrected source. Quote enough of it to match exactly once"
        ) from error
    if source == fixed:
        raise fields.fault("new", "is the same as 'old'. Make it differ")
    if not fields.items("hints", str):
        raise fields.fault("hints", "is empty. Say what kind of position to try")
    witness = _code(fields.get("witness", str))
    return Bug(
        id=fields.slug("id"),
        rule=fields.get("rule", str),
        origin=fields.get("origin", str),
        title=fields.get("title", str),
        source=source,
        hints=fields.items("hints", str),
        witness=witness,
        mend=[_edit(Fields(t, f"{fields.place}, mend")) for t in fields.items("mend", dict, [])],
        probe=_code(fields.get("probe", str, witness)),
        needs=fields.items("needs", str, []),
        place=fields.place,
    )


def _edit(fields: Fields) -> Edit:
    return Edit(fields.get("old", str), fields.get("new", str))


def _code(text: str) -> str:
    return textwrap.dedent(text).strip()


def mended(buggy: str, defects: Iterable[Bug]) -> str:
    """Take the given defects out of the buggy source."""
    for defect in defects:
        for edit in defect.mend:
            try:
                buggy = edit.apply(buggy)
            except ValueError as error:
                raise Problem(
                    f"{defect.place}, mend: the field 'old' {error} in the buggy source, with "
                    "earlier mends applied. Quote enough of it to match exactly once."
                ) from error
    return buggy


def diff(before: str, after: str) -> str:
    """Show the changed lines alone, each after - or +."""
    lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), n=0, lineterm=""))
    return "\n".join(line for line in lines[2:] if not line.startswith("@@"))
