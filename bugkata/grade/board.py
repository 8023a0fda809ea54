"""A learner's board in a process of its own, which is sent calls and never sees an answer."""

import importlib
import os
import random
import sys
import traceback
from pathlib import Path
from types import CodeType, ModuleType
from typing import NamedTuple

from bugkata.calls.comparer import in_process
from bugkata.calls.steps import Step
from bugkata.isolate.journal import Attempt, Journal
from bugkata.isolate.scratch import Scratch
from bugkata.isolate.supervisor import supervise
from bugkata.run.senses import NoInput, Senses
from bugkata.support import limits

_PACKAGE = "learners_folder"


class StagedBoard(NamedTuple):
    files: dict[str, bytes]
    path: str
    module: str
    forbidden: list[str]


class Inspection(NamedTuple):
    """Asks whether the board loads and has these methods. The reply says what is amiss."""

    class_name: str
    methods: list[str]


class Questions(NamedTuple):
    scenarios: list[list[tuple[str, str]]]
    """The code and the readings of each step."""
    batch: int


class BoardService:
    def __init__(self, board: StagedBoard, folder: Path) -> None:
        self.board, self.scratch = board, Scratch(folder, board.files)

    def answer(self, task: Inspection | Questions) -> Attempt:
        self.scratch.restore()
        return supervise(respond, (self.board, self.scratch.root, task), self.scratch.output)

    def close(self) -> None:
        pass


def respond(journal: Journal, work: tuple[StagedBoard, Path, Inspection | Questions]) -> None:
    board, root, task = work
    importer = _Importer(board, root)
    sys.stdin, sys.dont_write_bytecode = NoInput(), True
    random.seed(0)
    Senses(root, board.forbidden, board.module).install()
    if isinstance(task, Inspection):
        journal.add(_inspect(importer, task))
        return
    scenarios = [[Step(code, "", readings) for code, readings in each] for each in task.scenarios]
    candidate = in_process(importer.load, lambda: journal.begin(limits.TEST_SECONDS))
    for replies in candidate(scenarios, task.batch):
        journal.add(replies)


class _Importer:
    """Imports a board as a module of its folder, so that any import finds its neighbours."""

    def __init__(self, board: StagedBoard, root: Path) -> None:
        self.file, self._module, self._root = root / board.path, board.module, str(root)
        self._package = ".".join(Path(board.path).parent.parts) or _PACKAGE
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
    subject = getattr(module, wanted.class_name, None)
    if subject is None:
        return f"has no class {wanted.class_name}. Add it, or choose another kata with --kata"
    lacking = [name for name in wanted.methods if not hasattr(subject, name)]
    return f"lacks the method {'(), '.join(lacking)}(). See the specification" if lacking else ""
