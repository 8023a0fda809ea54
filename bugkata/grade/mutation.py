"""Which mutants count in a kata. Without scenarios, they are those that its own suite kills."""

import msgspec

from bugkata.calls.comparer import Finding
from bugkata.grade.runs import baseline_of, failing_small_tests, results_on, stage_reference
from bugkata.isolate.pool import Pool, Ticker
from bugkata.kata import mutants
from bugkata.kata.manifest import Kata
from bugkata.kata.members import rule_at
from bugkata.kata.mutants import Mutant
from bugkata.source.edit import Edit
from bugkata.support import cache


class Tried(msgspec.Struct):
    """A mutant against the reference suite."""

    edit: Edit
    finding: Finding | None
    """None if it survives."""


def mutants_of(kata: Kata, pool: Pool) -> list[Mutant]:
    """Give mutmut's mutants of the correct code, each with a finding if it counts."""
    if kata.scenarios:
        return mutants.load(kata, pool)
    return [
        Mutant(name=tried.edit.name, source=tried.edit.apply(kata.fixed), finding=tried.finding)
        for tried in try_mutants(pool, kata)
    ]


def try_mutants(pool: Pool, kata: Kata, tick: Ticker | None = None) -> list[Tried]:
    """Run the reference suite on the mutants. One that it kills gets a witness."""
    subject, rules = f"mutants and witnesses {kata.demands()}", " ".join(kata.rules)
    return cache.remembered(subject, rules, list[Tried], lambda: _try(pool, kata, tick))


def _try(pool: Pool, kata: Kata, tick: Ticker | None) -> list[Tried]:
    from bugkata.source.mutants import generate  # It is slow to import.

    sources = {edit: edit.apply(kata.fixed) for edit in generate(kata.fixed)}
    baseline = baseline_of(pool, kata, stage_reference(kata))
    results = results_on(baseline, kata, list(sources.values()), tick=tick)
    killed = [edit for edit, result in zip(sources, results, strict=True) if result.failing]
    _, failing = failing_small_tests(pool, kata, [sources[edit] for edit in killed])
    findings = {
        edit: Finding(
            rule=rule_at(kata.fixed, edit.line(kata.fixed), kata.rules),
            witness=tests[0].text if tests else "",
            message="The kata's own suite kills it.",
            symptom=None,
        )
        for edit, tests in zip(killed, failing, strict=True)
    }
    return [Tried(edit, findings.get(edit)) for edit in sources]
