"""Known bugs: small edits to the corrected source, read from TOML files."""

import textwrap
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bugkata.support.fields import FORMAT_VERSION, Fields, toml_table
from bugkata.support.problem import Problem

MISTAKE = "mistake"
"""The origin of a generated bug that leaves something out, as people do."""
BOUNDARY = "boundary"
"""The origin of one in which a limit is a little off."""
CONTRIVED = "contrived"
"""The origin of one that no person would write. It counts, but goes into no learner's code."""

_FIELDS = [
    "id",
    "rule",
    "origin",
    "title",
    "old",
    "new",
    "source",
    "count",
    "inherited",
    "hints",
    "witness",
    "mend",
    "probe",
    "needs",
]


@dataclass(frozen=True)
class Replacement:
    """A change to a source, given as the text before and after."""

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
    """A test that fails on this bug and passes on correct code: its body, or its whole file."""
    mend: list[Replacement]
    """For a bug of the buggy module, the edits that take it out of that module."""
    probe: str
    """The body of a test that fails while the bug is there, whatever else is wrong."""
    needs: list[str]
    """The bugs that must be mended before the probe can pass."""
    place: str
    private: bool = False
    """It comes from --bugs, not from the kata."""
    edit: Replacement | None = None
    """What makes it of the corrected source. A bug that is a whole module has none."""
    unmended: bool = False
    """It is a bug of the buggy module, and no mend is known."""

    @property
    def inherited(self) -> bool:
        return bool(self.mend) or self.unmended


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
    if "source" in fields.values and {"old", "new"} & fields.values.keys():
        raise fields.fault("source", "stands beside 'old' or 'new'. Give a module or an edit")
    edit = None if "source" in fields.values else _edit(fields)
    try:
        source = edit.apply(fixed) if edit else fields.get("source", str)
    except ValueError as error:
        raise fields.fault(
            "old", f"{error} in the corrected source. Quote enough of it to match exactly once"
        ) from error
    if source == fixed:
        raise fields.fault(
            *(("new", "is the same as 'old'. Make it differ") if edit else ("source", "has no bug"))
        )
    fields.get("count", int, 0)
    if not fields.items("hints", str):
        raise fields.fault("hints", "is empty. Say what kind of position to try")
    witness = _code(fields.get("witness", str, ""))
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
        edit=edit,
        unmended=fields.get("inherited", bool, False) and not fields.values.get("mend"),
    )


def _edit(fields: Fields) -> Replacement:
    return Replacement(fields.get("old", str), fields.get("new", str))


def _code(text: str) -> str:
    return textwrap.dedent(text).strip()


def with_defects(fixed: str, bugs: Iterable[Bug]) -> str:
    """Put the given bugs into the corrected source."""
    for bug in bugs:
        try:
            fixed = bug.edit.apply(fixed) if bug.edit else bug.source
        except ValueError as error:
            raise Problem(
                f"{bug.place}: the field 'old' {error} once the earlier bugs are in the "
                "module. Choose bugs that lie apart, or write a buggy module yourself."
            ) from error
    return fixed


def line_edit(before: str, after: str) -> Replacement:
    """Quote the lines that differ, and as many around them as make both sides unique."""
    old, new = before.split("\n"), after.split("\n")
    most = min(len(old), len(new))
    head = next((n for n in range(most) if old[n] != new[n]), most)
    tail = next((n for n in range(most - head) if old[~n] != new[~n]), most - head)
    while head or tail:
        edit = Replacement(*("\n".join(lines[head : len(lines) - tail]) for lines in (old, new)))
        for candidate in (Replacement(edit.old.lstrip(), edit.new.lstrip()), edit):
            is_unique = before.count(candidate.old) == after.count(candidate.new) == 1
            undoes = is_unique and Replacement(candidate.new, candidate.old).apply(after) == before
            if undoes and candidate.old and candidate.new and candidate.apply(before) == after:
                return candidate
        head, tail = (head - 1, tail) if head else (0, tail - 1)
    return Replacement(before, after)


def with_mends(bugs: list[Bug], buggy: str, fixed: str) -> list[Bug]:
    """Mend an inherited bug that has no mend by undoing its edit, if the buggy source allows."""
    result = []
    for bug in bugs:
        edit = bug.edit
        if bug.unmended and edit and buggy.count(edit.new) > 1:
            edit = line_edit(fixed, bug.source)
        if bug.unmended and edit and buggy.count(edit.new) == 1:
            bug = replace(bug, mend=[Replacement(edit.new, edit.old)], unmended=False)
        result.append(bug)
    return result


def mended(buggy: str, bugs: Iterable[Bug]) -> str:
    """Take the given bugs out of the buggy source."""
    for bug in bugs:
        for edit in bug.mend:
            try:
                buggy = edit.apply(buggy)
            except ValueError as error:
                raise Problem(
                    f"{bug.place}, mend: the field 'old' {error} in the buggy source, with "
                    "earlier mends applied. Quote enough of it to match exactly once."
                ) from error
    return buggy


def bug_file_text(bugs: Iterable[Bug], counts: Mapping[str, int] | None = None) -> str:
    tables = []
    for bug in bugs:
        fields: dict[str, str | int | list[str]] = {"id": bug.id, "rule": bug.rule}
        fields |= {"origin": bug.origin, "title": bug.title}
        fields |= {"count": counts[bug.id]} if counts else {}
        fields |= {"inherited": True} if bug.inherited else {}
        fields |= {"hints": bug.hints, "witness": f"{bug.witness}\n"}
        fields |= {"old": bug.edit.old, "new": bug.edit.new} if bug.edit else {"source": bug.source}
        tables.append(f"\n[[bug]]\n{toml_table(fields)}")
    return f"format_version = {FORMAT_VERSION}\n" + "".join(tables)
