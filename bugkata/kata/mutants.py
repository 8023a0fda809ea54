"""mutmut's mutants of the corrected module, each with a witness unless it is equivalent."""

from functools import partial
from os.path import commonprefix
from typing import TypedDict

import msgspec

from bugkata.calls.comparer import Comparer, Finding, in_process
from bugkata.calls.player import load as load_module
from bugkata.calls.scenarios import Reference, Scenarios, compiled
from bugkata.isolate.journal import Journal
from bugkata.isolate.pool import Pool
from bugkata.kata.manifest import Kata
from bugkata.support import cache, files, limits
from bugkata.support.problem import Problem

SHIPPED = "mutants.json"


class Mutant(TypedDict):
    name: str
    """As `mutmut results` names it, less the module."""
    source: str
    finding: Finding | None
    """None for an equivalent mutant: the search found no call on which it differs."""


class _Edit(msgspec.Struct):
    """A mutant as it is stored: the text that replaces a stretch of the corrected source."""

    name: str
    start: int
    end: int
    new: str
    finding: Finding | None


class _Stored(msgspec.Struct):
    digest: str
    mutants: list[_Edit]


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
            name=each.name,
            source=fixed[: each.start] + each.new + fixed[each.end :],
            finding=each.finding,
        )
        for each in stored.mutants
    ]


def shipped_text(kata: Kata, pool: Pool) -> str:
    """Make the mutants anew, as the file that a built-in kata comes with, one to a line."""
    stored = _classify(kata, pool)
    rows = ",\n".join(msgspec.json.encode(each).decode() for each in stored.mutants)
    return f'{{"digest": "{stored.digest}", "mutants": [\n{rows}\n]}}\n'


def _digest(kata: Kata) -> str:
    sources = [kata.fixed, kata.scenarios, *kata.given.values()]
    return files.digest(kata.module, kata.class_name, *kata.rules, *sources)


def _classify(kata: Kata, pool: Pool) -> _Stored:
    edits: dict[int, _Edit] = {}
    starts = list(range(len(pool)))
    while starts:
        tasks = [(kata.reference, start, len(pool)) for start in starts]
        starts = []
        for attempt in pool.call("bugkata.kata.mutants:survey", tasks):
            edits.update(events := attempt.events(tuple[int, _Edit]))
            if attempt.stop and not events:
                raise Problem(f"Making the mutants {attempt.stop.text}. Run: bugkata verify")
            if attempt.stop:  # The last mutant brought the search down, so it differs.
                starts.append(events[-1][0] + len(pool))
    return _Stored(_digest(kata), [edits[number] for number in sorted(edits)])


def survey(journal: Journal, task: tuple[Reference, int, int]) -> None:
    """In a child: compare every `step`th mutant with the corrected module."""
    from bugkata.source.mutants import generate  # It is slow to import.

    reference, start, step = task
    journal.begin(limits.SUITE_SECONDS)
    scenarios, beat = Scenarios(reference), partial(journal.begin, limits.TEST_SECONDS)
    scenarios.recordings  # noqa: B018 - A fault in the scenarios must not be blamed on a mutant.
    crash = Finding(rule="", witness="", message="It crashes or hangs Python.", symptom=None)
    for number, made in list(enumerate(generate(reference.fixed)))[start::step]:
        source = made.apply(reference.fixed)
        journal.add((number, edit := _as_edit(made.name, reference.fixed, source, crash)))
        module = partial(load_module, reference.module, compiled(reference.module, source))
        edit.finding = Comparer(scenarios, in_process(module, beat)).first()
        journal.add((number, edit))


def _as_edit(name: str, old: str, new: str, finding: Finding) -> _Edit:
    start = len(commonprefix([old, new]))  # noqa: RUF071
    tail = len(commonprefix([old[start:][::-1], new[start:][::-1]]))  # noqa: RUF071
    return _Edit(name, start, len(old) - tail, new[start : len(new) - tail], finding)
