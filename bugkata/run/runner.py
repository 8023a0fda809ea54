"""The command's side of a run: it asks the hosts, and reads their journals."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

from bugkata.isolate.guard import Blocked
from bugkata.isolate.journal import Attempt
from bugkata.isolate.pool import Pool, Service, Ticker
from bugkata.run import messages
from bugkata.run.messages import (
    COLLECTION,
    SESSION_END,
    AnyEvent,
    Collected,
    Ended,
    NotRun,
    Outcome,
    Recording,
    Request,
    StagedSuite,
    Trace,
)
from bugkata.support import limits


@dataclass
class Run:
    """What came of one request. Tests are named by their keys."""

    tests: dict[str, Outcome] = field(default_factory=dict)
    unrun: dict[str, NotRun] = field(default_factory=dict)
    refusal: str | None = None
    """What kept the whole suite from running."""
    stopped: list[str] = field(default_factory=list)
    """The tests and files that hung or crashed."""
    traces: dict[str, Trace] = field(default_factory=dict)
    recordings: dict[str, Recording] = field(default_factory=dict)
    collected: Collected = field(default_factory=lambda: Collected(Outcome(COLLECTION, ""), []))
    ended: Ended = field(default_factory=Ended)
    blocked: dict[str, set[Blocked]] = field(default_factory=dict)
    """What the confinement has stopped, by the test or the file that was under way."""
    ports: set[int] = field(default_factory=set)
    inputs: set[str] = field(default_factory=set)
    collection_inputs: frozenset[str] = frozenset()
    """Those that were used before the first test."""

    @property
    def outcomes(self) -> dict[str, Outcome]:
        """Give the outcome of the collection, and then those of the tests."""
        return {COLLECTION: self.collected.outcome, **self.tests}

    def load_error(self, key: str) -> str | None:
        """Say why a test could not be loaded, if it could not."""
        for place, unrun in self.unrun.items():
            if unrun.status == "broken" and key.startswith(f"{place}::"):
                return unrun.reason
        return self.refusal

    def objection(self, key: str) -> str | None:
        """Say why a test did not pass, or give None if it did."""
        if (why := self.load_error(key)) is not None:
            return why
        if key not in self.tests:
            return "Its cases differ from one run to the other."
        return None if self.tests[key].status == "passed" else self.tests[key].reason


class Runner:
    def __init__(self, pool: Pool, suite: StagedSuite, takes_turns: bool = False) -> None:
        self.pool, self.service = pool, Service("bugkata.run.service:SuiteService", suite)
        self.takes_turns = takes_turns
        """The suite uses something that two runs cannot share, so one is done at a time."""
        self.inputs: set[str] = set()
        """All that the runs so far have used."""

    def run(self, requests: Sequence[Request], tick: Ticker | None = None) -> list[Run]:
        """Do each run. After a test that hangs or crashes, start again without it."""
        runs = [Run() for _ in requests]
        stops: list[dict[str, Outcome]] = [{} for _ in requests]
        pending = dict(enumerate(requests))
        while pending:
            asked, pending = pending, {}
            attempts = self._serve(list(asked.values()), tick)
            for (number, request), attempt in zip(asked.items(), attempts, strict=True):
                runs[number], stop = _read(attempt)
                self.inputs |= runs[number].inputs
                if stop:
                    stops[number][stop.key] = stop
                    if again := _without(stop.key, request, runs[number], len(stops[number])):
                        pending[number] = again
        for run, stopped in zip(runs, stops, strict=True):
            _add_stops(run, stopped)
        return runs

    def _serve(self, requests: list[Request], tick: Ticker | None) -> list[Attempt]:
        if not self.takes_turns:
            return self.pool.serve(self.service, requests, tick)
        attempts: list[Attempt] = []

        def count(*_: int) -> None:
            if tick:
                tick(len(attempts), len(requests))

        for request in requests:
            attempts += self.pool.serve(self.service, [request], count)
        return attempts


def _read(attempt: Attempt) -> tuple[Run, Outcome | None]:
    """Turn a journal into a run. Also give the test or the file in which the child was stopped."""
    run, under_way = Run(), messages.Began("", "")
    event: AnyEvent
    for event in attempt.events(AnyEvent):  # type: ignore[arg-type]
        match event:
            case messages.Began():
                under_way = event
            case Outcome():
                run.tests[event.key] = event
            case Trace():
                if event.like in run.traces:
                    event.arcs = run.traces[event.like].arcs
                run.traces[event.key] = event
            case Recording():
                run.recordings[event.key] = event
            case NotRun():
                run.unrun.setdefault(event.id, event)
            case messages.Refusal():
                run.refusal = run.refusal or event.reason
            case Collected():
                run.collected, run.collection_inputs = event, frozenset(run.inputs)
            case messages.Used():
                run.inputs.add(sys.intern(event.name))
            case messages.Confined():
                run.blocked.setdefault(under_way.key, set()).add(event.blocked)
            case messages.Served():
                run.ports.add(event.port)
            case Ended():
                run.ended = event
    stop = attempt.stop
    if stop and under_way.key == SESSION_END:
        run.ended = Ended(failed=True)
        return run, None
    if stop and under_way.key:
        is_hang = stop.kind == "time"
        return run, Outcome(under_way.key, under_way.id, "stopped", stop.text, timed_out=is_hang)
    if stop:
        run.refusal = f"Loading conftest.py {stop.text}."
    return run, None


def _without(key: str, request: Request, run: Run, stops: int) -> Request | None:
    """Give the request with which to go on after a stop, if the run should go on."""
    is_correct_code = request.allowances is None
    is_decided = request.fail_fast and key not in request.ignored
    if is_decided or key in (*request.left_out, request.last) or request.only == [key]:
        return None
    if stops >= request.most_stops:
        if is_correct_code:
            run.refusal = f"{request.most_stops} tests hang or crash. Mend them first."
        return None
    if stops >= limits.STOPS_WITH_FULL_TIME and is_correct_code:
        request = request._replace(known_to_end=frozenset(run.tests))
    is_hurried = request.is_hurried or key not in request.ignored
    return request._replace(left_out=request.left_out | {key}, is_hurried=is_hurried)


def _add_stops(run: Run, stops: dict[str, Outcome]) -> None:
    for key, outcome in stops.items():
        if "::" not in key:
            run.unrun[key] = NotRun(key, "broken", f"importing it {outcome.reason}")
        else:
            run.tests[key] = outcome
    stopped_tests = [key for key, outcome in run.tests.items() if outcome.status == "stopped"]
    run.stopped = list(dict.fromkeys([*stops, *stopped_tests]))
