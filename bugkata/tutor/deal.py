"""Dealt code: the correct code with some of the kata's known bugs in it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache, partial
from itertools import pairwise
from types import ModuleType

from bugkata.calls.comparer import in_this_process
from bugkata.calls.player import load, provide
from bugkata.calls.probes import Probes
from bugkata.calls.scenarios import compiled
from bugkata.isolate.pool import Pool
from bugkata.kata.bugs import CONTRIVED, Bug, Replacement
from bugkata.kata.manifest import Kata
from bugkata.kata.witnesses import needs_pytest
from bugkata.support import files
from bugkata.support.problem import Problem

_Passes = Callable[[str, list[str]], list[bool]]
"""Tells whether each of some witnesses passes on a source."""


def ticket(bug: Bug) -> str:
    """Name a bug in a workspace without giving it away."""
    return files.digest("dealt", bug.id)[:12]


def choose(kata: Kata, number: int, seed: str) -> list[Bug]:
    """Pick bugs that all show together, and of which each can be mended before the others."""
    public = [bug for bug in kata.bugs if bug.witness and bug.edit and not bug.private]
    public = [bug for bug in public if bug.origin != CONTRIVED]
    hand: list[Bug] = []
    with _witness_runner(kata, public) as passes:
        for bug in sorted(public, key=lambda bug: files.digest(seed, bug.id)):
            if len(hand) < number and _are_separate(kata, [*hand, bug], passes):
                hand.append(bug)
    if len(hand) < number:
        raise Problem(
            f"With this seed, only {len(hand)} of {kata.name}'s known bugs fit into one deal "
            "without hiding each other. Ask for fewer, or try another --seed."
        )
    return hand


def dealt(kata: Kata, tickets: Sequence[str]) -> Kata:
    """Give the kata whose inherited defects are the dealt bugs."""
    hand = [bug for bug in kata.bugs if ticket(bug) in tickets]
    source = with_bugs(kata.fixed, hand)
    if len(hand) < len(set(tickets)) or source is None:
        raise Problem(
            f"The known bugs of {kata.name} have changed since this code was dealt. Go back to "
            f"the kata as it was, or deal again: bugkata start {kata.name} --deal {len(tickets)}"
        )
    bugs = [
        replace(
            bug,
            mend=[Replacement(bug.source, kata.fixed)] if bug in hand else [],
            probe=bug.witness,
            needs=[],
            unmended=False,
        )
        for bug in kata.bugs
    ]
    return replace(kata, buggy=source, bugs=bugs)


def with_bugs(fixed: str, bugs: Sequence[Bug]) -> str | None:
    """Put bugs into the corrected source. Give None if two of them edit the same lines."""
    edits = sorted(edit for bug in bugs for edit in _edits(fixed, bug.source))
    if any(later[0] < one[1] or later[0] == one[0] for one, later in pairwise(edits)):
        return None
    lines = fixed.splitlines(keepends=True)
    for start, end, new in reversed(edits):
        lines[start:end] = [new]
    return "".join(lines)


@cache
def _edits(fixed: str, source: str) -> list[tuple[int, int, str]]:
    old, new = fixed.splitlines(keepends=True), source.splitlines(keepends=True)
    changes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(a, b, "".join(new[c:d])) for kind, a, b, c, d in changes if kind != "equal"]


def _are_separate(kata: Kata, hand: list[Bug], passes: _Passes) -> bool:
    """With all the bugs in, or all but one, just the witnesses of those that are in must fail."""
    for absent in [hand[-1], None, *hand[:-1]]:
        source = with_bugs(kata.fixed, [bug for bug in hand if bug is not absent])
        if source is None:
            return False
        if passes(source, [bug.witness for bug in hand]) != [bug is absent for bug in hand]:
            return False
    return True


@contextmanager
def _witness_runner(kata: Kata, bugs: list[Bug]) -> Iterator[_Passes]:
    """Plain calls on one module are made in this process, which is far quicker than pytest."""
    if kata.further_modules or any(needs_pytest(bug.witness) for bug in bugs):
        with Pool(1) as pool:
            yield partial(_passes_under_pytest, pool, kata)
    else:
        provide(kata.given.items())
        yield partial(_passes_here, kata, load(kata.module, compiled(kata.module, kata.fixed)))


def _passes_under_pytest(pool: Pool, kata: Kata, source: str, witnesses: list[str]) -> list[bool]:
    from bugkata.grade.runs import objections  # It brings in the whole engine.

    return [not why for why in objections(pool, kata, [(source, test) for test in witnesses])]


def _passes_here(kata: Kata, model: ModuleType, source: str, witnesses: list[str]) -> list[bool]:
    try:
        module = in_this_process(kata.module, source)
        return [passed for passed, _ in Probes(model, module).run(witnesses)]
    except Exception:  # Together the edits make a module that cannot be imported.
        return []
