"""A host's service for a suite: it gives each run a child of its own, as quickly as it can."""

import contextlib
import gc
import importlib
from functools import partial
from pathlib import Path
from typing import Any

from bugkata.isolate.fork_server import ForkServer
from bugkata.isolate.journal import Attempt
from bugkata.isolate.scratch import Scratch
from bugkata.isolate.supervisor import supervise
from bugkata.isolate.system import FORKS
from bugkata.run.messages import CANNOT_SWAP, Request, StagedSuite


class SuiteService:
    def __init__(self, suite: StagedSuite, folder: Path) -> None:
        self.suite = suite
        self.scratch = Scratch(folder, suite.files, suite.executables, suite.links)
        self._configured: ForkServer | None = None
        self._collected: dict[Request, ForkServer] = {}
        for name in suite.preload if FORKS else ():
            with contextlib.suppress(ImportError):
                importlib.import_module(name)
        gc.freeze()

    def answer(self, request: Request | tuple[Any, ...]) -> Attempt:
        """Do a run, or else a replay."""
        scratch, limits = self.scratch, self.suite.limits
        if not isinstance(request, Request):
            scratch.restore()
            task = (self.suite, scratch, *request)
            return supervise("bugkata.run.replaying:replay", task, scratch.output, limits)
        for find_server in (self._after_collection, self._before_collection) if FORKS else ():
            if server := find_server(request):
                scratch.restore(request.variant.patches)
                attempt = server.supervise(request)
                if attempt and attempt.stop != CANNOT_SWAP:
                    return attempt
        scratch.restore(request.variant.patches)
        fresh = (self.suite, scratch.root, request)
        return supervise("bugkata.run.session:run_afresh", fresh, scratch.output, limits)

    def close(self) -> None:
        for server in filter(None, [self._configured, *self._collected.values()]):
            server.close()

    def _before_collection(self, _: Request) -> ForkServer | None:
        """Give a pytest that has read its configuration, and has imported none of the project."""
        from bugkata.run.forking import serve_configured

        if any(name.endswith("conftest.py") for name in self.suite.files):
            return None
        if not self._configured:
            self.scratch.restore()
            prepare = partial(serve_configured, self.suite, self.scratch)
            self._configured = ForkServer(prepare, self.scratch.output, self.suite.limits)
        return self._configured

    def _after_collection(self, request: Request) -> ForkServer | None:
        """Give a pytest that has collected the suite on the correct code, if the request allows."""
        from bugkata.run.forking import serve_collected

        if request.base is None:
            return None
        first = Request(request.base, request.left_out, record=request.record)
        if first not in self._collected:
            self.scratch.restore(first.variant.patches)
            prepare = partial(serve_collected, self.suite, self.scratch, first)
            self._collected[first] = ForkServer(prepare, self.scratch.output, self.suite.limits)
        return self._collected[first]
