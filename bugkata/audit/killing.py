"""Running on each mutant the tests that can notice it.

The tests that reach its statement come first. A failure among them counts once the same tests
have passed, in the same order, on the module as it is. If they leave state behind, which other
tests might check, a survivor is offered to those too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from bugkata.audit.survey import Survey
from bugkata.isolate.pool import Ticker
from bugkata.run.runner import Run
from bugkata.run.variants import Variant


@dataclass(eq=False)
class Trial:
    variant: Variant
    reach: set[int] | None
    """The lines of which one must run for it to differ, or None if it differs on import."""
    killer: str | None = None
    """The key of the first test that fails, or the file that does not load."""
    timed_out: bool = False
    only: list[str] | None = None
    """The tests that it was last given, or None for the whole suite."""


def settle(survey: Survey, trials: Sequence[Trial], tick: Ticker) -> None:
    selections: dict[frozenset[int], list[str]] = {}
    for trial in trials:
        if trial.reach is not None and trial.reach.isdisjoint(
            survey.on_import | survey.in_fixtures
        ):
            lines = frozenset(trial.reach)
            trial.only = selections[lines] = selections.get(lines) or survey.reaching(trial.reach)
    reached = [trial for trial in trials if trial.only != []]
    runs = _run(survey, reached, tick)
    others = [key for key in survey.concerned if "child" not in survey.tests[key].senses]
    wider = [
        trial
        for trial, run in zip(reached, runs, strict=True)
        if run.shared
        and not trial.killer
        and trial.only is not None
        and trial.only[: len(others)] != others
    ]
    for trial in wider:
        trial.only = others
    _run(survey, wider, tick)
    doubtful = _unconfirmed(survey, [trial for trial in reached if trial.killer and trial.only])
    for trial in doubtful:
        trial.only = None
    _run(survey, doubtful, tick)


def _run(survey: Survey, trials: list[Trial], tick: Ticker) -> list[Run]:
    runs = survey.runner.run([survey.request(each.variant, each.only) for each in trials], tick)
    for trial, run in zip(trials, runs, strict=True):
        trial.killer = _killer(survey, run, trial.only)
        trial.timed_out = trial.killer in run.tests and run.tests[trial.killer or ""].cut
    return runs


def _killer(survey: Survey, run: Run, only: list[str] | None = None) -> str | None:
    for key, outcome in run.tests.items():
        # A test that the survey has not seen takes its cases from the module.
        if outcome.status in ("failed", "stopped") and (
            key in survey.valid or key not in survey.tests
        ):
            return key
    if run.unrun or run.refusal:
        broken = (key for key in only or survey.tests if run.load_error(key) is not None)
        return next(filter(survey.valid.__contains__, broken), None)
    return None


def _unconfirmed(survey: Survey, killed: list[Trial]) -> list[Trial]:
    """List the trials whose killer needs a test that was not selected, and so fails anyway."""
    needed: dict[tuple[str, ...], int] = {}
    for trial in killed:
        tests = tuple(trial.only or ())
        length = tests.index(trial.killer) + 1 if trial.killer in tests else len(tests)
        needed[tests] = max(needed.get(tests, 0), length)
    prefixes = {tests: tests[:length] for tests, length in needed.items()}
    distinct = list(dict.fromkeys(prefixes.values()))
    unchanged = Variant(survey.reference, frozenset())
    runs = survey.runner.run([survey.request(unchanged, list(each)) for each in distinct])
    spoiled = {each for each, run in zip(distinct, runs, strict=True) if _killer(survey, run)}
    return [trial for trial in killed if prefixes[tuple(trial.only or ())] in spoiled]
