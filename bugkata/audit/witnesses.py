"""Saying why each survivor survives, and offering a test that kills it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bugkata.audit import proving
from bugkata.audit.kinds import Kinds
from bugkata.engine.baseline import Baseline
from bugkata.engine.explaining import other_answers, record
from bugkata.engine.trial import Trial
from bugkata.isolate.pool import Ticker
from bugkata.offers import search, testfile
from bugkata.run.messages import COLLECTION
from bugkata.run.runner import Run
from bugkata.source.edit import Edit
from bugkata.suite.project import Project
from bugkata.tutor import workspace

if TYPE_CHECKING:
    from bugkata.audit.verdicts import JudgedMutant

_MOST_COMPARED = 4
_HANDOUT = (
    "No tests are offered in a handout. They would state what your code does now, which may be a "
    "bug, or something that the rules leave open. Take each expected value from SPEC.md."
)


def explain(
    baseline: Baseline, project: Project, survivors: "Sequence[JudgedMutant]", tick: Ticker
) -> list[str]:
    """Set each survivor's `miss` and `witness`. Give any warnings."""
    kinds = Kinds(project.python)
    in_logic = []
    for each in survivors:
        kind = kinds.of(each.edit)
        if kind == "logic":
            in_logic.append(each)
        elif kind != "typing" and each.miss == "unknown":
            each.miss = "not-asserted"  # The line runs, so its text is there for a test to read.
    if not in_logic:
        return []

    if unexplained := [survivor for survivor in in_logic if not survivor.is_explained]:
        _find_witnesses(baseline, unexplained)
    here = workspace.at(project.root)
    if here and here.handout:
        for survivor in in_logic:
            survivor.witness = None
        return [_HANDOUT]
    if unexplained or not all(survivor.reused for survivor in in_logic):
        _prove(baseline, in_logic, tick)
    return []


def _find_witnesses(baseline: Baseline, survivors: "Sequence[JudgedMutant]") -> None:
    recorded = record(baseline)
    findings = _search(baseline, recorded, [survivor.edit for survivor in survivors])
    for survivor, finding in zip(survivors, findings, strict=True):
        survivor.witness = finding.test
        if survivor.miss == "unknown" and finding.differs is not None:
            survivor.miss = "not-asserted" if finding.differs else "not-triggered"
    _compare_answers(baseline, recorded, [each for each in survivors if each.miss == "unknown"])


def _search(baseline: Baseline, recorded: Run, edits: Sequence[Edit]) -> list[search.SearchResult]:
    staged, keys = baseline.suite.staged, [COLLECTION, *baseline.tests]
    files = list(dict.fromkeys(edit.file for edit in edits))
    scripts = proving.not_importable(baseline, files)
    incomplete = frozenset(n for n, key in enumerate(keys) if not _is_complete(recorded, key))
    recordings = [recorded.recordings.get(key) for key in keys]
    modules = [
        search.SearchedModule(
            name=staged.modules[file].name,
            file=file,
            source=baseline.subject.files[file],
            recordings=[each.calls.get(file, []) if each else [] for each in recordings],
            incomplete=incomplete,
            is_importable=file not in scripts,
        )
        for file in files
    ]
    survivors = [
        search.Survivor(files.index(edit.file), edit, recordings_that_run(edit, baseline))
        for edit in edits
    ]
    import_path = [*baseline.reference.collected.path, *staged.path, "."]
    project = search.SearchedProject(
        staged.files, import_path, modules, staged.links, staged.confinement
    )
    return search.find(baseline.runner.pool, project, survivors)


def _is_complete(recorded: Run, key: str) -> bool:
    has_passed = key == COLLECTION or recorded.objection(key) is None
    return has_passed and key in recorded.recordings and not recorded.recordings[key].gap


def recordings_that_run(edit: Edit, baseline: Baseline) -> frozenset[int]:
    """Number the tests that reach an edit, as the search does: the collection is 0."""
    return frozenset(1 + baseline.positions[key] for key in _reaching(baseline, edit))


def _reaching(baseline: Baseline, edit: Edit) -> set[str]:
    """Give the valid tests that run an edit's code. If that runs on import, give them all."""
    lines = baseline.subject.map(edit.file).reach_of(edit)
    collection = baseline.traces.get(COLLECTION)
    on_import = {line for _, line in collection.arcs.get(edit.file, ())} if collection else set()
    if not lines or not lines.isdisjoint(on_import):
        return baseline.valid
    return baseline.reaching(edit.file, lines) & baseline.valid


def _compare_answers(
    baseline: Baseline, recorded: Run, survivors: "Sequence[JudgedMutant]"
) -> None:
    """Where calls cannot be replayed, run their tests again, and look for an answer that differs.

    Equal answers prove nothing: the change may show only in a mock, or in a file.
    """
    compared, asked = [], []
    with_calls = {key for key, each in recorded.recordings.items() if each.calls}
    for each in survivors:
        reaching = _reaching(baseline, each.edit) & with_calls
        if tests := sorted(reaching, key=baseline.positions.__getitem__)[:_MOST_COMPARED]:
            variant = baseline.subject.variant([each.edit])
            compared.append(each)
            asked.append((variant, tests, baseline.is_local(Trial((each.edit,)), variant)))
    for each, differing in zip(compared, other_answers(baseline, recorded, asked), strict=True):
        if differing:
            each.miss = "not-asserted"


def _prove(baseline: Baseline, survivors: "Sequence[JudgedMutant]", tick: Ticker) -> None:
    """Give each test a name that no other has, and offer it once pytest has proved it."""
    taken = testfile.names_in(each.id for each in baseline.tests.values())
    named = testfile.with_free_names([each.witness for each in survivors if each.witness], taken)
    offers = [(survivor, named[survivor.witness]) for survivor in survivors if survivor.witness]
    proofs = proving.prove(baseline, [(test, each.edit) for each, test in offers], tick)
    for (survivor, test), holds in zip(offers, proofs, strict=True):
        survivor.witness = test if holds else None
