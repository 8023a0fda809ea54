"""Finding a witness for a bug, and writing it into the bug's file."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from bugkata.author.writing import toml
from bugkata.grade.check import examiner_for
from bugkata.grade.remote_code import Unusable, stage_source
from bugkata.grade.runs import failing_small_tests, objections
from bugkata.isolate.pool import Pool
from bugkata.kata.bugs import Bug, bug_files
from bugkata.kata.manifest import Kata
from bugkata.support import files
from bugkata.support.problem import Problem

_EMPTY_WITNESS = re.compile(r"""^[ \t]*witness[ \t]*=[ \t]*(?:""|'')[ \t]*(?:#.*)?\n?""", re.M)
_TABLE = re.compile(r"^[ \t]*\[\[[ \t]*bug[ \t]*]].*\n", re.M)


def proposal(pool: Pool, kata: Kata, bug: Bug) -> str:
    """Find a test that passes on every correct solution and fails on a bug, or give ""."""
    for witness in _possible(pool, kata, bug):
        sources = [bug.source, kata.fixed, *kata.solutions]
        on_bug, *on_correct = objections(pool, kata, [(source, witness) for source in sources])
        if on_bug and not any(on_correct):
            return witness.strip()
    return ""


def fill_witnesses(pool: Pool, kata: Kata, folders: list[Path]) -> Iterator[tuple[Bug, Path]]:
    """Give a witness to each bug in some folders that has none. Yield those that got one."""
    lacking = {bug.id: bug for bug in kata.bugs if not bug.witness}
    for path in (path for folder in folders for path in bug_files(folder)):
        for table in tomllib.loads(files.read_text(path)).get("bug", []):
            if (bug := lacking.get(table["id"])) and (witness := proposal(pool, kata, bug)):
                files.write(path, _with_witness(path, bug.id, witness))
                yield bug, path


def _possible(pool: Pool, kata: Kata, bug: Bug) -> list[str]:
    if not kata.scenarios:
        _, [cuts] = failing_small_tests(pool, kata, [bug.source], every_test=True)
        return sorted((cut.text for cut in cuts), key=len)
    try:
        findings = examiner_for(kata).findings(pool, stage_source(bug.source, kata))
    except Unusable:
        return []
    return [each["witness"] for each in findings if each["witness"]]


def _with_witness(path: Path, name: str, witness: str) -> str:
    """Add one field to a file's text, so that its comments and its layout stay."""
    text = files.read_text(path)
    wanted = tomllib.loads(text)
    next(table for table in wanted["bug"] if table["id"] == name)["witness"] = f"{witness}\n"
    field = "witness = " + toml(f"{witness}\n") + "\n"
    places = [found.span() for found in _EMPTY_WITNESS.finditer(text)]
    places += [(found.end(), found.end()) for found in _TABLE.finditer(text)]
    for start, end in places:
        edited = text[:start] + field + text[end:]
        if _reads_as(edited, wanted):
            return edited
    raise Problem(f"Found no place in {path} for a witness of {name}. Add it yourself:\n{field}")


def _reads_as(text: str, wanted: object) -> bool:
    try:
        return tomllib.loads(text) == wanted
    except tomllib.TOMLDecodeError:
        return False
