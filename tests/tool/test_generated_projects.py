"""Every verdict of `audit` and `grade` on a generated project is that of a fresh, plain pytest.

`make oracle` sets PROJECTS, to try hundreds.
"""

import os
import re
import socket
import subprocess
import sys
from dataclasses import replace
from random import Random

import msgspec
import pytest

from bugkata.audit.confinement import open_pool
from bugkata.audit.verdicts import audit
from bugkata.engine import shortcut
from bugkata.grade.grading import grade
from bugkata.grade.runs import stage_files
from bugkata.isolate.pool import Pool
from bugkata.kata import manifest
from bugkata.source.code import Code
from bugkata.source.edit import apply_all
from bugkata.source.mutants import generate
from bugkata.suite import project

from . import projects
from .commands import write

HABITS_IN_A_PROJECT = 4
ROUND = -(-len(projects.HABITS) // HABITS_IN_A_PROJECT)
"""So many projects take each habit once."""
SEEDS = [
    pytest.param(seed, marks=[pytest.mark.slow] * (seed >= 1))
    for seed in range(int(os.environ.get("PROJECTS", ROUND)))
]


def steady(tests):
    """The flaky test may count as valid or not, but must never kill."""
    return {test for test in tests if "flaky" not in test}


def with_status(result, status):
    return steady(test.id for test in result.tests if test.status == status)


class Case:
    """A project, its mutants, and the tests that plain pytest fails on each."""

    def __init__(self, folder, code, tests):
        self.folder, self.code, self.tests = folder, code, tests
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.store = {"store.py": f"DATA = {{}}\nPORT = {free.getsockname()[1]}\n"}
        self.edits = [
            msgspec.structs.replace(edit, file=file)
            for file, source in self.code.items()
            for edit in generate(source, extra=True)
        ]
        self.failing = {edit: self._pytest(apply_all(self.code, [edit])) for edit in self.edits}
        self.passing, self.invalid = self._passing(), self._pytest(self.code)

    def _run(self, code):
        write(self.folder, code | self.tests | self.store | {"pytest.ini": ""})
        options = [
            "-q",
            "-rfEp",
            "--tb=no",
            "--continue-on-collection-errors",
            "-pno:cacheprovider",
        ]
        return subprocess.run(
            [sys.executable, "-B", "-m", "pytest", *options],
            cwd=self.folder,
            env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "NO_LUCK_NEEDED": "1"},
            capture_output=True,
            text=True,
        ).stdout

    def _pytest(self, code):
        return set(re.findall(r"^(?:FAILED|ERROR) (\w\S+)", self._run(code), re.MULTILINE))

    def _passing(self):
        return steady(re.findall(r"^PASSED (\S+)", self._run(self.code), re.MULTILINE))

    def within_the_shortcut(self):
        def function(edit):
            return re.findall(r"def ([a-z_]+)", "def top" + self.code[edit.file][: edit.start])[-1]

        return [edit for edit in self.edits if function(edit) not in projects.BEYOND_THE_SHORTCUT]

    def catchers(self, edit):
        """A file that does not load fails each of its tests."""
        failing = self.failing[edit]
        return {test for test in self.passing if {test, test.partition("::")[0]} & failing}

    def check_audit(self, cache, edits):
        with pytest.MonkeyPatch.context() as patch, open_pool(2, [self.folder]) as pool:
            patch.setenv("XDG_CACHE_HOME", str(cache))
            patch.setattr("bugkata.audit.offering.explain", lambda *_: [])
            patch.chdir(self.folder)
            result = audit(pool, project.read_project(), edits)
        assert with_status(result, "valid") == self.passing
        killed = {each.edit: bool(each.killed_by) for each in result.mutants}
        assert killed == {edit: bool(self.failing[edit] - self.invalid) for edit in edits}

    def check_grade(self, edits):
        """Each mutant is a known bug too. Only valid tests count, and each one is compared."""
        model = manifest.load("move-counter")
        sources = [Code(apply_all(self.code, [edit])).text for edit in edits]
        kata = replace(
            model,
            module="first",
            further_modules=("second",),
            class_name="",
            fixed=Code(self.code).text,
            solutions=[],
            scenarios="",
            given=self.store,
            bugs=[replace(model.bugs[0], source=source) for source in sources],
        )
        mutants = [{"name": "", "source": source, "finding": None} for source in sources]
        with Pool(2) as pool:
            suite = stage_files(kata, {name: text.encode() for name, text in self.tests.items()})
            result = grade(pool, kata, suite, mutants)
        assert with_status(result, "valid") == self.passing
        assert with_status(result, "invalid") == self.invalid
        killed = [each["source"] for each in result.not_equivalent]
        for edit, bug in zip(edits, result.bugs, strict=True):
            expected = self.catchers(edit)
            assert (bug.bug.source in killed) == bool(bug.caught_by) == bool(expected), edit
            assert steady(bug.caught_by) == expected, edit


@pytest.fixture(scope="module", params=SEEDS)
def case(request, tmp_path_factory):
    seed = request.param
    habits = Random(seed // ROUND).sample(list(projects.HABITS), len(projects.HABITS))
    code, tests = projects.generate(Random(seed), habits[seed % ROUND :: ROUND])
    return Case(tmp_path_factory.mktemp("project"), code, tests)


def test_every_verdict_is_that_of_plain_pytest(case, tmp_path):
    case.check_audit(tmp_path, case.edits)
    case.check_grade(case.edits)


@pytest.mark.slow
def test_no_verdict_changes_with_the_shortcut_however_poor_its_selections(
    case, tmp_path, monkeypatch
):
    def poor_selections(self, variants):
        """Leave out the tests from some point on, or all of them."""
        tests = list(self._baseline.tests)
        return {trial: tests[: Random(repr(trial)).randrange(len(tests))] for trial in variants}

    monkeypatch.setattr(shortcut, "_SECONDS_FOR_PLAIN_RUNS", 0)
    case.check_grade(case.within_the_shortcut())
    monkeypatch.setattr(shortcut.Shortcut, "_select", poor_selections)
    case.check_audit(tmp_path, case.within_the_shortcut())
