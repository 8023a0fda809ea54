"""Examining code by running the kata's reference suite on it, plainly.

The code shares a process with tests that the learner may not see, and could copy their text into
anything that it returns or raises. So of its answers, only plain numbers and the like are shown.
"""

import builtins
import re
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath

from bugkata.calls import excerpts, witness
from bugkata.calls.comparer import Finding
from bugkata.calls.scenarios import called, rule_of
from bugkata.calls.steps import Difference, Raised, Step, agrees, digest
from bugkata.grade import witnesses
from bugkata.grade.board import Board, Inspection, StagedBoard, Unusable
from bugkata.grade.examiner import Behaviour, Check, in_order_of_rules
from bugkata.grade.own_code import run_on_source
from bugkata.grade.subjects import baseline_of, listing_arcs, stage_reference, trial_of
from bugkata.isolate.pool import Pool, Wrapper
from bugkata.judge.baseline import Baseline, Ungradable
from bugkata.judge.pipeline import judge
from bugkata.judge.trial import Result, Trial
from bugkata.kata import listing
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.kata.outline import Function, Member, members, top_names
from bugkata.run.messages import COLLECTION, Request
from bugkata.run.runner import Run, Runner
from bugkata.source.subject import Variant
from bugkata.suite.staging import is_test_file
from bugkata.support.problem import Problem

_HARMLESS_ANSWER = re.compile(r"None|True|False|-?[\d.]{1,18}|''|\[\]|\{\}|\(\)")
_CONFIGURATION = (".ini", ".toml", ".cfg")
_MOST_HANGS = 3

_baselines: dict[str, Baseline] = {}
"""The reference suite on the correct code, by a digest of both. A class takes it only once."""


class BySuite:
    def __init__(self, kata: Kata, sandbox: Wrapper | None) -> None:
        self._kata, self._sandbox, self._key = kata, sandbox, kata.demands()

    def check(self, pool: Pool, code: StagedBoard, result: Check, thorough: bool) -> None:
        with Pool(1, sandbox=self._sandbox) as with_tests:
            self._require_import(pool, code)
            run = self._run(with_tests, code)
            result.tampering = self._tampering(run)
            if run.ended.changed_pytest:
                raise Unusable("changes pytest while it is being tested. Take that out")
            failing = self._failing(run)
            result.remaining = self._remaining(with_tests, code, set(failing))
            at_start = self._failing_on(with_tests, [self._kata.buggy]) if failing else [()]
        if thorough or not result.remaining:
            found = [self._finding(run, key) for key in failing]
            for key, finding in zip(failing, found, strict=True):
                finding["introduced"] = key not in at_start[0]
            found.sort(key=_best_last)
            shortest = {each["rule"]: each for each in found}
            result.findings = in_order_of_rules(self._kata, list(shortest.values()))

    def findings(self, pool: Pool, code: StagedBoard) -> list[Finding]:
        self._require_import(pool, code)
        run = self._run(pool, code)
        return [self._finding(run, key) for key in self._failing(run)]

    def behaviour(self, pool: Pool, code: StagedBoard) -> Behaviour:
        self._require_import(pool, code)
        run = self._run(pool, code)
        keys, failing = list(self._baseline.tests), self._failing(run)
        ours, theirs = (
            [self._baseline.calls(key) for key in keys],
            [self._calls(run, k) for k in keys],
        )
        marks = [
            digest([excerpts.mark(right, given)]) if key in failing else 0
            for key, right, given in zip(keys, ours, theirs, strict=True)
        ]
        calls = excerpts.successes(ours, theirs, lambda line: called(line)[1])
        return Behaviour(tuple(marks), excerpts.is_blatant(calls))

    def passes(self, pool: Pool, code: StagedBoard, tests: Sequence[str]) -> list[bool]:
        pairs = [(self._source(code), test) for test in tests]
        found = witnesses.objections(pool, self._kata, pairs, self._helpers(code))
        return [objection is None for objection in found]

    def unexamined(self) -> list[str]:
        return [member.title for member, tests in self._tests_of_members if not tests]

    @property
    def _baseline(self) -> Baseline:
        return _baselines[self._key]

    def _take_baseline(self, pool: Pool) -> None:
        if self._key not in _baselines:
            try:
                baseline = baseline_of(pool, self._kata, stage_reference(self._kata))
            except Ungradable as error:
                raise Problem(f"The kata's own suite cannot be used. {error}") from error
            _baselines[self._key] = baseline

    def _require_import(self, pool: Pool, code: StagedBoard) -> None:
        """Import the code away from the tests, where its errors can be shown in full."""
        Board(pool, code).inspect(Inspection("", []))

    def _run(self, pool: Pool, code: StagedBoard) -> Run:
        self._take_baseline(pool)
        staged = self._baseline.suite.staged
        runner = Runner(pool, staged._replace(files=self._helpers(code) | staged.files))
        like = Request(
            Variant(),
            self._baseline.left_out,
            allowances={},
            most_stops=_MOST_HANGS,
            distrusts_code=True,
        )
        return run_on_source(runner, self._kata, self._source(code), like)

    def _source(self, code: StagedBoard) -> str:
        main, *others = self._kata.file_names
        places = {name: PurePosixPath(code.path).with_name(name).as_posix() for name in others}
        data = {name: code.files.get(at, b"") for name, at in {main: code.path, **places}.items()}
        return listing.join({name: each.decode(errors="replace") for name, each in data.items()})

    def _helpers(self, code: StagedBoard) -> dict[str, bytes]:
        """Give the learner's files beside their code, less any that could steer pytest."""
        folder, helpers = PurePosixPath(code.path).parent, {}
        for name, data in code.files.items():
            path = PurePosixPath(name)
            if not path.is_relative_to(folder):
                continue
            path = path.relative_to(folder)
            top = path.parts[0].removesuffix(".py")
            hides_library = top in sys.stdlib_module_names or top in ("pytest", "hypothesis")
            is_for_pytest = path.name == "conftest.py" or path.suffix in _CONFIGURATION
            is_test = is_test_file(path) or path.match("test*.txt")
            if not (hides_library or is_for_pytest or is_test or top == "__init__"):
                helpers[path.as_posix()] = data
        return helpers

    def _failing(self, run: Run) -> list[str]:
        """A test that the code makes skip has not passed. One after the last hang has not run."""
        baseline, was_cut_short = self._baseline, len(run.stopped) >= _MOST_HANGS
        keys = [key for key in baseline.tests if key in baseline.valid]
        asked = [key for key in keys if key in run.tests or not was_cut_short]
        return [key for key in asked if run.objection(key) is not None]

    def _remaining(self, pool: Pool, code: StagedBoard, failing: set[str]) -> list[Bug]:
        """A probe may ask for more than the suite does, so a test of the same bug must fail too."""
        bugs = self._kata.inherited if failing else []
        catching = self._failing_on(pool, [bug.source for bug in bugs])
        suspects = [bug for bug, keys in zip(bugs, catching, strict=True) if failing & set(keys)]
        passed = self.passes(pool, code, [bug.probe for bug in suspects])
        return [bug for bug, passes in zip(suspects, passed, strict=True) if not passes]

    def _failing_on(self, pool: Pool, sources: list[str]) -> list[tuple[str, ...]]:
        """List the tests that fail on each of the kata's own sources."""
        trials = [trial_of(self._kata, source, is_bug=True) for source in sources]
        results: dict[Trial, Result] = {}
        judge(self._baseline.on(pool), trials, results)
        return [results[trial].failing for trial in trials]

    def _tampering(self, run: Run) -> list[str]:
        """The evidence could hold the code's own text, so it is not quoted."""
        usual = self._baseline.reference.outcomes
        is_prying = any(
            each.evidence and not (key in usual and usual[key].evidence)
            for key, each in run.outcomes.items()
        )
        sentences = ["The code looks into the interpreter or the tests that judge it."] * is_prying
        return sentences + ["The code changes pytest."] * run.ended.changed_pytest

    def _calls(self, run: Run, key: str) -> list[Step]:
        """Give a test's calls on the code, for as long as they are those on the correct code."""
        recording, alike = run.recordings.get(key), []
        pairs = zip(self._baseline.calls(key), recording.steps if recording else [], strict=False)
        for ours, theirs in pairs:
            if not ours.code.endswith(theirs.code) or ours.code.endswith("..."):
                break  # A call that raises is assigned to nothing, so the ends are compared.
            alike.append(Step(ours.code, theirs.answer, changed=theirs.changed))
        return alike

    def _finding(self, run: Run, key: str) -> Finding:
        """Blame the last wrong answer that a test got, or else the most suspect function."""
        baseline, theirs = self._baseline, self._calls(run, key)
        wrong = excerpts.wrong_steps(baseline.calls(key), theirs)
        if not wrong or baseline.unrecorded(key):
            hangs = key in run.tests and run.tests[key].cut
            symptom = "A call never returns. Look for a loop that does not end." if hangs else None
            message = symptom or "A test of the kata's own suite fails."
            rule = self._likeliest_rule(run, key)
            return Finding(rule=rule, witness="", message=message, symptom=symptom)
        keys = [COLLECTION, *baseline.tests]
        calls = excerpts.excerpt(list(map(baseline.calls, keys)), keys.index(key), wrong[-1])
        expected, given = calls[-1].answer, self._without_text(theirs[wrong[-1]])
        body, message = excerpts.as_witness(calls, given, top_names(self._kata.fixed))
        difference = Difference(0, "", expected, given.answer)
        return Finding(
            rule=rule_of(excerpts.culprit(calls), self._kata.rules),
            witness=body,
            message=message.rstrip(": "),
            symptom=None if agrees(expected, given.answer) else witness.symptom(difference),
        )

    def _without_text(self, step: Step) -> Step:
        if isinstance(step.answer, Raised):
            known = {*vars(builtins), *top_names(self._kata.fixed)}
            kinds = tuple(kind for kind in step.answer.kinds if kind in known)
            return Step(step.code, Raised(kinds or ("Exception",), ""))
        is_harmless = _HARMLESS_ANSWER.fullmatch(step.answer)
        return Step(step.code, step.answer if is_harmless else "another value")

    def _likeliest_rule(self, run: Run, key: str) -> str:
        """Of the functions that a test runs, name the one whose tests fail most often."""
        failing = set(self._failing(run))
        shares = {
            member.rule: (len(tests & failing) / len(tests), len(tests))
            for member, tests in self._tests_of_members
            if key in tests and member.rule in self._kata.rules
        }
        return max(shares, key=shares.__getitem__, default=next(iter(self._kata.rules), ""))

    @cached_property
    def _tests_of_members(self) -> list[tuple[Member, set[str]]]:
        """Give each public function with the valid tests that run it. Collection counts too."""
        kata, baseline = self._kata, self._baseline
        entered: dict[int, set[str]] = {}
        for key in baseline.traces.keys() & {COLLECTION, *baseline.valid}:
            trace = baseline.traces[key]
            for arcs in (trace.arcs, trace.shared_arcs):
                for _, line in listing_arcs(kata, kata.fixed, arcs):
                    entered.setdefault(line, set()).add(key)
        found = []
        for member in members(kata.fixed):
            functions = [node for node in member.nodes if isinstance(node, Function)]
            lines = [n for f in functions for n in range(f.body[0].lineno, (f.end_lineno or 0) + 1)]
            if functions:
                found.append((member, set[str]().union(*(entered.get(n, ()) for n in lines))))
        return found


def _best_last(finding: Finding) -> tuple[bool, bool, int]:
    return finding.get("introduced", False), bool(finding["witness"]), -len(finding["witness"])
