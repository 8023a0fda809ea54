"""Splitting a suite's recordings into scenarios: runs of calls that can be replayed alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from bugkata.calls.operators import natural
from bugkata.calls.steps import ANY, VARIABLE, Step, assigned, renamed

_MOST_STEPS = 40
_MOST_CHARACTERS = 400
_MOST_STEPS_A_TEST = 500


@dataclass
class SplitRecording:
    """Those of one test."""

    runs: list[list[Step]] = field(default_factory=list)
    is_whole: bool = True
    """No call was left out for its length, or because it could not be written down."""


def split(recordings: Sequence[Sequence[Step]]) -> list[SplitRecording]:
    """Give each test's scenarios. Calls that share an object stay together."""
    runs_by_variable: list[dict[str, list[Step]]] = []
    return [_split_test(steps, runs_by_variable) for steps in recordings]


def _split_test(steps: Sequence[Step], earlier: list[dict[str, list[Step]]]) -> SplitRecording:
    usable = [
        step
        for step in steps[:_MOST_STEPS_A_TEST]
        if not step.code.endswith(ANY) and len(step.code) <= _MOST_CHARACTERS
    ]
    runs: list[list[Step]] = []
    run_of: dict[str, list[Step]] = {}
    for step in filter(_is_worth_replaying, usable):
        borrowed = {}
        for test, name in VARIABLE.findall(step.code):
            if test and int(test) < len(earlier):
                borrowed[f"test{test}.{name}"] = alias = f"{name}_{test}"
                if alias not in run_of:
                    history = _with_suffix(earlier[int(test)].get(name, []), test)
                    run_of |= dict.fromkeys(assigned(each.code for each in history), history)
                    runs.append(history)
        code = natural(renamed(step.code, borrowed))
        run = _join([name for _, name in VARIABLE.findall(code)], run_of, runs)
        run.append(replace(step, code=code))
        run_of |= dict.fromkeys(assigned([code]), run)
    earlier.append(run_of)
    is_whole = len(usable) == len(steps) and all(len(run) <= _MOST_STEPS for run in runs)
    return SplitRecording([run[:_MOST_STEPS] for run in runs if run], is_whole)


def _is_worth_replaying(step: Step) -> bool:
    """A hash differs from run to run, and an operator never shows its NotImplemented."""
    return step.answer != "NotImplemented" and not step.code.endswith(".__hash__()")


def _join(names: list[str], run_of: dict[str, list[Step]], runs: list[list[Step]]) -> list[Step]:
    """Give the one run that holds all these variables, or a new run if none of them has one."""
    used = [run_of[name] for name in names if name in run_of]
    if not used:
        runs.append([])
        return runs[-1]
    for other in used[1:]:
        if other is not used[0]:
            used[0] += other
            run_of |= {name: used[0] for name, run in run_of.items() if run is other}
            other.clear()
    return used[0]


def _with_suffix(run: list[Step], suffix: str) -> list[Step]:
    """Copy an earlier test's calls, with names that cannot clash with those of a later test."""
    run = run[:_MOST_STEPS]
    names = {name: f"{name}_{suffix}" for name in assigned(step.code for step in run)}
    return [replace(step, code=renamed(step.code, names)) for step in run]
