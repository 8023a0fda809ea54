"""Taking the baseline: running a suite on correct code, to learn which of its tests are valid."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from bugkata.engine.baseline import (
    DECOYS_IF_UNSTEADY,
    UNSTEADY_EFFECTS,
    VARYING_EFFECTS,
    Baseline,
    Verdict,
)
from bugkata.isolate import clock
from bugkata.isolate.pool import Pool
from bugkata.isolate.system import FORKS
from bugkata.run.messages import COLLECTION, SESSION_END, Request, Trace
from bugkata.run.runner import Run, Runner
from bugkata.source import conditions
from bugkata.source.subject import Subject, Variant
from bugkata.suite.staging import Suite

_TRACING_SLACK = 8

_LEFT_OPEN = (
    "It relies on something that the rules leave open, on which correct solutions differ. "
    "The specification lists those things."
)
_PRIVATE = (
    "It reads a private attribute, or an object's vars(), and the rules leave those open. "
    "Check what the public calls return."
)
_BY_THE_CLOCK = (
    "It depends on today's date or on the time. On the correct code it fails on {:%A, %d %B %Y, at "
    "%H:%M}, and passes at other times. Give the code a date that you choose yourself."
)
_VARIES = (
    "Its outcome varies from run to run on the correct code. Take chance and time out of it, or "
    "check what it expects after each random move."
)


def establish(
    pool: Pool, suite: Suite, subject: Subject, solutions: Sequence[Variant] = ()
) -> Baseline:
    """A valid test passes in plain runs on the correct code, on a decoy and on other solutions."""
    runner = Runner(pool, suite.staged)
    confinement = suite.staged.confinement
    has_own_loopback = confinement is not None and confinement.has_own_loopback
    reference, *others = _first_runs(runner, [subject.reference, *solutions], has_own_loopback)
    verdicts = {key: _verdict(suite, key, reference, others) for key in reference.tests}
    left_out = frozenset(key for run in (reference, *others) for key in run.stopped)
    ignored, unsteady = _ignored(suite, reference, verdicts), _unsteady(reference)
    baseline = Baseline(
        runner, suite, subject, reference, verdicts, left_out, ignored, unsteady, {}, can_fork=FORKS
    )
    return _checked(baseline) if reference.tests and not reference.refusal else baseline


def _checked(baseline: Baseline) -> Baseline:
    """Trace the tests, and see that they also pass in each way in which a variant will be run."""
    decoy = baseline.subject.decoy()
    traced, *simpler_ways = _tracing_requests(baseline)
    forked = baseline.request(decoy, swap=True)
    # A kata's decoy has other line numbers and bytecode throughout, which only an import shows.
    fresh = [baseline.request(decoy)] if baseline.suite.staged.is_kata and FORKS else []
    seeded = _other_seeds(baseline)
    runs = iter(baseline.runner.run([traced, forked, *seeded, *fresh]))
    traced_run, forked_run = next(runs), next(runs)

    baseline = baseline.without(_private_reads(baseline, traced_run))
    for request in seeded:
        baseline = _after_other_seed(baseline, next(runs), request.seed)
    for _ in fresh:
        baseline = baseline.after_decoy(_not_passing(baseline, next(runs)))
    baseline = _after_fork(baseline, forked, forked_run)
    return _with_traces(baseline, traced_run, simpler_ways)


def _ignored(suite: Suite, reference: Run, verdicts: dict[str, Verdict]) -> frozenset[str]:
    """A kata's mark counts valid tests only. In a user's project, whatever fails pytest counts.

    That may be a test which is skipped on the correct code, or a plugin at the session's end.
    """
    counted = ("valid",) if suite.staged.is_kata else ("valid", "skipped")
    ignored = {key for key, verdict in verdicts.items() if verdict.status not in counted}
    if suite.staged.is_kata or reference.ended.failed:
        ignored.add(SESSION_END)
    return frozenset(ignored)


def _unsteady(reference: Run) -> frozenset[str]:
    on_import = reference.collected.outcome.effects
    return frozenset(
        key
        for key, test in reference.tests.items()
        if not UNSTEADY_EFFECTS.isdisjoint([*test.effects, *on_import])
    )


def _first_runs(runner: Runner, variants: list[Variant], has_own_loopback: bool) -> list[Run]:
    """If the tests use a port that two runs cannot share, have all runs take turns."""
    requests = [Request(variant, explain=True) for variant in variants]
    runs = runner.run(requests)
    outcomes = [outcome for run in runs for outcome in run.outcomes.values()]
    is_shared = any("shared" in outcome.effects for outcome in outcomes)
    runner.takes_turns = is_shared and not has_own_loopback
    return runner.run(requests) if runner.takes_turns and len(requests) > 1 else runs


def _after_fork(baseline: Baseline, request: Request, run: Run) -> Baseline:
    """Take in a run on correct code that was forked after collection.

    If a test fails in three such runs out of three, the fork is to blame, and each variant will
    be imported afresh. A test that fails in only some of them varies, and is invalid.
    """

    def failures(run: Run) -> set[str]:
        failing = {*_not_passing(baseline, run), *baseline.failing(run, request)}
        return failing - baseline.ignored

    if not (first := failures(run)):
        return baseline
    second, third = map(failures, baseline.runner.run([request, request]))
    always = first & second & third if baseline.can_fork else set()
    sometimes = (first | second | third) - always
    return replace(baseline.after_decoy(sometimes), can_fork=baseline.can_fork and not always)


def _not_passing(baseline: Baseline, run: Run) -> list[str]:
    return [key for key in baseline.valid if run.objection(key) is not None]


def _verdict(suite: Suite, key: str, reference: Run, others: list[Run]) -> Verdict:
    outcome = reference.tests[key]
    name, reason = suite.shown(outcome.id), outcome.reason
    objections = [text for run in others if (text := run.objection(key)) is not None]
    if outcome.status == "skipped":
        return Verdict(name, "skipped", reason)
    if outcome.status == "stopped":
        return Verdict(name, "invalid", f"It {reason}.")
    if outcome.status == "passed" and not objections:
        return Verdict(name, "valid")
    if not suite.staged.is_kata:
        return Verdict(name, "invalid", reason)
    fails_alike = all(key in run.tests and run.tests[key].error == outcome.error for run in others)
    if outcome.status == "failed" and outcome.error and fails_alike:
        return Verdict(name, "invalid", f"It fails on the correct code.\n{reason}", wrong=True)
    return Verdict(name, "invalid", f"{_LEFT_OPEN}\n{reason or objections[0]}")


def _other_seeds(baseline: Baseline) -> list[Request]:
    """Ask for more runs if a test that matters was seen to use chance, a clock or the like."""
    keys = [COLLECTION, *baseline.valid, *baseline.wrong]
    effects = {effect for key in keys for effect in baseline.reference.outcomes[key].effects}
    if effects.isdisjoint(VARYING_EFFECTS):
        return []
    # A test that draws other moves may take far longer, so it gets the general limits.
    again = Request(baseline.subject.reference, baseline.left_out, allowances={})
    return [again._replace(seed=seed) for seed in range(1, DECOYS_IF_UNSTEADY + 1)]


def _after_other_seed(baseline: Baseline, run: Run, seed: int) -> Baseline:
    """In marking, another seed also means another day and hour."""

    def cause(key: str, failing_seed: int) -> str:
        effects = {*baseline.tests[key].effects, *baseline.reference.collected.outcome.effects}
        if clock.is_fixed() and "clock" in effects and "chance" not in effects:
            return _BY_THE_CLOCK.format(clock.instant(failing_seed))
        return _VARIES

    lucky = [key for key in baseline.wrong if run.objection(key) is None]
    reasons = {key: f"{cause(key, 0)}\n{baseline.tests[key].reason}" for key in lucky}
    baseline = baseline.without(reasons)
    for key in _not_passing(baseline, run):
        baseline = baseline.after_decoy([key], cause(key, seed))
    return baseline


def _private_reads(baseline: Baseline, recorded: Run) -> dict[str, str]:
    readers = [key for key, outcome in recorded.tests.items() if "private" in outcome.effects]
    return dict.fromkeys((baseline.valid | baseline.wrong).intersection(readers), _PRIVATE)


@lru_cache(maxsize=1)  # Each save in `watch`, and each submission of a class, has the same subject.
def _instrumented(subject: Subject) -> Variant | None:
    """Give the code that reports its conditions, if it has any."""
    edits = [
        edit
        for file in subject.files
        for edit in conditions.instrumentation(file, conditions.conditions_in(subject.file(file)))
    ]
    return subject.instrumented(edits) if edits else None


def _tracing_requests(baseline: Baseline) -> list[Request]:
    """List ways to trace the suite: with calls, conditions and lines, and then with less.

    Each changes less than the one before, for the tests that noticed that one and failed.
    """
    subject = baseline.subject
    instrumented = _instrumented(subject)
    lines = Request(
        subject.reference, baseline.left_out, allowances={}, slack=_TRACING_SLACK, trace=True
    )
    ways = [lines._replace(variant=instrumented), lines] if instrumented else [lines]
    if baseline.suite.staged.is_kata:
        ways.insert(0, ways[0]._replace(record=True, private=subject.private_names))
    return ways


def _with_traces(baseline: Baseline, observed: Run, simpler_ways: list[Request]) -> Baseline:
    """Keep for each test the trace of the first run in which it passed."""
    traces: dict[str, Trace] = dict(observed.traces)
    untraced = set(_not_passing(baseline, observed))
    for request in simpler_ways:
        if not untraced:
            break
        [run] = baseline.runner.run([request])
        for key, trace in run.traces.items():
            if key in untraced or key not in traces:
                traces[key] = trace
        untraced = {key for key in untraced if run.objection(key) is not None}
    untraced |= {key for key in baseline.valid & traces.keys() if traces[key].is_partial}
    return replace(
        baseline,
        traces=traces,
        untraced=frozenset(untraced),
        recorded=observed if baseline.suite.staged.is_kata else None,
        suspended=observed.collected.suspended,
    )
