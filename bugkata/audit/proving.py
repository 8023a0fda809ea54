"""Trying the offered tests in the project's own pytest, beside its own tests."""

import posixpath
from collections.abc import Collection, Sequence

from bugkata.engine.baseline import Baseline
from bugkata.engine.trial import Trial
from bugkata.isolate.pool import Ticker
from bugkata.offers import testfile
from bugkata.run.messages import Request
from bugkata.run.runner import Run, Runner
from bugkata.source.edit import Edit

_FILE = "test_offered_by_bugkata.py"
_IMPORT = "def test_{}():\n    __import__({!r})\n"


def not_importable(baseline: Baseline, files: Collection[str]) -> set[str]:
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
        tests = [_IMPORT.format(n, modules[file].name) for n, file in enumerate(doubtful)]
        [run] = _runner(baseline, "\n".join(tests)).run([Request(baseline.subject.reference)])
        scripts |= {file for n, file in enumerate(doubtful) if f"test_{n}" not in _passed(run)}
    return scripts


def prove(baseline: Baseline, claims: Sequence[tuple[str, Edit]], tick: Ticker) -> list[bool]:
    """Tell of each test file whether it passes twice on the code, and fails on its mutant.

    No two of the tests may have the same name.
    """
    if not claims:
        return []
    subject = baseline.subject
    text = testfile.combined([test for test, _ in claims], taken=())
    runner = _runner(baseline, text, baseline.reference.collected.path)
    first, second = runner.run([Request(subject.reference, seed=seed) for seed in (0, 1)])
    keys = {name: key for name, key in _passed(first).items() if name in _passed(second)}
    requests = {}
    for number, (test, edit) in enumerate(claims):
        if key := keys.get(testfile.name_of(test)):
            variant = subject.variant([edit])
            base = baseline.request_for(Trial((edit,)), variant).base
            requests[number] = Request(variant, only=[key], base=base, allowances={})
    runs = dict(zip(requests, runner.run(list(requests.values()), tick), strict=True))
    return [number in runs and _has_failed(runs[number]) for number in range(len(claims))]


def _runner(baseline: Baseline, text: str, path: Sequence[str] = ()) -> Runner:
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
    passed = [each for each in run.tests.values() if each.status == "passed"]
    return {each.id.rpartition("::")[2]: each.key for each in passed}


def _has_failed(run: Run) -> bool:
    return any(each.status == "failed" for each in run.tests.values())
