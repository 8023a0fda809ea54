"""The verdicts of an audit: the baseline, then which mutants the tests notice."""

import contextlib
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from time import monotonic

from bugkata.audit import confinement, offering, patches, reverts
from bugkata.audit.cache import Cache, Explanation
from bugkata.engine import asserted
from bugkata.engine.baseline import Baseline, Verdict
from bugkata.engine.coverage import Coverage, measure
from bugkata.engine.judge import judge
from bugkata.engine.misses import Miss
from bugkata.engine.trial import Trial, TrialResult
from bugkata.engine.validity import establish
from bugkata.grade.grading import Announcer, quietly
from bugkata.isolate.pool import Pool, Ticker
from bugkata.run.messages import Request, StagedSuite
from bugkata.run.runner import Runner
from bugkata.source.code import SourceFile
from bugkata.source.edit import Edit
from bugkata.source.subject import Subject
from bugkata.suite.project import Project
from bugkata.suite.staging import Suite
from bugkata.support.problem import Problem
from bugkata.support.terminal import count

_SECONDS_BETWEEN_SAVES = 10
_FAILURES_SHOWN = 3


@dataclass
class JudgedMutant:
    edit: Edit
    line: int
    killed_by: str | None = None
    """The first test that was seen to fail on it."""
    timed_out: bool = False
    miss: Miss | None = None
    witness: str | None = None
    is_distinct: bool = False
    """Some call was seen to go otherwise on it, even if that makes no test."""
    caught_by: list[str] = field(default_factory=list)
    """For a patch, every test that fails."""
    reused: bool = False
    """Its verdict is from an earlier audit."""
    is_explained: bool = False
    """Its `miss` and its `witness` are from an earlier audit."""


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
    refactorings: list[Edit] = field(default_factory=list)
    """The reverts that are no mutants, because the old and the new function act alike."""
    refused: dict[str, str] = field(default_factory=dict)
    """By name, why each of some patches could not be tried."""


def audit(
    pool: Pool,
    project: Project,
    edits: Sequence[Edit],
    announce: Announcer = quietly,
    fails_the_gate: Callable[[Edit], bool] = lambda _: False,
    *,
    files: Collection[str] = (),
    allow: Collection[str] = (),
    uses_cache: bool = True,
) -> Audit:
    """Judge some edits, and measure the coverage of some `files`, or else of all.

    A mutant that `fails_the_gate` if it survives shares no run, since two mutants can cancel.
    """
    announce("Running the tests")
    subject = Subject(project.sources)
    first = baseline = take_baseline(pool, project, subject, edits, allow, uses_cache)
    coverage = _coverage(baseline, files or project.sources)
    refused = patches.unimportable(baseline, [edit for edit in edits if edit.origin == "patch"])
    edits = [edit for edit in edits if edit.name not in refused and subject.compiles(edit)]
    trials = list(map(offering.as_trial, edits))
    cache = Cache(project, baseline, uses_cache)

    def may_batch(trial: Trial) -> bool:
        return not fails_the_gate(trial.edits[0])

    reused = {t: r for t, r in cache.results(trials).items() if not r.in_batch or may_batch(t)}
    results, interrupted = dict(reused), False
    try:
        tick = _saving(announce("Trying the mutants"), lambda: cache.keep(results))
        baseline = judge(baseline, trials, results, tick, may_batch, cache.last_runs(trials))
    except KeyboardInterrupt:
        interrupted = True
    finally:
        cache.keep(results)
    if baseline.valid != first.valid:
        coverage = _coverage(baseline, coverage)

    judged = {
        t: _mutant(baseline, t.edits[0], results[t], coverage) for t in trials if t in results
    }
    for trial, mutant in judged.items():
        mutant.reused = results[trial] is reused.get(trial)
    survivors = {trial: mutant for trial, mutant in judged.items() if not mutant.killed_by}
    warnings = _untraced(baseline) + _stopped(baseline) + _blocked(project, survivors, results)
    if survivors and not interrupted:
        interrupted = True
        with contextlib.suppress(KeyboardInterrupt):
            tick = announce("Looking for tests that kill the survivors")
            _recall_explanations(survivors, cache)
            warnings += offering.explain(baseline, project, list(survivors.values()), tick)
            found = {t: Explanation(m.miss, m.witness, m.is_distinct) for t, m in survivors.items()}
            cache.keep(results, found)
            interrupted = False
    if interrupted:
        pool.terminate()

    refactorings = [mutant.edit for mutant in judged.values() if _is_a_refactoring(mutant, project)]
    mutants = [mutant for mutant in judged.values() if mutant.edit not in refactorings]
    mutants.sort(key=lambda mutant: (mutant.edit.file, mutant.line))
    unjudged = [trial.edits[0] for trial in trials if trial not in results]
    states = {file: _states(project, file, coverage[file], mutants, unjudged) for file in coverage}
    tests, how = baseline.listed_tests(), confinement.sentence(baseline.suite.staged)
    return Audit(
        project, tests, coverage, mutants, states, warnings, interrupted, how, refactorings, refused
    )


def _coverage(baseline: Baseline, files: Iterable[str]) -> dict[str, Coverage]:
    ids = {key: baseline.verdicts[key].id for key in baseline.tests if key in baseline.valid}
    return {
        file: measure(file, baseline.subject.files[file], baseline.traces, ids) for file in files
    }


def _recall_explanations(survivors: Mapping[Trial, JudgedMutant], cache: Cache) -> None:
    """That of a revert decides whether it is a gap, so it holds only as long as its verdict."""
    for trial, kept in cache.explanations(survivors).items():
        survivor = survivors[trial]
        if survivor.reused or survivor.edit.origin != "revert":
            survivor.miss, survivor.witness, survivor.is_explained = kept.miss, kept.witness, True
            survivor.is_distinct = kept.is_distinct


def _states(
    project: Project,
    file: str,
    coverage: Coverage,
    mutants: list[JudgedMutant],
    unjudged: list[Edit],
) -> dict[int, asserted.State]:
    in_doubt = {edit.line(project.sources[file]) for edit in unjudged if edit.file == file}
    own = [m for m in mutants if m.edit.file == file and m.line not in in_doubt]
    unnoticed = [mutant.line for mutant in own if not mutant.killed_by]
    return asserted.states(coverage, [mutant.line for mutant in own], unnoticed)


def _is_a_refactoring(mutant: JudgedMutant, project: Project) -> bool:
    """Tell an undone function whose calls were replayed and varied, and never went otherwise."""
    differs = mutant.is_distinct or mutant.witness
    if mutant.edit.origin != "revert" or mutant.miss != "not-triggered" or differs:
        return False
    return reverts.undone_by(mutant.edit, SourceFile(project.sources[mutant.edit.file])).is_function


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
    line = edit.line(baseline.subject.files[edit.file])
    if result.failing:
        tests = list(map(baseline.name, result.failing))
        caught_by = tests if edit.origin == "patch" else []
        return JudgedMutant(edit, line, tests[0], result.timed_out, caught_by=caught_by)
    is_reached = any(
        _is_reached(part, baseline.subject.file(part.file), coverage[part.file])
        for part in edit.parts
    )
    return JudgedMutant(edit, line, miss="unknown" if is_reached else "not-reached")


def _is_reached(edit: Edit, source: SourceFile, coverage: Coverage) -> bool:
    if edit.origin == "patch":  # Its edit spans all that lies between its hunks.
        lines = source.guarding_lines(edit.apply(source.text))
    else:
        lines = source.reach_of(edit) or {edit.line(source.text)}
    # The other statements are exempt from coverage.
    counted = set(map(coverage.statement_at, lines)) & coverage.statements
    return not counted or not counted.isdisjoint(coverage.run_by)


def _stopped(baseline: Baseline) -> list[str]:
    if not baseline.left_out:
        return []
    return [
        "Some tests are left out because they crashed or met a limit. To allow them more, "
        "set test_seconds, import_seconds, memory_mb, output_mb or processes under [tool.bugkata]."
    ]


def _untraced(baseline: Baseline) -> list[str]:
    untraced = [baseline.verdicts[key].id for key in baseline.tests if key in baseline.untraced]
    if not untraced:
        return []
    return [
        f"Coverage may be too low, because {count(len(untraced), 'test')} could not be traced "
        f"in full, such as {untraced[0]}. Kills are counted all the same."
    ]


def _blocked(
    project: Project, survivors: Mapping[Trial, JudgedMutant], results: Mapping[Trial, TrialResult]
) -> list[str]:
    return [
        f"Only the confinement stopped {project.shown(mutant.edit.file)}::{mutant.edit.name}, on "
        f"line {mutant.line}, so it counts as a survivor. With it, a test {results[trial].blocked}."
        for trial, mutant in survivors.items()
        if results[trial].blocked
    ]


def take_baseline(
    pool: Pool,
    project: Project,
    subject: Subject,
    edits: Sequence[Edit],
    allow: Collection[str] = (),
    notes_inputs: bool = False,
) -> Baseline:
    """Run the tests as pytest would. If they cannot import the code, put it on sys.path."""

    def run_tests(staged: StagedSuite) -> Baseline:
        staged = confinement.with_own_ports(pool, staged)._replace(notes_inputs=notes_inputs)
        return establish(pool, replace(project.suite, staged=staged), subject)

    staged = confinement.confined(pool, project.suite.staged, allow)
    baseline = run_tests(staged)
    is_broken = baseline.reference.refusal or not baseline.valid or _broken_files(baseline)
    if is_broken and not {*staged.path, "."}.issuperset(project.import_folders):
        helped = run_tests(staged._replace(path=project.import_folders))
        if len(helped.valid) > len(baseline.valid) or not baseline.valid:
            baseline = helped
    if edits:  # The tests of an earlier commit are taken as far as they run.
        confinement.require_reach(baseline)
    _require_tests(baseline, project)
    _require_a_call(baseline, project, edits)
    return baseline


def _broken_files(baseline: Baseline) -> bool:
    return any(unrun.status == "broken" for unrun in baseline.reference.unrun.values())


def _require_tests(baseline: Baseline, project: Project) -> None:
    """Refuse a suite that can tell nothing about the code."""
    if baseline.valid and baseline.runs_the_subject:
        return
    path, failures = project.path, _failures(baseline)
    name = next(iter(baseline.suite.staged.modules.values())).name
    if len(project.sources) == 1:
        _require_import(baseline.runner.pool, baseline.suite, project, name)
    if refusal := baseline.reference.refusal:
        raise Problem(f"pytest cannot run the tests. Correct this first.\n{refusal}")
    if baseline.valid:
        advice = f"Name the tests that do, or start one with `import {name}`."
        raise Problem("\n".join([f"The tests never import {project.title}. {advice}", *failures]))
    if failures:
        cause = f"No test passes, so none can notice a change to {project.title}."
        raise Problem("\n".join([f"{cause} Correct these first.", *failures]))
    if baseline.tests:
        raise Problem("Every test is skipped. Run `pytest -rs` to see why, and enable some.")
    raise Problem(
        "pytest finds no tests. A test is a function named like test_total, in a file "
        f"named like test_{name.rpartition('.')[2]}.py. Write one, or name your tests: "
        f"bugkata audit {path} TESTS"
    )


def _require_import(pool: Pool, suite: Suite, project: Project, name: str) -> None:
    """Import a module with no test and no conftest.py, to see whether the trouble is its own."""
    staged, probe = suite.staged, "test_bugkata_import.py"
    files = {file: data for file, data in staged.files.items() if not file.endswith("conftest.py")}
    files[probe] = f"__import__({name!r})\n".encode()
    alone = staged._replace(files=files, targets=[probe], path=project.import_folders)
    [run] = Runner(pool, alone).run([Request(Subject({}).reference, explain=True)])
    if broken := run.unrun.get(probe):
        [file], cause = project.sources, broken.reason.rpartition("\n")[2]
        raise Problem(
            f"{project.shown(file)} cannot be imported: {cause}\nCorrect that first. If a library "
            f"is missing, install it for the Python that runs bugkata: {sys.executable}"
        )


def _require_a_call(baseline: Baseline, project: Project, edits: Sequence[Edit]) -> None:
    subject = baseline.subject
    if baseline.untraced or not edits or not all(map(subject.function_around, edits)):
        return
    for key, trace in baseline.traces.items():
        if key not in baseline.tests or key in baseline.valid:
            for file, arcs in [*trace.arcs.items(), *trace.shared_arcs.items()]:
                if not all(subject.file(file).is_top_level(line) for _, line in arcs):
                    return
    failures = _failures(baseline)
    text = (
        f"The tests that pass never call a function of {project.title}. "
        f"{'Correct these, or name' if failures else 'Name'} the tests that do: "
        f"bugkata audit {project.path} TESTS"
    )
    raise Problem("\n".join([text, *failures]))


def _failures(baseline: Baseline) -> list[str]:
    failing = [test for test in baseline.listed_tests() if test.status == "invalid"]
    return [f"{test.id}: {test.reason}" for test in failing[:_FAILURES_SHOWN]]
