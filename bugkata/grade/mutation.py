"""Which mutants count in a kata. Without scenarios, they are those that its own suite kills."""

from collections.abc import Sequence
from typing import TypeVar

import msgspec

from bugkata.calls.comparer import Finding
from bugkata.calls.scenarios import rule_of
from bugkata.grade.catching import Catcher
from bugkata.grade.exposing import Evidence, Exposure, Suspect
from bugkata.grade.referee import Referee
from bugkata.grade.trials import Trial, reaching
from bugkata.isolate.pool import Pool, Ticker
from bugkata.kata import mutants
from bugkata.kata.manifest import Kata
from bugkata.kata.mutants import Mutant
from bugkata.kata.outline import rule_at
from bugkata.run import variants
from bugkata.run.variants import Variant
from bugkata.source.edit import Edit
from bugkata.support import cache

T = TypeVar("T")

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
        for each in try_mutants(Referee(pool, kata))
        if each.edit.origin == "mutmut"
    ]


def try_mutants(referee: Referee, tick: Ticker | None = None) -> list[Tried]:
    """Run the reference suite on mutmut's mutants, and on some that mutmut skips."""
    subject = f"tried {referee.kata.demands()}"
    return cache.remembered(subject, "", list[Tried], lambda: _try(referee, tick))


def spread(
    pool: Pool, function: str, shared: object, items: Sequence[object], kind: type[T]
) -> list[T | None]:
    """Have children answer for each item in turn. One that brings its child down gets None."""
    results: list[T | None] = [None] * len(items)
    shares = [list(range(start, len(items), len(pool))) for start in range(len(pool))]
    while shares := [share for share in shares if share]:
        tasks = [(shared, [items[number] for number in share]) for share in shares]
        for share, attempt in zip(shares, pool.call(function, tasks), strict=True):
            answers = attempt.events(kind)
            for number, answer in zip(share, answers, strict=False):
                results[number] = answer
            del share[: len(answers) + 1]
    return results


def _try(referee: Referee, tick: Ticker | None) -> list[Tried]:
    from bugkata.source.mutants import generate  # It is slow to import.

    kata = referee.kata
    edits = generate(kata.fixed, extra=True)
    constants = [edit for edit in edits if edit.origin == "constant"]
    sample = set(constants[:: len(constants) // _MOST_CONSTANTS + 1])
    edits = [edit for edit in edits if edit.origin != "constant" or edit in sample]
    sources = [edit.apply(kata.fixed) for edit in edits]
    modules = dict(zip(sources, variants.prepare(kata.module, kata.fixed, sources), strict=True))
    found = _expose(referee, modules, False, tick)
    # The first test to fail may be one whose calls are not recorded, so look for the others.
    unproven = [source for source, each in found.items() if not (each.witness or each.crashes)]
    if unproven and referee.baseline.gaps | referee.recorded.partial:
        found |= _expose(referee, {source: modules[source] for source in unproven}, True, tick)
    return [Tried(edit, found.get(source)) for edit, source in zip(edits, sources, strict=True)]


def _expose(
    referee: Referee, modules: dict[str, Variant], thorough: bool, tick: Ticker | None
) -> dict[str, Exposure]:
    """Run the suite on some modules, given by their source, and examine those that it kills."""
    kata, recordings, baseline = referee.kata, referee.recorded.recordings, referee.baseline
    trials = {source: Trial(variant, thorough) for source, variant in modules.items()}
    Catcher(baseline, [*trials.values()], tick).settle()
    numbers = {key: number for number, key in enumerate(recordings)}
    killed = [
        Suspect(
            source,
            [numbers[key] for key in reaching(baseline, trial) if key in numbers],
            [numbers[key] for key in trial.failing if key in numbers],
        )
        for source, trial in trials.items()
        if trial.failing
    ]
    evidence = Evidence(kata.reference, kata.solutions, list(recordings.values()))
    found = spread(referee.pool, "bugkata.grade.exposing:expose", evidence, killed, Exposure)
    return {s.source: each or Exposure() for s, each in zip(killed, found, strict=True)}


def _finding(tried: Tried, kata: Kata) -> Finding | None:
    if (exposure := tried.exposure) is None:
        return None
    message = exposure.message or "The kata's own suite kills it."
    return Finding(rule=tried.rule(kata), witness=exposure.witness, message=message, symptom=None)
