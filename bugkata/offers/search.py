"""Searching for a test that kills each surviving mutant. searcher.py does the work, in children."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec.structs import replace

from bugkata.calls.operators import natural
from bugkata.calls.steps import ANY, VARIABLE, Step, assigned, renamed
from bugkata.isolate.guard import Confinement
from bugkata.isolate.pool import Pool, caller
from bugkata.run.messages import COLLECTION
from bugkata.source.code import Function, SourceFile
from bugkata.source.edit import Edit

if TYPE_CHECKING:
    from bugkata.engine.baseline import Baseline

_MOST_STEPS = 40
_MOST_CHARACTERS = 400
_MOST_STEPS_A_TEST = 500


class SearchedModule(NamedTuple):
    name: str
    file: str
    """Its path from the project's root."""
    source: str
    recordings: list[list[Step]]
    """The calls made while the tests were collected, and then those of each test."""
    incomplete: frozenset[int] = frozenset()
    """The recordings that lack a call."""
    is_importable: bool = True
    """If not, a test must load it by its path."""


class SearchedProject(NamedTuple):
    files: dict[str, bytes]
    import_path: list[str]
    """Folders of the project, from its root."""
    modules: list[SearchedModule]
    links: Mapping[str, str] | None = None
    confinement: Confinement | None = None


class Survivor(NamedTuple):
    module: int
    edit: Edit
    tests: frozenset[int]
    """The recordings of the tests that run the edited code."""


class SearchResult(msgspec.Struct):
    differs: bool | None = None
    """Whether the suite's own calls give another result or state. None if that is not known."""
    test: str | None = None
    """A whole test file."""
    is_distinct: bool = False
    """Some call goes otherwise on the survivor, though it may be unfit for a test."""
    unreplayed: list[int] | None = None
    """The recordings that run the edited code, and that do not replay as they went."""
    replayed_lines: frozenset[int] = frozenset()
    """The lines of its function that the other recordings ran, on it and on the module alike."""


def recordings_that_run(baseline: "Baseline", edit: Edit) -> frozenset[int]:
    """Number the tests that reach an edit, as the search does: the collection is 0."""
    return frozenset(1 + baseline.positions[key] for key in tests_that_run(baseline, edit))


def tests_that_run(baseline: "Baseline", edit: Edit) -> set[str]:
    """Give the valid tests that run an edit's code. If that runs on import, give them all."""
    lines = baseline.subject.file(edit.file).reach_of(edit)
    collection = baseline.traces.get(COLLECTION)
    on_import = {line for _, line in collection.arcs.get(edit.file, ())} if collection else set()
    if not lines or not lines.isdisjoint(on_import):
        return baseline.valid
    return baseline.reaching(edit.file, lines) & baseline.valid


def find(pool: Pool, project: SearchedProject, survivors: Sequence[Survivor]) -> list[SearchResult]:
    """Give a finding for each survivor. It is empty if the search in its function crashes."""
    sources = [SourceFile(module.source) for module in project.modules]
    numbers: dict[object, list[int]] = {}
    for number, survivor in enumerate(survivors):
        function = function_of(survivor.edit, sources[survivor.module])
        numbers.setdefault((survivor.module, function), []).append(number)
    groups = [[survivors[number] for number in group] for group in numbers.values()]
    answers = pool.spread(
        caller("bugkata.offers.searcher:search"), project, groups, list[SearchResult]
    )
    found: dict[int, SearchResult] = {}
    for group, findings in zip(numbers.values(), answers, strict=False):
        found.update(zip(group, findings or [], strict=False))
    return [found.get(number, SearchResult()) for number in range(len(survivors))]


def function_of(edit: Edit, source: SourceFile) -> Function | None:
    """Find the function or method that an edit changes, in its body or in its signature."""
    first, last = edit.line(source.text), source.lines_between(edit.start, edit.end)[-1]
    function = source.definition_at(first)
    is_within = function and function.node.lineno <= first and last in function.lines
    return function if is_within else None


@dataclass
class SplitRecording:
    """One test's recording, as scenarios: runs of calls that can be replayed alone."""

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
                    run_of |= dict.fromkeys(assigned(made.code for made in history), history)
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
