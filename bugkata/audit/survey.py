"""A user's suite on their module as it is: which tests pass, and which lines each of them runs.

Verdicts come from plain runs. One more run, with the module's functions wrapped, records calls
and lines; those only choose tests and explain results.
"""

import sys
from collections.abc import Iterator
from functools import cached_property

from bugkata.isolate.pool import Pool
from bugkata.judge import coverage
from bugkata.judge.baseline import Verdict
from bugkata.run import variants
from bugkata.run.messages import COLLECTION, Allowance, Request
from bugkata.run.runner import Run, Runner
from bugkata.run.variants import Variant
from bugkata.suite.project import Project
from bugkata.support import limits
from bugkata.support.problem import Problem

_SLACK = 4
"""A project's tests get this many times the time of a kata's."""
_MANY_CALLS = 100


class Survey:
    """Tests are named by their keys."""

    def __init__(self, pool: Pool, project: Project) -> None:
        self.project, self.suite = project, project.suite
        self.reference = variants.of_board(project.name, project.source).code
        self.recording = Runner(pool, self.suite.staged)
        self.runner = Runner(pool, self.suite.staged._replace(recorded=False))
        usual = Request(self.reference, allowances={}, slack=_SLACK, most_stops=10)
        [self.recorded] = self.recording.run([usual._replace(record="all")])
        self.forks = COLLECTION in self.recorded.recordings
        self.plain, again = self.runner.run(
            [usual._replace(explain=True), usual._replace(base=self.reference)]
        )
        self.tests, self.left_out = self.plain.tests, frozenset(self.plain.stopped)
        self.valid = _passing(self.plain)
        if self.valid - _passing(again):  # A fork may not be like a fresh run.
            [fresh] = self.runner.run([usual._replace(left_out=self.left_out)])
            self.forks &= _passing(fresh) & self.valid <= _passing(again)
            self.valid &= _passing(fresh) & (_passing(again) if self.forks else self.valid)
        self.lines = {
            key: {line for arc in [*each.arcs, *each.fixture_arcs] for line in arc if line > 0}
            for key, each in self.recorded.recordings.items()
        }
        self.unseen = self.valid - _passing(self.recorded) | {
            key for key in self.valid if "child" in self.tests[key].senses
        }
        """The valid tests that may run any line: in a child process, or when not recorded."""
        self._require_a_way_in()

    @cached_property
    def on_import(self) -> set[int]:
        """The lines that run before any test, or when the module is imported."""
        recordings = self.recorded.recordings.values()
        late = {end for each in recordings for _, end in each.import_arcs}
        return self.lines.get(COLLECTION, set()) | late

    @cached_property
    def in_fixtures(self) -> set[int]:
        """The lines that run in a fixture which serves several tests."""
        return {end for each in self.recorded.recordings.values() for _, end in each.fixture_arcs}

    @cached_property
    def concerned(self) -> list[str]:
        """The valid tests in those files of which some test runs the module's code."""
        files = {_file(key) for key in self.tests if self.lines.get(key) or key in self.unseen}
        return [key for key in self.tests if key in self.valid and _file(key) in files]

    def reaching(self, lines: set[int]) -> list[str]:
        """List the valid tests that may run one of some lines. The costly ones come last."""
        return [
            key
            for key in self._by_cost
            if key in self.unseen or not lines.isdisjoint(self.lines.get(key, ()))
        ]

    def is_seen_to_run(self, lines: set[int]) -> bool:
        return any(
            not lines.isdisjoint(self.lines.get(key, ())) for key in [COLLECTION, *self.valid]
        ) or not lines.isdisjoint(self.in_fixtures)

    def can_swap(self, variant: Variant) -> bool:
        """Tell whether collecting the suite on a variant would go just as it does now."""
        if variant.is_amended and "signature" in self.plain.collection.senses:
            return False
        return self.forks and variant.lines is not None and variant.lines.isdisjoint(self.on_import)

    def request(self, variant: Variant, only: list[str] | None) -> Request:
        """Ask for a run that ends at the first valid test to fail."""
        keys = self.tests if only is None else only
        return Request(
            variant.code,
            self.left_out,
            only=only,
            base=self.reference if self.can_swap(variant) else None,
            allowances={key: self._allowances[key] for key in keys},
            stop_on=frozenset(self.valid.intersection(keys)),
            most_stops=3,
        )

    def coverage(self) -> coverage.Coverage:
        ids = {key: self.shown(key) for key in self.valid}
        return coverage.measure(self.project.source, self.recorded.recordings, ids)

    def shown(self, key: str) -> str:
        """Give a test's id as its author knows it."""
        return self.suite.shown(self.tests[key].id if key in self.tests else key)

    def verdicts(self) -> Iterator[Verdict]:
        for each in self.plain.unrun.values():
            if each.status == "broken":
                reason = f"The file could not be loaded: {each.reason}"
                yield Verdict(self.shown(each.id), "invalid", reason)
            else:
                yield Verdict(self.shown(each.id), "skipped", each.reason)
        for key, outcome in self.tests.items():
            if key in self.valid:
                yield Verdict(self.shown(key), "valid")
            elif outcome.status == "skipped":
                yield Verdict(self.shown(key), "skipped", outcome.reason)
            else:
                reason = {
                    "failed": outcome.reason,
                    "stopped": f"It {outcome.reason}.",
                    "passed": "It passes in one run and fails in another.",
                }[outcome.status]
                yield Verdict(self.shown(key), "invalid", reason)

    @cached_property
    def _by_cost(self) -> list[str]:
        """Calls stand for time, which would give another order on every run."""
        recorded = self.recorded.tests
        return sorted(
            self.concerned,
            key=lambda key: 2 if key in self.unseen else recorded[key].calls > _MANY_CALLS,
        )

    @cached_property
    def _allowances(self) -> dict[str, Allowance]:
        slowest = max(test.seconds for test in self.tests.values())
        return {
            key: Allowance(limits.on_variant(test.seconds, slowest), sys.maxsize, sys.maxsize)
            for key, test in self.tests.items()
        }

    def _require_a_way_in(self) -> None:
        """Refuse a suite that can tell nothing about the module."""
        path, name = self.project.path, self.project.name
        faults = [f"{v.id}: {v.reason}" for v in self.verdicts() if v.status != "skipped"][:3]
        if self.plain.refusal or not self.valid:
            _require_import(self.runner, self.project)
        if self.plain.refusal:
            raise Problem(f"pytest cannot run the tests. Correct this first.\n{self.plain.refusal}")
        if not self.valid and faults:
            advice = f"No test passes, so none can notice a change to {path}. Correct these first."
            raise Problem("\n".join([advice, *faults]))
        if not self.valid and self.tests:
            raise Problem("Every test is skipped. Run `pytest -rs` to see why, and enable some.")
        if not self.valid:
            raise Problem(
                "pytest finds no tests. A test is a function named like test_total, in a file "
                f"named like test_{name.rpartition('.')[2]}.py. Write one, or name your tests: "
                f"bugkata audit {path} TESTS"
            )
        if not (self.plain.imported or self.unseen):
            _require_import(self.runner, self.project)
            broken = [f"{v.id}: {v.reason}" for v in self.verdicts() if v.status == "invalid"][:3]
            advice = f"Name the tests that do, or start one with `import {name}`."
            raise Problem("\n".join([f"The tests never import {path}. {advice}", *broken]))


def _require_import(runner: Runner, project: Project) -> None:
    """Import the module with no test and no conftest.py, to see whether the fault is its own."""
    staged, probe = project.suite.staged, "test_bugkata_import.py"
    files = {n: data for n, data in staged.files.items() if not n.endswith("conftest.py")}
    files[probe] = f"__import__({project.name!r})\n".encode()
    code = variants.of_board(project.name, project.source).code
    alone = Runner(runner.pool, staged._replace(files=files, targets=[probe], recorded=False))
    [run] = alone.run([Request(code, explain=True)])
    if fault := run.unrun.get(probe):
        reason = fault.reason.split("\n", 1)[-1] if fault.reason.startswith(probe) else fault.reason
        raise Problem(
            f"{project.path} cannot be imported: {reason}\nCorrect that first. If a library is "
            f"missing, install it for the Python that runs bugkata: {sys.executable}"
        )


def _passing(run: Run) -> set[str]:
    return {key for key, outcome in run.tests.items() if outcome.status == "passed"}


def _file(key: str) -> str:
    return key.partition("::")[0]
