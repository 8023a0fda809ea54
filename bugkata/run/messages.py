"""What the command asks of its hosts, and what their children report."""

from typing import Literal, NamedTuple

import msgspec

from bugkata.calls.steps import Cues, Step
from bugkata.support import limits

Sense = Literal[
    "chance",  # It draws from a generator that it has not seeded.
    "clock",  # It reads a clock, a process id or an address.
    "outside",  # It uses a file or a device outside its own folder.
    "child",  # It starts a process, or connects to something.
    "thread",  # It starts a thread or a process.
    "shared",  # It changes something that another test can see.
    "private",  # It reads what the module keeps private.
    "signature",  # It reads the defaults of one of the module's functions.
    "tampering",  # It reaches into the interpreter or the runner.
]
"""Something that a test was seen to do, besides calling the module."""

COLLECTION = ""
"""The key under which all that happens before the first test is recorded."""
CODE_FILE = "module.code"
HIDDEN_NAME = r"_[0-9a-f]{8}"
SET_PARAMETERS = "__set_parameters__"
"""An amendment calls this with a function's line, and with another that has the new parameters."""


class StagedSuite(NamedTuple):
    """A copy of a suite, for every host. It holds none of the kata's answers."""

    files: dict[str, bytes]
    tests: list[str]
    """The files that are tests by their names."""
    targets: list[str]
    """The arguments for pytest."""
    config: str
    module: str
    """The module's full name. `stand_ins` are the files whose import gives it too."""
    stand_ins: list[str]
    forbidden: list[str]
    """The files and folders that a test may not read."""
    preload: list[str]
    """Libraries that are worth importing once for all runs."""
    own_code: bool = False
    """The module is the user's own, so nothing is hidden and their pytest plugins are loaded."""
    recorded: bool = True
    """If not, the module's functions are not wrapped, and no call is counted."""


class Allowance(NamedTuple):
    seconds: float
    calls: int
    usual_calls: int
    """How many it makes on the corrected module."""


class Request(NamedTuple):
    """One run of the suite. A test is named by its key: see `session.keys`."""

    code: bytes
    """The module, compiled and marshalled."""
    left_out: frozenset[str] = frozenset()
    """Tests and files that hang or crash."""
    only: list[str] | None = None
    base: bytes | None = None
    """A module on which the suite may be collected once, since `code` can be swapped in."""
    with_others: bool = False
    """It may share a process with other requests, since its tests leave nothing behind."""
    allowances: dict[str, Allowance] | None = None
    """The limits on a faulty module. A run on a correct module has none."""
    stop_on: frozenset[str] = frozenset()
    """End the run when one of these fails."""
    trusted: frozenset[str] | None = None
    """After several hangs, the tests that have been seen to end. The others get less time."""
    most_stops: int = limits.STOPS
    """End the run after this many tests have hung or crashed."""
    slack: int = 1
    """Multiplies the time limits on a correct module."""
    seed: int = 0
    explain: bool = False
    """Give the reasons for failures."""
    record: Literal["count", "digest", "all"] = "count"
    """With "all", every call and every line is reported."""
    script: dict[str, Cues] | None = None
    """Another module's answers, by test, which the tests get in place of this one's."""


class Replay(NamedTuple):
    """What to replay on one variant."""

    code: bytes
    recordings: list[int]
    to_the_end: bool
    """Go on after the first recording that differs."""
    swaps: bool
    """It can be swapped into the loaded reference."""


class ReplayRequest(NamedTuple):
    reference: bytes
    recordings: list[list[Step]]
    """The calls made during collection, and then those of each test."""
    path: list[str]
    variants: list[Replay]
    scenarios: str | None = None
    """A kata's scenarios.py. With it, states are compared too, and only as the rules ask."""


class Event(msgspec.Struct, tag=True, array_like=True, gc=False):
    pass


class Began(Event):
    key: str
    id: str


class Outcome(Event):
    key: str
    id: str
    status: Literal["passed", "failed", "skipped", "stopped"] = "passed"
    reason: str = ""
    error: str = ""
    """The failure without its place and its wording, to compare with one on another module.

    It is empty if the test asked for something private.
    """
    seconds: float = 0
    calls: int = 0
    cut: bool = False
    """It failed by using up its calls, or its time."""
    asked: int = 0
    """A digest of its calls."""
    answered: int = 0
    """A digest of its calls and their answers."""
    gap: str = ""
    """Why some of its calls were not recorded."""
    senses: tuple[Sense, ...] = ()
    evidence: str = ""
    """What it did that counts as tampering."""


class Recording(Event):
    key: str
    steps: list[Step]
    arcs: list[tuple[int, int]]
    """The moves from line to line, as coverage.py counts them."""
    fixture_arcs: list[tuple[int, int]]
    """Those made for the whole suite: on import, or in a fixture that serves several tests."""
    import_arcs: list[tuple[int, int]]
    """Those made on import alone."""


class Unrun(Event):
    """A file or a class that gave no tests."""

    id: str
    status: Literal["broken", "skipped"]
    reason: str


class Refused(Event):
    """The suite as a whole cannot be run."""

    reason: str


class Collected(Event):
    path: list[str]
    """The suite's folders that are on sys.path."""
    collection: Outcome


class Ended(Event):
    imported: bool
    """Something imported the module."""
    shared: bool
    """The tests that ran have changed something that the others could see."""


AnyEvent = Began | Outcome | Recording | Unrun | Refused | Collected | Ended


class Replayed(msgspec.Struct, array_like=True):
    """How a variant answered the recordings, which are named by their numbers."""

    different: list[int] = []
    doubtful: list[int] = []
    """Their answers were the same, but the variant did something that answers do not show."""
    everything: bool = False
    """The variant may differ in any test: it has other names or constants, or keeps state."""
    hangs: bool = False
