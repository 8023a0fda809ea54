"""Staging a user's own module, with the project around it and its tests."""

import ast
import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bugkata.run.loader import ORIGIN_FILE, as_comments
from bugkata.run.messages import StagedSuite
from bugkata.suite import settings
from bugkata.suite.gather import parse, read_folder, walk
from bugkata.suite.staging import NO_CONFIG, Suite, is_test_file, stand_in, suite_root
from bugkata.support import limits
from bugkata.support.files import decode, read_text
from bugkata.support.problem import Problem

_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini")
_MOST_LEVELS_UP = 4
_USUAL_PLUGINS = ("pytest_cov.plugin", "xdist.plugin", "xdist.looponfail")
_SCALE = 5
"""A project may be this many times the size of a kata's suite."""


@dataclass(frozen=True)
class Project:
    path: str
    """The module's file, as the user would type it."""
    name: str
    """The name by which it is imported."""
    source: str
    suite: Suite


def stage(module: Path, suite: Path | None) -> Project:
    """Read a module and all that its tests may need. Nothing is written."""
    source = _read_module(module)
    if suite and not suite.exists():
        raise Problem(f"There is no {suite}. Name a test file, or a folder that holds some.")
    module = module.parent.resolve() / module.name
    suite = suite and suite.parent.resolve() / suite.name
    suite = suite.resolve() if suite and suite.is_dir() else suite
    top = _top_level(module)
    home = _project_folder(top.parent)
    if not suite and home in Path.cwd().parents and _test_files(Path.cwd()):
        suite = Path.cwd()  # As pytest does, when it is started below its root.
    folders, config = _folders(home, suite)
    root = Path(os.path.commonpath(folders))

    tests = [suite] if suite and suite.is_file() else _test_files(suite or home)
    above = {up for test in tests for up in test.parents if up.is_relative_to(root)}
    special = [up / name for up in sorted(above) for name in ("conftest.py", "__init__.py")]
    needed = [module, *tests, *filter(Path.is_file, special), *([config] if config else [])]
    contents: dict[Path, bytes] = {}
    left_out: list[Path] = []
    for folder in folders:
        read, unread = read_folder(folder, [] if contents else needed, scale=_SCALE)
        contents, left_out = contents | read, left_out + unread

    staged = {file: file.relative_to(root).as_posix() for file in contents}
    files = {staged[file]: data for file, data in contents.items()}
    files[staged[module]] = stand_in(staged[module]) + as_comments(source)
    files[ORIGIN_FILE] = os.fsencode(root)
    config_name = staged[config] if config else NO_CONFIG
    files[config_name] = decode(files.get(config_name, b"")).encode(errors="replace")
    imports = _imports(contents[file] for file in needed[1:] if file.suffix == ".py")
    name = _name(module, top, root, imports)
    if suite is None and not config and not any(map(_is_found_by_pytest, tests)):
        targets = [staged[test] for test in tests]
    else:
        targets = [suite.relative_to(root).as_posix()] if suite and suite != root else []
    return Project(
        path=_shown(module),
        name=name,
        source=source,
        suite=Suite(
            staged=StagedSuite(
                files=files,
                tests=[],
                targets=[f"./{target}" for target in targets],
                config=config_name,
                module=name,
                stand_ins=[staged[module]],
                forbidden=[],
                preload=[*_USUAL_PLUGINS, *["hypothesis.strategies"] * ("hypothesis" in imports)],
                own_code=True,
            ),
            names={staged[file]: _shown(file) for file in contents},
            mentions=imports,
            warnings=[],
            left_out=[_shown(file) for file in left_out],
        ),
    )


def _read_module(path: Path) -> str:
    if path.is_dir():
        example = next((file for file in walk(path) if file.suffix == ".py"), path / "module.py")
        raise Problem(f"{path} is a folder. Name one module in it, such as {example}.")
    if not path.exists():
        raise Problem(f"There is no {path}. Name the .py file of the module that you test.")
    if path.suffix != ".py":
        raise Problem(f"{path.name} is not a Python file. Name the module first, then its tests.")
    source = read_text(path)
    try:
        compile(source, path.name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError) as error:
        place = f", line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        what = getattr(error, "msg", error)
        raise Problem(f"{path}{place} is not valid Python: {what}. Correct it first.") from error
    if _is_found_by_pytest(path) and "def test" in source:
        raise Problem(
            f"{path.name} holds tests. Name the module first, then its tests: "
            f"bugkata audit MODULE.py {path}"
        )
    return source


def _top_level(module: Path) -> Path:
    """Give the outermost package around a module, or the module itself."""
    while (module.parent / "__init__.py").is_file() and module.parent.name.isidentifier():
        module = module.parent
    return module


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


def _folders(home: Path, suite: Path | None) -> tuple[list[Path], Path | None]:
    """List the folders to copy, and give pytest's configuration if there is one."""
    base = home if suite is None else suite if suite.is_dir() else suite.parent
    around, config = suite_root(base, "", home if base.is_relative_to(home) else None)
    config = config or (settings.find(home) if base.is_relative_to(home) else None)
    nested = around.is_relative_to(home) or home.is_relative_to(around)
    return [min(home, around)] if nested else [around, home], config.path if config else None


def _test_files(folder: Path) -> list[Path]:
    files = islice(walk(folder), 20 * limits.SUITE_FILES)
    return [file for file in files if is_test_file(file)]


def _is_found_by_pytest(path: Path) -> bool:
    return path.match("test_*.py") or path.match("*_test.py")


def _imports(sources: Iterable[bytes]) -> set[str]:
    """Collect the dotted names that some files may import, and each one's parents."""
    names: set[str] = set()
    for source in sources:
        for node in ast.walk(parse(source)):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.update(f"{node.module}.{alias.name}" for alias in node.names)
    return {name.rsplit(".", n)[0] for name in names for n in range(name.count(".") + 1)}


def _name(module: Path, top: Path, root: Path, imports: set[str]) -> str:
    """Name a module as its tests do. A folder may be a package without an __init__.py."""
    place = module.parent if module.name == "__init__.py" else module.with_suffix("")
    usual, parts = place.relative_to(top.parent).parts, place.relative_to(root).parts
    for length in sorted(range(1, len(parts) + 1), key=lambda each: each != len(usual)):
        package = parts[-length:][: max(length - len(usual), 0) + 1]
        if ".".join(package) in imports:
            return ".".join(parts[-length:])
    return ".".join(usual)


def _shown(path: Path) -> str:
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()
