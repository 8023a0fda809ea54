"""A kata's sources: a solution and its tests, taken out of their project with all that they use."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bugkata.author.project import Assignment, flattened, free
from bugkata.source.code import Code
from bugkata.suite.folder import entries, is_test_file, walk
from bugkata.support import files, limits
from bugkata.support.problem import Problem

_SETTINGS = ("pytest.ini", "tox.ini", "setup.cfg", "pyproject.toml")


@dataclass
class Sources:
    module: str
    further_modules: tuple[str, ...]
    fixed: str
    solutions: dict[str, str]
    """The other accepted solutions, by name."""
    given: dict[str, str]
    """The other modules that the solutions import, and the data files that they read."""
    tests: dict[str, bytes]


def relocate(solution: Path, suite: Path, accepted: list[Path]) -> Sources:
    """The solution and each accepted one is a module, or else a folder of modules."""
    project = Assignment(solution, suite)
    mover = _Mover(project)
    correct = {f"{project.name(path)}.py": mover.moved(path) for path in project.modules}
    solutions: dict[str, str] = {}
    for path in accepted:
        name = free(re.sub(r"\W", "_", path.stem), {*solutions})
        solutions[name] = Code(correct | mover.other_version(path)).text
    given = mover.bring_imports()
    tests = _moved_tests(mover, project, suite)
    given |= _data_of_the_code(project, [*correct.values(), *given.values()], tests.values())
    staged = {name: text.encode(errors="replace") for name, text in tests.items()}
    main, *further = map(project.name, project.modules)
    return Sources(
        module=main,
        further_modules=tuple(further),
        fixed=Code(correct).text,
        solutions=dict(sorted(solutions.items())),
        given=dict(sorted(given.items())),
        tests=_data_of_the_tests(project, suite, tests.values()) | staged,
    )


class _Mover:
    """Moves files, and remembers what they import."""

    def __init__(self, project: Assignment) -> None:
        self._project = project
        self._known = {*project.modules, *project.tests}
        self._pending: list[Path] = []

    def moved(self, path: Path, like: Path | None = None) -> str:
        text, imported = flattened(self._project, path, like)
        self._pending += [module for module in dict.fromkeys(imported) if module not in self._known]
        self._known.update(imported)
        return text

    def other_version(self, path: Path) -> dict[str, str]:
        """Move another solution. One file stands for the module of its name, or the main one."""
        modules = {module.name: module for module in self._project.modules}
        if path.is_dir():
            pairs = [(file, modules[file.name]) for file in walk(path) if file.name in modules]
        else:
            pairs = [(path, modules.get(path.name, self._project.modules[0]))]
        if not pairs:
            raise Problem(f"{path} holds none of {', '.join(modules)}. Take it out of --correct.")
        return {f"{self._project.name(like)}.py": self.moved(file, like) for file, like in pairs}

    def bring_imports(self) -> dict[str, str]:
        """Move the modules that the files moved so far import, and those that they import."""
        brought = {}
        while self._pending:
            path = self._pending.pop()
            brought[f"{self._project.name(path)}.py"] = self.moved(path)
        return brought


def _moved_tests(mover: _Mover, project: Assignment, suite: Path) -> dict[str, str]:
    base = project.test_folder
    texts = {path.relative_to(base).as_posix(): mover.moved(path) for path in project.tests}
    above = base.parent / "conftest.py"
    if "conftest.py" not in texts and base.name in ("test", "tests") and above.is_file():
        texts["conftest.py"] = mover.moved(above)
    if suite.is_file() and not is_test_file(suite):
        texts[f"test_{suite.name}"] = texts.pop(suite.name)
    return mover.bring_imports() | texts


def _strings(sources: Iterable[str]) -> set[str]:
    """Collect the strings in some sources, less the docstrings."""
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    remarks = {node.value for node in nodes if isinstance(node, ast.Expr)}
    values = [
        node.value for node in nodes if isinstance(node, ast.Constant) and node not in remarks
    ]
    return {value.removeprefix("./") for value in values if isinstance(value, str)}


def _named_files(folder: Path, strings: set[str]) -> Iterator[Path]:
    """Yield the data files in or below a folder's entries that some string names."""
    named = {part for text in strings for part in text.split("/")}
    for top in entries(folder):
        if top.name in named:
            yield from filter(_is_data, walk(top) if top.is_dir() else [top])


def _is_data(path: Path) -> bool:
    return path.is_file() and path.suffix not in (".py", ".pyc") and path.name not in _SETTINGS


def _data_of_the_code(project: Assignment, code: list[str], tests: Iterable[str]) -> dict[str, str]:
    """Read the files that the solution names, or that a test names from the top folder."""
    folders = dict.fromkeys([project.home, *(path.parent for path in project.modules)])
    found = {
        path.relative_to(folder).as_posix(): path
        for folder in folders
        for path in _named_files(folder, _strings(code))
    }
    if project.home != project.test_folder:
        strings = _strings(tests)
        for path in _named_files(project.home, strings):
            name = path.relative_to(project.home).as_posix()
            if name in strings or not project.is_helper(path):
                found[name] = path
    texts = {}
    for name, data in _read_within_limit(found).items():
        try:
            texts[name] = data.decode()
        except UnicodeDecodeError:
            raise Problem(
                f"The solution or its tests use {found[name]}, which is not text in UTF-8. A kata "
                "can give learners only such files. Save it as that, or have a test write it."
            ) from None
    return texts


def _data_of_the_tests(project: Assignment, suite: Path, tests: Iterable[str]) -> dict[str, bytes]:
    """Take all of a folder that holds tests alone, and from any other what the tests name."""
    base = project.test_folder
    if suite.is_dir() and project.is_helper(suite):
        paths = list(filter(_is_data, walk(suite)))
    else:
        paths = list(_named_files(base, _strings(tests)))
    return _read_within_limit({path.relative_to(base).as_posix(): path for path in paths})


def _read_within_limit(paths: dict[str, Path]) -> dict[str, bytes]:
    most = limits.SUITE_BYTES // 2
    if sum(path.stat().st_size for path in paths.values()) > most:
        largest = max(paths.values(), key=lambda path: path.stat().st_size)
        raise Problem(
            f"The data files come to more than {most // limits.MB} MB, which is the limit. "
            f"The largest is {largest}. Make it smaller, or move it away."
        )
    return {name: files.read_bytes(path) for name, path in paths.items()}
