"""The cases in a kata's own material, which a learner may have copied or was given."""

import tempfile
from dataclasses import replace
from pathlib import Path

import msgspec

from bugkata.classroom.flags.cases import Case, CaseReader
from bugkata.classroom.flags.similarity import prints_of
from bugkata.grade.grading import Grade, grade
from bugkata.isolate.pool import MachineProblem, Pool
from bugkata.kata.manifest import Kata
from bugkata.suite.gather import walk
from bugkata.suite.staging import stage
from bugkata.support import cache, files
from bugkata.support.problem import Problem


class Material(msgspec.Struct):
    specification: str
    given: frozenset[int] = frozenset()
    """The prints of the skeleton, which every learner starts from."""
    sources: dict[str, list[Case]] = {}
    """What could be copied, by a phrase that names it."""
    notes: list[str] = []
    """What the instructor should know of it."""


def load(kata: Kata) -> Material:
    """Run the kata's own suites for their calls."""
    page, skeleton = kata.folder / "SPEC.md", kata.folder / "skeleton.py"
    material = Material(files.read_text(page) if page.is_file() else "")
    witnesses = [kata.test_file(bug.id, bug.witness) for bug in kata.bugs if bug.witness]
    suites: dict[str, Path | str] = {
        "the kata's own suite": kata.suite,
        "the bugs' witnesses, which hints show": "\n\n".join(witnesses),
        "the skeleton": files.read_text(skeleton) if skeleton.is_file() else "",
    }
    if kata.private_suite:
        suites["the private reference suite"] = kata.private_suite
    inputs = files.digest(kata.digest(), material.specification, *map(_content, suites.values()))
    subject = f"the material of {kata.folder} and {kata.private_suite}"
    return cache.remembered(subject, inputs, Material, lambda: _run(kata, material, suites))


def cases_in(graded: Grade, specification: str) -> list[Case]:
    lines = {test: (step.code for step in steps) for test, steps in graded.recordings.items()}
    return CaseReader(graded.kata.fixed, specification).cases(lines)


def _content(suite: Path | str) -> str:
    if isinstance(suite, str):
        return suite
    return files.digest(*map(files.read_bytes, walk(suite) if suite.is_dir() else [suite]))


def _run(kata: Kata, material: Material, suites: dict[str, Path | str]) -> Material:
    bare = replace(kata, bugs=[])
    with Pool(1) as pool, tempfile.TemporaryDirectory(prefix="bugkata-") as temporary:
        for title, suite in suites.items():
            path = Path(temporary, "test_own.py") if isinstance(suite, str) else suite
            if isinstance(suite, str):
                files.write(path, suite)
            try:
                staged = stage(path, kata, ceiling=None if path is suite else path.parent)
                cases = cases_in(grade(pool, bare, staged), material.specification)
            except MachineProblem:
                raise
            except Problem:
                cases = []
                if path is suite:
                    material.notes.append(f"Copies of {title} are not found: it does not run.")
            material.sources[title] = cases
    material.given = prints_of(material.sources.pop("the skeleton"))
    return material
