"""A host's service for suites. It collects a suite once, and then forks for each variant.

That is exact for a variant that differs only in the bodies of functions which did not run
during collection. Any other gets a fresh pytest.
"""

import contextlib
import gc
import importlib
import os
import random
import threading
from functools import partial
from pathlib import Path
from typing import NoReturn

from _pytest.config import default_plugins

from bugkata.isolate import system
from bugkata.isolate.journal import Attempt, Journal
from bugkata.isolate.nursery import Nursery
from bugkata.isolate.scratch import Scratch
from bugkata.isolate.supervisor import supervise
from bugkata.run import replaying
from bugkata.run.messages import ReplayRequest, Request, StagedSuite
from bugkata.run.session import Session, run_afresh

# What every run would import.
for _name in (
    *(f"_pytest.{plugin}" for plugin in default_plugins),
    *("_pytest._argcomplete", "faulthandler", "locale", "pdb"),
):
    importlib.import_module(_name)


class SuiteService:
    def __init__(self, suite: StagedSuite, folder: Path) -> None:
        self.suite, self.scratch = suite, Scratch(folder, suite.files)
        self._collection: Nursery | None = None
        for name in suite.preload:
            with contextlib.suppress(ImportError):
                importlib.import_module(name)
        gc.freeze()

    def answer(self, request: list[Request] | ReplayRequest) -> Attempt:
        scratch = self.scratch
        scratch.restore()
        if isinstance(request, ReplayRequest):
            return supervise(replaying.replay, (self.suite, scratch.root, request), scratch.output)
        if base := request[0].base:
            if not self._collection:
                first = Request(base, request[0].left_out)
                self._collection = Nursery(partial(self._collect, first), scratch.output)
            if attempt := self._collection.supervise(request):
                return attempt
            scratch.restore()
        return supervise(run_afresh, (self.suite, scratch.root, request), scratch.output)

    def close(self) -> None:
        if self._collection:
            self._collection.close()

    def _collect(self, first: Request, serve: Nursery.Serve) -> None:
        """Collect the suite, and offer it for forking unless forks would share something."""
        files = system.open_files()
        session = Session(self.suite, self.scratch.root, first, Journal())

        def run(
            folder: Path, state: tuple[object, ...], journal: Journal, requests: list[Request]
        ) -> None:
            os.chdir(folder)  # It may have been removed and made anew.
            random.setstate(state)  # Python reseeds it after a fork.
            session.journal = journal
            session.run(requests, swaps=True)

        def offer() -> NoReturn:
            alone = threading.active_count() == 1 and not system.descendants()
            if alone and system.open_files() <= files and not self.scratch.changed():
                session.observer.prepare_to_swap()
                serve(partial(run, Path.cwd(), random.getstate()))
            session.journal.finish()

        session.start(offer)
