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

# Past any of these a test is not recorded, and so runs on every variant.
RECORDED_CALLS = 200_000
RECORDED_CHARACTERS = 20 * MB
VALUE_CHARACTERS = 10_000

# One endless helper can hang many tests. After a few, the rest get less time.
PATIENT_STOPS = 3
IMPATIENT_SECONDS = 1.0
STOPS = 100

# Wall time for one step. Reaching it is an error, never a verdict.
BACKSTOP_SECONDS = 600.0

MEMORY_BYTES = 512 * MB
OUTPUT_BYTES = 10 * MB
PROCESSES = 64
SCRATCH_BYTES = 256 * MB

# One learner's part of a course download, litter not counted.
UPLOAD_FILES = 5000
UPLOAD_BYTES = 100 * MB
FOLDER_DEPTH = 30
ZIP_DEPTH = 3


def on_variant(own: float, slowest: float) -> float:
    """Give a test its time on a faulty module, from the times taken on the corrected one.

    The slowest test counts too, because a one-off cost such as an import can
    fall to a later test when an earlier one fails.
    """
    return 0.5 + 10 * own + 2 * slowest


def calls_on_variant(own: int, patient: bool) -> int:
    """Give a test its number of calls on a faulty module, from those on the corrected one.

    The small number only finds suspects. A catch must run past the large one.
    """
    return 50_000 + 20 * own if patient else 1000 + 5 * own
