"""Running the collected tests one after another, each under its limits."""

import contextlib
import io
import os
import sys
import unittest
from collections.abc import Callable
from time import perf_counter, process_time
from typing import TYPE_CHECKING

import pytest

from bugkata.isolate.child import out_of_memory
from bugkata.isolate.journal import Stop
from bugkata.isolate.system import native
from bugkata.run import reasons
from bugkata.run.messages import OTHER_TESTS, SESSION_END, Allowance, Began, Ended, Outcome
from bugkata.run.policy import TooManySteps
from bugkata.support.limits import REDUCED_SECONDS

if TYPE_CHECKING:
    from bugkata.run.session import Session

# A failure is repeated once, and up to so many times while that has taken little time.
# A user's own test gets longer than a kata's, since nothing has watched it for chance or a clock.
_MOST_REPEATS = 3
_SECONDS_FOR_REPEATS, _SECONDS_FOR_REPEATS_IN_A_KATA = 0.3, 0.03
_OUTPUT_BYTES = 2000


class Loop:
    """A pytest plugin that takes the place of pytest's own loop over the tests."""

    def __init__(self, session: "Session") -> None:
        self._session = session
        self.direct_calls: dict[str, Callable[[], None]] = {}
        self.toggle_swap: Callable[[], None] | None = None
        """Changes from the variant's function to the correct one, or back."""
        self.outcomes: dict[str, Outcome] = {}
        self.ended = Ended()
        self.failures_logged = 0
        """How many failures pytest had counted when the loop ended."""
        self._outcome = Outcome("", "")
        self._error: BaseException | None = None
        self._calls: dict[tuple[float, str | None], pytest.CallInfo[None]] = {}
        """The phases of the test under way that are not reported yet, by their start."""

    def _run(self) -> None:
        session, request = self._session, self._session.request
        wanted = session.items if request.only is None else request.only
        chosen = [key for key in wanted if key in session.items and key not in request.left_out]
        if request.keep_output:
            _silence_pytest(session.pytest_session.config)
        self._run_in_turn(chosen)
        session.journal.add(Began(SESSION_END, ""))
        session.tear_down()
        failed = self.first_failure()
        # In a selection, the tests before a failure may have left a state that no plain run has.
        if failed and request.repeat and (request.only is None or failed == chosen[0]):
            self._repeat(failed)
        session.journal.begin(session.suite.limits.test_seconds)

    def first_failure(self) -> str | None:
        failed = (key for key, outcome in self.outcomes.items() if outcome.status == "failed")
        return next((key for key in failed if key not in self._session.request.ignored), None)

    def _run_in_turn(self, keys: list[str]) -> None:
        session, request = self._session, self._session.request
        is_hurried, started = request.is_hurried, process_time()
        for key, following in zip(keys, [*keys[1:], ""], strict=False):
            session.journal.add(Began(key, session.items[key].nodeid))
            outcome = self._run_test(key, session.items.get(following), is_hurried)
            self.outcomes[key] = outcome
            session.journal.add(outcome)
            has_failed = outcome.status == "failed" and key not in request.ignored
            if (has_failed and request.fail_fast) or key == request.last:
                return
            if has_failed and outcome.timed_out:  # One endless loop can hang many tests.
                is_hurried = True
            if request.allowances is None:
                self._require_time_left(max(process_time() - started, session.journal.spent))

    def _require_time_left(self, spent: float) -> None:
        session, most = self._session, self._session.suite.limits.suite_seconds
        if spent + session.policy.skipped_sleep > most:
            session.refuse_as_too_large(f"takes more than {most:g} s to run")

    def _repeat(self, key: str) -> None:
        """See whether a test passes on the correct code and fails on the variant, each time."""
        is_kata = self._session.suite.is_kata
        seconds = _SECONDS_FOR_REPEATS_IN_A_KATA if is_kata else _SECONDS_FOR_REPEATS
        toggle, deadline = self.toggle_swap, perf_counter() + seconds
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
        self.ended.repeated, self.ended.passes_without_swap = key, toggle is not None

    def _run_test(self, key: str, following: pytest.Item | None, is_hurried: bool) -> Outcome:
        session, request = self._session, self._session.request
        item, allowance = session.items[key], self._allowance(key, is_hurried)
        self._outcome = outcome = Outcome(key, item.nodeid)
        session.journal.begin(allowance.seconds)
        session.policy.before_test(request, session.positions[key], allowance)
        _clear_output(flush=request.keep_output)
        started = perf_counter()
        try:
            if key in self.direct_calls:
                self._call_directly(key, following)
            else:
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except (KeyboardInterrupt, pytest.exit.Exception) as error:
            session.give_up(Stop("exit", f"stops the whole run with {type(error).__name__}"))
        outcome.seconds = perf_counter() - started
        self._require_limits()
        if request.allowances is None:
            outcome.is_property = hasattr(getattr(item, "obj", None), "is_hypothesis_test")
        if request.keep_output:
            outcome.output = _read_output()
        session.complete(outcome)
        return outcome

    def _require_limits(self) -> None:
        """A test may have caught the exception that should have stopped it."""
        session, limits = self._session, self._session.suite.limits
        if session.is_time_up:
            session.give_up(None)
        if isinstance(self._error, MemoryError) or native.peak_memory() > limits.memory_bytes:
            session.give_up(out_of_memory(limits))

    def _call_directly(self, key: str, following: pytest.Item | None) -> None:
        try:
            self.direct_calls[key]()
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest):
            self._outcome.status = "skipped"
        except BaseException as error:
            self._fail(error)
        try:  # The fixtures of earlier tests may end here.
            self._session.pytest_session._setupstate.teardown_exact(following)
        except BaseException as error:
            self._fail(error)

    def _fail(self, error: BaseException | None) -> None:
        session, outcome, self._error = self._session, self._outcome, error
        outcome.status, outcome.timed_out = "failed", isinstance(error, TooManySteps)
        session.policy.on_failure(error)
        if session.request.explain and error:
            outcome.reason = reasons.explain(error, session.root)
            outcome.error = reasons.essence(error, session.root)

    def _allowance(self, key: str, is_hurried: bool) -> Allowance:
        request = self._session.request
        if request.allowances:
            allowance = request.allowances.get(key) or request.allowances[OTHER_TESTS]
            return allowance.shortened() if is_hurried else allowance
        may_hang = request.known_to_end is not None and key not in request.known_to_end
        seconds = REDUCED_SECONDS if may_hang else self._session.suite.limits.test_seconds
        return Allowance(seconds * request.slack, sys.maxsize)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._run()
        self.failures_logged = session.testsfailed
        return True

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


def _silence_pytest(config: pytest.Config) -> None:
    """pytest's dots are not what a test printed."""
    if reporter := config.pluginmanager.get_plugin("terminalreporter"):
        reporter._tw._file = io.StringIO()


def _clear_output(flush: bool) -> None:
    """The limit on output is for each test."""
    if flush:
        _flush_output()
    with contextlib.suppress(OSError):
        if os.lseek(1, 0, os.SEEK_END):
            os.ftruncate(1, 0)
            os.lseek(1, 0, os.SEEK_SET)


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
