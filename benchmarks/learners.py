"""Generated learners' suites, honest and copied. None is a real learner's work.

An honest learner favours short, plain cases, as people do, so that classmates often coincide.
"""

import textwrap
from random import Random
from types import ModuleType
from typing import NamedTuple

from bugkata.kata.manifest import Kata

Test = list[str]
"""Statements on one object, `it`. The first makes it, and the last few only read."""

_READINGS = {
    "move-counter": [f"{name}({side})" for name in ("count", "total") for side in ("", "0", "1")],
    "mancala": [
        *("player_turn()", "player_score(0)", "player_score(1)", "game_over()"),
        *(f"pit_stone_count({player}, {pit})" for player in (0, 1) for pit in range(5)),
    ],
}
_COUNTER_STEPS = {"record(0)": 6, "record(1)": 4, "take_back()": 4, "redo()": 2}
_COUNTER_STEPS |= {"to_end()": 1, "reset()": 1}


class Disguise(NamedTuple):
    """What a copier does. Every copier also renames and reorders all that can be."""

    title: str
    taken: float
    own_tests: int = 0
    other_readings: bool = False


DISGUISES = [
    Disguise("all of it", 1),
    Disguise("all, with other assertions", 1, other_readings=True),
    Disguise("all, and 10 tests of their own", 1, own_tests=10),
    Disguise("half, and 5 tests of their own", 0.5, own_tests=5),
]


def honest(kata: str, rng: Random, size: int | None = None) -> list[Test]:
    make = _counter if kata == "move-counter" else _board
    reads_all = rng.random() < 0.4
    count = rng.randint(10, 25) if size is None else size
    return [[*make(rng), *_readings(kata, rng, reads_all)] for _ in range(count)]


def copy(kata: str, tests: list[Test], disguise: Disguise, rng: Random) -> list[Test]:
    copied = honest(kata, rng, disguise.own_tests)
    for test in rng.sample(tests, round(disguise.taken * len(tests))):
        steps = [line for line in test if line.removeprefix("it.") not in _READINGS[kata]]
        readings = _readings(kata, rng, False) if disguise.other_readings else test[len(steps) :]
        copied.append([*steps, *rng.sample(readings, len(readings))])
    return rng.sample(copied, len(copied))


def as_file(kata: Kata, tests: list[Test], rng: Random) -> str:
    """Write a suite whose expected values are the corrected module's answers."""
    module, name = ModuleType(kata.module), rng.choice(["it", "game", "subject", "mine"])
    exec(kata.fixed, vars(module))
    text = f'"""Generated, and weak on purpose."""\n\nfrom {kata.module} import *\n'
    for number, (start, *calls) in enumerate(tests):
        exec(start, vars(module))
        answers = [(call, eval(call, vars(module))) for call in calls]
        lines = [call if got is None else f"assert {call} == {got!r}" for call, got in answers]
        body = "\n".join([start, *lines]).replace("it.", f"{name}.").replace("it =", f"{name} =")
        text += f"\n\ndef test_{name}_{number}():\n{textwrap.indent(body, '    ')}\n"
    return text


def _readings(kata: str, rng: Random, everything: bool) -> list[str]:
    known = _READINGS[kata]
    return [
        f"it.{call}" for call in (known if everything else rng.sample(known, rng.randint(1, 3)))
    ]


def _counter(rng: Random) -> Test:
    length = rng.choices(range(8), [1, 3, 5, 5, 4, 3, 2, 1])[0]
    steps = rng.choices(list(_COUNTER_STEPS), list(_COUNTER_STEPS.values()), k=length)
    return ["it = MoveCounter()", *(f"it.{step}" for step in steps)]


def _board(rng: Random) -> Test:
    turn, pits, stores = int(rng.random() < 0.3), [rng.choice([4, 4, 4, 0, 1])] * 10, [0, 0]
    pit = rng.choice([0, 0, 1, 2, 3, 4, 4])
    if rng.random() < 0.3:
        return ["it = MancalaBoard()", f"it.move(0, {pit})"]
    pits[5 * turn + pit] = rng.choice([1, 1, 2, 2, 3, 5, 7, 11, 13])
    for _ in range(rng.choice([0, 0, 1, 1, 2, 3, 8])):
        pits[rng.randrange(10)] = rng.choice([0, 0, 0, 1, 1, 2, 3, 5, 6])
    if rng.random() < 0.25:
        stores = [rng.choice([1, 2, 3, 5, 10, 20]) for _ in stores]
    return [f"it = MancalaBoard({turn}, {pits}, {stores})", f"it.move({turn}, {pit})"]
