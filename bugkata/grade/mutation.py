"""Which mutants count in a kata. Without scenarios, they are those that its own suite kills."""

import msgspec

from bugkata.calls.comparer import Finding
from bugkata.calls.scenarios import rule_of
from bugkata.grade.exposing import Evidence, Exposure, Suspect
from bugkata.grade.subjects import baseline_of, stage_reference, trial_of
from bugkata.isolate.pool import Pool, Ticker, caller
from bugkata.judge.pipeline import judge
from bugkata.judge.trial import Result, Trial
from bugkata.kata import mutants
from bugkata.kata.manifest import Kata
from bugkata.kata.mutants import Mutant
from bugkata.kata.outline import rule_at
from bugkata.run.messages import COLLECTION
from bugkata.source.edit import Edit
from bugkata.support import cache

# A changed constant needs the whole suite collected and run, and counts in no mutation score.
_MOST_CONSTANTS = 12


class Tried(msgspec.Struct):
    """A mutant against the reference suite."""

    edit: Edit
    exposure: Exposure | None
    """None if it survives."""

    def rule(self, kata: Kata) -> str:
        """Name the function that is edited, if that is a rule, or else the one that shows it."""
        edited = rule_at(kata.fixed, self.edit.line(kata.fixed))
        call = self.exposure.call if self.exposure else ""
        return edited if edited in kata.rules else rule_of(call, kata.rules)


def mutants_of(kata: Kata, pool: Pool) -> list[Mutant]:
    """Give mutmut's mutants of the corrected module, each with a finding if it counts."""
    if kata.scenarios:
        return mutants.load(kata, pool)
    return [
        Mutant(
            name=each.edit.name, source=each.edit.apply(kata.fixed), finding=_finding(each, kata)
        )
        for each in try_mutants(pool, kata)
        if each.edit.origin == "mutmut"
    ]


def try_mutants(pool: Pool, kata: Kata, tick: Ticker | None = None) -> list[Tried]:
    """Run the reference suite on mutmut's mutants, and on some that mutmut skips."""
    subject = f"tried {kata.demands()}"
    return cache.remembered(subject, "", list[Tried], lambda: _try(pool, kata, tick))


def _try(pool: Pool, kata: Kata, tick: Ticker | None) -> list[Tried]:
    from bugkata.source.mutants import generate  # It is slow to import.

    edits = generate(kata.fixed, extra=True)
    constants = [edit for edit in edits if edit.origin == "constant"]
    sample = set(constants[:: len(constants) // _MOST_CONSTANTS + 1])
    edits = [edit for edit in edits if edit.origin != "constant" or edit in sample]
    trials = {edit: trial_of(kata, edit.apply(kata.fixed)) for edit in edits}
    results: dict[Trial, Result] = {}
    baseline = baseline_of(pool, kata, stage_reference(kata))
    baseline = judge(baseline, list(trials.values()), results, tick)

    keys = [COLLECTION, *baseline.tests]
    killed = {
        edit: Suspect(
            edit.apply(kata.fixed),
            list(range(len(keys))),
            [keys.index(key) for key in results[trial].failing],
        )
        for edit, trial in trials.items()
        if results[trial].failing
    }
    evidence = Evidence(kata.reference, kata.solutions, list(map(baseline.calls, keys)))
    service = caller("bugkata.grade.exposing:expose")
    found = pool.spread(service, evidence, list(killed.values()), Exposure)
    exposures = {edit: each or Exposure() for edit, each in zip(killed, found, strict=True)}
    return [Tried(edit, exposures.get(edit)) for edit in edits]


def _finding(tried: Tried, kata: Kata) -> Finding | None:
    if (exposure := tried.exposure) is None:
        return None
    message = exposure.message or "The kata's own suite kills it."
    return Finding(rule=tried.rule(kata), witness=exposure.witness, message=message, symptom=None)
