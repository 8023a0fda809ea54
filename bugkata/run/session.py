"""One pytest session in a child process, written into a journal."""

import contextlib
import os
import sys
from collections import Counter
from collections.abc import Callable, Generator
from glob import glob
from pathlib import Path
from time import perf_counter, process_time
from typing import Any, NoReturn

import _hypothesis_pytestplugin  # type: ignore[import-untyped]
import pytest

from bugkata.calls.recorder import TooManyCalls
from bugkata.isolate.child import MEMORY
from bugkata.isolate.journal import Journal, Stop
from bugkata.isolate.system import FORKS
from bugkata.run import patches, reasons
from bugkata.run.leftovers import Leftovers, end_children
from bugkata.run.messages import (
    COLLECTION,
    Allowance,
    Began,
    Collected,
    Ended,
    Outcome,
    Refused,
    Request,
    StagedSuite,
    Unrun,
)
from bugkata.run.observer import Observer
from bugkata.run.senses import NoInput
from bugkata.support import limits

# A suite's `addopts` holds, but for the options that would change how far a run goes.
_OVERRIDDEN = {
    **dict.fromkeys(["collectonly", "failedfirst", "lf", "newfirst", "setuponly"], False),
    **dict.fromkeys(["setupplan", "stepwise", "trace", "usepdb"], False),
    **dict.fromkeys(["maxfail", "pastebin", "xmlpath"], None),
    **{"numprocesses": 0, "dist": "no", "tx": [], "looponfail": False},
}
# Of a user's own plugins, these would take the tracer's place or shuffle the tests.
_TAMED = ["--no-cov", "-pno:randomly", "-pno:random_order", "-pno:pytest-testmon"]


def keys(items: list[pytest.Item]) -> list[str]:
    """Name each test by function and position, since its id may be computed from the module."""
    functions = [item.nodeid.partition("[")[0] for item in items]
    totals, seen = Counter(functions), Counter[str]()
    result = []
    for function in functions:
        seen[function] += 1
        result.append(f"{function}#{seen[function]}/{totals[function]}")
    return result


def enter(root: Path, path: list[str]) -> None:
    """Give this process, and those that it starts, the surroundings of `python -m pytest`."""
    os.chdir(root)
    os.environ["PYTHONPATH"] = os.pathsep.join([str(root), *sys.path])
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(root.parent / "hypothesis")
    sys.path[:0] = [str(root / entry) for entry in path]
    sys.dont_write_bytecode = True
    sys.stdin = NoInput()


def run_afresh(journal: Journal, task: tuple[StagedSuite, Path, list[Request]]) -> None:
    """Collect the suite and run it: on one module, or in parts on several."""
    suite, root, requests = task
    first = requests[0]
    if len(requests) == 1:
        session = Session(suite, root, first, journal)
        session.start(lambda: session.run(requests))
    else:
        session = Session(suite, root, Request(first.base or first.code, first.left_out), journal)
        session.start(lambda: session.run(requests, swaps=True))


class Session:
    """The pytest plugin. It takes over from pytest's own loop once the suite is collected."""

    def __init__(self, suite: StagedSuite, root: Path, request: Request, journal: Journal) -> None:
        self.suite, self.root, self.request, self.journal = suite, root, request, journal
        self._after_collection: Callable[[], NoReturn] = journal.finish
        self.items: dict[str, pytest.Item] = {}
        self._places: dict[str, int] = {}
        self._unseen = set(suite.tests) - request.left_out
        self._outcome = Outcome(COLLECTION, "")
        enter(root, ["."])
        self.observer = Observer(suite, root, request)

    def start(self, after_collection: Callable[[], NoReturn]) -> None:
        """Run pytest. This returns only if pytest gives up before it has collected."""
        main, self._after_collection = pytest.main, after_collection
        patches.fix_pytest(lambda seconds: self.journal.begin(seconds))
        self.observer.dice.begin(str(self.request.seed))
        for_katas = [] if self.suite.own_code else [self._fixture(), _hypothesis_pytestplugin]
        main(self._arguments(), plugins=[self, *for_katas])
        sys.stdout.flush()
        self._outcome.evidence = self.observer.senses.evidence
        self.journal.add(Collected([], self._outcome))
        said = (self.root.parent / "output").read_text(encoding="utf-8", errors="replace")
        self.journal.add(Refused(reasons.tidy(said[-2000:], self.root)))

    def run(self, requests: list[Request], swaps: bool = False) -> NoReturn:
        """Do requests in turn, up to one that leaves something behind for the next."""
        for self.request in requests:
            if swaps:
                self.observer.swap(self.request.code)
            shared = self._run_tests()
            self.journal.add(Ended(imported=self.observer.loader.loads > 0, shared=shared))
            if shared:
                break
        self.journal.finish()

    def _run_tests(self) -> bool:
        """Run the tests of one request, and tell whether they may have changed shared state."""
        request, observer, leftovers = self.request, self.observer, Leftovers()
        observer.recorder.writing = request.record != "count"
        wanted = self.items if request.only is None else request.only
        chosen = [key for key in wanted if key in self.items and key not in request.left_out]
        outcomes, started = {}, process_time()
        for key, following in zip(chosen, [*chosen[1:], ""], strict=False):
            outcome = outcomes[key] = self._run_test(key, self.items.get(following))
            if outcome.status == "failed" and key in request.stop_on:
                break
            if request.allowances is None:
                leftovers.note(key, outcome.senses)
                spent = max(process_time() - started, self.journal.spent) + observer.senses.skipped
                if spent > limits.SUITE_SECONDS * request.slack:
                    self._refuse(f"The suite takes more than {limits.SUITE_SECONDS:g} s to run")
        for key, complaint in leftovers.blame().items():
            outcomes[key].status, outcomes[key].reason = "stopped", complaint
            self.journal.add(outcomes[key])
        if not FORKS and any("child" in each.senses for each in outcomes.values()):
            end_children()
        if request.with_others and chosen:  # A run that ended early has fixtures still set up.
            with contextlib.suppress(Exception, pytest.fail.Exception):
                self.items[chosen[0]].session._setupstate.teardown_exact(None)
        return request.only is not None and (
            observer.has_shared() or any("shared" in each.senses for each in outcomes.values())
        )

    def _run_test(self, key: str, following: pytest.Item | None) -> Outcome:
        item, allowance, senses = self.items[key], self._allowance(key), self.observer.senses
        self._outcome = outcome = Outcome(key, item.nodeid)
        self.journal.add(Began(key, item.nodeid))
        self.journal.begin(allowance.seconds)
        self.observer.begin(
            key, f"{self.request.seed} {self._places[key]}", allowance.calls, allowance.usual_calls
        )
        senses.patience = allowance.seconds
        if type(item) is pytest.Function and type(item.parent) is pytest.Class:
            getattr(item.instance, "__dict__", {}).clear()  # It may have run on another variant.
        with contextlib.suppress(OSError):
            os.ftruncate(1, 0)
            os.lseek(1, 0, os.SEEK_SET)
        started = perf_counter()
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except (KeyboardInterrupt, pytest.exit.Exception) as error:
            self.journal.give_up(Stop("exit", f"stops the whole run with {type(error).__name__}"))
        outcome.seconds = perf_counter() - started + senses.owed
        if recording := self.observer.end(outcome):
            self.journal.add(recording)
        self.journal.add(outcome)
        return outcome

    def _allowance(self, key: str) -> Allowance:
        trusted = self.request.trusted is None or key in self.request.trusted
        seconds = limits.TEST_SECONDS if trusted else limits.IMPATIENT_SECONDS
        usual = Allowance(seconds * self.request.slack, sys.maxsize, sys.maxsize)
        return (self.request.allowances or {}).get(key, usual)

    def _arguments(self) -> list[str]:
        root, config = self.root, self.suite.config
        return [
            *("-c", config, f"--rootdir={root}", f"--confcutdir={root}", "-o", "required_plugins="),
            *(_TAMED if self.suite.own_code else ["--disable-plugin-autoload"]),
            "-s",  # The supervisor limits output where it lands, so pytest must not hold it back.
            f"--assert={'rewrite' if self.request.explain else 'plain'}",
            *self.suite.targets,
        ]

    def _fixture(self) -> object:
        loader = self.observer.loader

        class Supplier:
            @pytest.fixture(scope="session", name=loader.stem)
            def supply(self) -> object:
                return loader.module()

        return Supplier()

    def _refuse(self, why: str) -> NoReturn:
        self.journal.add(Refused(f"{why}, which is the limit. Make it smaller."))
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

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        file = collector.nodeid.partition("::")[0] if collector.path.is_file() else ""
        if file in self.request.left_out:
            vars(collector)["collect"] = list
        self._unseen.discard(file)
        self.journal.add(Began(file, file))
        self.journal.begin(limits.IMPORT_SECONDS)
        report = yield
        if report.failed:
            reason = reasons.explain(report.call.excinfo.value, self.root)
            self.journal.add(Unrun(collector.nodeid, "broken", reason) if file else Refused(reason))
        elif report.skipped:
            reason = reasons.skipped(report.call.excinfo.value)
            self.journal.add(Unrun(collector.nodeid, "skipped", reason))
        self.journal.add(Began("", ""))
        self.journal.begin(limits.IMPORT_SECONDS)
        return report

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        for item in items:
            self.journal.add(Unrun(item.nodeid, "skipped", reasons.LEFT_OUT))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        if len(session.items) > limits.TESTS:
            self._refuse(f"The suite has more than {limits.TESTS} tests")
        for file in sorted(self._unseen):
            self.journal.add(Unrun(file, "skipped", reasons.LEFT_OUT))
        self.items = dict(zip(keys(session.items), session.items, strict=True))
        in_file = Counter[Path]()
        for key, item in self.items.items():
            in_file[item.path] += 1
            self._places[key] = in_file[item.path]
        patches.cache_hooks(session)
        if recording := self.observer.end(self._outcome):
            self.journal.add(recording)
        path = [Path(entry) for entry in sys.path if Path(entry).is_relative_to(self.root)]
        self.journal.add(Collected([str(p.relative_to(self.root)) for p in path], self._outcome))
        specs = [getattr(item, "callspec", None) for item in session.items]
        self.observer.watch_state(value for spec in specs if spec for value in spec.params.values())
        self._after_collection()

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, Any, Any]:
        """Watch a fixture that serves several tests, and credit its lines to the whole suite."""
        if fixturedef.scope == "function":
            return (yield)
        with self.observer.shared_fixture():
            value = yield
        self.observer.add_state([value])
        return value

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
            outcome.status, outcome.cut = "failed", isinstance(error, TooManyCalls)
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
