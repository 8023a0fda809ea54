"""A user's own project: the code to audit, its tests, and all that they may need."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from functools import cached_property
from importlib.util import find_spec
from itertools import islice
from pathlib import Path, PurePosixPath

from bugkata.run.messages import Module, StagedSuite
from bugkata.source.code import parse
from bugkata.suite import inventory
from bugkata.suite.folder import (
    PytestConfig,
    files_for_pytest,
    imported_names,
    is_test_file,
    pytest_config,
    read_folder,
    read_source,
    suite_root,
    top_level,
    walk,
)
from bugkata.suite.inventory import TEST_PATTERNS, Role
from bugkata.suite.staging import HYPOTHESIS, Suite, host_files
from bugkata.support import limits
from bugkata.support.files import decode
from bugkata.support.problem import Problem

_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini")
_MOST_LEVELS_UP = 4
_MOST_NEIGHBOURS = 200
_SCALE = 5
"""Beside its code and its tests, this many times the size of a kata's suite is copied."""
_MOST_FILES_SEEN = 100_000
"""This ends the search in a folder that is no project, such as a whole home folder."""
_USUAL_PLUGINS = ("pytest_cov.plugin", "xdist.plugin", "xdist.looponfail")
_NEVER_LINKED = ("__pycache__", ".pytest_cache", ".hypothesis", ".coverage", "mutants")


@dataclass(frozen=True)
class Project:
    root: Path
    """The user's folder. All files are named by their paths from here."""
    path: str
    """The file or folder to audit, as the user would type it."""
    sources: dict[str, str]
    suite: Suite
    excluded: list[str] = field(default_factory=list)
    """The Python files that are not audited, and that neither hold tests nor serve them."""
    import_folders: tuple[str, ...] = ()
    """The folders from which the sources can be imported, should pytest not find them itself."""
    tests: list[str] = field(default_factory=list)
    """The Python files that hold tests, or only serve them."""

    @cached_property
    def python(self) -> dict[str, str]:
        """The text of every Python file in the copy."""
        files = self.suite.staged.files
        return {file: files[file].decode() for file in files if file.endswith(".py")} | self.sources

    @property
    def title(self) -> str:
        """Name what is audited in a sentence, where a lone full stop would not do."""
        return "the project" if self.path == "." else self.path

    def shown(self, file: str) -> str:
        """Give a file's path as the user would type it."""
        return _shown(self.root / file)

    def with_files(self, changed: Mapping[str, bytes | None]) -> "Project":
        """Give the project with other contents in some files. None takes a file away."""
        staged = self.suite.staged
        files = {file: data for file, data in staged.files.items() if file not in changed}
        for file, data in changed.items():
            # Writing a file below a link would change the user's own folder.
            is_linked = any(map(PurePosixPath(file).is_relative_to, staged.links or ()))
            if data is not None and not is_linked:
                is_text = file.endswith(".py") or file == staged.config
                files[file] = decode(data).encode(errors="replace") if is_text else data
        files.setdefault(staged.config, b"")
        roles = inventory.roles({file: files[file] for file in files if file.endswith(".py")})
        modules = {file: module for file, module in staged.modules.items() if file in files}
        for file in roles.keys() - staged.files.keys():
            if roles[file] == "product":
                modules[file] = Module(_name_within(file, self.import_folders), [file])
        gone = staged.files.keys() - files.keys()
        targets = [t for t in staged.targets if t.partition("::")[0].removeprefix("./") not in gone]
        staged = staged._replace(files=files, modules=modules, targets=targets)
        return replace(
            self,
            sources={file: files[file].decode() for file in modules},
            suite=replace(self.suite, staged=staged),
            tests=[f for f in roles if f in self.tests or roles[f] in ("test", "support")],
        )


def read_project(
    paths: Sequence[Path] = (),
    tests: Sequence[str] = (),
    exclude: Sequence[str] = (),
    outputs: Iterable[Path] = (),
    most: limits.Limits = limits.PROJECT,
) -> Project:
    """Read some files or folders of code, or else the whole project, with its tests.

    `tests` are paths or pytest's ids. `outputs` are the files that the audit itself writes.
    """
    places = list(map(_place, paths))
    target = Path(os.path.commonpath(places or [_project_folder(_top_folder(Path.cwd()))]))
    named = [_test_path(test) for test in tests]
    home = _project_folder(top_level(target).parent if target.is_file() else _top_folder(target))
    if not named and home in Path.cwd().parents and _test_files(Path.cwd()):
        named = [(Path.cwd(), "")]  # As pytest does, when it is started below its root.
    folders, config = _folders(home, [place for place, _ in named])
    root = Path(os.path.commonpath(folders))

    roles = _roles(home, config)
    found = [file for place in places for file in _code_in(place, roles)]
    found = found if places else [file for file in roles if roles[file] == "product"]
    code = [file for file in dict.fromkeys(found) if not _is_excluded(file, home, exclude)]
    if not code:
        raise Problem(
            f"{_shown(target)} holds no Python code to audit. Name a module or a package."
        )
    test_files = [file for place, _ in named or [(home, "")] for file in _test_files(place)]
    support = [*test_files, *files_for_pytest(test_files, root, config)]
    contents = {file: read_source(file) for file in [*code, *support]}
    written = {output.resolve() for output in outputs}
    for folder in folders:
        contents |= read_folder(folder, [], written | contents.keys(), _SCALE)[0]

    staged = {file: file.relative_to(root).as_posix() for file in contents}
    files, config_name = host_files(contents, staged, config)
    trees = [parse(contents[file]) for file in support if file.suffix == ".py"]
    imports = set[str]().union(*map(imported_names, trees))
    modules = {staged[file]: Module(_name(file, root, imports), [staged[file]]) for file in code}
    targets = [f"./{place.relative_to(root).as_posix()}{rest}" for place, rest in named]
    if not named and not config and not any(map(_is_found_by_pytest, test_files)):
        targets = [f"./{staged[test]}" for test in test_files]
    homes = {_import_folder(file, module.name): module.name for file, module in modules.items()}
    suite = StagedSuite(
        files=files,
        targets=targets,
        config=config_name,
        modules=modules,
        preload=(*_USUAL_PLUGINS, *(HYPOTHESIS if "hypothesis" in imports else ())),
        origin=str(root),
        limits=most,
        path=tuple(folder for folder, name in homes.items() if _is_installed(name)),
        executables=frozenset(staged[file] for file in contents if os.access(file, os.X_OK)),
        links=dict(_links(root, folders, contents.keys() | written, contents.values())),
    )
    unaudited = {file: role for file, role in roles.items() if staged.get(file) not in modules}
    serving = [file for file, role in unaudited.items() if role in ("test", "support")]
    return Project(
        root=root,
        path=_shown(target),
        sources={staged[file]: _checked(file, contents[file].decode()) for file in code},
        suite=Suite(suite, {staged[file]: _shown(file) for file in contents}, imports, [], []),
        excluded=[file.relative_to(root).as_posix() for file in unaudited.keys() - serving],
        import_folders=tuple(homes),
        tests=[staged[file] for file in serving if file in staged],
    )


def _place(path: Path) -> Path:
    if path.is_dir():
        return path.resolve()
    if not path.exists():
        raise Problem(f"There is no {path}. Name a module or a folder of the code that you test.")
    if path.suffix != ".py":
        raise Problem(f"{path.name} is not a Python file. Name the module first, then its tests.")
    source = read_source(path)
    has_tests = path.match("test_*.py") and b"def test" in source
    if has_tests or (_is_found_by_pytest(path) and inventory.is_surely_a_test(source)):
        raise Problem(
            f"{path.name} holds tests. Name the module first, then its tests: "
            f"bugkata audit MODULE.py {path}"
        )
    return path.parent.resolve() / path.name


def _test_path(test: str) -> tuple[Path, str]:
    """Split a path or one of pytest's ids into the path and the rest."""
    name, separator, rest = test.partition("::")
    path = Path(name)
    if not path.exists():
        raise Problem(f"There is no {name}. Name a test file, or a folder that holds some.")
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name, separator + rest


def _checked(path: Path, source: str) -> str:
    try:
        compile(source, path.name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        place = f", line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        what = getattr(error, "msg", error)
        raise Problem(
            f"{_shown(path)}{place} is not valid Python: {what}. Correct it first."
        ) from error
    return source


def _roles(home: Path, config: PytestConfig | None) -> dict[Path, Role]:
    patterns = config.values.get("python_files", TEST_PATTERNS) if config else TEST_PATTERNS
    seen = islice(inventory.python_files(home), _MOST_FILES_SEEN)
    files = {file.relative_to(home).as_posix(): file for file in seen}
    contents = {name: read_source(f) if os.access(f, os.R_OK) else b"" for name, f in files.items()}
    roles = inventory.roles(contents, patterns.split() if isinstance(patterns, str) else patterns)
    return {files[name]: role for name, role in roles.items()}


def _code_in(place: Path, roles: Mapping[Path, Role]) -> list[Path]:
    """List the code in a place that the user has named, which may be a folder of examples."""
    if place.is_file():
        return [place]
    inside = [file for file in roles if file.is_relative_to(place)]
    product = [file for file in inside if roles[file] == "product"]
    return product or [f for f in inside if roles[f] != "test" and f.name != "conftest.py"]


def _is_excluded(file: Path, home: Path, patterns: Sequence[str]) -> bool:
    """A pattern may match the file, or a folder above it."""
    name = Path(os.path.relpath(file, home))
    places = [place.as_posix() for place in (name, *name.parents)]
    return any(fnmatch(place, pattern.rstrip("/")) for place in places for pattern in patterns)


def _top_folder(folder: Path) -> Path:
    """Give a folder, or if it is a package, the folder from which that is imported."""
    return top_level(folder / "any.py").parent


def _project_folder(start: Path) -> Path:
    """Find the folder in which the user would run pytest."""
    nearby = [start, *start.parents][: _MOST_LEVELS_UP + 1]
    nearby = [start, *(up for up in nearby[1:] if not Path.home().is_relative_to(up))]
    for folder in nearby:
        if any((folder / mark).exists() for mark in _MARKS):
            return folder
        if (folder / ".git").exists():
            break
    for folder in nearby[:3]:
        has_folder = any((folder / name).is_dir() for name in ("tests", "test"))
        if has_folder or any(map(is_test_file, folder.glob("*.py"))):
            return folder
        if folder == Path.cwd():
            break
    return Path.cwd() if Path.cwd() in nearby else start


def _folders(home: Path, tests: list[Path]) -> tuple[list[Path], PytestConfig | None]:
    """List the folders to copy, and give pytest's configuration if there is one."""
    base = Path(os.path.commonpath([t if t.is_dir() else t.parent for t in tests] or [home]))
    around, config = suite_root(base, "", home if base.is_relative_to(home) else None)
    config = config or (pytest_config(home) if base.is_relative_to(home) else None)
    nested = around.is_relative_to(home) or home.is_relative_to(around)
    return [min(home, around)] if nested else [around, home], config


def _links(
    root: Path, folders: list[Path], copied: set[Path], texts: Collection[bytes]
) -> Iterator[tuple[str, str]]:
    """Link to what is not copied: large files, `.git`, and the folders beside the project."""
    parents = {up for file in copied for up in file.parents if up.is_relative_to(root)}
    existing = filter(Path.is_dir, sorted(parents))  # A report's folder may be yet to come.
    inside = [up for up in existing if any(map(up.is_relative_to, folders))]
    entries = [entry for folder in inside for entry in sorted(folder.iterdir())]
    for entry in [*entries, *_neighbours(root, texts)]:
        if entry == root:
            yield f"../{root.name}", "suite"
        elif not (entry in copied or entry in parents or entry.name.startswith(_NEVER_LINKED)):
            yield Path(os.path.relpath(entry, root)).as_posix(), str(entry)


def _neighbours(root: Path, texts: Collection[bytes]) -> list[Path]:
    """List what lies beside a project. In a crowded place: the first few, and all that it names."""
    if root.parent == root or not os.access(root.parent, os.R_OK):
        return []
    entries = sorted(root.parent.iterdir())
    if len(entries) <= _MOST_NEIGHBOURS:
        return entries
    words = {word for text in texts for word in re.findall(rb"[\w.-]+", text)}
    named = [entry for entry in entries if os.fsencode(entry.name) in words or entry == root]
    return list(dict.fromkeys([*entries[:_MOST_NEIGHBOURS], *named]))


def _test_files(place: Path) -> list[Path]:
    if place.is_file():
        return [place]
    return [file for file in islice(walk(place), _MOST_FILES_SEEN) if is_test_file(file)]


def _is_found_by_pytest(path: Path) -> bool:
    return any(map(path.match, TEST_PATTERNS))


def _name(module: Path, root: Path, imports: set[str]) -> str:
    """Name a module as its tests do. A folder may be a package without an __init__.py."""
    place = module.parent if module.name == "__init__.py" else module.with_suffix("")
    usual, parts = place.relative_to(top_level(module).parent).parts, place.relative_to(root).parts
    for length in sorted(range(1, len(parts) + 1), key=lambda size: size != len(usual)):
        package = parts[-length:][: max(length - len(usual), 0) + 1]
        if ".".join(package) in imports:
            return ".".join(parts[-length:])
    return ".".join(usual)


def _name_within(file: str, import_folders: Sequence[str]) -> str:
    path = PurePosixPath(file.removesuffix(".py").removesuffix("/__init__"))
    folder = max(filter(path.is_relative_to, import_folders), key=len, default=path.parent)
    return ".".join(path.relative_to(folder).parts)


def _import_folder(file: str, name: str) -> str:
    """Give the folder from which a file is imported by its name."""
    parts = file.removesuffix("/__init__.py").split("/")
    return "/".join(parts[: -name.count(".") - 1]) or "."


def _is_installed(module: str) -> bool:
    """Tell whether an import would find the original of a module, unless the copy came first."""
    top = module.partition(".")[0]
    try:
        return top not in sys.stdlib_module_names and find_spec(top) is not None
    except (ImportError, ValueError):
        return False


def _shown(path: Path) -> str:
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()
