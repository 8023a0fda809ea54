"""mutmut's mutants of the corrected module, each with a witness unless it is equivalent."""

from functools import partial
from typing import TypedDict

import msgspec

from bugkata.calls.comparer import Comparer, Finding, in_process
from bugkata.calls.player import load as load_module
from bugkata.calls.scenarios import Reference, Scenarios, compiled
from bugkata.isolate.journal import Journal
from bugkata.isolate.pool import Pool, caller
from bugkata.kata.manifest import Kata
from bugkata.source.edit import Edit
from bugkata.support import cache, files, limits
from bugkata.support.problem import Problem

SHIPPED = "mutants.json"


class Mutant(TypedDict):
    name: str
    """As `mutmut results` names it, less the module."""
    source: str
    finding: Finding | None
    """None for an equivalent mutant: the search found no call on which it differs."""


class _StoredMutant(msgspec.Struct):
    """A mutant as it is stored: the text that replaces a stretch of the corrected source."""

    name: str
    start: int
    end: int
    new: str
    finding: Finding | None


class _Stored(msgspec.Struct):
    digest: str
    mutants: list[_StoredMutant]


def load(kata: Kata, pool: Pool) -> list[Mutant]:
    """Give the mutants of a kata that has scenarios: its own, from the cache, or made anew."""
    digest, fixed = _digest(kata), kata.fixed
    try:
        stored = msgspec.json.decode((kata.folder / SHIPPED).read_bytes(), type=_Stored)
    except (OSError, msgspec.MsgspecError):
        stored = _Stored("", [])
    if stored.digest != digest:
        stored = cache.remembered(f"mutants {digest}", "", _Stored, lambda: _classify(kata, pool))
    return [
        Mutant(
            name=mutant.name,
            source=fixed[: mutant.start] + mutant.new + fixed[mutant.end :],
            finding=mutant.finding,
        )
        for mutant in stored.mutants
    ]


def shipped_text(kata: Kata, pool: Pool) -> str:
    """Make the mutants anew, as the file that a built-in kata comes with, one to a line."""
    stored = _classify(kata, pool)
    rows = ",\n".join(msgspec.json.encode(mutant).decode() for mutant in stored.mutants)
    return f'{{"digest": "{stored.digest}", "mutants": [\n{rows}\n]}}\n'


def _digest(kata: Kata) -> str:
    sources = [kata.fixed, kata.scenarios, *kata.given.values()]
    return files.digest(kata.module, kata.class_name, *kata.rules, *sources)


def _classify(kata: Kata, pool: Pool) -> _Stored:
    from bugkata.source.mutants import generate  # It is slow to import.

    made = generate(kata.fixed)
    sources = [edit.apply(kata.fixed) for edit in made]
    service = caller("bugkata.kata.mutants:compare")
    # The correct code comes first, so that a mistake in the scenarios is not blamed on a mutant.
    [attempt] = pool.serve(service, [(kata.reference, [kata.fixed])])
    if attempt.stop:
        raise Problem(f"Making the mutants {attempt.stop.text}. Run: bugkata verify")
    crash = Finding(rule="", witness="", message="It crashes or hangs Python.", symptom=None)
    edits = []
    found = pool.spread(service, kata.reference, sources, list[Finding])
    for mutant, source, findings in zip(made, sources, found, strict=True):
        edit = Edit.between("", kata.fixed, source)
        finding = crash if findings is None else next(iter(findings), None)
        edits.append(_StoredMutant(mutant.name, edit.start, edit.end, edit.new, finding))
    return _Stored(_digest(kata), edits)


def compare(journal: Journal, task: tuple[Reference, list[str]]) -> None:
    """In a child: for each source, list the first way in which it differs from the correct code."""
    reference, sources = task
    journal.begin(limits.SUITE_SECONDS)
    scenarios, beat = Scenarios(reference), partial(journal.begin, limits.TEST_SECONDS)
    scenarios.recordings  # noqa: B018 - Recording them all gets more time than one scenario does.
    for source in sources:
        module = partial(load_module, reference.module, compiled(reference.module, source))
        finding = Comparer(scenarios, in_process(module, beat)).first()
        journal.add([finding] if finding else [])
