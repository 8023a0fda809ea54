"""The pytest plugin: one session in a child process, written into a journal."""

import contextlib
import importlib
import os
import sys
from collections import Counter
from collections.abc import Callable, Generator
from glob import glob
from pathlib import Path
from time import perf_counter, process_time
from typing import Any, NoReturn

import pytest

from bugkata.isolate.child import MEMORY
from bugkata.isolate.journal import Journal, Stop
from bugkata.isolate.scratch import host_folder
from bugkata.run import patches, reasons, surroundings
from bugkata.run.files import SubjectFiles
from bugkata.run.messages import (
    COLLECTION,
    Allowance,
    Began,
    Collected,
    Ended,
    NotRun,
    Outcome,
    Refusal,
    Request,
    StagedSuite,
)
from bugkata.run.observer import Observer
from bugkata.run.policy import KataPolicy, Policy, TooManySteps
from bugkata.source.subject import Variant
from bugkata.support import limits

# A suite's `addopts` holds, but for the options that would change how far a run goes.
_OVERRIDDEN = {
    **dict.fromkeys(["collectonly", "failedfirst", "lf", "newfirst", "setuponly"], False),
    **dict.fromkeys(["setupplan", "stepwise", "trace", "usepdb"], False),
    **dict.fromkeys(["maxfail", "pastebin", "xmlpath"], None),
    **{"numprocesses": 0, "dist": "no", "tx": [], "looponfail": False},
}

# A slower test is repeated in a new process, which costs less than running it twice more.
_SECONDS_TO_REPEAT = 0.25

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
        self._items: dict[str, pytest.Item] = {}
        self._unseen = set(suite.tests)
        self._outcome = Outcome(COLLECTION, "")
        self._observer: Observer | None = None
        surroundings.enter(suite, root)
        patches.fix_pytest(lambda seconds: self.journal.begin(seconds))
        self._policy = KataPolicy(suite, root) if suite.is_kata else Policy(suite, root)

    def after_fork(self, request: Request, journal: Journal) -> None:
        self.request, self.journal = request, journal
        self._policy.after_fork()

    def begin(self, request: Request) -> None:
        """Take up a request, before any code of the suite is imported."""
        self.request = request
        importlib.invalidate_caches()
        if request.trace or request.record:
            self._observer = Observer(self.suite, self.root, request, self._policy)
        self._policy.before_collection(request)

    def configure(self, then: Continuation) -> None:
        """Start pytest. This returns only if pytest gives up, as over a broken conftest.py."""
        self._then, root = then, self.root
        arguments = [
            *("-c", self.suite.config, f"--rootdir={root}", f"--confcutdir={root}"),
            *("-o", "required_plugins=", *self._policy.options),
            "-s",  # The supervisor limits output where it lands, so pytest must not hold it back.
            *self.suite.targets,
        ]
        self._main(arguments, plugins=[self, *self._policy.plugins])
        sys.stdout.flush()
        said = (host_folder(root) / "output").read_text(encoding="utf-8", errors="replace")
        self._refuse(reasons.tidy(said[-2000:], root))

    def collect(self, then: Continuation) -> NoReturn:
        self._then, hooks = then, self._pytest.config.hook
        try:
            hooks.pytest_collection(session=self._pytest)
        except (pytest.UsageError, pytest.exit.Exception, KeyboardInterrupt) as error:
            self._refuse(reasons.tidy("\n".join(map(str, error.args)), self.root))
        hooks.pytest_runtestloop(session=self._pytest)
        self.journal.finish()

    def run_tests(self, toggle_swap: Callable[[], None] | None = None) -> NoReturn:
        request, started = self.request, process_time()
        wanted = self._items if request.only is None else request.only
        chosen = [key for key in wanted if key in self._items and key not in request.left_out]
        outcomes, repeated = {}, False
        for key, following in zip(chosen, [*chosen[1:], ""], strict=False):
            outcomes[key] = self._run_test(key, self._items.get(following))
            self.journal.add(outcomes[key])
            if outcomes[key].status == "failed" and key in request.stop_on:
                if toggle_swap:
                    repeated = self._repeats(outcomes[key], toggle_swap)
                break
            spent = max(process_time() - started, self.journal.spent) + self._policy.skipped_sleep
            if request.allowances is None and spent > limits.SUITE_SECONDS * request.slack:
                self._refuse(_too_large(f"takes more than {limits.SUITE_SECONDS:g} s to run"))
        for key, complaint in self._policy.leftovers().items():
            outcomes[key].status, outcomes[key].reason = "stopped", complaint
            self.journal.add(outcomes[key])
        libraries = self._observer.libraries() if self._observer else []
        self.journal.add(Ended(libraries, self._policy.has_pytest_changed(), repeated))
        self.journal.finish()

    def _repeats(self, failure: Outcome, toggle_swap: Callable[[], None]) -> bool:
        """Tell whether a test passes on the correct code, and then fails on the variant again."""
        if failure.cut or failure.seconds > _SECONDS_TO_REPEAT:
            return False
        for expected in ("passed", "failed"):
            toggle_swap()
            outcome = self._run_test(failure.key, None)
            if outcome.status != expected or outcome.cut:
                return False
        return True

    def _run_test(self, key: str, following: pytest.Item | None) -> Outcome:
        item, allowance = self._items[key], self._allowance(key)
        self._outcome = outcome = Outcome(key, item.nodeid)
        self.journal.add(Began(key, item.nodeid))
        self.journal.begin(allowance.seconds)
        self._policy.before_test(self.request, self._positions[key], allowance)
        with contextlib.suppress(OSError):  # The limit on output is for each test.
            os.ftruncate(1, 0)
            os.lseek(1, 0, os.SEEK_SET)
        started = perf_counter()
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except (KeyboardInterrupt, pytest.exit.Exception) as error:
            self.journal.give_up(Stop("exit", f"stops the whole run with {type(error).__name__}"))
        outcome.seconds = perf_counter() - started
        self._complete_outcome()
        return outcome

    def _complete_outcome(self) -> None:
        self._policy.after_test(self.request, self._outcome)
        for event in self._observer.take(self._outcome.key) if self._observer else ():
            self.journal.add(event)

    def _allowance(self, key: str) -> Allowance:
        request = self.request
        if request.allowances and key in request.allowances:
            return request.allowances[key]
        may_hang = request.known_to_end is not None and key not in request.known_to_end
        seconds = limits.REDUCED_SECONDS if may_hang else limits.TEST_SECONDS
        return Allowance(seconds * request.slack, sys.maxsize)

    def _refuse(self, reason: str) -> NoReturn:
        self._policy.after_test(self.request, self._outcome)
        if self._outcome.key == COLLECTION:
            self.journal.add(Collected(self._outcome, []))
        self.journal.add(Refusal(reason))
        self.journal.finish()

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        vars(config.option).update(_OVERRIDDEN, verbose=-1)
        # The value of an unknown option in `addopts` must not pass for a path.
        patterns = config.getini("testpaths")
        configured = [path for each in patterns for path in sorted(glob(each, recursive=True))]  # noqa: PTH207
        config.args = self.suite.targets or configured or ["."]
        for name in self.suite.tests:
            config.addinivalue_line("python_files", name.rpartition("/")[2])

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> Generator[None, object, NoReturn]:
        yield
        self._pytest = session
        self._then()

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        file = collector.nodeid.partition("::")[0] if collector.path.is_file() else ""
        if file in self.request.left_out:
            vars(collector)["collect"] = list
        self._unseen.discard(file)
        self.journal.add(Began(file, file))
        self.journal.begin(limits.IMPORT_SECONDS * self.request.slack)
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
        self.journal.begin(limits.IMPORT_SECONDS)
        return report

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        for item in items:
            self.journal.add(NotRun(item.nodeid, "skipped", reasons.LEFT_OUT))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        if len(session.items) > limits.TESTS:
            self._refuse(_too_large(f"has more than {limits.TESTS} tests"))
        for file in sorted(self._unseen - self.request.left_out):
            self.journal.add(NotRun(file, "skipped", reasons.LEFT_OUT))
        self._items = dict(zip(keys(session.items), session.items, strict=True))
        self._positions = {key: number for number, key in enumerate(self._items, 1)}
        patches.prepare_items(session)
        self._complete_outcome()
        own = [Path(entry) for entry in sys.path if Path(entry).is_relative_to(self.root)]
        path = [entry.relative_to(self.root).as_posix() for entry in own]
        suspended = self._observer.suspended() if self._observer else []
        self.journal.add(Collected(self._outcome, path, suspended))
        self._then()

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, Any, Any]:
        if fixturedef.scope == "function" or not self._observer:
            return (yield)
        with self._observer.shared_fixture():
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Fold the reports of set-up, subtests, call and teardown into one outcome."""
        if call.excinfo and call.excinfo.type is MemoryError:
            self.journal.give_up(MEMORY)
        report = yield
        outcome, error = self._outcome, call.excinfo.value if call.excinfo else None
        if outcome.status == "failed":
            return report
        if report.failed and error:
            outcome.status, outcome.cut = "failed", isinstance(error, TooManySteps)
            if self.request.explain:
                outcome.reason = reasons.explain(error, self.root)
                outcome.error = reasons.essence(error, self.root)
        elif hasattr(report, "wasxfail") or report.failed:  # Only a strict xfail has no error.
            outcome.status, outcome.reason = "skipped", "It is marked as expected to fail."
        elif report.skipped:
            outcome.status, outcome.reason = "skipped", reasons.skipped(error)
        elif call.when == "call":  # Only a subtest can have been skipped.
            outcome.status, outcome.reason = "passed", ""
        return report


def _too_large(what: str) -> str:
    return f"The suite {what}, which is the limit. Make it smaller."
