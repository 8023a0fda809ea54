"""Hints that go one step further each time: the rule, the kind of position, the witness."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bugkata.grade.grading import MISSES, BugResult
from bugkata.kata.manifest import Kata
from bugkata.learn.progress import EXPOSED, Progress
from bugkata.support import files
from bugkata.support.problem import Problem
from bugkata.support.terminal import plain, wrap

FORMAT_VERSION = 1


class Ladder(NamedTuple):
    key: str
    topic: str
    steps: list[str]
    blocks: bool = True
    """Whether the last step is repeated until the learner has acted on it."""


def ladders(progress: Progress) -> Iterator[Ladder]:
    """Yield what is open, in the order in which to work on it."""
    grade, kata = progress.grade, progress.grade.kata
    if progress.check.message:
        yield Ladder("unusable", f"your {kata.module}.py", [wrap(progress.check.message)])
    for each, state in progress.defects():
        if state == EXPOSED:
            text = (
                f"{progress.red_test(each)} exposes {each.bug.id}. {each.bug.title}\n"
                f"Mend {kata.module}.py until that test passes. Ask again for the next bug."
            )
            yield Ladder(f"mend {each.bug.id}", "a defect to mend", [wrap(text)], blocks=False)
    for each, _ in progress.defects():
        if not each.caught_by:
            yield _for_bug(each, kata, "an inherited defect that no test catches")
    for finding in progress.check.findings:
        steps = _for_finding(kata, finding["rule"], finding["witness"], finding["rule"])
        yield Ladder(f"fault {finding['rule']}", f"a fault in your {kata.module}.py", steps)
    for each in grade.bugs:
        if not each.caught_by and not each.bug.inherited:
            yield _for_bug(each, kata, "a known bug that no test catches")
    for mutant in grade.survivors:
        if (found := mutant["finding"]) and found["witness"]:
            name = f"{found['rule']}_{files.digest(mutant['name'])[:4]}"
            steps = _for_finding(kata, found["rule"], found["witness"], name)
            yield Ladder(f"mutant {mutant['name']}", "a mutant that survives", steps)


def next_hint(still_open: list[Ladder], path: Path) -> str:
    """Give the next hint, and note in the file at `path` that it was given."""
    taken = _read(path)
    if not still_open:
        return "No hints are left: your code is correct and your tests catch everything."
    due = (each for each in still_open if each.blocks or each.key not in taken)
    ladder = next(due, still_open[0])
    step = taken[ladder.key] = min(taken.get(ladder.key, 0) + 1, len(ladder.steps))
    files.write(path, json.dumps({"format_version": FORMAT_VERSION, "taken": taken}, indent=1))
    more = "\n\nFor more, ask again: bugkata hint" if step < len(ladder.steps) else ""
    return (
        f"Hint {step} of {len(ladder.steps)} for {ladder.topic}\n\n{ladder.steps[step - 1]}{more}"
    )


def _for_bug(each: BugResult, kata: Kata, topic: str) -> Ladder:
    bug = each.bug
    *nudges, position = bug.hints
    rule = "\n".join([_rule(kata, bug.rule), *nudges])
    so_far = f"So far, {MISSES[each.miss or 'not-reached']}."
    witness = [_witness(kata, bug.id, bug.witness)] if bug.witness else []
    return Ladder(f"bug {bug.id}", topic, [wrap(rule), wrap(f"{position}\n{so_far}"), *witness])


def _for_finding(kata: Kata, rule: str, witness: str, name: str) -> list[str]:
    start = next(line for line in witness.splitlines() if not line.startswith("with "))
    start = start.strip().removeprefix("assert ")
    return [
        wrap(_rule(kata, rule)),
        f"Start from this, and check all that the rule promises:\n\n{plain(start)}",
        _witness(kata, name, witness),
    ]


def _rule(kata: Kata, rule: str) -> str:
    return f"Read the rule '{rule}' in SPEC.md: {kata.rules.get(rule, '')}"


def _witness(kata: Kata, name: str, body: str) -> str:
    return (
        f"This test shows it. Add it to your suite:\n\n{plain(kata.test_file(name, body))}".rstrip()
    )


def _read(path: Path) -> dict[str, int]:
    """A missing or damaged file only starts the hints again."""
    try:
        stored = json.loads(files.read_text(path)) if path.exists() else {}
        if stored.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise Problem(f"A later bugkata wrote {path.name}. Upgrade, or delete that file.")
        return {key: max(int(step), 0) for key, step in stored["taken"].items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}
