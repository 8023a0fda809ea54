"""A host's service for a suite: it gives each run or replay a child of its own."""

import contextlib
import gc
import importlib
from functools import partial
from pathlib import Path

from bugkata.isolate.journal import Attempt
from bugkata.isolate.nursery import Nursery
from bugkata.isolate.scratch import Scratch
from bugkata.isolate.supervisor import supervise
from bugkata.isolate.system import FORKS
from bugkata.run.messages import ReplayRequest, Request, StagedSuite


class SuiteService:
    def __init__(self, suite: StagedSuite, folder: Path) -> None:
        self.suite, self.scratch = suite, Scratch(folder, suite.files)
        self._collection: Nursery | None = None
        for name in suite.preload if FORKS else ():
            with contextlib.suppress(ImportError):
                importlib.import_module(name)
        gc.freeze()

    def answer(self, request: list[Request] | ReplayRequest) -> Attempt:
        scratch = self.scratch
        scratch.restore()
        task = (self.suite, scratch.root, request)
        if isinstance(request, ReplayRequest):
            return supervise("bugkata.run.replaying:replay", task, scratch.output)
        if FORKS and (base := request[0].base):
            if attempt := self._collected(Request(base, request[0].left_out)).supervise(request):
                return attempt
            scratch.restore()
        return supervise("bugkata.run.session:run_afresh", task, scratch.output)

    def close(self) -> None:
        if self._collection:
            self._collection.close()

    def _collected(self, first: Request) -> Nursery:
        from bugkata.run.collection import collect

        if not self._collection:
            prepare = partial(collect, self.suite, self.scratch, first)
            self._collection = Nursery(prepare, self.scratch.output)
        return self._collection
