"""The command's side of runs and replays: it asks the hosts, and reads their journals."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bugkata.isolate.journal import Attempt
from bugkata.isolate.pool import Pool, Service, Ticker
from bugkata.run import messages
from bugkata.run.messages import (
    COLLECTION,
    AnyEvent,
    Outcome,
    Recording,
    Replayed,
    ReplayRequest,
    Request,
    StagedSuite,
    Unrun,
)
from bugkata.support import limits

_PACK = 400


@dataclass
class Run:
    tests: dict[str, Outcome] = field(default_factory=dict)
    unrun: dict[str, Unrun] = field(default_factory=dict)
    refusal: str | None = None
    """What kept the whole suite from running."""
    stopped: list[str] = field(default_factory=list)
    """The tests and files that hung or crashed."""
    recordings: dict[str, Recording] = field(default_factory=dict)
    collection: Outcome = field(default_factory=lambda: Outcome(COLLECTION, ""))
    path: list[str] = field(default_factory=list)
    imported: bool = True
    shared: bool = False

    def load_error(self, key: str) -> str | None:
        """Say why a test could not be loaded, if it could not."""
        for place, unrun in self.unrun.items():
            if unrun.status == "broken" and key.startswith(f"{place}::"):
                return unrun.reason
        return self.refusal


_Result = tuple[Run, Outcome | None]
"""A run, with the test or file that was stopped in it, if any."""


class Runner:
    def __init__(self, pool: Pool, suite: StagedSuite) -> None:
        self.pool, self._service = pool, Service("bugkata.run.service:SuiteService", suite)
        self._shares = True
        """No run has been seen to spoil a later one in the same process."""

    def run(self, requests: Sequence[Request], tick: Ticker | None = None) -> list[Run]:
        """Do each run. After a test that hangs or crashes, start again without it."""
        asked, runs = list(requests), [Run() for _ in requests]
        stopped: list[dict[str, Outcome]] = [{} for _ in requests]
        pending = self._pack(asked)
        while packs := [pack for pack in pending if pack]:
            tasks, pending = [_with_rinse([asked[n] for n in pack]) for pack in packs], []
            attempts = self.pool.serve(self._service, tasks, tick)
            for pack, task, attempt in zip(packs, tasks, attempts, strict=True):
                results = list(_read(attempt, len(task)))
                if len(pack) > 1 and (parts := self._again(pack, results)):
                    pending += parts
                    continue
                for number, (run, stop) in zip(pack, results, strict=False):
                    runs[number] = run
                    if stop:
                        stopped[number][stop.key] = stop
                        if again := _without(stop.key, asked[number], run, len(stopped[number])):
                            asked[number] = again
                            pending.append([number])
        for run, stops in zip(runs, stopped, strict=True):
            _add_stops(run, stops)
        return runs

    def _pack(self, requests: list[Request]) -> list[list[int]]:
        """Deal out the requests that may share a process. Each of the others gets its own."""
        sharing = [n for n, request in enumerate(requests) if request.with_others and self._shares]
        packs = len(self.pool) * (1 + len(sharing) // _PACK)
        alone = sorted(set(range(len(requests))).difference(sharing))
        return [*(sharing[start::packs] for start in range(packs)), *([n] for n in alone)]

    def _again(self, pack: list[int], results: list[_Result]) -> list[list[int]]:
        """Split a pack whose results do not count, since it did not end with a clean rinse."""
        last, (run, stop) = len(results) - 1, results[-1]
        if last < len(pack):
            return [pack[:last], [pack[last]], pack[last + 1 :]]
        if stop or run.refusal or any(test.status != "passed" for test in run.tests.values()):
            self._shares = False
            return [[number] for number in pack]
        return []

    def replay(
        self, request: ReplayRequest, tick: Ticker | None = None
    ) -> tuple[set[int], list[Replayed]]:
        """Give the recordings that cannot be replayed, and how each variant answers the rest."""
        unfaithful: set[int] = set()
        results = [Replayed(everything=True) for _ in request.variants]
        numbers, hosts = list(range(len(results))), len(self.pool)
        shares = [numbers[start::hosts] for start in range(hosts)]
        while shares := [share for share in shares if share]:
            requests = [
                request._replace(variants=[request.variants[number] for number in share])
                for share in shares
            ]
            attempts = self.pool.serve(self._service, requests, tick)
            for share, attempt in zip(shares, attempts, strict=True):
                events = attempt.events(Replayed)
                unfaithful.update(*(event.doubtful for event in events[:1]))
                for number, replayed in zip(share, events[1:], strict=False):
                    results[number] = replayed
                del share[: len(events) or None]  # Also the one that crashed, if one did.
        return unfaithful, results


def function_of(key: str) -> str:
    return key.rpartition("#")[0]


def _with_rinse(requests: list[Request]) -> list[Request]:
    """End a shared process by running on the corrected module each test that it has repeated.

    One that fails there has remembered an earlier run, in a place that nobody watches.
    """
    first, *others = requests
    if not (others and first.base):
        return requests
    times = Counter(key for request in requests for key in request.only or ())
    repeated = [key for key in times if times[key] > 1]
    return [*requests, first._replace(code=first.base, only=repeated, stop_on=frozenset(repeated))]


def _read(attempt: Attempt, most: int) -> Iterator[_Result]:
    """Turn a journal into one run or more."""
    run, step = Run(), messages.Began("", "")
    event: AnyEvent
    for event in attempt.events(AnyEvent):  # type: ignore[arg-type]
        match event:
            case messages.Began():
                step = event
            case Outcome():
                run.tests[event.key] = event
            case Recording():
                run.recordings[event.key] = event
            case Unrun():
                run.unrun.setdefault(event.id, event)
            case messages.Refused():
                run.refusal = run.refusal or event.reason
            case messages.Collected():
                run.path, run.collection = event.path, event.collection
            case messages.Ended():
                run.imported, run.shared = event.imported, event.shared
                yield run, None
                run, step, most = Run(), messages.Began("", ""), most - 1
                if event.shared or not most:
                    return
    stop = attempt.stop
    if stop and step.key:
        yield run, Outcome(step.key, step.id, "stopped", stop.text, cut=stop.kind == "time")
    else:
        run.refusal = f"Loading conftest.py {stop.text}." if stop else run.refusal
        yield run, None


def _without(step: str, request: Request, run: Run, stops: int) -> Request | None:
    """Give the request with which to go on after a stop, if the run should go on."""
    on_correct_module = request.allowances is None
    if step in request.stop_on or step in request.left_out or request.only == [step]:
        return None
    if stops >= request.most_stops:
        if on_correct_module:
            run.refusal = f"{limits.STOPS} tests hang or crash. Mend them first."
        return None
    if stops >= limits.PATIENT_STOPS and on_correct_module:
        request = request._replace(trusted=frozenset(run.tests))
    return request._replace(left_out=request.left_out | {step})


def _add_stops(run: Run, stops: dict[str, Outcome]) -> None:
    for step, outcome in stops.items():
        if "::" in step:
            run.tests[step] = outcome
        else:
            run.unrun[step] = Unrun(step, "broken", f"importing it {outcome.reason}")
    run.stopped = [
        *stops,
        *(k for k, o in run.tests.items() if o.status == "stopped" and k not in stops),
    ]
