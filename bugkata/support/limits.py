"""Every limit on a suite, on code or on pytest's version. docs/verdicts.md lists them for users."""

import re
import sys
from typing import NamedTuple

from bugkata.support.problem import Problem

MB = 1024 * 1024

# pyproject.toml allows the same versions.
_OLDEST_PYTEST = (8, 1)
_FIRST_UNKNOWN_PYTEST = (10, 0)

SUITE_FILES = 1000
SUITE_BYTES = 10 * MB

# Seconds are CPU time plus time spent asleep, so a busy machine does not use them up.
TEST_SECONDS = 5.0
IMPORT_SECONDS = 10.0
SUITE_SECONDS = 60.0
SCENARIO_SECONDS = 0.5

# Past any of these a test's calls are not recorded, so a miss may lack its explanation.
RECORDED_CALLS = 200_000
RECORDED_CHARACTERS = 20 * MB
VALUE_CHARACTERS = 10_000

# One endless helper can hang many tests. After a few, the rest get less time.
STOPS_WITH_FULL_TIME = 3
REDUCED_SECONDS = 1.0
STOPS = 100

# Wall time for one step. Reaching it is an error, never a verdict.
BACKSTOP_SECONDS = 600.0

CACHE_BYTES = 50 * MB
SCRATCH_BYTES = 256 * MB

# One learner's part of a course download, litter not counted.
UPLOAD_FILES = 5000
UPLOAD_BYTES = 100 * MB
FOLDER_DEPTH = 30
ZIP_DEPTH = 3


class Limits(NamedTuple):
    """What a suite may use on correct code."""

    tests: int = 5000
    test_seconds: float = TEST_SECONDS
    import_seconds: float = IMPORT_SECONDS
    suite_seconds: float = SUITE_SECONDS
    memory_bytes: int = 512 * MB
    output_bytes: int = 100 * MB
    """For what one test prints, and for each file that it writes."""
    processes: int = 200


KATA = Limits()
PROJECT = Limits(
    tests=1_000_000,
    test_seconds=120,
    import_seconds=120,
    suite_seconds=3600,
    memory_bytes=4096 * MB,
    output_bytes=4096 * MB,
    processes=2000,
)


def require_known_pytest() -> None:
    from _pytest import __version__  # Unlike pytest itself, this is quick to import.

    numbers = tuple(map(int, re.findall(r"\d+", __version__)[:2]))
    if not _OLDEST_PYTEST <= numbers < _FIRST_UNKNOWN_PYTEST:
        raise Problem(
            f"bugkata works with pytest 8.1 to 9, and this Python has {__version__}. Change that "
            f'with: {sys.executable} -m pip install "pytest>=8.1,<10"'
        )
