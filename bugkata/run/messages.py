"""What the command and its hosts say to each other, as one line of JSON each.

JSON rather than pickle, because a host has run untrusted code.
"""

from typing import Literal, NotRequired, TypedDict


class Setting(TypedDict):
    """A staged suite, and what a host needs to know of the kata."""

    files: dict[str, str]
    """Each file's bytes, as Latin-1 text, by its path."""
    tests: list[str]
    options: dict[str, str]
    pythonpath: list[str]
    module: str
    subject: str
    scenarios: str
    answers: list[str]


class Request(TypedDict):
    """One run of the suite. A test is named by its key: see `session.keys`."""

    source: str
    left_out: list[str]
    """Tests and files that hang or crash on a correct module."""
    seconds: NotRequired[dict[str, float]]
    """Time limits by test, for a faulty module."""
    stop_on: NotRequired[list[str]]
    """End the run when one of these fails."""
    trusted: NotRequired[list[str]]
    """After several hangs, the tests that have been seen to end. The others get less time."""
    seed: NotRequired[int]
    explain: NotRequired[bool]
    trace: NotRequired[bool]
    hide: NotRequired[bool]
    """Make a test fail if it looks at an object's attributes as a whole."""
    spy: NotRequired[bool]
    share: NotRequired["Proof"]


class Proof(TypedDict):
    """What one shared collection must reproduce before it stands in for fresh ones."""

    source: str
    statuses: dict[str, str]


class Outcome(TypedDict):
    id: str
    status: Literal["passed", "failed", "skipped", "stopped"]
    reason: str
    seconds: float
    seen: NotRequired[str]
    """A digest of all that the module did during the test."""


class Trace(TypedDict):
    statements: list[int]
    branches: list[list[int]]
    lines: dict[str, list[int]]
    """The lines run by each test, and under "" by imports and shared fixtures."""
    arcs: dict[str, list[list[int]]]


class Run(TypedDict):
    tests: dict[str, Outcome]
    broken: dict[str, str]
    """Why a file gave no tests. Under "" is what kept the whole suite from starting."""
    stopped: list[str]
    trace: NotRequired[Trace]
    seen: NotRequired[str]


def function_of(key: str) -> str:
    return key.rpartition("#")[0]


def file_of(key: str) -> str:
    return key.partition("::")[0]


def statuses(run: Run) -> dict[str, str]:
    return {key: outcome["status"] for key, outcome in run["tests"].items()}
