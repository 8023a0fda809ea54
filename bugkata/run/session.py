"""One pytest session in a child process, from its configuration to its exit status."""

import atexit
import contextlib
import importlib
import os
import sys
from collections import Counter
from collections.abc import Callable, Generator
from glob import glob
from pathlib import Path
from time import perf_counter
from typing import Any, NoReturn

import pytest

from bugkata.isolate import clock
from bugkata.isolate.journal import Journal, Stop
from bugkata.isolate.scratch import host_folder
from bugkata.isolate.system import native
from bugkata.run import direct, patches, reasons, surroundings
from bugkata.run.loop import Loop
from bugkata.run.messages import (
    COLLECTION,
    SESSION_END,
    Began,
    Collected,
    NotRun,
    Outcome,
    Refusal,
    Request,
    StagedSuite,
)
from bugkata.run.observer import Observer
from bugkata.run.policy import KataPolicy, Policy
from bugkata.run.ports import Ports
from bugkata.run.surroundings import SubjectFiles
from bugkata.source.subject import Variant

# A suite's `addopts` holds, but for the options that would change how far a run goes.
_OVERRIDDEN = {
    **dict.fromkeys(["collectonly", "failedfirst", "lf", "newfirst", "setuponly"], False),
    **dict.fromkeys(["setupplan", "stepwise", "trace", "usepdb"], False),
    **dict.fromkeys(["maxfail", "pastebin", "xmlpath"], None),
    **{"numprocesses": 0, "dist": "no", "tx": [], "looponfail": False},
}

Continuation = Callable[[], NoReturn]


def run_afresh(journal: Journal, task: tuple[StagedSuite, Path, Request]) -> None:
    suite, root, request = task
    session = Session(suite, root, journal)
    session.begin(request)
    session.configure(then=lambda: session.collect(then=session.run_tests))


def keys(items: list[pytest.Item]) -> list[str]:
    """Name each test by function and position, since its id may be computed from the code."""
    functions = [item.nodeid.partition("[")[0] for item in items]
    totals, seen = Counter(functions), Counter[str]()
    result = []
    for function in functions:
        seen[function] += 1
        result.append(f"{function}#{seen[function]}/{totals[function]}")
    return result


class Session:
    """Takes pytest through configuration, collection and the tests. A fork may come between."""

    def __init__(self, suite: StagedSuite, root: Path, journal: Journal) -> None:
        self.suite, self.root, self.journal = suite, root, journal
        self.request, self.files = Request(Variant()), SubjectFiles(suite, root)
        self._main, self._then = pytest.main, journal.finish
        self.items: dict[str, pytest.Item] = {}
        self._unseen = set(suite.tests)
        self._collection = Outcome(COLLECTION, "")
        self._loop = Loop(self)
        self._observer: Observer | None = None
        self._has_hooks = direct.has_hooks(suite)
        self._ports, self.is_time_up = Ports(), False
        surroundings.enter(suite, root)
        patches.fix_pytest(
            lambda: self.journal.begin(suite.limits.suite_seconds), self._begin_import
        )
        patches.hide_own_frames()
        if suite.is_kata:
            self.policy: Policy = KataPolicy(suite, root)
        else:
            self.policy = Policy(suite, root, lambda event: self.journal.add(event))

    @property
    def has_reached_out(self) -> bool:
        """Tell whether the collection has used a server. The end of one fork could undo that."""
        return "shared" in self._collection.effects

    def prepare_for_forks(self) -> None:
        """Work out once what each fork of the collected suite would work out again."""
        for item in self.items.values():
            _ = item.location, item.ihook
        if not self._has_hooks:
            self._loop.direct_calls = direct.direct_calls(self.pytest_session.config, self.items)

    def after_fork(self, request: Request, journal: Journal) -> None:
        self.request, self.journal = request, journal
        self.policy.after_fork()

    def begin(self, request: Request) -> None:
        """Take up a request, before any code of the suite is imported."""
        self.request = request
        self._begun = perf_counter()
        self._begin_import()
        importlib.invalidate_caches()
        clock.start(request.seed)
        if request.allowances is None:
            self._ports.watch()
        if request.trace or request.record:
            self._observer = Observer(self.suite, self.root, request, self.policy)
        self.policy.before_collection(request)

    def configure(self, then: Continuation) -> None:
        """Start pytest. This returns only if pytest gives up, as over a broken conftest.py."""
        self._then, root = then, self.root
        arguments = [
            *("-c", self.suite.config, f"--rootdir={root}", f"--confcutdir={root}"),
            *("-o", "required_plugins=", *self.policy.options),
            "-s",  # The supervisor limits output where it lands, so pytest must not hold it back.
            *self.suite.targets,
        ]
        self._main(arguments, plugins=[self, self._loop, *self.policy.plugins])
        sys.stdout.flush()
        said = (host_folder(root) / "output").read_text(encoding="utf-8", errors="replace")
        self._refuse(reasons.tidy(said[-2000:], root))

    def collect(self, then: Continuation) -> NoReturn:
        session, limits = self.pytest_session, self.suite.limits
        plugins = session.config.pluginmanager.get_plugins()
        try:
            session.config.hook.pytest_collection(session=session)
        except (pytest.UsageError, pytest.exit.Exception, KeyboardInterrupt) as error:
            self._refuse(reasons.tidy("\n".join(map(str, error.args)), self.root))
        self._has_hooks |= session.config.pluginmanager.get_plugins() != plugins
        if len(session.items) > limits.tests:
            self.refuse_as_too_large(f"has more than {limits.tests} tests")
        for file in sorted(self._unseen - self.request.left_out):
            self.journal.add(NotRun(file, "skipped", reasons.LEFT_OUT))
        self.items = dict(zip(keys(session.items), session.items, strict=True))
        self.positions = {key: number for number, key in enumerate(self.items, 1)}
        patches.prepare_items(session)
        self.policy.after_collection(session.items)
        self._collection.seconds = perf_counter() - self._begun
        self.complete(self._collection)
        own = [Path(entry) for entry in sys.path if Path(entry).is_relative_to(self.root)]
        path = [entry.relative_to(self.root).as_posix() for entry in own]
        suspended = self._observer.suspended() if self._observer else []
        self.journal.add(Collected(self._collection, path, suspended))
        then()

    def run_tests(self, toggle_swap: Callable[[], None] | None = None) -> NoReturn:
        """Run the tests, and then end the session as pytest would."""
        loop = self._loop
        loop.toggle_swap = toggle_swap
        if self._has_hooks:
            native.call_when_time_is_up(self._interrupt)
        self.pytest_session.config.hook.pytest_runtestloop(session=self.pytest_session)
        if self._has_hooks:  # Without any, the end of the session has nothing to do or to say.
            loop.ended.failed = self._is_failed_at_the_end()
        for key, complaint in self.policy.leftovers().items():
            loop.outcomes[key].status, loop.outcomes[key].reason = "stopped", complaint
            self.journal.add(loop.outcomes[key])
        loop.ended.patches, loop.ended.writers = self.policy.litter()
        loop.ended.changed_pytest = self.policy.has_pytest_changed()
        self.journal.add(loop.ended)
        self.journal.finish()

    def complete(self, outcome: Outcome) -> None:
        """Add what was seen during a test, or during the collection."""
        self.policy.after_test(self.request, outcome)
        if self._ports.take():
            outcome.effects += ("shared",)
        for event in self._observer.take(outcome.key) if self._observer else ():
            self.journal.add(event)

    def tear_down(self) -> None:
        """End the fixtures that later tests would have used. The verdict is known by now."""
        with contextlib.suppress(BaseException):
            self.pytest_session._setupstate.teardown_exact(None)

    def give_up(self, stop: Stop | None) -> NoReturn:
        """End the run in the middle of a test. If its time is up, the supervisor will say so."""
        self.tear_down()
        with contextlib.suppress(BaseException):
            if self._has_hooks:
                self._finish(pytest.ExitCode.INTERRUPTED)
        if self.is_time_up or not stop:
            os._exit(1)
        self.journal.give_up(stop)

    def refuse_as_too_large(self, what: str) -> NoReturn:
        advice = "Make it smaller" if self.suite.is_kata else "Raise it under [tool.bugkata]"
        self._refuse(f"The suite {what}, which is the limit. {advice}.")

    def _is_failed_at_the_end(self) -> bool:
        """End the session. Tell whether it fails, though no test that counts has failed."""
        session = self.pytest_session
        has_failure = self._loop.first_failure() is not None
        is_bad = has_failure or session.testsfailed > self._loop.failures_logged or not self.items
        self._finish(pytest.ExitCode.TESTS_FAILED if is_bad else pytest.ExitCode.OK)
        is_whole = self.request.only is None and self.request.last in ("", SESSION_END)
        return is_whole and not has_failure and session.exitstatus != pytest.ExitCode.OK

    def _finish(self, status: pytest.ExitCode) -> None:
        """Let fixtures, plugins and `atexit` put away what they have set up."""
        session = self.pytest_session
        session.exitstatus = status
        os.chdir(self.root)
        patches.skip_summaries(session.config)
        try:
            session.config.hook.pytest_sessionfinish(session=session, exitstatus=status)
        except pytest.exit.Exception as error:
            session.exitstatus = error.returncode or session.exitstatus
        session.config._ensure_unconfigure()
        if not self.suite.is_kata:
            atexit._run_exitfuncs()

    def _interrupt(self) -> NoReturn:
        self.is_time_up = True
        raise KeyboardInterrupt

    def _begin_import(self) -> None:
        allowances, most = self.request.allowances, self.suite.limits.import_seconds
        self.journal.begin(
            min(allowances[COLLECTION].seconds, most) if allowances else most * self.request.slack
        )

    def _refuse(self, reason: str) -> NoReturn:
        if not self.items:
            self.policy.after_test(self.request, self._collection)
            self.journal.add(Collected(self._collection, []))
        self.journal.add(Refusal(reason))
        self.journal.finish()

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        vars(config.option).update(_OVERRIDDEN, verbose=-1)
        # The value of an unknown option in `addopts` must not pass for a path.
        patterns = config.getini("testpaths")
        configured = [path for result in patterns for path in sorted(glob(result, recursive=True))]  # noqa: PTH207
        config.args = self.suite.targets or configured or ["."]
        for name in self.suite.tests:
            config.addinivalue_line("python_files", name.rpartition("/")[2])

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> Generator[None, object, NoReturn]:
        yield
        self.pytest_session = session
        self._then()

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        file = collector.nodeid.partition("::")[0] if collector.path.is_file() else ""
        if file in self.request.left_out:
            vars(collector)["collect"] = list
        patches.skip_tracebacks(collector)
        self._unseen.discard(file)
        self.journal.add(Began(file, file))
        self._begin_import()
        report = yield
        if report.failed:
            reason = reasons.explain(report.call.excinfo.value, self.root)
            self.journal.add(
                NotRun(collector.nodeid, "broken", reason) if file else Refusal(reason)
            )
        elif report.skipped:
            reason = reasons.skipped(report.call.excinfo.value)
            self.journal.add(NotRun(collector.nodeid, "skipped", reason))
        self.journal.add(Began("", ""))
        self._begin_import()
        return report

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        for item in items:
            self.journal.add(NotRun(item.nodeid, "skipped", reasons.LEFT_OUT))

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, Any, Any]:
        if fixturedef.scope == "function" or not self._observer:
            return (yield)
        with self._observer.shared_fixture():
            return (yield)
