"""One pytest session in a child process, written into a journal."""

import contextlib
import os
import sys
import time
import unittest
from collections import Counter
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, NoReturn

import pytest

from bugkata.isolate import supervisor
from bugkata.isolate.journal import Journal
from bugkata.run import guards, reasons, seeding, trimming
from bugkata.run.messages import Outcome, Request, Setting
from bugkata.run.spy import Spy
from bugkata.run.subject import Subject
from bugkata.run.tracing import Tracer
from bugkata.support import limits


def suite_text(setting: Setting) -> str:
    return "\n".join(text for name, text in setting["files"].items() if name.endswith(".py"))


def keys(items: list[pytest.Item]) -> list[str]:
    """Name each test by function and position, since its id may be computed from the module."""
    functions = [item.nodeid.partition("[")[0] for item in items]
    totals, seen = Counter(functions), Counter[str]()
    result = []
    for function in functions:
        seen[function] += 1
        result.append(f"{function}#{seen[function]}/{totals[function]}")
    return result


class Session:
    """The pytest plugin. `after_collection` takes the place of pytest's own loop."""

    def __init__(self, setting: Setting, root: Path, request: Request, journal: Journal) -> None:
        self.setting, self.root, self.request, self.journal = setting, root, request, journal
        self.subject = Subject(setting["module"])
        self.after_collection: Callable[[], NoReturn] = self.run_tests
        self.items: dict[str, pytest.Item] = {}
        self.tracer: Tracer | None = None
        self.spy: Spy | None = None
        self._text = suite_text(setting)
        self._seeds_itself = seeding.seeds_itself(self._text)
        self._key = ""
        self._outcome = Outcome(id="", status="passed", reason="", seconds=0)

    def run_afresh(self) -> None:
        if self.request.get("trace"):
            self.tracer = Tracer(self.subject.path)
        self.subject.load(self.request["source"])
        if self.request.get("hide"):
            guards.hide_attributes(self._subject_class(), self.root)
        self.plant_spy()
        self.collect()

    def plant_spy(self) -> None:
        if self.request.get("spy"):
            self.spy = Spy(self._subject_class(), self.setting["scenarios"])

    def collect(self) -> None:
        """Run pytest. This returns only if pytest gives up before it has collected."""
        os.chdir(self.root)
        sys.path[:0] = [str(self.root / entry) for entry in [*self.setting["pythonpath"], "."]]
        sys.dont_write_bytecode = True
        guards.install(self.setting["answers"], self.setting["module"], self.root)
        seeding.replace_entropy()
        start, arguments = pytest.main, self._arguments()
        # An unguarded call of either would end the collection, or start another.
        vars(unittest)["main"] = vars(pytest)["main"] = lambda *_, **__: 0
        trimming.before_collection(self._text)
        if any(argument.startswith("./") for argument in arguments):
            start(arguments, plugins=[self, self._fixture()])
            sys.stdout.flush()
            said = (self.root.parent / "output").read_text(errors="replace")
            self.journal.add("broken", "", reasons.tidy(said[-2000:], self.root))

    def run_tests(self) -> NoReturn:
        journal, request = self.journal, self.request
        stop_on, seconds = set(request.get("stop_on", [])), request.get("seconds", {})
        trusted = set(request.get("trusted", self.items))
        left_out = set(request["left_out"])
        chosen = [(key, item) for key, item in self.items.items() if key not in left_out]
        if self.spy:
            journal.add("seen", self.spy.take())
        started = time.process_time()
        for number, (key, item) in enumerate(chosen, 1):
            journal.add("begin", key, item.nodeid)
            usual = limits.TEST_SECONDS if key in trusted else limits.IMPATIENT_SECONDS
            journal.begin(seconds.get(key, usual))
            outcome = self._run_test(key, item, chosen[number][1] if number < len(chosen) else None)
            journal.add("test", key, outcome)
            if outcome["status"] == "failed" and key in stop_on:
                break
            if "seconds" not in request and time.process_time() - started > limits.SUITE_SECONDS:
                self._refuse(f"The suite takes more than {limits.SUITE_SECONDS:g} s to run")
        if self.tracer:
            journal.begin(limits.SUITE_SECONDS)
            journal.add("trace", self.tracer.result(request["source"]))
        journal.finish()

    def _run_test(self, key: str, item: pytest.Item, following: pytest.Item | None) -> Outcome:
        self._outcome = Outcome(id=item.nodeid, status="passed", reason="", seconds=0)
        self._switch(key)
        seeding.reseed(f"{self.request.get('seed', 0)} {key}", keep_random=self._seeds_itself)
        with contextlib.suppress(OSError):
            os.ftruncate(1, 0)
        started = time.perf_counter()
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except (KeyboardInterrupt, pytest.exit.Exception) as error:
            self.journal.give_up(f"stops the whole run with {type(error).__name__}")
        if "seconds" not in self.request:  # Only the runs that set the limits need a time.
            self._outcome["seconds"] = time.perf_counter() - started
        self._check_leftovers()
        if self.spy:
            self._outcome["seen"] = self.spy.take()
        return self._outcome

    def _subject_class(self) -> Any:
        return getattr(self.subject.module, self.setting["subject"])

    def _arguments(self) -> list[str]:
        arguments = ["-c", os.devnull, f"--rootdir={self.root}", f"--confcutdir={self.root}"]
        arguments += trimming.arguments(self._text)
        arguments += [f"--override-ini={k}={v}" for k, v in self.setting["options"].items()]
        if not self.request.get("explain"):
            arguments.append("--assert=plain")
        if "hypothesis" in sys.modules:
            arguments.append("-p_hypothesis_pytestplugin")
        left_out = self.request["left_out"]
        return arguments + [f"./{path}" for path in self.setting["tests"] if path not in left_out]

    def _fixture(self) -> object:
        module = self.subject.module

        class Supplier:
            @pytest.fixture(scope="session", name=self.setting["module"])
            def supply(self) -> object:
                return module

        return Supplier()

    def _switch(self, key: str) -> None:
        self._key = key
        if self.tracer:
            self.tracer.switch(key)

    def _check_leftovers(self) -> None:
        if complaint := guards.left_behind():
            self.journal.give_up(complaint)

    def _refuse(self, why: str) -> NoReturn:
        self.journal.add("broken", "", f"{why}, which is the limit. Make it smaller.")
        self.journal.finish()

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.pluginmanager.unregister(name="terminalreporter")

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        file = collector.nodeid.partition("::")[0] if collector.path.is_file() else ""
        self.journal.add("begin", file, file)
        self.journal.begin(limits.IMPORT_SECONDS)
        report = yield
        if report.failed:
            error = report.call.excinfo.value
            self.journal.add("broken", file and collector.nodeid, reasons.explain(error, self.root))
        self._check_leftovers()
        self.journal.add("begin", "", "")
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        if len(session.items) > limits.TESTS:
            self._refuse(f"The suite has more than {limits.TESTS} tests")
        self.items = dict(zip(keys(session.items), session.items, strict=True))
        trimming.after_collection(session)
        self.after_collection()

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, Any, Any]:
        """Credit a shared fixture's lines to the suite, not to the test that came first."""
        key = self._key
        if fixturedef.scope != "function":
            self._switch("")
        try:
            return (yield)
        finally:
            if self._key != key:
                self._switch(key)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Fold the reports of set-up, subtests, call and teardown into one outcome."""
        if call.excinfo and call.excinfo.type is MemoryError:
            supervisor.out_of_memory()
        report = yield
        outcome = self._outcome
        if outcome["status"] == "failed":
            return report
        if report.failed and call.excinfo:
            outcome["status"] = "failed"
            if self.request.get("explain"):
                outcome["reason"] = reasons.explain(call.excinfo.value, self.root)
        elif hasattr(report, "wasxfail") or "XPASS" in str(report.longrepr):
            outcome.update({"status": "skipped", "reason": "It is marked as expected to fail."})
        elif report.skipped:
            why = call.excinfo.value if call.excinfo else "no reason given"
            outcome.update({"status": "skipped", "reason": f"It is skipped: {why}"[:300]})
        elif call.when == "call":  # Only a subtest can have been skipped.
            outcome.update({"status": "passed", "reason": ""})
        return report
