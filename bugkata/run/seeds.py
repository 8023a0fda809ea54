"""Seeding all chance in a kata's tests, so that every run and every variant sees the same draws."""

import functools
import os
import random
from typing import Any

from bugkata.run.side_effects import SideEffects


class Seeds:
    def __init__(self, effects: SideEffects) -> None:
        self._effects, self._entropy = effects, random.Random(0)
        self._state: object = random.getstate()
        self._suite_seeds_itself = False
        shared, plain_seed = vars(random)["_inst"], random.Random.seed
        self._seed = functools.partial(plain_seed, shared)

        def seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
            if a is None:
                effects.notice("chance")
            elif generator is shared and effects.is_suspect(1):
                self._suite_seeds_itself = True
            plain_seed(generator, self._entropy.getrandbits(64) if a is None else a, version)

        def urandom(size: int) -> bytes:
            effects.notice("chance")
            return self._entropy.randbytes(size)

        random.Random.seed = seed  # type: ignore[method-assign,assignment]
        vars(random).update(seed=seed.__get__(shared), _urandom=urandom)
        vars(os).update(urandom=urandom)

    def begin(self, name: str) -> None:
        """Seed by name, so that a test's draws do not depend on how the tests before it went."""
        self._entropy.seed(f"entropy {name}")
        if not self._suite_seeds_itself:
            self._seed(name)
        self._state = random.getstate()

    def end(self) -> None:
        """Notice any draw from the shared generator, unless the suite has seeded that itself."""
        if not self._suite_seeds_itself and random.getstate() != self._state:
            self._effects.noticed.add("chance")
