"""What the command asks of its hosts, and what their children report."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import msgspec

from bugkata.calls.steps import Step
from bugkata.isolate.guard import Blocked, Confinement
from bugkata.isolate.journal import Stop
from bugkata.source.subject import Variant
from bugkata.support.limits import KATA, STOPS, Limits

Arc = tuple[int, int]
"""A move from one line to another. A negative line is the entry to a function, or its exit."""

SideEffect = Literal[
    "chance",  # It draws from a generator that it has not seeded.
    "clock",  # It reads a clock, a process id or an address.
    "file",  # It uses a file in its own folders.
    "outside",  # It uses a file or a device outside them.
    "child",  # It starts a process, or connects to something.
    "thread",  # It starts a thread or a process.
    "shared",  # It uses a fixed port or an outside server, which two runs at once would share.
    "private",  # It reads what the code keeps private.
    "tampering",  # It reaches into the interpreter or the runner.
]
"""Something that a test was seen to do. In a user's own project, only `shared` is looked for."""

COLLECTION = ""
"""The key for all that happens before the first test. A test's key is made by `session.keys`."""
SESSION_END = "<end>"
"""The key for all that happens after the last test, when a plugin may still fail the run."""
OTHER_TESTS = "*"

CANNOT_SWAP = Stop("exit", "needs a fresh import")
"""How a fork ends if a swap would not be the same as importing the variant."""

_SPARE_STEPS = 200_000


def function_of(key: str) -> str:
    """Give the part of a test's key that all cases of a parametrized function share."""
    return key.rpartition("#")[0]


class Module(NamedTuple):
    name: str
    """The full name by which it is imported."""
    places: list[str]
    """The staged files that hold it. A learner's folder may have a kata's module in several."""


class StagedSuite(NamedTuple):
    """A copy of a suite, for every host. It holds none of a kata's answers."""

    files: dict[str, bytes]
    targets: list[str]
    """The arguments for pytest."""
    config: str
    modules: dict[str, Module]
    """The code under test, by the name that its file has in the subject."""
    tests: tuple[str, ...] = ()
    """The files that are tests by their names, whatever pytest makes of those."""
    preload: tuple[str, ...] = ()
    """Libraries that are worth importing once for all runs."""
    forbidden: tuple[str, ...] = ()
    """The files and folders that a test may not read."""
    origin: str = ""
    """For a user's own project, the folder that this is a copy of."""
    path: tuple[str, ...] = ()
    """Its folders that go first on sys.path."""
    executables: frozenset[str] = frozenset()
    links: Mapping[str, str] | None = None
    """What is not copied, but shown by a symbolic link."""
    confinement: Confinement | None = None
    notes_inputs: bool = False
    """Each run reports what it uses, so that its verdict can be kept."""
    limits: Limits = KATA

    @property
    def is_kata(self) -> bool:
        """A kata's code is hidden and its tests are watched, since their author may be a cheat."""
        return not self.origin


class Allowance(NamedTuple):
    """What one test may use. A step is a call, or a turn of a `while` loop, in a kata's code."""

    seconds: float
    steps: int

    @classmethod
    def on_a_variant(cls, seconds: float, steps: int, slowest: float) -> "Allowance":
        """Work it out from what the test and the slowest test take on the correct code.

        The slowest counts because a one-off cost, such as an import, can fall to a later test
        when an earlier one fails.
        """
        return cls(round(1 + 20 * seconds + 4 * slowest, 2), _SPARE_STEPS + 20 * steps)

    def shortened(self) -> "Allowance":
        """Give less, where a hang is only looked for, or has been seen already."""
        return Allowance(self.seconds / 2, _SPARE_STEPS // 40 + (self.steps - _SPARE_STEPS) // 4)


class Request(NamedTuple):
    """One run of the suite. Without `only`, it is a plain run."""

    variant: Variant
    left_out: frozenset[str] = frozenset()
    """The tests and files that hang or crash."""
    only: list[str] | None = None
    base: Variant | None = None
    """The correct code, if the suite may be collected on that, and the variant swapped in."""
    allowances: dict[str, Allowance] | None = None
    """The limits on a variant, by test. OTHER_TESTS stands for all that are not named.

    None means that the code is correct. Without any, a test gets the suite's general limits.
    """
    is_hurried: bool = False
    """Shorten the allowances."""
    ignored: frozenset[str] = frozenset()
    """The tests whose failure says nothing about the variant."""
    fail_fast: bool = False
    """End the run when any other test fails."""
    last: str = ""
    """End the run after this test."""
    repeat: bool = False
    """At the end, run the first test that failed again, with and without the swap."""
    known_to_end: frozenset[str] | None = None
    """After several hangs, the tests that have been seen to end. The others get less time."""
    most_stops: int = STOPS
    """End the run after this many tests have hung or crashed."""
    slack: int = 1
    """Multiplies the general time limits."""
    seed: int = 0
    explain: bool = False
    """Give the reasons for failures."""
    keep_output: bool = False
    """Give the start of what each test prints."""
    trace: bool = False
    """Report the lines that each test runs."""
    notes_calls: bool = False
    """If the suite notes its inputs, count the functions that are entered among them."""
    record: bool = False
    """Report each test's calls. That wraps the code's functions, so such a run decides nothing."""
    private: frozenset[str] = frozenset()
    """The attributes whose use a recording reports."""
    distrusts_code: bool = False
    """The code under test is a learner's, and the suite is the kata's."""


class Event(msgspec.Struct, tag=True, array_like=True, gc=False):
    """Something that a child writes into its journal."""


class Began(Event):
    key: str
    id: str


class Outcome(Event):
    key: str
    id: str
    status: Literal["passed", "failed", "skipped", "stopped"] = "passed"
    reason: str = ""
    error: str = ""
    """The failure without its place, to compare with one on other code.

    It is empty if the test asked for a private attribute.
    """
    seconds: float = 0
    steps: int = 0
    timed_out: bool = False
    """It failed by using up its steps or its time."""
    effects: tuple[SideEffect, ...] = ()
    evidence: str = ""
    """What it did that counts as tampering."""
    is_property: bool = False
    """Hypothesis runs it many times."""
    output: str = ""


class Trace(Event):
    """What a test ran, by file."""

    key: str
    arcs: dict[str, list[Arc]]
    shared_arcs: dict[str, list[Arc]]
    """Those that ran in the set-up of a fixture which serves several tests."""
    conditions: list[tuple[str, int]]
    """The conditions that decided a result, each by its file and its number there."""
    is_partial: bool = False
    """Tracing stopped before the test ended."""
    like: str | None = None
    """An earlier test with the same arcs, which are then left out. Most cases have such a test."""


class Recording(Event):
    key: str
    calls: dict[str, list[Step]]
    """By file. Those on a kata are all under its main module's."""
    gaps: dict[str, str]
    """By file, why some of the test's calls were not recorded."""

    @property
    def gap(self) -> str:
        return next(iter(self.gaps.values()), "")

    @property
    def steps(self) -> list[Step]:
        return [step for steps in self.calls.values() for step in steps]


class NotRun(Event):
    """A file or a class that gave no tests, or a test that is deselected."""

    id: str
    status: Literal["broken", "skipped"]
    reason: str


class Refusal(Event):
    """The suite as a whole cannot be run."""

    reason: str


class Collected(Event):
    outcome: Outcome
    path: list[str]
    """The suite's folders that are on sys.path."""
    suspended: list[tuple[str, int]] = []
    """The file and the first line of each generator or coroutine that is alive."""


class Used(Event):
    """An input of the run, as `inputs` names it."""

    name: str


class Confined(Event):
    """The confinement has stopped something, in the test or the file that is under way."""

    blocked: Blocked


class Served(Event):
    """The tests run a server of their own."""

    port: int


class Ended(Event):
    changed_pytest: bool = False
    failed: bool = False
    """No test that counts has failed, and yet pytest's exit status is not 0."""
    repeated: str = ""
    """The first test that failed, if it failed each time that it was run again."""
    passes_without_swap: bool = False
    """In between, that test passed each time with the correct function put back."""
    patches: dict[str, str] = {}
    """By test, a name in a kata's correct code that it replaced and never put back."""
    writers: list[str] = []
    """The tests that left a file in the suite's folder."""


AnyEvent = (
    Began
    | Outcome
    | Trace
    | Recording
    | NotRun
    | Refusal
    | Collected
    | Ended
    | Used
    | Confined
    | Served
)
