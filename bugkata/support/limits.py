"""Every limit on a suite or a board. docs/verdicts.md lists them for users."""

MB = 1024 * 1024

SUITE_FILES = 1000
SUITE_BYTES = 10 * MB
TESTS = 5000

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

MEMORY_BYTES = 512 * MB
OUTPUT_BYTES = 10 * MB
PROCESSES = 64
CACHE_BYTES = 50 * MB
SCRATCH_BYTES = 256 * MB

# One learner's part of a course download, litter not counted.
UPLOAD_FILES = 5000
UPLOAD_BYTES = 100 * MB
FOLDER_DEPTH = 30
ZIP_DEPTH = 3


def seconds_on_variant(own: float, slowest: float, is_guess: bool) -> float:
    """Give a test its time on a variant, from the times taken on the correct code.

    The slowest test counts too, because a one-off cost such as an import can fall to a later test
    when an earlier one fails. A guess gets less, since its failure must still be confirmed.
    """
    seconds = 1 + 20 * own + 4 * slowest
    return round(seconds / 2 if is_guess else seconds, 2)


def steps_on_variant(own: int, is_guess: bool) -> int:
    """Give a test its steps on a variant of a kata. A step is a call, or a turn of a `while`."""
    return 5000 + 5 * own if is_guess else 200_000 + 20 * own
