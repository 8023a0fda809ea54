"""Usage: python impatient.py ARGUMENTS, with the seconds that a test may take in TEST_SECONDS.

This is bugkata with another time limit, so that a test of a hang need not sit out the real one.
A lab's marks keep the usual priority, so that a busy machine does not starve them. A worker
process imports this file too, and so has the same settings.
"""

import os

from bugkata.__main__ import main
from bugkata.isolate import worker
from bugkata.support import limits

seconds = float(os.environ["TEST_SECONDS"])
limits.KATA = limits.KATA._replace(test_seconds=seconds, import_seconds=2 * seconds)
worker.LOW_PRIORITY = 0

if __name__ == "__main__":
    main()
