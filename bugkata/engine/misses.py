"""Why a suite misses a variant. A mistake here gives poor advice, but never a wrong verdict."""

from collections.abc import Sequence
from typing import Literal

from bugkata.engine.baseline import Baseline
from bugkata.run.runner import Run
from bugkata.source.subject import Variant

Miss = Literal["not-reached", "not-triggered", "not-asserted", "unknown"]
MISSES: dict[str, str] = {
    "not-reached": "no valid test runs that code",
    "not-triggered": "the code runs, but never where it goes wrong",
    "not-asserted": "it goes wrong, and no test notices",
    "unknown": "the code runs, but its calls could not be compared",
}


def record(baseline: Baseline) -> Run:
    """Give a run that has recorded the tests' calls on the correct code."""
    if baseline.recorded:
        return baseline.recorded
    request = baseline.request(baseline.subject.reference)._replace(allowances={}, record=True)
    return baseline.runner.run([request])[0]


def other_answers(
    baseline: Baseline, recorded: Run, asked: Sequence[tuple[Variant, list[str], bool]]
) -> list[list[str]]:
    """Record some tests on each variant, and list those that get another answer than in `recorded`.

    This serves the tests whose calls cannot be replayed. The flag allows a swap.
    """
    subject = baseline.subject
    selections = dict.fromkeys((tuple(tests), swap) for _, tests, swap in asked)
    controls = [(subject.decoy(), list(tests), swap) for tests, swap in selections]
    requests = [
        baseline.request(variant, tests, swap=swap)._replace(record=True)
        for variant, tests, swap in [*controls, *asked]
    ]
    runs = baseline.runner.run(requests)
    usual = dict(zip(selections, runs, strict=False))
    found = []
    for (_, tests, swap), run in zip(asked, runs[len(controls) :], strict=True):
        control = usual[tuple(tests), swap]
        steady = [key for key in tests if _answers(control, key) == _answers(recorded, key)]
        found.append(
            [key for key in steady if _answers(run, key) not in (None, _answers(control, key))]
        )
    return found


def _answers(run: Run, key: str) -> object:
    """Give a test's answers without its calls, whose text may hold a temporary path."""
    recording = run.recordings.get(key)
    return recording and [(step.answer, step.changed) for step in recording.steps]
