"""Making a kata's recorded calls on variants, in a child process and without pytest.

A replay picks the tests that are worth running, and explains a miss. It decides no verdict.
"""

import importlib
import re
import sys
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from bugkata.calls.player import Player, load
from bugkata.calls.scenarios import OpenAnswers, compiled, readings_of
from bugkata.calls.steps import Step, first_difference
from bugkata.calls.values import flattened
from bugkata.isolate.journal import Journal
from bugkata.isolate.scratch import Scratch
from bugkata.run import surroundings
from bugkata.run.messages import StagedSuite
from bugkata.source.subject import Variant
from bugkata.support import limits

_MOST_HANGS = 3


class Recordings(NamedTuple):
    reference: Variant
    steps: list[list[Step]]
    """The calls made during collection, and then those of each test."""
    path: list[str]
    scenarios: str | None
    """A kata's scenarios.py. With it, states are compared too, and only as the rules ask."""


class Replay(NamedTuple):
    variant: Variant
    numbers: list[int]
    """The recordings to replay on it."""


def replay(journal: Journal, task: tuple[StagedSuite, Scratch, Recordings, list[Replay]]) -> None:
    """For each variant, list the recordings that it answers otherwise."""
    suite, scratch, recordings, replays = task
    surroundings.enter(suite, scratch.root)
    sys.path[:0] = [str(scratch.root / entry) for entry in recordings.path]
    vars(time)["sleep"] = lambda _: None
    libraries = set(sys.modules)

    def import_afresh(variant: Variant) -> ModuleType:
        journal.begin(limits.SUITE_SECONDS)
        scratch.patch(variant.patches)
        for name in sys.modules.keys() - libraries:
            if str(getattr(sys.modules[name], "__file__", "")).startswith(str(scratch.root)):
                del sys.modules[name]
        return flattened(
            [importlib.import_module(module.name) for module in suite.modules.values()]
        )

    steps, differs = recordings.steps, _gives_other_answers
    if recordings.scenarios is not None:
        steps = _with_states(import_afresh(recordings.reference), steps, recordings.scenarios)
        differs = _gives_other_states
    for variant, numbers in replays:
        player = Player(import_afresh(variant), watches_arguments=True)
        journal.add(_differing(player, {number: steps[number] for number in numbers}, differs))


def _differing(
    player: Player, recordings: dict[int, list[Step]], differs: Callable[[Player, list[Step]], bool]
) -> list[int]:
    """After a few hangs, all the rest are taken to differ."""
    found, hangs = [], 0
    for number, steps in recordings.items():
        player.next_test(number)
        is_different = True
        with player.timed(0.1 + len(steps) / 2000) as timer:
            is_different = hangs >= _MOST_HANGS or differs(player, steps)
        hangs += timer.rang
        if is_different or timer.rang:
            found.append(number)
    return found


def _gives_other_answers(player: Player, steps: list[Step]) -> bool:
    return any(
        player.play(step.code) != step.answer or player.changed != step.changed for step in steps
    )


def _gives_other_states(player: Player, steps: list[Step]) -> bool:
    replies = ((player.play(step.code), player.read(step.readings)) for step in steps)
    return bool(first_difference(steps, replies)) or player.has_spoiled_a_list()


def _with_states(
    reference: ModuleType, recordings: list[list[Step]], scenarios: str
) -> list[list[Step]]:
    """Record again on the correct code, with a look at each object that a call may change."""
    supplied: Any = load("scenarios", compiled("scenarios", scenarios))
    open_answers, player = OpenAnswers(supplied), Player(reference)
    readers: set[str] = set()

    def with_state(step: Step) -> Step:
        answer, name = player.play(step.code), re.split(r"\W", step.code, maxsplit=1)[0]
        answer = open_answers.demanded(step.code, answer, player.names.defined)
        method = step.code[len(name) + 1 :].partition("(")[0]
        if name not in player.scope or method in readers:
            return Step(step.code, answer)
        try:
            calls = tuple(supplied.observe(player.scope[name]))
        except Exception:  # It is not an object of the kata's class.
            return Step(step.code, answer)
        readers.update(call.partition("(")[0] for call in calls)
        readings = readings_of(name, calls)
        return Step(step.code, answer, readings, player.read(readings))

    found = []
    for number, steps in enumerate(recordings):
        player.next_test(number)
        found.append(list(map(with_state, steps)))
    return found
