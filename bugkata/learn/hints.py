"""Hints that go one step further each time: the rule, the kind of position, the witness."""

import json
from pathlib import Path
from typing import NamedTuple

from bugkata.grade.grading import MISSES, BugResult
from bugkata.kata.manifest import Kata
from bugkata.support import files
from bugkata.support.problem import Problem

FORMAT_VERSION = 1


class Hint(NamedTuple):
    text: str
    code: str = ""


class Ladder(NamedTuple):
    key: str
    """What the hints are counted under."""
    hints: list[Hint]


def for_bug(kata: Kata, each: BugResult) -> Ladder:
    """Lead to a test of a bug. If one catches it already, lead to one that the board fails."""
    bug, body = each.bug, each.bug.probe if each.caught_by else each.bug.witness
    *nudges, position = bug.hints
    so_far = f"\nSo far, {MISSES[each.miss]}." if each.miss else ""
    hints = [Hint("\n".join([_rule(kata, bug.rule), *nudges])), Hint(position + so_far)]
    name = f"{bug.id}_in_full" if each.caught_by else bug.id
    key = f"{'rest of' if each.caught_by else 'bug'} {bug.id}"
    return Ladder(key, hints + [_witness(kata, name, body)] * bool(body))


def for_witness(kata: Kata, key: str, rule: str, witness: str) -> Ladder:
    hints = [Hint(_rule(kata, rule))]
    if witness:
        start = next(line for line in witness.splitlines() if not line.startswith("with "))
        start = start.strip().removeprefix("assert ")
        hints += [
            Hint("Start from this, and check all that the rule promises:", start),
            _witness(kata, f"{rule}_{files.digest(witness)[:4]}", witness),
        ]
    return Ladder(key, hints)


def for_repair(kata: Kata, key: str, rule: str | None, *more: str) -> Ladder:
    """Help with a test or a board that is already known to be wrong."""
    texts = [_rule(kata, rule)] if rule else []
    return Ladder(key, [Hint(text) for text in (*texts, *more)])


def take(ladder: Ladder, path: Path) -> int:
    """Give the number of the next hint, from 1, and note in the file that it was given."""
    taken = _read(path)
    number = taken[ladder.key] = min(taken.get(ladder.key, 0) + 1, len(ladder.hints))
    files.write(path, json.dumps({"format_version": FORMAT_VERSION, "taken": taken}, indent=1))
    return number


def _rule(kata: Kata, rule: str) -> str:
    return f"Read the rule '{rule}' in SPEC.md: {kata.rules.get(rule, '')}"


def _witness(kata: Kata, name: str, body: str) -> Hint:
    return Hint("This test shows it. Add it to your suite:", kata.test_file(name, body))


def _read(path: Path) -> dict[str, int]:
    """A missing or damaged file only starts the hints again."""
    try:
        stored = json.loads(files.read_text(path)) if path.exists() else {}
        if stored.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise Problem(f"A later bugkata wrote {path.name}. Upgrade, or delete that file.")
        return {key: max(int(step), 0) for key, step in stored["taken"].items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}
