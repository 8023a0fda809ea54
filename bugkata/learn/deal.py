"""A fresh board: the corrected module with some of the kata's known bugs in it."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache, partial
from itertools import pairwise

from bugkata.calls.comparer import in_process
from bugkata.calls.given import provide
from bugkata.calls.player import load
from bugkata.calls.probes import Probes
from bugkata.calls.scenarios import compiled
from bugkata.kata.bugs import Bug, Replacement
from bugkata.kata.manifest import Kata
from bugkata.support import files
from bugkata.support.problem import Problem


def ticket(bug: Bug) -> str:
    """Name a bug in a workspace without giving it away."""
    return files.digest("dealt", bug.id)[:12]


def choose(kata: Kata, number: int, seed: str) -> list[Bug]:
    """Pick bugs that all show together, and of which each can be mended before the others."""
    public = [bug for bug in kata.bugs if bug.witness and bug.edit and not bug.private]
    hand: list[Bug] = []
    provide(kata.given.items())
    for bug in sorted(public, key=lambda bug: files.digest(seed, bug.id)):
        if len(hand) < number and _are_separate(kata, [*hand, bug]):
            hand.append(bug)
    if len(hand) < number:
        raise Problem(
            f"With this seed, only {len(hand)} of {kata.name}'s known bugs fit on one board "
            "without hiding each other. Ask for fewer, or try another --seed."
        )
    return hand


def dealt(kata: Kata, tickets: Sequence[str]) -> Kata:
    """Give the kata whose inherited defects are the dealt bugs."""
    hand = [bug for bug in kata.bugs if ticket(bug) in tickets]
    source = board(kata.fixed, hand)
    if len(hand) < len(set(tickets)) or source is None:
        raise Problem(
            f"The known bugs of {kata.name} have changed since this board was dealt. Go back to "
            f"the kata as it was, or deal again: bugkata start {kata.name} --deal {len(tickets)}"
        )
    bugs = [
        replace(
            bug,
            mend=[Replacement(bug.source, kata.fixed)] * (bug in hand),
            probe=bug.witness,
            needs=[],
            unmended=False,
        )
        for bug in kata.bugs
    ]
    return replace(kata, buggy=source, bugs=bugs)


def board(fixed: str, bugs: Sequence[Bug]) -> str | None:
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


def _are_separate(kata: Kata, hand: list[Bug]) -> bool:
    """With all the bugs in, or all but one, just the witnesses of those that are in must fail."""
    model = load(kata.module, compiled(kata.module, kata.fixed))
    for absent in [hand[-1], None, *hand[:-1]]:
        source = board(kata.fixed, [bug for bug in hand if bug is not absent])
        if source is None:
            return False
        try:
            module = in_process(partial(load, kata.module, compiled(kata.module, source)))
            results = Probes(model, module).run([bug.witness for bug in hand])
        except Exception:  # Together the edits make a module that cannot be imported.
            return False
        if [passed for passed, _ in results] != [bug is absent for bug in hand]:
            return False
    return True
