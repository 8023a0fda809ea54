"""Saying why each survivor survives."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bugkata.isolate.pool import Ticker
from bugkata.judge.baseline import Baseline
from bugkata.judge.explaining import other_answers, record
from bugkata.judge.guessing import Guesser
from bugkata.judge.trial import Trial
from bugkata.suite.project import Project

if TYPE_CHECKING:
    from bugkata.audit.auditing import Mutant

_MOST_COMPARED = 20


def explain(
    baseline: Baseline, project: Project, survivors: "Sequence[Mutant]", tick: Ticker
) -> None:
    """Run the tests that reach a survivor again, and look for an answer that differs."""
    recorded, guesser, subject = record(baseline), Guesser(baseline), baseline.subject
    reached, asked = [each for each in survivors if each.miss == "unknown"], []
    for each in reached:
        edit, variant = each.edit, subject.variant([each.edit])
        lines = subject.map(edit.file).reach_of(edit)
        tests = guesser.reaching(edit.file, lines) & baseline.valid if lines else baseline.valid
        chosen = sorted(tests, key=baseline.positions.__getitem__)[:_MOST_COMPARED]
        asked.append((variant, chosen, guesser.can_swap(Trial((edit,)), variant)))
    for each, differing in zip(reached, other_answers(baseline, recorded, asked), strict=True):
        each.miss = "not-asserted" if differing else "not-triggered"
