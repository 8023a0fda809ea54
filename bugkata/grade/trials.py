"""Which tests can tell a variant from the corrected module, by replay of their recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bugkata.calls.steps import Step
from bugkata.isolate.pool import Ticker
from bugkata.judge.baseline import Baseline
from bugkata.run.messages import COLLECTION, Replay, Replayed, ReplayRequest
from bugkata.run.runner import Run
from bugkata.run.variants import Variant


@dataclass(eq=False)
class Trial:
    """A suite against one known bug or mutant."""

    variant: Variant
    thorough: bool
    """Every test that fails is wanted, not only the first."""
    different: list[str] = field(default_factory=list)
    """The tests that get another answer. Unless `thorough`, only one is looked for."""
    doubtful: list[str] = field(default_factory=list)
    """The tests in which it does something that answers do not show."""
    unrecorded: list[str] = field(default_factory=list)
    """The tests that may reach it by calls that are not recorded."""
    everything: bool = False
    """Any test may see a difference."""
    hangs: bool = False
    untried: list[str] = field(default_factory=list)
    """The tests that reach it, and were not replayed since an earlier one differed."""

    run: Run | None = None
    alone: bool = False
    """The run was of the suspects alone."""
    patient: bool = False
    failing: list[str] = field(default_factory=list)
    unrepeated: set[str] = field(default_factory=set)
    """Tests that failed on it only once, through no fault of their own."""
    catcher: str | None = None
    """The test whose failure has been confirmed."""

    @property
    def suspects(self) -> list[str]:
        return [*self.different, *self.doubtful, *self.unrecorded]

    def spares(self, key: str | None) -> bool:
        """Tell whether a test, or the whole suite, is known to get the right answers."""
        if self.everything or (self.different and not self.thorough):
            return False
        return not self.suspects if key is None else key not in self.suspects


def replay(baseline: Baseline, trials: Sequence[Trial], tick: Ticker | None = None) -> None:
    """Fill in what each trial's variant answers to the recorded calls."""
    reached = [reaching(baseline, trial) for trial in trials]
    results = replay_on(baseline, trials, reached, None, tick)
    keys = [COLLECTION, *baseline.tests]
    for trial, tests, result in zip(trials, reached, results, strict=True):
        trial.different = [keys[number] for number in result.different]
        trial.doubtful = [keys[number] for number in result.doubtful]
        trial.unrecorded = [key for key in tests if key in baseline.gaps]
        trial.everything = result.everything or COLLECTION in trial.suspects
        trial.hangs, trial.untried = result.hangs, []
        if trial.different and not trial.thorough:
            trial.untried = tests[tests.index(trial.different[0]) + 1 :]


def reaching(baseline: Baseline, trial: Trial) -> list[str]:
    """List the tests that may run the code in which a variant differs, in the order to try them."""
    edited, tests = trial.variant.lines, baseline.tests
    keys = [key for key in (COLLECTION, *tests) if key in baseline.lines]
    has_child = {key for key in keys if key in tests and "child" in tests[key].senses}
    if edited is not None and "child" not in baseline.reference.collection.senses:
        reached = [
            key for key in keys if key in has_child or not edited.isdisjoint(baseline.lines[key])
        ]
        if not reached or (baseline.independent and COLLECTION not in reached):
            keys = reached
    if not baseline.independent:
        return keys
    wanted = (
        {key for key, verdict in baseline.verdicts.items() if verdict.wrong}
        if trial.thorough
        else set()
    )
    keys = [key for key in keys if key in baseline.valid or key in wanted or key == COLLECTION]
    return keys if trial.thorough else sorted(keys, key=lambda key: tests[key].calls if key else -1)


def replay_on(
    baseline: Baseline,
    trials: Sequence[Trial],
    tests: Sequence[list[str]],
    scenarios: str | None,
    tick: Ticker | None = None,
) -> list[Replayed]:
    """Replay some tests on each variant. A test that the reference answers otherwise gets a gap."""
    keys = [COLLECTION, *baseline.tests]
    numbers = {key: number for number, key in enumerate(keys)}
    request = ReplayRequest(
        reference=baseline.correct.reference.code,
        recordings=[_steps(baseline, key) for key in keys],
        path=baseline.reference.path,
        variants=[
            Replay(
                trial.variant.code,
                [numbers[key] for key in chosen if key not in baseline.gaps],
                to_the_end=trial.thorough,
                swaps=baseline.can_swap(trial.variant) and not trial.variant.is_amended,
            )
            for trial, chosen in zip(trials, tests, strict=True)
        ],
        scenarios=scenarios,
    )
    unfaithful, results = baseline.runner.replay(request, tick)
    for number in unfaithful:
        baseline.gaps[keys[number]] = "the module does more in it than answer its calls"
    return results


def _steps(baseline: Baseline, key: str) -> list[Step]:
    recording = baseline.reference.recordings.get(key)
    return recording.steps if recording and key not in baseline.gaps else []
