"""A kata: its manifest, its sources and its known bugs."""

import ast
import os
import re
import sys
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from bugkata.calls.scenarios import Reference
from bugkata.kata import witnesses
from bugkata.kata.bugs import Bug, bug_files, read_bugs, with_defects, with_mends
from bugkata.kata.members import top_names
from bugkata.source.code import Code, heading
from bugkata.support.fields import Fields
from bugkata.support.files import digest, read_bytes, read_text
from bugkata.support.problem import Problem

DEFAULT = "mancala"
MANIFEST = "kata.toml"
_PATHS = {"fixed": "fixed.py", "buggy": "buggy.py", "suite": "tests"}
_FIELDS = [
    "format_version",
    "name",
    "title",
    "difficulty",
    "teaches",
    "minutes",
    "position",
    "module",
    "class",
    "fixed",
    "buggy",
    "suite",
    "data",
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
    """The one class that the kata is about, or "" if it is about the whole module."""
    rules: dict[str, str]
    fixed: str
    buggy: str
    solutions: list[str]
    scenarios: str
    """The source of scenarios.py. If there is none, the reference suite says what is right."""
    suite: Path
    bugs: list[Bug]
    answers: list[Path]
    """The files and folders that a graded suite may not read."""
    given: dict[str, str] = field(default_factory=dict)
    """The files that lie beside the code, by path: modules that it imports, and data."""
    tests: dict[str, bytes] = field(default_factory=dict)
    """The reference suite's files, if there are no scenarios."""
    private_suite: Path | None = None
    """Further tests that prove the private bugs fair."""
    teaches: str = ""
    """The idea of testing that the kata is about, in a few words."""
    minutes: int = 0
    """About how long it takes, or 0 if that is not known."""
    position: int = 0
    """Its place on the path of built-in katas, from 1."""
    further_modules: tuple[str, ...] = ()
    """The modules besides `module`. Each source of the kata holds them all, as `Code.text`."""

    @property
    def file_names(self) -> list[str]:
        """Name the files of the kata's code, the main module's first."""
        return [f"{name}.py" for name in (self.module, *self.further_modules)]

    def code(self, source: str) -> Code:
        """Give one version of the kata's code, such as `fixed` or a bug's source, by its text."""
        return _code(source, tuple(self.file_names))

    def split(self, source: str) -> dict[str, str]:
        return dict(self.code(source).files)

    def place(self, source: str, line: int) -> tuple[str, int]:
        return self.code(source).place(line)

    def read_code(self, main: Path) -> str:
        """Read a learner's main module and those beside it. A missing one counts as empty."""
        paths = {name: main.with_name(name) for name in self.file_names[1:]}
        others = {name: read_text(path) if path.is_file() else "" for name, path in paths.items()}
        return Code({self.file_names[0]: read_text(main), **others}).text

    @property
    def inherited(self) -> list[Bug]:
        return [bug for bug in self.bugs if bug.inherited]

    def digest(self) -> str:
        """Hash all that a grade depends on."""
        bugs = [digest(bug.id, bug.rule, bug.source, bug.probe, bug.witness) for bug in self.bugs]
        more = [self.demands()] if self.given or self.tests else []
        return digest(self.module, self.fixed, self.scenarios, *self.solutions, *bugs, *more)

    def demands(self) -> str:
        """Hash all that decides which modules pass the reference suite."""
        named = [*((name, text.encode()) for name, text in self.given.items()), *self.tests.items()]
        parts = [digest(name, content) for name, content in sorted(named)]
        return digest(sys.version, self.module, self.fixed, *self.solutions, *parts)

    @property
    def reference(self) -> Reference:
        rules, given = (*self.rules,), (*self.given.items(),)
        return Reference(self.module, self.class_name, rules, self.fixed, self.scenarios, given)

    def test_file(self, name: str, body: str) -> str:
        """Turn a witness into a file that pytest runs."""
        return self.test_module({name: body})

    def test_module(self, bodies: dict[str, str]) -> str:
        """Turn witnesses, by name, into one file that imports all that they use."""
        modules = {name.removesuffix(".py"): text for name, text in self.split(self.fixed).items()}
        return witnesses.as_module(bodies, modules, self.class_name)


_code = lru_cache(maxsize=8)(Code.from_text)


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


def name_for(folder: Path) -> str:
    """Give the name of a new kata in this folder."""
    return re.sub(r"\W+", "-", folder.resolve().name).strip("-") or "my-kata"


def load(name: str, private_bugs: Path | None = None) -> Kata:
    folder = locate(name)
    fields = Fields.read(folder / MANIFEST)
    fields.allow(_FIELDS)
    has_buggy = "buggy" in fields.values or (folder / _PATHS["buggy"]).exists()
    paths = {key: _path(fields, folder, key) for key in _PATHS if key != "buggy" or has_buggy}
    correct = _correct_files(fields, paths["fixed"])
    fixed = Code(correct).text
    _check_names(fields, correct, paths["fixed"])
    table = Fields(fields.get("rules", dict), f"{fields.place}, [rules]")
    rules = {rule: table.get(rule, str) for rule in table.values}
    bugs, private = _own_bugs(folder, fixed, rules), []
    # The files and not their folders, which may hold anything else, Python's libraries too.
    secrets = bug_files(folder / "bugs")
    if private_bugs and private_bugs.resolve() != folder / "bugs":
        private = [replace(bug, private=True) for bug in read_bugs(private_bugs, fixed, rules)]
        secrets += bug_files(private_bugs)
    private_suite = private_bugs.resolve() / "tests" if private_bugs and private else None
    private_suite = private_suite if private_suite and private_suite.is_dir() else None
    inherited = [bug for bug in bugs if bug.inherited]
    buggy = _version(paths["buggy"], correct) if has_buggy else with_defects(fixed, inherited)
    bugs = with_mends([*bugs, *private], buggy, fixed)
    _check_ids(bugs)
    _check_headings(bugs, [*correct])
    scenarios = read_text(path) if (path := folder / "scenarios.py").exists() else ""
    if scenarios and len(correct) > 1:
        raise Problem(f"{path} works on one module, and this kata has several. Delete that file.")
    secrets += [paths["fixed"], folder / "solutions", *filter(None, [private_suite])]
    if not scenarios:
        secrets.append(paths["suite"])
    return Kata(
        folder=folder,
        name=fields.slug("name"),
        title=fields.get("title", str),
        difficulty=fields.get("difficulty", str, "unrated"),
        module=fields.get("module", str),
        class_name=fields.get("class", str, ""),
        rules=rules,
        fixed=fixed,
        buggy=buggy,
        solutions=[_version(path, correct) for path in solution_files(folder)],
        scenarios=scenarios,
        suite=paths["suite"],
        bugs=bugs,
        answers=[path.resolve() for path in secrets],
        given=_given(fields, folder / "given"),
        tests={} if scenarios else suite_files(paths["suite"]),
        private_suite=private_suite,
        teaches=fields.get("teaches", str, ""),
        minutes=fields.get("minutes", int, 0),
        position=fields.get("position", int, 0),
        further_modules=tuple(name.removesuffix(".py") for name in [*correct][1:]),
    )


def solution_files(folder: Path) -> list[Path]:
    """List the other correct solutions. In a kata of several modules, each is a folder."""
    modules = folder.glob("solutions/[!.]*/[!.]*.py")
    folders = {path.parent for path in modules} if _has_several_modules(folder) else set()
    return sorted({*folder.glob("solutions/[!.]*.py"), *folders})


def _has_several_modules(folder: Path) -> bool:
    return _path(Fields.read(folder / MANIFEST), folder, "fixed").is_dir()


def _correct_files(fields: Fields, path: Path) -> dict[str, str]:
    """Read the correct code: one file, or a folder of modules. The main module comes first."""
    main = f"{fields.get('module', str)}.py"
    if not path.is_dir():
        return {main: read_text(path)}
    if not (path / main).is_file():
        raise fields.fault("module", f"names {main}, which is not in {path}. Correct the name")
    names = sorted(file.name for file in path.glob("[!.]*.py"))
    return {name: read_text(path / name) for name in [main, *names]}


def _version(path: Path, correct: dict[str, str]) -> str:
    """Read another version of the code. A module that it does not have is the correct one."""
    if not path.is_dir():
        return Code(correct | {next(iter(correct)): read_text(path)}).text
    own = {file.name: read_text(file) for file in path.glob("[!.]*.py")}
    if unknown := sorted(own.keys() - correct.keys()):
        raise Problem(
            f"{path / unknown[0]} is not a module of the kata, which has {', '.join(correct)}. "
            "Rename it, or move it to given/."
        )
    return Code(correct | own).text


def _given(fields: Fields, folder: Path) -> dict[str, str]:
    """Read the modules in given/, and the data files there that the manifest lists."""
    given = {path.name: read_text(path) for path in sorted(folder.glob("[!.]*.py"))}
    for name in fields.items("data", str, []):
        if Path(name).is_absolute() or ".." in Path(name).parts or not (folder / name).is_file():
            raise fields.fault("data", f"names '{name}', which is no file in {folder}. Correct it")
        try:
            given[Path(name).as_posix()] = read_bytes(folder / name).decode()
        except UnicodeDecodeError:
            raise Problem(f"{folder / name} is not text in UTF-8. Save it as that.") from None
    return given


def _path(fields: Fields, folder: Path, key: str) -> Path:
    """Find a file of the manifest's. In a copy of a built-in kata, it may lie with the original."""
    name = fields.get(key, str, _PATHS[key])
    homes = [folder]
    if name.startswith("../../"):
        homes.append(data_root() / "katas" / "any-kata")
    for home in homes:
        if (path := Path(os.path.normpath(home / name)).resolve()).exists():
            return path
    raise fields.fault(
        key, f"names {(folder / name).resolve()}, which is not there. Correct the path"
    )


def _check_names(fields: Fields, correct: dict[str, str], path: Path) -> None:
    for key in {"module", *{"class"} & fields.values.keys()}:
        if not fields.get(key, str).isidentifier():
            raise fields.fault(key, "must be a Python name, such as shopping_cart or Cart")
    for name, source in correct.items():
        try:
            ast.parse(source)
        except (SyntaxError, ValueError) as error:
            file = path / name if path.is_dir() else path
            raise Problem(f"{file} is not valid Python: {error}. Correct that.") from error
    if fields.get("class", str, "") not in {"", *top_names(Code(correct).text)}:
        raise fields.fault("class", f"names a class that {path} does not define")


def _check_headings(bugs: list[Bug], names: list[str]) -> None:
    for bug in bugs:
        files = Code.from_text(bug.source, names).files
        if missing := [name for name in names if name not in files]:
            raise Problem(
                f"{bug.place} has lost {missing[0]}. In a kata of several modules, each one "
                f"starts with a line like this: {heading(missing[0])}"
            )


def _own_bugs(folder: Path, fixed: str, rules: dict[str, str]) -> list[Bug]:
    """If no bug is marked as inherited in another way, its origin tells."""
    bugs = read_bugs(folder / "bugs", fixed, rules)
    if any(bug.inherited for bug in bugs):
        return bugs
    return [replace(bug, unmended=bug.origin == "inherited") for bug in bugs]


def suite_files(suite: Path) -> dict[str, bytes]:
    if suite.is_file():
        return {suite.name: read_bytes(suite)}
    names = sorted(path.relative_to(suite) for path in suite.rglob("*") if path.is_file())
    found = {
        name.as_posix(): read_bytes(suite / name)
        for name in names
        if not any(part.startswith((".", "__pycache__")) for part in name.parts)
    }
    if not found:
        raise Problem(f"{suite} is empty. A kata with no scenarios.py needs its tests there.")
    return found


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
                    f"{bug.place}: the field 'needs' names '{needed}', which is no bug of "
                    "the buggy module. Correct the id."
                )
