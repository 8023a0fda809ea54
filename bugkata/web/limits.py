"""The limits of `serve`, and how it says no. docs/lab.md lists them for users."""

FILE_BYTES = 100_000
REQUEST_BYTES = 1_000_000
RUNS_A_MINUTE = 20

LEARNERS = 500
NAME_CHARACTERS = 80

# Wall time for one run, from the moment that it leaves the queue.
LAB_RUN_SECONDS = 120
SOLO_RUN_SECONDS = 600
# A lab's run that takes longer than this gives its turn to the next, and goes on at low priority.
TURN_SECONDS = 3
SLOW_RUNS_A_CORE = 3


class Denied(Exception):
    """A request that is not carried out. The text tells the user why, and what to do."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status
