"""The pytest plugin: one session in a child process, written into a journal."""

import atexit
import contextlib
import importlib
import io
import os
import sys
import unittest
from collections import Counter
from collections.abc import Callable, Generator
from glob import glob
from pathlib import Path
from time import perf_counter, process_time
from typing import Any, NoReturn

import pytest

from bugkata.isolate.child import out_of_memory
from bugkata.isolate.journal import Journal, Stop
from bugkata.isolate.scratch import host_folder
from bugkata.isolate.system import native
from bugkata.run import direct, patches, reasons, surroundings
from bugkata.run.files import SubjectFiles
from bugkata.run.messages import (
    COLLECTION,
    OTHER_TESTS,
    SESSION_END,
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
from bugkata.run.ports import Ports
from bugkata.source.subject import Variant
from bugkata.support.limits import REDUCED_SECONDS

# A suite's `addopts` holds, but for the options that would change how far a run goes.
_OVERRIDDEN = {
    **dict.fromkeys(["collectonly", "failedfirst", "lf", "newfirst", "setuponly"], False),
    **dict.fromkeys(["setupplan", "stepwise", "trace", "usepdb"], False),
    **dict.fromkeys(["maxfail", "pastebin", "xmlpath"], None),
    **{"numprocesses": 0, "dist": "no", "tx": [], "looponfail": False},
}

# A failure is repeated once, and up to so many times while that has taken little time.
_MOST_REPEATS = 3
_SECONDS_FOR_REPEATS = 0.03
_OUTPUT_BYTES = 2000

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
        self._calls: dict[tuple[float, str | None], pytest.CallInfo[None]] = {}
        """The phases of a test that are not reported yet, by their start."""
        self._error: BaseException | None = None
        """What the test under way has last raised."""
        self._observer: Observer | None = None
        self._has_hooks = direct.has_hooks(suite)
        self._direct_calls: dict[str, Callable[[], None]] = {}
        self._ports, self._is_time_up = Ports(), False
        surroundings.enter(suite, root)
        patches.fix_pytest(
            lambda: self.journal.begin(suite.limits.suite_seconds), self._begin_import
        )
        patches.hide_own_frames()
        if suite.is_kata:
            self._policy: Policy = KataPolicy(suite, root)
        else:
            self._policy = Policy(suite, root, lambda event: self.journal.add(event))

    @property
    def has_reached_out(self) -> bool:
        """Tell whether the collection has used a server. The end of one fork could undo that."""
        return "shared" in self._outcome.effects

    def allow_direct_calls(self) -> None:
        if not self._has_hooks:
            self._direct_calls = direct.direct_calls(self._pytest.config, self._items)

    def after_fork(self, request: Request, journal: Journal) -> None:
        self.request, self.journal = request, journal
        self._policy.after_fork()

    def begin(self, request: Request) -> None:
        """Take up a request, before any code of the suite is imported."""
        self.request = request
        self._begun = perf_counter()
        self._begin_import()
        importlib.invalidate_caches()
        if request.allowances is None:
            self._ports.watch()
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
        session, limits = self._pytest, self.suite.limits
        plugins = session.config.pluginmanager.get_plugins()
        try:
            session.config.hook.pytest_collection(session=session)
        except (pytest.UsageError, pytest.exit.Exception, KeyboardInterrupt) as error:
            self._refuse(reasons.tidy("\n".join(map(str, error.args)), self.root))
        self._has_hooks |= session.config.pluginmanager.get_plugins() != plugins
        if len(session.items) > limits.tests:
            self._refuse(self._too_large(f"has more than {limits.tests} tests"))
        for file in sorted(self._unseen - self.request.left_out):
            self.journal.add(NotRun(file, "skipped", reasons.LEFT_OUT))
        self._items = dict(zip(keys(session.items), session.items, strict=True))
        self._positions = {key: number for number, key in enumerate(self._items, 1)}
        patches.prepare_items(session)
        self._outcome.seconds = perf_counter() - self._begun
        self._complete_outcome()
        own = [Path(entry) for entry in sys.path if Path(entry).is_relative_to(self.root)]
        path = [entry.relative_to(self.root).as_posix() for entry in own]
        suspended = self._observer.suspended() if self._observer else []
        self.journal.add(Collected(self._outcome, path, suspended))
        then()

    def run_tests(self, toggle_swap: Callable[[], None] | None = None) -> NoReturn:
        """Run the tests, and then end the session as pytest would."""
        self._toggle_swap, self._ended = toggle_swap, Ended()
        self._outcomes: dict[str, Outcome] = {}
        if self._has_hooks:
            native.call_when_time_is_up(self._interrupt)
            self._ended.failed = self._run_with_hooks()
        else:
            self._run_loop()
        for key, complaint in self._policy.leftovers().items():
            self._outcomes[key].status, self._outcomes[key].reason = "stopped", complaint
            self.journal.add(self._outcomes[key])
        self._ended.changed_pytest = self._policy.has_pytest_changed()
        self.journal.add(self._ended)
        self.journal.finish()

    def _run_with_hooks(self) -> bool:
        """Tell whether a plugin fails the run, though no test that counts has failed."""
        session = self._pytest
        session.config.hook.pytest_runtestloop(session=session)
        has_failure = self._first_failure() is not None
        is_bad = has_failure or session.testsfailed > self._failed_in_loop or not self._items
        self._finish_session(pytest.ExitCode.TESTS_FAILED if is_bad else pytest.ExitCode.OK)
        is_whole = self.request.only is None and self.request.last in ("", SESSION_END)
        return is_whole and not has_failure and session.exitstatus != pytest.ExitCode.OK

    def _finish_session(self, status: pytest.ExitCode) -> None:
        """Let fixtures, plugins and `atexit` put away what they have set up."""
        session = self._pytest
        session.exitstatus = status
        os.chdir(self.root)
        try:
            session.config.hook.pytest_sessionfinish(session=session, exitstatus=status)
        except pytest.exit.Exception as error:
            session.exitstatus = error.returncode or session.exitstatus
        session.config._ensure_unconfigure()
        if not self.suite.is_kata:
            atexit._run_exitfuncs()

    def _run_loop(self) -> None:
        request, started = self.request, process_time()
        most_seconds = self.suite.limits.suite_seconds
        wanted = self._items if request.only is None else request.only
        chosen = [key for key in wanted if key in self._items and key not in request.left_out]
        is_hurried = request.is_hurried
        reporter = self._pytest.config.pluginmanager.get_plugin("terminalreporter")
        if request.keep_output and reporter:
            reporter._tw._file = io.StringIO()  # pytest's dots are not what a test printed.
        for key, following in zip(chosen, [*chosen[1:], ""], strict=False):
            self.journal.add(Began(key, self._items[key].nodeid))
            outcome = self._run_test(key, self._items.get(following), is_hurried)
            self._outcomes[key] = outcome
            self.journal.add(outcome)
            has_failed = outcome.status == "failed" and key not in request.ignored
            if (has_failed and request.fail_fast) or key == request.last:
                break
            is_hurried |= has_failed and outcome.cut
            spent = max(process_time() - started, self.journal.spent) + self._policy.skipped_sleep
            if request.allowances is None and spent > most_seconds:
                self._refuse(self._too_large(f"takes more than {most_seconds:g} s to run"))
        self.journal.add(Began(SESSION_END, ""))
        self._tear_down()
        failed = self._first_failure()
        # In a selection, the tests before a failure may have left a state that no plain run has.
        if failed and request.repeat and (request.only is None or failed == chosen[0]):
            self._repeat(failed)
        self.journal.begin(self.suite.limits.test_seconds)

    def _first_failure(self) -> str | None:
        failed = (key for key, outcome in self._outcomes.items() if outcome.status == "failed")
        return next((key for key in failed if key not in self.request.ignored), None)

    def _repeat(self, key: str) -> None:
        """See whether a test passes on the correct code and fails on the variant, each time."""
        toggle, deadline = self._toggle_swap, perf_counter() + _SECONDS_FOR_REPEATS
        for _ in range(_MOST_REPEATS):
            if toggle:
                toggle()
                on_correct_code = self._run_test(key, None, is_hurried=True)
                toggle()
                if on_correct_code.status == "failed":
                    return
            if self._run_test(key, None, is_hurried=True).status != "failed":
                return
            if perf_counter() > deadline:
                break
        self._ended.repeated, self._ended.passes_without_swap = key, toggle is not None

    def _run_test(self, key: str, following: pytest.Item | None, is_hurried: bool) -> Outcome:
        item, allowance = self._items[key], self._allowance(key, is_hurried)
        self._outcome = outcome = Outcome(key, item.nodeid)
        self.journal.begin(allowance.seconds)
        self._policy.before_test(self.request, self._positions[key], allowance)
        if self.request.keep_output:
            _flush_output()
        with contextlib.suppress(OSError):  # The limit on output is for each test.
            os.ftruncate(1, 0)
            os.lseek(1, 0, os.SEEK_SET)
        started = perf_counter()
        try:
            if key in self._direct_calls:
                self._call_directly(key, following)
            else:
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except (KeyboardInterrupt, pytest.exit.Exception) as error:
            self._give_up(Stop("exit", f"stops the whole run with {type(error).__name__}"))
        outcome.seconds = perf_counter() - started
        is_too_large = native.peak_memory() > self.suite.limits.memory_bytes
        if self._is_time_up or is_too_large or isinstance(self._error, MemoryError):
            self._give_up(out_of_memory(self.suite.limits))
        if self.request.allowances is None:
            outcome.is_property = _is_property(item)
        if self.request.keep_output:
            outcome.output = _read_output()
        self._complete_outcome()
        return outcome

    def _call_directly(self, key: str, following: pytest.Item | None) -> None:
        try:
            self._direct_calls[key]()
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest):
            self._outcome.status = "skipped"
        except BaseException as error:
            self._fail(error)
        try:  # The fixtures of earlier tests may end here.
            self._pytest._setupstate.teardown_exact(following)
        except BaseException as error:
            self._fail(error)

    def _fail(self, error: BaseException | None) -> None:
        outcome, self._error = self._outcome, error
        outcome.status, outcome.cut = "failed", isinstance(error, TooManySteps)
        self._policy.on_failure(error)
        if self.request.explain and error:
            outcome.reason = reasons.explain(error, self.root)
            outcome.error = reasons.essence(error, self.root)

    def _tear_down(self) -> None:
        """End the fixtures that later tests would have used. The verdict is known by now."""
        with contextlib.suppress(BaseException):
            self._pytest._setupstate.teardown_exact(None)

    def _interrupt(self) -> NoReturn:
        self._is_time_up = True
        raise KeyboardInterrupt

    def _give_up(self, stop: Stop) -> NoReturn:
        """End the run in the middle of a test. If its time is up, the supervisor will say so."""
        self._tear_down()
        with contextlib.suppress(BaseException):
            if self._has_hooks:
                self._finish_session(pytest.ExitCode.INTERRUPTED)
        if self._is_time_up:
            os._exit(1)
        self.journal.give_up(stop)

    def _complete_outcome(self) -> None:
        self._policy.after_test(self.request, self._outcome)
        if self._ports.take():
            self._outcome.effects += ("shared",)
        for event in self._observer.take(self._outcome.key) if self._observer else ():
            self.journal.add(event)

    def _allowance(self, key: str, is_hurried: bool) -> Allowance:
        request = self.request
        if request.allowances:
            allowance = request.allowances.get(key) or request.allowances[OTHER_TESTS]
            return allowance.shortened() if is_hurried else allowance
        may_hang = request.known_to_end is not None and key not in request.known_to_end
        seconds = REDUCED_SECONDS if may_hang else self.suite.limits.test_seconds
        return Allowance(seconds * request.slack, sys.maxsize)

    def _begin_import(self) -> None:
        allowances, most = self.request.allowances, self.suite.limits.import_seconds
        self.journal.begin(
            min(allowances[COLLECTION].seconds, most) if allowances else most * self.request.slack
        )

    def _too_large(self, what: str) -> str:
        if self.suite.is_kata:
            return f"The suite {what}, which is the limit. Make it smaller."
        return f"The suite {what}, which is the limit. Raise it under [tool.bugkata]."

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

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._run_loop()
        self._failed_in_loop = session.testsfailed
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, Any, Any]:
        if fixturedef.scope == "function" or not self._observer:
            return (yield)
        with self._observer.shared_fixture():
            return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        self._calls[call.start, call.when] = call

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Fold the reports of set-up, subtests, call and teardown into one outcome.

        They are final only here: a plugin may hold a failure back, and run the test again.
        """
        outcome, call = self._outcome, self._calls.pop((report.start, report.when), None)
        error = call.excinfo.value if call and call.excinfo else None
        is_expected = hasattr(report, "wasxfail")
        if outcome.status == "failed":
            return
        if report.failed and not is_expected:
            self._fail(error)
            outcome.reason = outcome.reason or str(report.longrepr)
        elif is_expected:
            outcome.status, outcome.reason = "skipped", "It is marked as expected to fail."
        elif report.skipped:
            outcome.status, outcome.reason = "skipped", reasons.skipped(error)
        elif report.passed and report.when == "call":  # Only a subtest can have been skipped.
            outcome.status, outcome.reason = "passed", ""


def _flush_output() -> None:
    with contextlib.suppress(Exception):  # A test may have closed or replaced a stream.
        sys.stdout.flush()
        sys.stderr.flush()


def _read_output() -> str:
    """Read by descriptor, since opening the file would count as a side effect of the test."""
    _flush_output()
    try:
        os.lseek(1, 0, os.SEEK_SET)
        printed = os.read(1, _OUTPUT_BYTES + 1)
    except OSError:
        return ""
    text = printed[:_OUTPUT_BYTES].decode(errors="replace").rstrip()
    return f"{text}\n(The rest is not shown.)" if len(printed) > _OUTPUT_BYTES else text


def _is_property(item: pytest.Item) -> bool:
    return hasattr(getattr(item, "obj", None), "is_hypothesis_test")
