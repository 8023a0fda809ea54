"""Starting an audit: its confined hosts, and the baseline, or the reason why there is none."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from bugkata.engine.baseline import Baseline
from bugkata.engine.validity import establish
from bugkata.isolate.pool import Pool
from bugkata.isolate.sandbox import read_only
from bugkata.run.messages import Request
from bugkata.run.runner import Runner
from bugkata.source.edit import Edit
from bugkata.source.subject import Subject
from bugkata.suite.project import Project
from bugkata.suite.staging import Suite
from bugkata.support.problem import Problem

_FAILURES_SHOWN = 3


def open_pool(jobs: int, paths: Iterable[Path] = ()) -> Pool:
    """Start hosts in the user's own environment, confined as well as this system allows.

    `paths` are those that the user has named.
    """
    return Pool(jobs, sandbox=read_only([Path.cwd(), *paths]), at_home=True)


def take_baseline(
    pool: Pool, project: Project, subject: Subject, edits: Sequence[Edit]
) -> Baseline:
    """Run the tests as pytest would. If they cannot import the code, put it on sys.path."""
    staged = project.suite.staged._replace(guards_writes=not pool.sandbox)
    baseline = establish(pool, replace(project.suite, staged=staged), subject)
    is_broken = baseline.reference.refusal or not baseline.valid or _broken_files(baseline)
    if is_broken and not {*staged.path, "."}.issuperset(project.import_folders):
        staged = staged._replace(path=project.import_folders)
        helped = establish(pool, replace(project.suite, staged=staged), subject)
        if len(helped.valid) > len(baseline.valid) or not baseline.valid:
            baseline = helped
    _require_tests(baseline, project)
    _require_a_call(baseline, project, edits)
    return baseline


def _broken_files(baseline: Baseline) -> bool:
    return any(each.status == "broken" for each in baseline.reference.unrun.values())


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
        raise Problem("\n".join([f"The tests never import {path}. {advice}", *failures]))
    if failures:
        advice = f"No test passes, so none can notice a change to {path}. Correct these first."
        raise Problem("\n".join([advice, *failures]))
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
        raise Problem(
            f"{project.path} cannot be imported: {broken.reason.rpartition(chr(10))[2]}\nCorrect "
            "that first. If a library is missing, install it for the Python that runs bugkata: "
            f"{sys.executable}"
        )


def _require_a_call(baseline: Baseline, project: Project, edits: Sequence[Edit]) -> None:
    subject = baseline.subject
    if baseline.untraced or not edits or not all(map(subject.function_around, edits)):
        return
    for key, trace in baseline.traces.items():
        if key not in baseline.tests or key in baseline.valid:
            for file, arcs in [*trace.arcs.items(), *trace.shared_arcs.items()]:
                if not all(subject.map(file).is_top_level(line) for _, line in arcs):
                    return
    failures = _failures(baseline)
    text = (
        f"The tests that pass never call a function of {project.path}. "
        f"{'Correct these, or name' if failures else 'Name'} the tests that do: "
        f"bugkata audit {project.path} TESTS"
    )
    raise Problem("\n".join([text, *failures]))


def _failures(baseline: Baseline) -> list[str]:
    failing = [each for each in baseline.listed_tests() if each.status == "invalid"]
    return [f"{each.id}: {each.reason}" for each in failing[:_FAILURES_SHOWN]]
