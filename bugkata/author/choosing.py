"""Choosing a new kata's known bugs from the mutants that its suite kills."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, zip_longest

from bugkata.calls.witness import natural
from bugkata.grade.exposing import Exposure
from bugkata.grade.mutation import Tried
from bugkata.grade.witnesses import objections
from bugkata.isolate.pool import Pool
from bugkata.kata.bugs import Bug, line_edit, mended, with_defects, with_mends
from bugkata.kata.manifest import Kata
from bugkata.support.problem import Problem

MOST_BUGS = 40
DEFECTS = 3
_MOST_ON_A_LINE = 2
_CANDIDATE_DEFECTS = 15
_MOST_WITNESS_CHARACTERS = 2000
_MACHINE_MADE = re.compile(r"XX|\bNone\b|\bpass\b|, \)|and False|or True")


def known_bugs(kata: Kata, tried: list[Tried]) -> list[Bug]:
    """Take the subtlest mutants of each rule in turn. No two go wrong in the same calls."""
    by_rule: dict[str, list[tuple[Tried, Exposure]]] = {rule: [] for rule in kata.rules}
    seen: Counter[object] = Counter()
    for each, exposure in sorted(_fit(tried), key=lambda pair: _rank(kata, *pair)):
        line, chosen = each.edit.line(kata.fixed), by_rule.get(each.rule(kata))
        is_new = not (seen["places", exposure.places] or seen[exposure.witness])
        has_room = chosen is not None and not (chosen and exposure.blatant)
        if chosen is not None and is_new and has_room and seen[line] < _MOST_ON_A_LINE:
            seen.update([("places", exposure.places), exposure.witness, line])
            chosen.append((each, exposure))
    in_turn = [pair for pair in chain(*zip_longest(*by_rule.values())) if pair]
    kept = in_turn[: max(MOST_BUGS, len(by_rule))]
    return [
        _bug(kata, *pair, rule, number)
        for rule, pairs in by_rule.items()
        for number, pair in enumerate((pair for pair in pairs if pair in kept), 1)
    ]


def _fit(tried: list[Tried]) -> Iterator[tuple[Tried, Exposure]]:
    for each in tried:
        found = each.exposure
        if found and not found.crashes and 0 < len(found.witness) <= _MOST_WITNESS_CHARACTERS:
            yield each, found


def _rank(kata: Kata, tried: Tried, exposure: Exposure) -> tuple[bool, bool, int]:
    old = kata.fixed[tried.edit.start : tried.edit.end]
    return exposure.blatant, _looks_machine_made(old, tried.edit.new), exposure.wrong


def _looks_machine_made(old: str, new: str) -> bool:
    return len(_MACHINE_MADE.findall(new)) > len(_MACHINE_MADE.findall(old))


def _bug(kata: Kata, tried: Tried, exposure: Exposure, rule: str, number: int) -> Bug:
    source = tried.edit.apply(kata.fixed)
    name = re.sub(r"[\W_]+", "-", rule).strip("-")
    name += "-operator" * (rule.endswith("__") and name in kata.rules)
    return Bug(
        id=f"{name}-{number}",
        rule=rule,
        origin="mutant",
        title=exposure.message.partition("\n")[0],
        source=source,
        hints=[f"Check all that comes of a call like {natural(exposure.call)[:200]}"],
        witness=exposure.witness,
        mend=[],
        probe=exposure.witness,
        needs=[],
        place=f"bug {name}-{number}",
        edit=line_edit(kata.fixed, source),
    )


def with_inherited(pool: Pool, kata: Kata) -> Kata:
    """Put a few bugs into the buggy module, of different rules, none of which hides another."""
    turns: Counter[str] = Counter()

    def rank(bug: Bug) -> tuple[bool, int]:
        turns[bug.rule] += 1
        return bool(bug.edit and _looks_machine_made(bug.edit.old, bug.edit.new)), turns[bug.rule]

    chosen: list[Bug] = []
    for bug in sorted(kata.bugs, key=rank)[:_CANDIDATE_DEFECTS]:
        more = sorted([*chosen, replace(bug, unmended=True)], key=lambda b: b.id)
        if len(chosen) < DEFECTS and _are_separate(pool, kata, more):
            chosen = more
    marked = {bug.id: bug for bug in chosen}
    bugs = [marked.get(bug.id, bug) for bug in kata.bugs]
    return replace(kata, bugs=bugs, buggy=with_defects(kata.fixed, chosen))


def _are_separate(pool: Pool, kata: Kata, defects: list[Bug]) -> bool:
    try:
        buggy = with_defects(kata.fixed, defects)
        defects = with_mends(defects, buggy, kata.fixed)
        if not mended(buggy, defects) == mended(buggy, defects[::-1]) == kata.fixed:
            return False
        before = [(buggy, each.probe) for each in defects]
        after = [(mended(buggy, [each]), each.probe) for each in defects]
        found = objections(pool, kata, [*before, *after])
    except Problem:
        return False
    return all(found[: len(before)]) and not any(found[len(before) :])
