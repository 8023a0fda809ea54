"""Taking chance out of a suite, so that every run and every module sees the same draws."""

import os
import random
import re
from typing import Any

_entropy = random.Random(0)


def seeds_itself(text: str) -> bool:
    return re.search(r"(?<![@\w])seed\(\s*[^)\s]", text) is not None


def replace_entropy() -> None:
    """Feed os.urandom, and every generator that is given no seed, from one that has one."""
    plain_seed = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        plain_seed(self, _entropy.getrandbits(64) if a is None else a, version)

    random.Random.seed = seed  # type: ignore[method-assign]
    vars(random).update(seed=seed.__get__(vars(random)["_inst"]), _urandom=_entropy.randbytes)
    vars(os).update(urandom=_entropy.randbytes)
    reseed("", keep_random=False)


def reseed(name: str, keep_random: bool) -> None:
    """Seed by name, so that a test's draws do not depend on how the tests before it went."""
    _entropy.seed(f"entropy {name}")
    if not keep_random:
        random.seed(name)


def fix_hypothesis(shrink: bool) -> None:
    """Override the settings that would let a verdict vary, whatever a suite asks for."""
    from hypothesis import HealthCheck, Phase, settings
    from hypothesis.internal.conjecture import providers

    # Hypothesis mixes in numbers that it finds in local source, such as the module under test.
    providers._get_local_constants = lambda: providers._local_constants

    allowed = [Phase.explicit, Phase.generate, Phase.target, *([Phase.shrink] if shrink else [])]
    phases, suppressed = (vars(settings)[key].fget for key in ("phases", "suppress_health_check"))
    overrides: dict[str, Any] = {
        "derandomize": lambda _: True,
        "database": lambda _: None,
        "deadline": lambda _: None,
        "report_multiple_bugs": lambda _: False,
        "phases": lambda self: tuple(phase for phase in phases(self) if phase in allowed),
        "suppress_health_check": lambda self: (*suppressed(self), HealthCheck.too_slow),
    }
    for key, read in overrides.items():
        type.__setattr__(settings, key, property(read))
