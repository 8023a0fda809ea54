"""Saying why each survivor survives, and offering a test that kills it."""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from bugkata.audit import reverts
from bugkata.audit.kinds import Kinds
from bugkata.engine.baseline import Baseline
from bugkata.engine.misses import other_answers, record
from bugkata.engine.trial import Trial
from bugkata.isolate.pool import Ticker
from bugkata.offers import search
from bugkata.run.messages import COLLECTION, Request
from bugkata.run.runner import Run, Runner
from bugkata.source import testfile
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
_FILE = "test_offered_by_bugkata.py"


def explain(
    baseline: Baseline, project: Project, survivors: "Sequence[JudgedMutant]", tick: Ticker
) -> list[str]:
    """Set each survivor's `miss` and `witness`. Give any warnings."""
    kinds = Kinds(project.python)
    in_logic = []
    for survivor in survivors:
        kind = kinds.of(survivor.edit)
        if kind == "logic":
            in_logic.append(survivor)
        elif kind != "typing" and survivor.miss == "unknown":
            # The line runs, so its text is there for a test to read.
            survivor.miss = "not-asserted"
    if not in_logic:
        return []

    if unexplained := [survivor for survivor in in_logic if not survivor.is_explained]:
        _find_witnesses(baseline, unexplained)
        for survivor in unexplained:
            if survivor.miss == "not-triggered" and _restores_an_effect(
                baseline, kinds, survivor.edit
            ):
                survivor.miss = "unknown"
    here = workspace.at(project.root)
    if here and here.handout:
        for survivor in in_logic:
            survivor.witness = None
        return [_HANDOUT]
    if unexplained or not all(survivor.reused for survivor in in_logic):
        _prove(baseline, in_logic, tick)
    return []


def as_trial(edit: Edit) -> Trial:
    """For a known bug, every test that fails is wanted."""
    return Trial(edit.parts, is_bug=edit.origin == "patch")


def _find_witnesses(baseline: Baseline, survivors: "Sequence[JudgedMutant]") -> None:
    """The search takes one file at a time, so for a patch of several it can only propose a test."""
    recorded = record(baseline)
    parts = [part for survivor in survivors for part in survivor.edit.parts]
    findings = dict(zip(parts, _search(baseline, recorded, parts), strict=True))
    in_doubt = []
    for survivor in survivors:
        tests = [findings[part].test for part in survivor.edit.parts]
        finding = search.SearchResult() if survivor.edit.more else findings[survivor.edit]
        survivor.witness = next(filter(None, tests), None)
        survivor.is_distinct = finding.is_distinct
        if survivor.miss == "unknown" and finding.differs is None:
            in_doubt.append((survivor, finding.unreplayed))
        elif survivor.miss == "unknown":
            survivor.miss = "not-asserted" if finding.differs else "not-triggered"
    _compare_answers(baseline, recorded, in_doubt)
    for survivor, _ in in_doubt:
        is_open_revert = survivor.edit.origin == "revert" and survivor.miss == "unknown"
        if is_open_revert and _is_replayed_throughout(baseline, survivor.edit, findings):
            survivor.miss = "not-triggered"


def _restores_an_effect(baseline: Baseline, kinds: Kinds, edit: Edit) -> bool:
    """Tell a revert that acts on something which today's function leaves alone.

    An effect that is new needs no such check, because its line has mutants.
    """
    if edit.origin != "revert":
        return False
    source = baseline.subject.file(edit.file)
    name = reverts.undone_by(edit, source).name
    now, before = (
        reverts.effects(kinds.erased(edit.file, text, "logging"), name)
        for text in (source.text, edit.apply(source.text))
    )
    return bool(before - now)


def _is_replayed_throughout(
    baseline: Baseline, revert: Edit, findings: Mapping[Edit, search.SearchResult]
) -> bool:
    """Tell whether the tests that could be replayed run all of a function that any test runs.

    Then one that could not, perhaps because it stops the clock, hides no part of the change.
    """
    source, replayed = baseline.subject.file(revert.file), findings[revert].replayed_lines
    function = source.definition_at(source.line_at(revert.end - 1))
    if function is None or not replayed:
        return False
    others = set(range(function.node.body[0].lineno, function.lines.stop)) - replayed
    return not baseline.reaching(revert.file, others)


def _search(baseline: Baseline, recorded: Run, edits: Sequence[Edit]) -> list[search.SearchResult]:
    staged, keys = baseline.suite.staged, [COLLECTION, *baseline.tests]
    files = list(dict.fromkeys(edit.file for edit in edits))
    scripts = _scripts(baseline, files)
    recordings = [recorded.recordings.get(key) for key in keys]
    modules = [
        search.SearchedModule(
            name=staged.modules[file].name,
            file=file,
            source=baseline.subject.files[file],
            recordings=[
                recording.calls.get(file, []) if recording else [] for recording in recordings
            ],
            incomplete=frozenset(
                n for n, key in enumerate(keys) if not _is_complete(recorded, key, file)
            ),
            is_importable=file not in scripts,
        )
        for file in files
    ]
    survivors = [
        search.Survivor(files.index(edit.file), edit, search.recordings_that_run(baseline, edit))
        for edit in edits
    ]
    import_path = [*baseline.reference.collected.path, *staged.path, "."]
    project = search.SearchedProject(
        staged.files, import_path, modules, staged.links, staged.confinement
    )
    return search.find(baseline.runner.pool, project, survivors)


def _is_complete(recorded: Run, key: str, file: str) -> bool:
    has_passed = key == COLLECTION or recorded.objection(key) is None
    return has_passed and key in recorded.recordings and file not in recorded.recordings[key].gaps


def _compare_answers(
    baseline: Baseline,
    recorded: Run,
    survivors: "Sequence[tuple[JudgedMutant, list[int] | None]]",
) -> None:
    """Run again the tests whose calls could not be replayed, and look for an answer that differs.

    Each survivor comes with the numbers of those tests, or with None if that may be any.
    Equal answers prove nothing: the change may show only in a mock, or in a file.
    """
    compared, asked, keys = [], [], [COLLECTION, *baseline.tests]
    with_calls = {key for key, recording in recorded.recordings.items() if recording.calls}
    for survivor, numbers in survivors:
        trial = as_trial(survivor.edit)
        tests = with_calls & set().union(
            *(search.tests_that_run(baseline, edit) for edit in trial.edits)
        )
        if numbers is not None:
            tests &= {keys[number] for number in numbers}
        if not tests:
            continue
        variant = baseline.variant(trial)
        is_local = baseline.is_local(trial, variant)
        if is_local or trial.is_bug:  # A mutant's reason alone is not worth a fresh import.
            first = sorted(tests, key=baseline.positions.__getitem__)[:_MOST_COMPARED]
            compared.append(survivor)
            asked.append((variant, first, is_local))
    for survivor, differing in zip(compared, other_answers(baseline, recorded, asked), strict=True):
        if differing:
            survivor.miss = "not-asserted"


def _prove(baseline: Baseline, survivors: "Sequence[JudgedMutant]", tick: Ticker) -> None:
    """Give each test a name that no other has, and offer it once pytest has proved it."""
    tests = [survivor.witness for survivor in survivors if survivor.witness]
    named = testfile.with_free_names(tests, [test.id for test in baseline.tests.values()])
    offers = [(survivor, named[survivor.witness]) for survivor in survivors if survivor.witness]
    proofs = _proofs(baseline, [(test, survivor.edit) for survivor, test in offers], tick)
    for (survivor, test), holds in zip(offers, proofs, strict=True):
        survivor.witness = test if holds else None
        if holds and survivor.miss == "unknown":
            # It can go wrong, and none of the suite's calls was seen to make it.
            survivor.miss = "not-triggered"


def _scripts(baseline: Baseline, files: Collection[str]) -> set[str]:
    """Find the scripts among some source files: a new test file must load those by their paths."""
    modules, folder = baseline.suite.staged.modules, _folder(baseline)
    imported = {
        posixpath.dirname(file)
        for file, module in modules.items()
        if module.name in baseline.suite.mentions
    }
    scripts, doubtful = set(), []
    for file in files:
        home, name = posixpath.split(file)
        if name != f"{modules[file].name}.py":  # It is part of a package.
            continue
        is_in_reach = home in imported or home in (*baseline.suite.staged.path, folder)
        if not is_in_reach or not modules[file].name.isidentifier():
            scripts.add(file)
        elif home != folder:
            doubtful.append(file)  # Perhaps each test file puts its folder on sys.path.
    if doubtful:
        [run] = import_runner(baseline, doubtful).run([Request(baseline.subject.reference)])
        scripts |= {file for n, file in enumerate(doubtful) if f"test_{n}" not in _passed(run)}
    return scripts


def _proofs(baseline: Baseline, claims: Sequence[tuple[str, Edit]], tick: Ticker) -> list[bool]:
    """Tell of each test file whether it passes twice on the code, and fails on its mutant.

    No two of the tests may have the same name.
    """
    if not claims:
        return []
    subject = baseline.subject
    text = testfile.joined(test for test, _ in claims)
    runner = _runner_beside_tests(baseline, text, baseline.reference.collected.path)
    first, second = runner.run([Request(subject.reference, seed=seed) for seed in (0, 1)])
    keys = {name: key for name, key in _passed(first).items() if name in _passed(second)}
    requests = {}
    for number, (test, edit) in enumerate(claims):
        if key := keys.get(testfile.name_of(test)):
            plain = baseline.plain_request(as_trial(edit))
            requests[number] = Request(plain.variant, only=[key], base=plain.base, allowances={})
    runs = dict(zip(requests, runner.run(list(requests.values()), tick), strict=True))
    return [number in runs and _has_failed(runs[number]) for number in range(len(claims))]


def import_runner(baseline: Baseline, files: Sequence[str]) -> Runner:
    """Make a runner whose tests, `test_0` and so on, each import one of some source files."""
    names = [baseline.suite.staged.modules[file].name for file in files]
    tests = [f"def test_{n}():\n    __import__({name!r})\n" for n, name in enumerate(names)]
    return _runner_beside_tests(baseline, "\n".join(tests))


def _runner_beside_tests(baseline: Baseline, text: str, path: Sequence[str] = ()) -> Runner:
    """Make a runner for one new test file. `path` adds folders of the project to sys.path."""
    staged, file = baseline.suite.staged, posixpath.join(_folder(baseline), _FILE)
    files = staged.files | {file: text.encode(errors="replace")}
    alone = staged._replace(files=files, targets=[f"./{file}"], path=(*staged.path, *path))
    return Runner(baseline.runner.pool, alone)


def _folder(baseline: Baseline) -> str:
    """Give the outermost folder that holds a valid test, other than a doctest of the code."""
    staged = baseline.suite.staged
    root = posixpath.dirname(staged.config)  # pytest's ids start from there.
    files = {posixpath.join(root, key.partition("::")[0]) for key in baseline.valid}
    folders = {posixpath.dirname(file) for file in files if _is_test_file(file, baseline)}
    return min(sorted(folders), key=len, default=root)


def _is_test_file(file: str, baseline: Baseline) -> bool:
    staged = baseline.suite.staged
    return file.endswith(".py") and file in staged.files and file not in staged.modules


def _passed(run: Run) -> dict[str, str]:
    """Give the key of each test that passed, by its function's name."""
    passed = [outcome for outcome in run.tests.values() if outcome.status == "passed"]
    return {outcome.id.rpartition("::")[2]: outcome.key for outcome in passed}


def _has_failed(run: Run) -> bool:
    return any(outcome.status == "failed" for outcome in run.tests.values())
