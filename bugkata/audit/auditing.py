"""Auditing a project: which changes to its code the tests notice, and why they miss the rest."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import NamedTuple

from bugkata.audit import witnesses
from bugkata.audit.keeping import KeptResults
from bugkata.audit.starting import take_baseline
from bugkata.engine import asserted
from bugkata.engine.baseline import Baseline, Verdict
from bugkata.engine.coverage import Coverage, measure
from bugkata.engine.explaining import Miss
from bugkata.engine.pipeline import judge
from bugkata.engine.trial import Trial, TrialResult
from bugkata.grade.grading import Announcer, quietly
from bugkata.isolate.pool import Pool, Ticker
from bugkata.source.edit import Edit
from bugkata.source.subject import Subject
from bugkata.suite.project import Project
from bugkata.support.terminal import count

_SANDBOXED = "The tests ran under bubblewrap, which let them change only a copy of the project."
_GUARDED = (
    "There is no working bubblewrap here. Python refused the tests any change outside a copy of "
    "the project, but that does not hold for C libraries or child processes."
)
_SECONDS_BETWEEN_SAVES = 10


@dataclass
class JudgedMutant:
    edit: Edit
    line: int
    killed_by: str | None = None
    """The first test that was seen to fail on it."""
    timed_out: bool = False
    miss: Miss | None = None
    witness: str | None = None


@dataclass
class Audit:
    project: Project
    tests: list[Verdict]
    coverage: dict[str, Coverage]
    mutants: list[JudgedMutant]
    states: dict[str, dict[int, asserted.State]]
    warnings: list[str] = field(default_factory=list)
    interrupted: bool = False
    """If so, the mutants that were not judged yet are left out."""
    confinement: str = ""


class _Findings(NamedTuple):
    tests: list[Verdict]
    coverage: dict[str, Coverage]
    mutants: list[JudgedMutant]
    warnings: list[str]


def audit(
    pool: Pool, project: Project, edits: Sequence[Edit], announce: Announcer = quietly
) -> Audit:
    """Judge some edits. What an earlier audit found is reused, if nothing has changed since."""
    store, interrupted = KeptResults(project, is_sandboxed=bool(pool.sandbox)), False
    findings = store.findings(edits, _Findings)
    if findings is None:
        findings, interrupted = _find(pool, project, edits, store, announce)
        if not interrupted:
            store.keep_findings(edits, findings)
    tests, coverage, mutants, warnings = findings
    states = {}
    for file in project.sources:
        own = [each for each in mutants if each.edit.file == file]
        unnoticed = [each.line for each in own if not each.killed_by]
        states[file] = asserted.states(coverage[file], [each.line for each in own], unnoticed)
    confinement = _SANDBOXED if pool.sandbox else _GUARDED
    return Audit(project, tests, coverage, mutants, states, warnings, interrupted, confinement)


def _find(
    pool: Pool, project: Project, edits: Sequence[Edit], store: KeptResults, announce: Announcer
) -> tuple[_Findings, bool]:
    """Also tell whether the user has interrupted the work."""
    announce("Running the tests")
    subject = Subject(project.sources)
    baseline = take_baseline(pool, project, subject, edits)
    trials = [Trial((edit,)) for edit in edits if subject.compiles(edit)]
    results, interrupted = store.results(baseline), False
    try:
        tick = _saving(announce("Trying the mutants"), lambda: store.keep_results(results))
        baseline = judge(baseline, trials, results, tick)
    except KeyboardInterrupt:
        interrupted = True
    finally:
        store.keep_results(results)

    ids = {key: baseline.verdicts[key].id for key in baseline.tests if key in baseline.valid}
    coverage = {
        file: measure(file, source, baseline.traces, ids)
        for file, source in project.sources.items()
    }
    mutants = [_mutant(baseline, t.edits[0], results[t], coverage) for t in trials if t in results]
    mutants.sort(key=lambda each: (each.edit.file, each.line))
    survivors = [each for each in mutants if not each.killed_by]
    warnings = _warnings(baseline)
    if survivors and not interrupted:
        interrupted = True
        with contextlib.suppress(KeyboardInterrupt):
            tick = announce("Looking for tests that kill the survivors")
            warnings += witnesses.explain(baseline, project, survivors, tick)
            interrupted = False
    if interrupted:
        pool.terminate()
    return _Findings(baseline.listed_tests(), coverage, mutants, warnings), interrupted


def _saving(tick: Ticker, save: Callable[[], None]) -> Ticker:
    """Save now and then as progress is shown, so that even a kill loses little."""
    saved = monotonic()

    def tick_and_save(done: int, total: int) -> None:
        nonlocal saved
        tick(done, total)
        if monotonic() - saved > _SECONDS_BETWEEN_SAVES:
            save()
            saved = monotonic()

    return tick_and_save


def _mutant(
    baseline: Baseline, edit: Edit, result: TrialResult, coverage: dict[str, Coverage]
) -> JudgedMutant:
    """Until its calls are compared, it is not known why a survivor that is reached survives."""
    source_map, covered = baseline.subject.map(edit.file), coverage[edit.file]
    line = edit.line(baseline.subject.files[edit.file])
    if result.failing:
        return JudgedMutant(edit, line, baseline.verdicts[result.failing[0]].id, result.timed_out)
    statements = set(map(covered.statement_at, source_map.reach_of(edit) or {line}))
    counted = statements & covered.statements  # The others are exempt from coverage.
    is_reached = not counted or not counted.isdisjoint(covered.run_by)
    return JudgedMutant(edit, line, miss="unknown" if is_reached else "not-reached")


def _warnings(baseline: Baseline) -> list[str]:
    untraced = [baseline.verdicts[key].id for key in baseline.tests if key in baseline.untraced]
    if not untraced:
        return []
    return [
        f"Coverage may be too low, because {count(len(untraced), 'test')} could not be traced "
        f"in full, such as {untraced[0]}. Kills are counted all the same."
    ]
