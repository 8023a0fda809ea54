"""Auditing a suite: which changes to its module it notices, and why it misses the rest."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bugkata.audit import killing, witnesses
from bugkata.audit.compiling import Compiler
from bugkata.audit.killing import Trial
from bugkata.audit.survey import Survey
from bugkata.grade.grading import Announcer, Miss, quietly
from bugkata.isolate.pool import Pool, Ticker
from bugkata.judge import asserted
from bugkata.judge.baseline import Verdict
from bugkata.judge.coverage import Coverage
from bugkata.run import variants
from bugkata.source.edit import Edit
from bugkata.source.positions import SourceMap
from bugkata.suite.project import Project
from bugkata.support.problem import Problem
from bugkata.support.terminal import count

_MOST_COMPARED = 20


@dataclass
class Mutant:
    edit: Edit
    line: int
    trial: Trial
    killed_by: str | None = None
    """The first test that fails on it."""
    miss: Miss | None = None
    witness: str | None = None


@dataclass
class Audit:
    project: Project
    tests: list[Verdict]
    coverage: Coverage
    mutants: list[Mutant]
    states: dict[int, asserted.State]
    warnings: list[str]


def audit(pool: Pool, project: Project, extra: bool = True, announce: Announcer = quietly) -> Audit:
    """With `extra`, also mutate what mutmut leaves out."""
    announce("Running the tests")
    with ThreadPoolExecutor(1) as meanwhile:
        making = meanwhile.submit(_mutants, project, extra)
        survey = Survey(pool, project)
        mutants = making.result()
    if not mutants:
        raise Problem(f"{project.path} holds nothing to change. Name a module with some logic.")
    _require_a_call(survey, mutants)
    for each in mutants:
        if each.edit.origin == "constant" and not survey.reaching(each.trial.reach or set()):
            each.trial.reach = None  # It may still break the import.
    killing.settle(survey, [each.trial for each in mutants], announce("Trying the mutants"))
    for each in mutants:
        each.killed_by = each.trial.killer and survey.shown(each.trial.killer)
    if survivors := [each for each in mutants if not each.killed_by]:
        _explain(survey, survivors, announce("Looking for tests that kill the survivors"))
    coverage = survey.coverage()
    changed, unnoticed = ([each.line for each in group] for group in (mutants, survivors))
    return Audit(
        project=project,
        tests=list(survey.verdicts()),
        coverage=coverage,
        mutants=mutants,
        states=asserted.states(coverage, changed, unnoticed),
        warnings=list(_warnings(survey)),
    )


def _mutants(project: Project, extra: bool) -> list[Mutant]:
    from bugkata.source import mutants as generator

    source, source_map = project.source, SourceMap(project.source)
    edits = generator.generate(source, extra)
    if extra:
        mutated = {edit.line(source) for edit in edits} | generator.exempt_lines(source)
        edits += asserted.disablers(source, mutated)
    compiler, mutants = Compiler(project.name, source, _private_in(project)), []
    for edit in edits:
        if compiled := compiler.variant(edit):
            variant, read_at = compiled
            line = edit.line(source)
            reach = source_map.reach(line)
            if read_at:
                reach = {number for each in read_at for number in source_map.reach(each) or ()}
            mutants.append(Mutant(edit, line, Trial(variant, reach or None)))
    return sorted(mutants, key=lambda each: each.line)


def _private_in(project: Project) -> Callable[[str], bool]:
    """Give a test of whether a name of the module is spelled in no other file, and no doctest.

    A name that is spelled elsewhere costs a fresh pytest for each of its mutants.
    """
    staged = project.suite.staged
    texts = [
        data.decode(errors="replace")
        for name, data in staged.files.items()
        if name.endswith((".py", ".md", ".rst", ".txt")) and name not in staged.stand_ins
    ]
    elsewhere = "\n".join([*texts, *re.findall(r"(?:>>>|\.\.\.) .*", project.source)])
    words = set(re.findall(r"\w+", elsewhere))
    return lambda name: name not in words


def _require_a_call(survey: Survey, mutants: list[Mutant]) -> None:
    bodies = set[int]().union(*(each.trial.reach or () for each in mutants))
    if bodies and not survey.reaching(bodies) and bodies.isdisjoint(survey.on_import):
        failing = [each for each in survey.verdicts() if each.status == "invalid"][:3]
        advice = "Correct these, or name" if failing else "Name"
        text = (
            f"The tests that pass never call a function of {survey.project.path}. "
            f"{advice} the tests that do: bugkata audit {survey.project.path} TESTS"
        )
        raise Problem("\n".join([text, *(f"{each.id}: {each.reason}" for each in failing)]))


def _explain(survey: Survey, survivors: list[Mutant], tick: Ticker) -> None:
    """Say why each survives, and give it a witness if one can be found and proved."""
    source_map = SourceMap(survey.project.source)
    found = witnesses.find(survey, [(source_map.function(m.line), m.trial) for m in survivors])
    for mutant, finding in zip(survivors, found, strict=True):
        is_reached = mutant.trial.reach is None or survey.is_seen_to_run(mutant.trial.reach)
        mutant.miss = "not-triggered" if is_reached else "not-reached"
        if finding.goes_wrong and is_reached:
            mutant.miss = "not-asserted"
        mutant.witness = finding.witness
    _compare_answers(survey, [each for each in survivors if each.miss == "not-triggered"], tick)
    claims = [each for each in survivors if each.witness]
    proofs = witnesses.prove(survey, [(c.witness or "", c.trial.variant) for c in claims], tick)
    for mutant, holds in zip(claims, proofs, strict=True):
        mutant.witness = mutant.witness if holds else None


def _compare_answers(survey: Survey, survivors: list[Mutant], tick: Ticker) -> None:
    """Run again the tests whose calls could not be written down, and look for another answer."""
    recorded = survey.recorded.tests
    asked = {}
    for number, each in enumerate(survivors):
        reaching = survey.reaching(each.trial.reach) if each.trial.reach else []
        tests = [key for key in reaching if key not in survey.unseen and recorded[key].gap]
        if tests := [key for key in tests if recorded[key].calls][:_MOST_COMPARED]:
            asked[number] = survey.request(each.trial.variant, tests)._replace(record="digest")
    unchanged = variants.Variant(survey.reference, frozenset())
    selections = list(dict.fromkeys(tuple(each.only or ()) for each in asked.values()))
    controls = [survey.request(unchanged, list(s))._replace(record="digest") for s in selections]
    runs = survey.recording.run([*controls, *asked.values()], tick)
    usual = dict(zip(selections, runs, strict=False))
    for (number, request), run in zip(asked.items(), runs[len(controls) :], strict=True):
        for key, outcome in usual[tuple(request.only or ())].tests.items():
            is_steady = outcome.answered == recorded[key].answered
            if is_steady and key in run.tests and run.tests[key].answered != outcome.answered:
                survivors[number].miss = "not-asserted"


def _warnings(survey: Survey) -> Iterator[str]:
    if unseen := [key for key in survey.tests if key in survey.unseen]:
        yield (
            f"Coverage may be too low, because {count(len(unseen), 'test')} could not be traced "
            f"in full, such as {survey.shown(unseen[0])}. Kills are counted all the same."
        )
    if (left_out := survey.suite.left_out) and len(survey.valid) < len(survey.tests):
        yield (
            f"There was no room to copy {left_out[0]} or {len(left_out) - 1} other files of the "
            "project. A test that needs one fails."
        )
