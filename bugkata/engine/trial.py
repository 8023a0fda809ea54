"""A question to the engine, and its answer."""

from typing import NamedTuple

import msgspec

from bugkata.source.edit import Edit


class Trial(NamedTuple):
    """Does the suite fail on the variant that these edits make?"""

    edits: tuple[Edit, ...]
    is_bug: bool = False
    """For a known bug every failing test is wanted, and for a mutant only the first."""


class LastRun(NamedTuple):
    """What an earlier audit saw of a mutant. It guides the shortcut, and decides no verdict."""

    killer: str = ""
    passed: frozenset[str] = frozenset()
    """The tests that passed on it, and have not changed since in anything that they run."""


class TrialResult(msgspec.Struct, frozen=True, array_like=True):
    failing: tuple[str, ...] = ()
    """The keys of the tests that fail and count. `Baseline.name` names them for a user."""
    timed_out: bool = False
    """The first of them used up its time or its steps."""
    agreeing: tuple[str, ...] = ()
    """The wrong tests that pass."""
    in_batch: bool = False
    """It survived a run that it shared with other mutants, one of which could have hidden it."""
    blocked: str = ""
    """What a survivor was stopped from doing, in a test that then failed."""
    inputs: frozenset[str] | None = None
    """What a kill rests on besides the baseline's collection, if that is known."""
