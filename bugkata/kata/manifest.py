"""A kata: its manifest, its sources and its known bugs."""

import re
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path

from bugkata.calls.scenarios import Reference
from bugkata.kata.bugs import Bug, bug_files, read_bugs
from bugkata.support.fields import Fields
from bugkata.support.files import digest, read_text
from bugkata.support.problem import Problem

DEFAULT = "mancala"
MANIFEST = "kata.toml"
_FIELDS = [
    "format_version",
    "name",
    "title",
    "difficulty",
    "module",
    "class",
    "fixed",
    "buggy",
    "suite",
    "rules",
]


@dataclass(frozen=True)
class Kata:
    folder: Path
    name: str
    title: str
    difficulty: str
    module: str
    class_name: str
    rules: dict[str, str]
    fixed: str
    buggy: str
    solutions: list[str]
    scenarios: str
    suite: Path
    bugs: list[Bug]
    answers: list[Path]
    """The files and folders that a graded suite may not read."""

    @property
    def inherited(self) -> list[Bug]:
        return [bug for bug in self.bugs if bug.inherited]

    def digest(self) -> str:
        """Hash all that a grade depends on."""
        bugs = [digest(bug.id, bug.rule, bug.source, bug.probe, bug.witness) for bug in self.bugs]
        return digest(self.module, self.fixed, self.scenarios, *self.solutions, *bugs)

    @property
    def reference(self) -> Reference:
        return Reference(self.module, self.class_name, (*self.rules,), self.fixed, self.scenarios)

    def test_file(self, name: str, body: str) -> str:
        """Turn a witness into a file that pytest runs."""
        imports = f"from {self.module} import {self.class_name}"
        if "pytest." in body:
            imports = f"import pytest\n{imports}"
        function = "test_" + re.sub(r"\W", "_", name)
        return f"{imports}\n\n\ndef {function}():\n{textwrap.indent(body, '    ')}\n"


def data_root() -> Path:
    """Find the folder that holds katas/, fixed/, buggy/ and tests/, in a wheel or a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "data" if (package / "data" / "katas").is_dir() else package.parent


def built_in() -> dict[str, Path]:
    manifests = sorted(data_root().glob(f"katas/*/{MANIFEST}"))
    return {path.parent.name.replace("_", "-"): path.parent for path in manifests}


def locate(name: str) -> Path:
    """Find a kata's folder. A built-in name wins over a folder of that name; write ./NAME."""
    folder = built_in().get(name.replace("_", "-"), Path(name))
    if folder.name == MANIFEST:
        folder = folder.parent
    if not (folder / MANIFEST).is_file():
        raise Problem(
            f"'{name}' is not a kata. Choose one of {', '.join(built_in())}, "
            f"or name a folder that holds a {MANIFEST}."
        )
    return folder.resolve()


def load(name: str, private_bugs: Path | None = None) -> Kata:
    folder = locate(name)
    fields = Fields.read(folder / MANIFEST)
    fields.allow(_FIELDS)
    paths = {key: (folder / fields.get(key, str)).resolve() for key in ("fixed", "buggy", "suite")}
    for key, path in paths.items():
        if not path.exists():
            raise fields.fault(key, f"names {path}, which is not there. Correct the path")
    for key in ("module", "class"):
        if not fields.get(key, str).isidentifier():
            raise fields.fault(key, "must be a Python name, such as shopping_cart or Cart")
    table = Fields(fields.get("rules", dict), f"{fields.place}, [rules]")
    rules = {rule: table.get(rule, str) for rule in table.values}
    solutions = [read_text(path) for path in sorted(folder.glob("solutions/[!.]*.py"))]
    if not solutions:
        raise Problem(f"{folder / 'solutions'} holds no *.py file. Add a second correct solution.")
    fixed = read_text(paths["fixed"])
    if not re.search(rf"\b{fields.get('class', str)}\b", fixed):
        raise fields.fault("class", f"names a class that {paths['fixed']} does not define")
    bug_folders = [folder / "bugs"]
    if private_bugs and private_bugs.resolve() not in bug_folders:
        bug_folders.append(private_bugs)
    bugs = [
        replace(bug, private=number > 0)
        for number, path in enumerate(bug_folders)
        for bug in read_bugs(path, fixed, rules)
    ]
    _check_ids(bugs)
    # The files and not their folders, which may hold anything else, Python's libraries too.
    secrets = [file.resolve() for path in bug_folders for file in bug_files(path)]
    return Kata(
        folder=folder,
        name=fields.slug("name"),
        title=fields.get("title", str),
        difficulty=fields.get("difficulty", str),
        module=fields.get("module", str),
        class_name=fields.get("class", str),
        rules=rules,
        fixed=fixed,
        buggy=read_text(paths["buggy"]),
        solutions=solutions,
        scenarios=read_text(folder / "scenarios.py"),
        suite=paths["suite"],
        bugs=bugs,
        answers=[paths["fixed"], folder / "solutions", *secrets],
    )


def _check_ids(bugs: list[Bug]) -> None:
    if not bugs:
        raise Problem("The kata has no known bugs. Add a [[bug]] table to a file in its bugs/.")
    seen: dict[str, Bug] = {}
    for bug in bugs:
        if seen.setdefault(bug.id, bug) is not bug:
            raise Problem(f"{bug.place}: the field 'id' repeats {seen[bug.id].place}. Rename one.")
    for bug in bugs:
        for needed in bug.needs:
            if needed not in seen or not seen[needed].inherited:
                raise Problem(
                    f"{bug.place}: the field 'needs' names '{needed}', which is no bug with a "
                    "mend. Correct the id."
                )
