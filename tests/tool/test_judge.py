"""The engine's logic, on simulated suites whose tests are functions of a variant and a run."""

from dataclasses import replace
from random import Random
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bugkata.engine import validity
from bugkata.engine.judge import judge
from bugkata.engine.trial import Trial
from bugkata.run.messages import COLLECTION, SESSION_END, Ended, Outcome, StagedSuite, Trace
from bugkata.run.runner import Run
from bugkata.source.edit import Edit
from bugkata.source.subject import Subject

HANGS = "hangs"
LONG = "long"
FUNCTIONS = range(6)
SOURCE = "".join(f"def f{n}():\n    return {n}\n" for n in FUNCTIONS)
EDITS = [
    Edit("", "given", "", at := SOURCE.index(f"return {n}") + 7, at + 1, str(n + 10), "m.py")
    for n in FUNCTIONS
]


class SimulatedRunner:
    """A test is `fails(edited functions, earlier tests, request)`, with what it is seen to run."""

    takes_turns = False
    service = None

    def __init__(self, tests, run_on_import):
        self.tests, self.requests = tests, []
        self.pool = type("Pool", (), {"__len__": lambda _: 1, "spread": self._replay})()
        self.on_import = {"m.py": [(-2 * n - 1, 2 * n + 2) for n in run_on_import]}

    def _replay(self, _service, _recordings, replays, _kind):
        return [None] * len(replays)

    def run(self, requests, tick=None):
        self.requests += requests
        for done in range(len(requests) + 1) if tick else ():
            tick(done, len(requests))
        return list(map(self._run, requests))

    def _run(self, request):
        edited = {int(patch.data) - 10 for patch in request.variant.patches if patch.data}
        run = Run(traces={COLLECTION: Trace(COLLECTION, self.on_import, {}, [])})
        failed = []
        for key in self.tests if request.only is None else request.only:
            fails, seen, effects = self.tests[key]
            failure = fails(edited, run.tests, request)
            status, hangs = "failed" if failure else "passed", failure == HANGS
            run.tests[key] = Outcome(key, key, status, error="x", effects=effects, timed_out=hangs)
            run.tests[key].steps = 10_000_000 if key == LONG else 0
            run.traces[key] = Trace(key, {"m.py": [(-1, 2 * n + 2) for n in seen]}, {}, [])
            failed += [key] if failure and key not in request.ignored else []
            if (failed and request.fail_fast) or key == request.last:
                break
        if failed and request.repeat and (request.only is None or request.only[0] == failed[0]):
            fails = self.tests[failed[0]][0]
            is_fine_without = request.base and not fails(set(), run.tests, request)
            if (is_fine_without or not request.base) and fails(edited, run.tests, request):
                run.ended = Ended(repeated=failed[0], passes_without_swap=bool(is_fine_without))
        return run


def results_of(monkeypatch, tests, is_bug, is_slow=False, run_on_import=(), edits=EDITS, **more):
    """Give the baseline, and each edit's result. A slow suite has one long test, which is idle."""
    runner = SimulatedRunner({LONG: honest(())} | tests if is_slow else tests, run_on_import)
    monkeypatch.setattr(validity, "Runner", lambda *_: runner)
    monkeypatch.setattr(validity, "FORKS", True)
    suite = SimpleNamespace(shown=str, staged=StagedSuite({}, [], "", {}))
    baseline = validity.establish(None, suite, Subject({"m.py": SOURCE}))
    trials, results = [Trial((edit,), is_bug) for edit in edits], {}
    runner.requests.clear()
    baseline = judge(baseline, trials, results, **more)
    return baseline, [results[trial] for trial in trials]


def judged(*arguments, **keywords):
    """Give the baseline, and for each edit the tests that fail."""
    baseline, results = results_of(*arguments, **keywords)
    return baseline, [list(result.failing) for result in results]


def honest(catches, seen=None):
    return lambda edited, *_: edited & set(catches), catches if seen is None else seen, ()


subsets = st.sets(st.sampled_from(FUNCTIONS), max_size=4)
sizes = st.booleans()
quickly = settings(
    derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck)
)


@quickly
@given(st.lists(st.tuples(subsets, subsets), min_size=1, max_size=4), st.booleans(), sizes)
def test_no_verdict_depends_on_what_the_tests_were_seen_to_run(monkeypatch, tests, is_bug, size):
    named = {f"t{n}": honest(*test) for n, test in enumerate(tests)}
    baseline, failing = judged(monkeypatch, named, is_bug, size)
    assert baseline.valid >= named.keys()
    for function, keys in zip(FUNCTIONS, failing, strict=True):
        catching = {f"t{n}" for n, (catches, _) in enumerate(tests) if function in catches}
        assert set(keys) <= catching and bool(keys) == bool(catching)


@pytest.mark.parametrize("is_bug", [False, True])
def test_a_quick_suite_gets_one_whole_run_for_each_variant(monkeypatch, is_bug):
    baseline, failing = judged(monkeypatch, {"idle": honest(()), "fair": honest({3})}, is_bug)
    assert failing == [[], [], [], ["fair"], [], []]
    asked = [(r.only, len(r.variant.patches)) for r in baseline.runner.requests]
    assert asked == [(None, 1)] * len(FUNCTIONS)


def test_a_function_that_runs_on_import_is_imported_afresh(monkeypatch):
    baseline, _ = judged(monkeypatch, {"idle": honest(())}, False, run_on_import={1})
    assert [r.base is None for r in baseline.runner.requests] == [n == 1 for n in FUNCTIONS]


def test_a_suite_that_fails_in_a_fork_gets_fresh_imports(monkeypatch):
    picky = (lambda edited, _, request: request.base or 2 in edited, FUNCTIONS, ())
    baseline, failing = judged(monkeypatch, {"picky": picky}, is_bug=False)
    assert "picky" in baseline.valid
    assert failing == [[], [], ["picky"], [], [], []]


def test_survivors_of_a_slow_suite_share_one_plain_run(monkeypatch):
    baseline, results = results_of(monkeypatch, {"idle": honest((), FUNCTIONS)}, False, True)
    [plain] = [request for request in baseline.runner.requests if request.only is None]
    assert len(plain.variant.patches) == len(FUNCTIONS)
    assert all(result.in_batch and not result.failing for result in results)


def test_mutants_that_cancel_each_other_are_killed_unless_they_may_share_a_run(monkeypatch):
    tests = {"cached": (lambda edited, *_: len(edited & {0, 1}) == 1, (), ())}
    _, failing = judged(monkeypatch, tests, False, True, may_batch=lambda _: False)
    assert failing == [["cached"], ["cached"], [], [], [], []]


@quickly
@given(st.booleans(), sizes)
def test_a_test_that_needs_an_earlier_one_keeps_its_catches_and_gains_none(
    monkeypatch, is_bug, size
):
    needy = (lambda edited, earlier, _: "first" not in earlier or 1 in edited, {1, 2}, ())
    baseline, failing = judged(monkeypatch, {"first": honest(()), "needy": needy}, is_bug, size)
    assert "needy" in baseline.valid
    assert failing == [[], ["needy"], [], [], [], []]


@quickly
@given(st.booleans(), sizes)
def test_a_test_that_tells_variants_by_their_looks_fails_a_decoy(monkeypatch, is_bug, size):
    cheat = (lambda _, __, request: request.variant.patches, FUNCTIONS, ())
    baseline, failing = judged(monkeypatch, {"cheat": cheat, "fair": honest({3})}, is_bug, size)
    assert "cheat" not in baseline.valid
    assert failing == [[], [], [], ["fair"], [], []]


@quickly
@given(st.integers(), st.sampled_from([0.05, 0.2, 0.5]), st.booleans())
def test_coins_earn_nothing(monkeypatch, seed, chance, is_bug):
    rng = Random(seed)
    coin = (lambda *_: rng.random() < chance, FUNCTIONS, ("clock",))
    assert not any(judged(monkeypatch, {f"t{n}": coin for n in range(10)}, is_bug)[1])


def test_a_test_that_fails_a_decoy_late_loses_the_kills_that_it_had(monkeypatch):
    runs = iter(range(1000))
    late = (lambda edited, *_: next(runs) > 9 or 0 in edited, {0}, ())
    baseline, failing = judged(monkeypatch, {"late": late, "fair": honest({3})}, is_bug=False)
    assert "late" not in baseline.valid
    assert failing == [[], [], [], ["fair"], [], []]


def test_a_wrong_test_catches_nothing_but_shows_the_bug_that_it_agrees_with(monkeypatch):
    wrong = (lambda edited, *_: 2 not in edited, {2}, ())
    _, results = results_of(monkeypatch, {"wrong": wrong}, is_bug=True)
    assert not any(result.failing for result in results)
    assert [list(result.agreeing) for result in results] == [[], [], ["wrong"], [], [], []]


def test_a_failure_that_needs_a_test_to_be_left_out_kills_nothing(monkeypatch):
    def fails(edited, earlier, _):
        return 1 in edited and "spoil" in earlier and "tidy" not in earlier

    tests = {"spoil": honest((), {1}), "tidy": honest(()), "victim": (fails, {1}, ())}
    assert not any(judged(monkeypatch, tests, is_bug=False, is_slow=True)[1])


def test_a_bug_is_not_missed_on_a_run_of_the_valid_tests_alone(monkeypatch):
    tests = {
        "varies": (lambda _, __, request: request.seed == 5, (), ("clock",)),
        "after": (lambda edited, earlier, _: 1 in edited and "varies" in earlier, {1}, ()),
        "also": (lambda edited, earlier, _: 1 in edited and "varies" in earlier, {1}, ()),
    }
    baseline, failing = judged(monkeypatch, tests, True, is_slow=True, run_on_import={1})
    assert "varies" not in baseline.valid
    assert failing[1] == ["after", "also"]


@pytest.mark.parametrize(("is_slow", "run_on_import"), [(False, ()), (True, FUNCTIONS)])
def test_the_runs_for_a_bug_do_not_grow_with_the_tests_that_catch_it(
    monkeypatch, is_slow, run_on_import
):
    def runs(count):
        tests = {f"t{n}": honest(FUNCTIONS) for n in range(count)}
        baseline, failing = judged(monkeypatch, tests, True, is_slow, run_on_import)
        assert failing == [list(tests)] * len(FUNCTIONS)
        return len(baseline.runner.requests)

    assert runs(200) == runs(100)


def test_a_failure_that_does_not_repeat_hides_no_later_one(monkeypatch):
    chances = iter([True, False, False, False, True] * 2)
    tests = {
        "fluke": (lambda edited, *_: edited and next(chances, False), (), ()),
        "steady": honest({0}),
    }
    assert judged(monkeypatch, tests, is_bug=False, edits=EDITS[:1])[1] == [["steady"]]


def test_once_a_test_varies_for_no_reason_earlier_kills_need_more_repeats(monkeypatch):
    chances = iter([True])
    fluke = (lambda edited, *_: 5 in edited and next(chances, False), (), ())
    baseline, failing = judged(monkeypatch, {"fluke": fluke, "fair": honest({3})}, is_bug=False)
    assert failing == [[], [], [], ["fair"], [], []]
    requests = baseline.runner.requests
    assert sum(r.is_hurried and r.variant.patches[0].data == b"13" for r in requests) == 4


def test_a_fluke_does_not_hide_a_failure_at_the_end_of_the_session(monkeypatch):
    def run_to_the_end(runner, request):
        run = plain_run(runner, request)
        has_failure = run.tests["fluke"].status == "failed" and "fluke" not in request.ignored
        run.ended = Ended(failed=bool(request.variant.patches[:1]) and not has_failure)
        return run

    plain_run = SimulatedRunner._run
    fluke = (lambda _, __, request: bool(request.last), (), ())
    baseline, _ = results_of(monkeypatch, {"fluke": fluke}, False, edits=[])
    monkeypatch.setattr(SimulatedRunner, "_run", run_to_the_end)
    monkeypatch.setattr(Subject, "decoy", lambda subject, *_: subject.reference)
    results = {}
    judge(replace(baseline, ignored=frozenset()), [Trial((EDITS[0],))], results)
    assert [result.failing for result in results.values()] == [(SESSION_END,)]


def test_a_hang_is_told_apart_from_a_failure(monkeypatch):
    slow = (lambda edited, *_: HANGS if 0 in edited else 1 in edited, {0, 1}, ())
    _, results = results_of(monkeypatch, {"slow": slow}, is_bug=False, edits=EDITS[:3])
    assert [result.timed_out for result in results] == [True, False, False]


def test_a_wrong_test_is_heard_in_the_plain_run_of_a_large_suite_too(monkeypatch):
    wrong = (lambda edited, *_: 2 not in edited, {2}, ())
    _, results = results_of(monkeypatch, {"wrong": wrong}, is_bug=True, is_slow=True)
    assert [list(result.agreeing) for result in results] == [[], [], ["wrong"], [], [], []]


@pytest.mark.parametrize("is_slow", [False, True])
def test_progress_never_falls_and_reaches_the_end(monkeypatch, is_slow):
    shown = []
    tests = {"fair": honest({3}, FUNCTIONS)}
    judged(monkeypatch, tests, False, is_slow, tick=lambda *now: shown.append(now))
    assert shown == sorted(shown) and shown[-1] == (6, 6)
