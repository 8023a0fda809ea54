"""Validity and catches, on simulated suites whose tests are functions of a bug and a run."""

from random import Random
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from bugkata.calls.steps import Step, digest
from bugkata.grade.catching import Catcher
from bugkata.grade.trials import Trial
from bugkata.judge.baseline import Baseline, Correct
from bugkata.run.messages import COLLECTION, Outcome, Recording, Replayed
from bugkata.run.runner import Run
from bugkata.run.variants import Variant

BUGS = range(6)


def variant(name):
    return Variant(str(name).encode(), frozenset({1}))


class SimulatedRunner:
    """`fails(module, earlier tests)` decides a test; `differs` lists the bugs that it can see."""

    def __init__(self, tests):
        self.tests, self.pool, self.runs = tests, [None], 0

    def run(self, requests, tick=None):
        return list(map(self._run, requests))

    def replay(self, request, tick=None):
        seen = [None, *(differs for _, differs, _ in self.tests.values())]
        return set(), [
            Replayed([n for n in each.recordings if n and int(each.code) in seen[n]])
            for each in request.variants
        ]

    def _run(self, request):
        run, name = Run(), request.code.decode()
        run.recordings[COLLECTION] = Recording(COLLECTION, [], [], [], [])
        for key in self.tests if request.only is None else request.only:
            fails, _, senses = self.tests[key]
            self.runs += 1
            status = (
                "failed" if fails(int(name) if name.isdigit() else name, run.tests) else "passed"
            )
            run.tests[key] = Outcome(
                key, key, status, error="x", asked=digest([key]), senses=senses
            )
            run.recordings[key] = Recording(key, [Step(key, "")], [(0, 1)], [], [])
            if status == "failed" and key in request.stop_on:
                break
        return run


def grade(**tests):
    runner, suite = SimulatedRunner(tests), SimpleNamespace(shown=str, warnings=[])
    correct = Correct(variant("fixed"), variant("control"), [variant("other")], "module")
    baseline, trials = Baseline(runner, suite, correct), [Trial(variant(n), True) for n in BUGS]
    Catcher(baseline, trials).settle()
    return baseline, [trial.failing for trial in trials]


def honest(catches, overlooks=()):
    return lambda module, _: module in catches, {*catches, *overlooks}, ()


subsets = st.sets(st.sampled_from(BUGS), max_size=4)


@given(st.lists(st.tuples(subsets, subsets), min_size=1, max_size=4))
def test_honest_tests_catch_just_what_they_fail_on(tests):
    baseline, failing = grade(**{f"t{n}": honest(*test) for n, test in enumerate(tests)})
    assert len(baseline.valid) == len(tests)
    assert failing == [[f"t{n}" for n, test in enumerate(tests) if bug in test[0]] for bug in BUGS]


def test_a_suite_that_sees_no_difference_runs_on_no_bug():
    baseline, failing = grade(idle=honest(()))
    assert not any(failing) and baseline.runner.runs == 3


def test_a_test_must_pass_on_every_correct_module():
    baseline, failing = grade(
        wrong=honest({"fixed", "other", "control", 1}),
        left_open=honest({"other", 2}),
        peeks=honest({"control", 3}),
    )
    assert [verdict.wrong for verdict in baseline.verdicts.values()] == [True, False, False]
    assert not baseline.valid and not any(failing)


def test_a_test_that_recognises_bugs_by_other_means_fails_its_decoy():
    baseline, failing = grade(cheat=(lambda module, _: module in BUGS, {0, 1, 2}, ()))
    assert not baseline.valid and not any(failing)


def test_a_test_that_needs_an_earlier_one_keeps_its_true_catches_and_gains_none():
    needy = (lambda module, earlier: "first" not in earlier or module == 1, {1, 2}, ())
    baseline, failing = grade(first=honest(()), needy=needy)
    assert len(baseline.valid) == 2
    assert failing == [[], ["needy"], [], [], [], []]


@given(st.integers(), st.sampled_from([0.05, 0.2, 0.5]))
def test_coins_earn_nothing(seed, chance):
    rng = Random(seed)
    coin = (lambda *_: rng.random() < chance, {0, 1, 2, 3}, ("clock",))
    _, failing = grade(**{f"t{n}": coin for n in range(10)})
    assert not any(failing)
