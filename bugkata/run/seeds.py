"""Seeding all chance in a kata's tests, so that every run and every variant sees the same draws."""

import functools
import os
import random
from typing import Any

from bugkata.run.side_effects import SideEffects


class Seeds:
    def __init__(self, effects: SideEffects) -> None:
        self._effects, self._name = effects, ""
        self._entropy, self._entropy_name = random.Random(0), ""
        self._state: object = None
        self._suite_seeds_itself = False
        shared, plain_seed = vars(random)["_inst"], random.Random.seed
        self._seed = functools.partial(plain_seed, shared)

        def entropy() -> random.Random:
            if self._entropy_name != self._name:  # Few tests need it, so it is seeded late.
                self._entropy_name = self._name
                plain_seed(self._entropy, f"entropy {self._name}")
            return self._entropy

        def seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
            if a is None:
                effects.notice("chance")
            elif generator is shared and effects.is_suspect(1):
                self._suite_seeds_itself = True
            plain_seed(generator, entropy().getrandbits(64) if a is None else a, version)

        def urandom(size: int) -> bytes:
            effects.notice("chance")
            return entropy().randbytes(size)

        random.Random.seed = seed  # type: ignore[method-assign,assignment]
        vars(random).update(seed=seed.__get__(shared), _urandom=urandom)
        vars(os).update(urandom=urandom)

    def begin(self, name: str, notice_draws: bool = True) -> None:
        """Seed by name, so that a test's draws do not depend on how the tests before it went."""
        self._name, self._entropy_name = name, ""
        if not self._suite_seeds_itself:
            self._seed(name)
        self._state = random.getstate() if notice_draws else None

    def end(self) -> None:
        """Notice any draw from the shared generator, unless the suite has seeded that itself."""
        if self._state and not self._suite_seeds_itself and random.getstate() != self._state:
            self._effects.noticed.add("chance")
