"""A learner's code in a process of its own, which is sent calls and never sees an answer."""

import importlib
import os
import random
import sys
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from types import CodeType, ModuleType
from typing import NamedTuple

from bugkata.calls.comparer import LineTracer, in_process
from bugkata.calls.steps import Reply, Step
from bugkata.isolate.journal import Attempt, Journal
from bugkata.isolate.pool import Pool, Service
from bugkata.isolate.scratch import Scratch
from bugkata.isolate.supervisor import supervise
from bugkata.kata.manifest import Kata, data_root
from bugkata.run.side_effects import SideEffects
from bugkata.run.surroundings import NoInput
from bugkata.source.code import Code
from bugkata.suite.folder import is_test_file, read_folder, top_level
from bugkata.support import cache as stored
from bugkata.support import limits

_CONFIGURATION = (".ini", ".toml", ".cfg")
_PACKAGE = "learners_folder"


class StagedCode(NamedTuple):
    files: dict[str, bytes]
    path: str
    module: str
    forbidden: list[str]


class Inspection(NamedTuple):
    """Asks whether the code loads and has these methods. The reply says what is amiss."""

    class_name: str
    """If it is "", the methods are the module's own functions and classes."""
    methods: list[str]


class Questions(NamedTuple):
    scenarios: list[list[tuple[str, str]]]
    """The code and the readings of each step."""
    batch: int


class Tracing(NamedTuple):
    """Asks for the lines that each statement of some scenarios runs."""

    scenarios: list[list[str]]


Task = Inspection | Questions | Tracing


class Unusable(Exception):
    """The code cannot be examined any further. The text says what it does."""


class RemoteCode:
    """A candidate in another process."""

    def __init__(self, pool: Pool, staged: StagedCode) -> None:
        self._pool, self._service = pool, Service("bugkata.grade.remote_code:CodeService", staged)

    def inspect(self, inspection: Inspection) -> None:
        [attempt] = self._pool.serve(self._service, [inspection])
        if complaint := "".join(attempt.events(str)) or (attempt.stop and attempt.stop.text):
            raise Unusable(complaint)

    def arcs(self, scenarios: list[list[str]]) -> list[list[set[tuple[int, int]]]]:
        """Give the moves from line to line of each statement, as far as the code gets."""
        [attempt] = self._pool.serve(self._service, [Tracing(scenarios)])
        return attempt.events(list[set[tuple[int, int]]])

    def __call__(self, scenarios: Sequence[list[Step]], batch: int) -> Iterator[list[Reply]]:
        asked = [[(step.code, step.readings) for step in steps] for steps in scenarios]
        [attempt] = self._pool.serve(self._service, [Questions(asked, batch)])
        replies = attempt.events(list[Reply])[: len(asked)]
        yield from replies
        if attempt.stop:
            raise Unusable(attempt.stop.text)
        if len(replies) < len(asked):  # It may stop only at a hang, which no reply agrees with.
            yield []


def stage_code(path: Path, kata: Kata) -> StagedCode:
    root = top_level(path).parent
    answers = {*kata.answers, data_root() / "fixed", stored.folder().resolve()}
    needed = [path, *(up / "__init__.py" for up in path.parents if root in up.parents)]
    contents, _ = read_folder(root, needed, answers)
    return StagedCode(
        files={file.relative_to(root).as_posix(): data for file, data in contents.items()}
        | {name: text.encode() for name, text in kata.given.items()},
        path=path.relative_to(root).as_posix(),
        module=kata.module,
        forbidden=[f"{answer}{os.sep}" for answer in answers],
    )


def stage_source(source: str, kata: Kata) -> StagedCode:
    """Stage a version of the code that has no folder of its own."""
    name, answers = f"{kata.module}.py", [*kata.answers, stored.folder().resolve()]
    files = {file: text.encode(errors="replace") for file, text in kata.given.items()}
    files |= {file: text.encode(errors="replace") for file, text in kata.split(source).items()}
    return StagedCode(files, name, kata.module, [f"{answer}{os.sep}" for answer in answers])


def source_of(code: StagedCode, kata: Kata) -> str:
    """Give the text of the kata's modules among a learner's files."""
    main, *others = kata.file_names
    places = {name: PurePosixPath(code.path).with_name(name).as_posix() for name in others}
    data = {name: code.files.get(at, b"") for name, at in {main: code.path, **places}.items()}
    return Code({name: text.decode(errors="replace") for name, text in data.items()}).text


def helpers_of(code: StagedCode) -> dict[str, bytes]:
    """Give the learner's files beside their code, less any that could steer pytest."""
    folder, helpers = PurePosixPath(code.path).parent, {}
    for name, data in code.files.items():
        path = PurePosixPath(name)
        if not path.is_relative_to(folder):
            continue
        path = path.relative_to(folder)
        top = path.parts[0].removesuffix(".py")
        hides_library = top in sys.stdlib_module_names or top in ("pytest", "hypothesis")
        is_for_pytest = path.name == "conftest.py" or path.suffix in _CONFIGURATION
        is_test = is_test_file(path) or path.match("test*.txt")
        if not (hides_library or is_for_pytest or is_test or top == "__init__"):
            helpers[path.as_posix()] = data
    return helpers


class CodeService:
    def __init__(self, staged: StagedCode, folder: Path) -> None:
        self.staged, self.scratch = staged, Scratch(folder, staged.files)

    def answer(self, task: Task) -> Attempt:
        self.scratch.restore()
        work = (self.staged, self.scratch.root, task)
        return supervise(respond, work, self.scratch.output, reuse=True)

    def close(self) -> None:
        pass


def respond(journal: Journal, work: tuple[StagedCode, Path, Task]) -> None:
    staged, root, task = work
    importer = _Importer(staged, root)
    sys.stdin, sys.dont_write_bytecode = NoInput(), True
    random.seed(0)
    SideEffects(root, staged.forbidden, [staged.module]).install()
    if isinstance(task, Inspection):
        journal.add(_inspect(importer, task))
        return
    if isinstance(task, Tracing):
        tracer = LineTracer(importer.load())
        for statements in task.scenarios:
            journal.begin(limits.TEST_SECONDS)
            journal.add(tracer.arcs(statements))
        return
    scenarios = [[Step(code, "", readings) for code, readings in steps] for steps in task.scenarios]
    candidate = in_process(importer.load, lambda: journal.begin(limits.TEST_SECONDS))
    for replies in candidate(scenarios, task.batch):
        journal.add(replies)


class _Importer:
    """Imports the code as a module of its folder, so that any import finds its neighbours."""

    def __init__(self, staged: StagedCode, root: Path) -> None:
        self.file, self._module, self._root = root / staged.path, staged.module, str(root)
        self._package = ".".join(Path(staged.path).parent.parts) or _PACKAGE
        self._code: CodeType | None = None
        sys.path[:0] = [self._root, str(self.file.parent)]
        os.chdir(self.file.parent)

    def load(self) -> ModuleType:
        for name, known in list(sys.modules.items()):
            if name == _PACKAGE or str(vars(known).get("__file__")).startswith(self._root):
                del sys.modules[name]
        self._code = self._code or compile(self.file.read_bytes(), str(self.file), "exec")
        name = self._module if self._package == _PACKAGE else f"{self._package}.{self.file.stem}"
        if self._package == _PACKAGE:
            sys.modules[_PACKAGE] = ModuleType(_PACKAGE)
            sys.modules[_PACKAGE].__path__ = [self._root]
        else:
            importlib.import_module(self._package)
        if name not in sys.modules or self._package == _PACKAGE:
            module = sys.modules[name] = ModuleType(name)
            module.__file__, module.__package__ = str(self.file), self._package
            exec(self._code, vars(module))
        return sys.modules[name]


def _inspect(importer: _Importer, wanted: Inspection) -> str:
    try:
        module = importer.load()
    except (Exception, SystemExit) as error:
        if isinstance(error, SyntaxError) and error.filename in (None, str(importer.file)):
            where = f" on line {error.lineno}" if error.lineno else ""
            return f"has a syntax error{where}: {error.msg}. Correct that first"
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(importer.file)]
        what = traceback.format_exception_only(error)[-1].strip()[:300]
        return f"cannot be imported: line {[1, *lines][-1]} raises {what}. Correct that first"
    if not wanted.class_name:
        missing = ", ".join(name for name in wanted.methods if not hasattr(module, name))
        return missing and f"does not define {missing}. See the specification"
    subject = getattr(module, wanted.class_name, None)
    if subject is None:
        return f"has no class {wanted.class_name}. Add it, or choose another kata with --kata"
    lacking = [name for name in wanted.methods if not hasattr(subject, name)]
    return f"lacks the method {'(), '.join(lacking)}(). See the specification" if lacking else ""
