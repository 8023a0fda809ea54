"""`serve` for one learner. It runs code with their rights, so only they may reach it."""

import math
import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import quote

from starlette.requests import Request

from bugkata.isolate.worker import Worker
from bugkata.kata import manifest
from bugkata.kata.manifest import Kata
from bugkata.suite.folder import walk
from bugkata.support import files
from bugkata.tutor import hints, path, record, workspace
from bugkata.tutor.hints import Hint
from bugkata.tutor.path import PathKata
from bugkata.tutor.workspace import Workspace
from bugkata.web import limits, server
from bugkata.web.learner import AttackJob, File, Rules, no_more_hints, not_started, read_file
from bugkata.web.routes import LearnerRoutes
from bugkata.web.runs import RunQueue
from bugkata.web.solo import grader
from bugkata.web.solo.grader import SoloJob
from bugkata.web.view import Answer

_MOST_FILES = 30
_LOOPBACK = "127.0.0.1"
_WRONG_SECRET = "The address is new at each start. Open the one that `bugkata serve` printed last."


def serve(port: int | None, jobs: int, opened: Callable[[str], None]) -> None:
    """`opened` is told the address, once a browser can ask for it."""
    learner, secret = SoloLearner(), secrets.token_urlsafe(18)

    def learner_of(request: Request) -> SoloLearner:
        if not server.has_secret(request, secret):
            raise limits.Denied(404, _WRONG_SECRET)
        return learner

    queue = RunQueue(
        new_worker=partial(Worker, partial(grader.work, jobs)),
        turns=1,
        slow_runs=0,
        seconds=limits.SOLO_RUN_SECONDS,
        runs_a_minute=math.inf,
    )
    listener = server.listen(_LOOPBACK, port)
    home = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{secret}/"
    opened(f"{home}?kata={quote(learner.current)}" if learner.current else home)
    server.serve(
        listener, LearnerRoutes(learner_of, queue).routes(), queue, [_LOOPBACK, "localhost"]
    )


class SoloLearner:
    """The workspaces in one folder. The page reads and writes their real files."""

    name = ""
    read_only = False
    game = ""

    def __init__(self) -> None:
        """In a workspace, that one stands for its kata, even if it is not on the path."""
        self._home = path.home()
        self.key = files.digest("learner", str(Path.cwd()))[:16]
        self._open: dict[str, tuple[Workspace, Kata]] = {}
        self._answers: dict[str, Answer] = {}
        self.current: str | None = None
        if here := workspace.find():
            kata = here.load_kata(None, None)
            self._open[kata.name], self.current = (here, kata), kata.name

    def path(self) -> list[PathKata]:
        katas = {entry.name: entry for entry in path.katas(self._home)}
        for name, (here, kata) in self._open.items():
            is_done = record.read(here.folder / record.FILE).finished
            katas[name] = PathKata(
                name, kata.title, kata.teaches, kata.minutes, here.folder, is_done
            )
        return list(katas.values())

    def deadline(self) -> str:
        return ""

    def lab_panel(self, name: str) -> None:
        return None

    def start(self, name: str) -> None:
        if name in manifest.built_in() and not self._find(name):
            here = Workspace(workspace.free_folder(name, self._home), name, None)
            workspace.create(here, manifest.load(name))
        self._workspace(name)

    def kata(self, name: str) -> Kata:
        return self._workspace(name)[1]

    def files(self, name: str) -> list[File]:
        here, kata = self._workspace(name)
        found = [file.relative_to(here.folder).as_posix() for file in walk(here.folder)]
        scripts = [file for file in found if file.endswith(".py") and file not in kata.given]
        usual = [*kata.file_names, f"test_{kata.module}.py"]
        names = [file for file in usual if file in scripts] + sorted(set(scripts) - set(usual))
        own = [
            read_file(here.folder, file, "code" if file in kata.file_names else "tests")
            for file in names[:_MOST_FILES]
        ]
        given = [File.given(file, text) for file, text in kata.given.items()]
        return [*filter(None, own), *given]

    def write(self, name: str, file: str, text: str) -> None:
        """A file keeps its line ends and its mode, so that git sees only what was edited."""
        target = (self._workspace(name)[0].folder / file).resolve()
        has_crlf, mode = b"\r\n" in files.read_bytes(target), target.stat().st_mode
        files.write(target, text.replace("\n", "\r\n") if has_crlf else text)
        target.chmod(mode)

    def rules(self, name: str) -> Rules:
        self._workspace(name)
        return Rules()

    def job(self, name: str, graded: bool) -> SoloJob:
        return SoloJob(*self._workspace(name), {file.name: file.text for file in self.files(name)})

    def attack_job(self, name: str) -> AttackJob | None:
        here, kata = self._workspace(name)
        tests = {file.name: file.text for file in self.files(name) if file.role == "tests"}
        return None if here.handout else AttackJob(here.folder, kata, tests)

    def keep(self, name: str, answer: Answer) -> None:
        """An answer that says nothing of the bugs leaves them as they were."""
        new, earlier = answer.view, self._answers.get(name)
        if earlier and not new.headline:
            new.headline, new.stage = earlier.view.headline, earlier.view.stage
            new.own_bugs, new.other_bugs = earlier.view.own_bugs, earlier.view.other_bugs
            new.from_last_grade = bool(new.headline)
        self._answers[name] = answer

    def answer(self, name: str) -> Answer | None:
        return self._answers.get(name)

    def hints(self, name: str) -> list[Hint]:
        answer = self.answer(name)
        if not (answer and answer.ladder):
            return []
        taken = record.read(self._record(name)).taken
        return answer.ladder.hints[: taken.get(answer.ladder.key, 0)]

    def take_hint(self, name: str) -> None:
        answer = self.answer(name)
        if not (answer and answer.ladder and answer.ladder.hints):
            raise no_more_hints()
        hints.take(answer.ladder, self._record(name))
        if ending := answer.view.ending:
            ending["full_hints"] = hints.count_full(record.read(self._record(name)).taken)

    def _record(self, name: str) -> Path:
        return self._workspace(name)[0].folder / record.FILE

    def _workspace(self, name: str) -> tuple[Workspace, Kata]:
        if found := self._find(name):
            return found
        raise not_started()

    def _find(self, name: str) -> tuple[Workspace, Kata] | None:
        if name in self._open and not self._open[name][0].folder.is_dir():
            del self._open[name]
            self._answers.pop(name, None)
        if name not in self._open:
            folders = {entry.name: entry.workspace for entry in path.katas(self._home)}
            if (folder := folders.get(name)) and (here := workspace.at(folder)):
                self._open[name] = here, here.load_kata(None, None)
        return self._open.get(name)
