"""Examining code by running the kata's reference suite on it, plainly."""

import builtins
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, partial

from bugkata.calls import witness
from bugkata.calls.comparer import Finding
from bugkata.calls.scenarios import called, rule_of_call
from bugkata.calls.steps import Difference, Raised, Step, agrees, digest
from bugkata.calls.witness import (
    as_witness,
    culprit,
    excerpt,
    is_blatant,
    mark,
    successes,
    wrong_steps,
)
from bugkata.engine.baseline import Baseline, Ungradable
from bugkata.grade.blame import Definition, blame, with_the_rest_correct
from bugkata.grade.check import Behaviour, Check, in_order_of_rules
from bugkata.grade.remote_code import (
    Inspection,
    RemoteCode,
    StagedCode,
    Unusable,
    helpers_of,
    source_of,
    stage_source,
)
from bugkata.grade.runs import (
    arcs_in_text,
    baseline_of,
    objections,
    results_on,
    run_on_source,
    stage_reference,
)
from bugkata.isolate.pool import Pool, Wrapper
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.kata.members import POINTER, members, rule_of, top_names
from bugkata.run.messages import COLLECTION, Request
from bugkata.run.runner import Run, Runner
from bugkata.source.code import FunctionNode, SourceFile
from bugkata.source.hidden import undisguised
from bugkata.source.subject import Variant
from bugkata.suite.small_tests import SmallTest, small_tests
from bugkata.support.problem import Problem

_MOST_HANGS = 3
_MOST_WITNESSES = 4

_baselines: dict[str, Baseline] = {}
"""The reference suite on the correct code, by a digest of both. A class takes it only once."""


_HARMLESS_ANSWER = re.compile(r"None|True|False|-?[\d.]{1,18}|''|\[\]|\{\}|\(\)")
_A_TEST_FAILS = "A test of the kata's own suite fails."
_TRIED_AT_ONCE = 12

Passes = Callable[[Sequence[str]], list[bool]]
"""Tells whether each of some witnesses passes on one version of the code."""


def calls_in(baseline: Baseline, run: Run, key: str) -> list[Step]:
    """Give a test's calls on the code, for as long as they are those on the correct code."""
    recording, alike = run.recordings.get(key), []
    pairs = zip(baseline.calls(key), recording.steps if recording else [], strict=False)
    for ours, theirs in pairs:
        if not ours.code.endswith(theirs.code) or ours.code.endswith("..."):
            break  # A call that raises is assigned to nothing, so the ends are compared.
        alike.append(Step(ours.code, theirs.answer, changed=theirs.changed))
    return alike


class Explainer:
    """Says what is wrong with some code, once the reference suite has failed on it.

    The code shared a process with tests that the learner may not see, and could have copied their
    text into anything that it returned or raised. So of its answers, only numbers and the like are
    shown.
    """

    def __init__(
        self, kata: Kata, baseline: Baseline, run: Run, on_code: Passes, on_correct: Passes
    ) -> None:
        self._kata, self._baseline, self._run = kata, baseline, run
        self._on_code, self._on_correct = on_code, on_correct

    def about_part(self, part: Definition, keys: Sequence[str]) -> dict[str, Finding]:
        """Explain each of the failing tests that run a wrong part of the code."""
        shown = self._bugs_shown(part)
        rule = self._rule(part, shown)
        verdict = (
            f"Your `{part.spoken}` is wrong." if part.is_there else f"`{part.title}` is missing."
        )
        # Where all the known bugs that the code has in this part break one sentence, quote that.
        pointers = {bug.hints[0] for bug in shown}
        if len(pointers) == 1 and (pointer := pointers.pop()).startswith(POINTER):
            verdict += f" {pointer}"
        findings = {key: self.about_test(key) for key in keys}
        for finding in findings.values():
            finding["rule"] = rule or finding["rule"]
            detail = "" if finding["message"] == _A_TEST_FAILS else f"\n{finding['message']}"
            finding["message"] = verdict + detail
        return findings

    def about_test(self, key: str) -> Finding:
        """Tell of the last wrong answer that a test got, if its calls were recorded."""
        kata, baseline, run = self._kata, self._baseline, self._run
        theirs = calls_in(baseline, run, key)
        wrong = wrong_steps(baseline.calls(key), theirs)
        if not wrong or baseline.unrecorded(key) or key in baseline.unsteady:
            hangs = key in run.tests and run.tests[key].timed_out
            symptom = "A call never returns. Look for a loop that does not end." if hangs else None
            rule = self._rule_named_in(key)
            return Finding(rule=rule, witness="", message=symptom or _A_TEST_FAILS, symptom=symptom)
        keys = [COLLECTION, *baseline.tests]
        calls = excerpt(list(map(baseline.calls, keys)), keys.index(key), wrong[-1])
        expected, given = calls[-1].answer, self._without_text(theirs[wrong[-1]])
        body, message = as_witness(calls, given, top_names(kata.fixed))
        difference = Difference(0, "", expected, given.answer)
        return Finding(
            rule=rule_of_call(culprit(calls), kata.rules),
            witness=body,
            message=message.rstrip(": "),
            symptom=None if agrees(expected, given.answer) else witness.symptom(difference),
        )

    def short_witness(self, key: str) -> str:
        """Find a short piece of a failing test that fails too, or give ""."""
        if key not in self._run.tests or self._run.tests[key].timed_out:
            return ""  # The suite could not import the code, or the code hangs.
        texts = sorted((test.text.strip() for test in self._small_tests_of(key)), key=len)
        for start in range(0, len(texts), _TRIED_AT_ONCE):
            some = texts[start : start + _TRIED_AT_ONCE]
            for text, passes in zip(some, self._on_code(some), strict=True):
                if not passes and self._on_correct([text]) == [True]:
                    return text
        return ""

    @cached_property
    def _small_tests(self) -> list[SmallTest]:
        return small_tests(self._kata.tests)

    def _small_tests_of(self, key: str) -> list[SmallTest]:
        name = self._baseline.tests[key].id.partition("[")[0]
        return [test for test in self._small_tests if test.test == name]

    def _bugs_shown(self, part: Definition) -> list[Bug]:
        """List the known bugs in a part whose witnesses fail on the code."""
        source_map = SourceFile(self._kata.fixed)
        edited = [bug for bug in self._kata.bugs if bug.edit and bug.witness]
        near = [bug for bug in edited if source_map.first_line(bug.source) in part.lines]
        passed = self._on_code([bug.witness for bug in near]) if near else []
        return [bug for bug, passes in zip(near, passed, strict=True) if not passes]

    def _rule(self, part: Definition, shown: list[Bug]) -> str:
        """A function may have a rule of its own. If it has several, its known bugs tell which."""
        own = [rule_of(member, self._kata.rules) for member in part.served]
        of_bugs = [rule for rule, _ in Counter(bug.rule for bug in shown).most_common()]
        return next(filter(None, [*(rule for rule in of_bugs if rule in own), *own, *of_bugs]), "")

    def _rule_named_in(self, key: str) -> str:
        words = {
            word for test in self._small_tests_of(key) for word in re.findall(r"\w+", test.text)
        }
        rules = list(self._kata.rules)
        return next((rule for rule in reversed(rules) if rule in words), rules[0])

    def _without_text(self, step: Step) -> Step:
        if isinstance(step.answer, Raised):
            known = {*vars(builtins), *top_names(self._kata.fixed)}
            kinds = tuple(kind for kind in step.answer.kinds if kind in known)
            return Step(step.code, Raised(kinds or ("Exception",), ""))
        is_harmless = _HARMLESS_ANSWER.fullmatch(step.answer)
        return Step(step.code, step.answer if is_harmless else "another value")


class BySuite:
    def __init__(self, kata: Kata, sandbox: Wrapper | None) -> None:
        self._kata, self._sandbox, self._key = kata, sandbox, kata.demands()

    def check(self, pool: Pool, code: StagedCode, result: Check, thorough: bool) -> None:
        with Pool(1, sandbox=self._sandbox) as with_tests:
            self._require_import(pool, code)
            run = self._run(with_tests, code)
            result.tampering = self._tampering(run)
            if run.ended.changed_pytest:
                raise Unusable("changes pytest while it is being tested. Take that out")
            failing = self._failing(run)
            result.remaining = self._remaining(with_tests, code, set(failing))
            if failing and (thorough or not result.remaining):
                result.findings = self._one_for_each_rule(with_tests, code, run)

    def findings(self, pool: Pool, code: StagedCode) -> list[Finding]:
        self._require_import(pool, code)
        run = self._run(pool, code)
        explainer = self._explainer(pool, code, run)
        found = self._explained(pool, code, run, explainer)
        for key, finding in [pair for pair in found if not pair[1]["witness"]][:_MOST_WITNESSES]:
            finding["witness"] = explainer.short_witness(key)
        return [finding for _, finding in found]

    def behaviour(self, pool: Pool, code: StagedCode) -> Behaviour:
        self._require_import(pool, code)
        run = self._run(pool, code)
        keys, failing = list(self._baseline.tests), self._failing(run)
        ours = [self._baseline.calls(key) for key in keys]
        theirs = [calls_in(self._baseline, run, key) for key in keys]
        # Where no wrong call was recorded, the test's failure tells what the code did.
        errors = {key: outcome.error for key, outcome in run.tests.items()}
        marks = [
            digest([mark(right, given) or errors.get(key)]) if key in failing else 0
            for key, right, given in zip(keys, ours, theirs, strict=True)
        ]
        calls = successes(ours, theirs, lambda line: called(line)[1])
        return Behaviour(tuple(marks), is_blatant(calls))

    def passes(self, pool: Pool, code: StagedCode, tests: Sequence[str]) -> list[bool]:
        pairs = [(source_of(code, self._kata), test) for test in tests]
        found = objections(pool, self._kata, pairs, helpers_of(code))
        return [objection is None for objection in found]

    def unexamined(self) -> list[str]:
        titles = []
        for member in members(self._kata.fixed):
            functions = [node for node in member.nodes if isinstance(node, FunctionNode)]
            lines = [n for f in functions for n in range(f.body[0].lineno, (f.end_lineno or 0) + 1)]
            if functions and self._tests_at.keys().isdisjoint(lines):
                titles.append(member.title)
        return titles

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

    def _require_import(self, pool: Pool, code: StagedCode) -> None:
        """Import the code away from the tests, where its errors can be shown in full."""
        RemoteCode(pool, code).inspect(Inspection("", []))

    def _run(self, pool: Pool, code: StagedCode) -> Run:
        self._take_baseline(pool)
        runner, source = self._runner(pool, code), source_of(code, self._kata)
        return run_on_source(runner, self._kata, source, self._request(Variant()))

    def _runner(self, pool: Pool, code: StagedCode) -> Runner:
        staged = self._baseline.suite.staged
        return Runner(pool, staged._replace(files=helpers_of(code) | staged.files))

    def _request(self, variant: Variant) -> Request:
        left_out = self._baseline.left_out
        return Request(
            variant, left_out, allowances={}, most_stops=_MOST_HANGS, distrusts_code=True
        )

    def _failing(self, run: Run) -> list[str]:
        """A test that the code makes skip has not passed. One after the last hang has not run."""
        baseline, was_cut_short = self._baseline, len(run.stopped) >= _MOST_HANGS
        keys = [key for key in baseline.tests if key in baseline.valid]
        asked = [key for key in keys if key in run.tests or not was_cut_short]
        return [key for key in asked if run.objection(key) is not None]

    def _remaining(self, pool: Pool, code: StagedCode, failing: set[str]) -> list[Bug]:
        """A probe may ask for more than the suite does, so a test of the same bug must fail too."""
        bugs = self._kata.inherited if failing else []
        catching = self._failing_on(pool, [bug.source for bug in bugs])
        suspects = [bug for bug, keys in zip(bugs, catching, strict=True) if failing & set(keys)]
        passed = self.passes(pool, code, [bug.probe for bug in suspects])
        shown = [bug for bug, passes in zip(suspects, passed, strict=True) if not passes]
        return [bug for bug in shown if not self._is_fixed_in_its_place(pool, code, bug)]

    def _is_fixed_in_its_place(self, pool: Pool, code: StagedCode, bug: Bug) -> bool:
        """Tell whether a bug's probe fails only because some other function is wrong."""
        kata = self._kata
        now = with_the_rest_correct(kata, source_of(code, kata), bug)
        at_start = with_the_rest_correct(kata, kata.buggy, bug)
        if now == at_start:
            return False
        pairs = [(now, bug.probe), (at_start, bug.probe)]
        fails_now, failed_at_start = objections(pool, kata, pairs, helpers_of(code))
        return bool(failed_at_start) and not fails_now

    def _failing_on(self, pool: Pool, sources: list[str]) -> list[tuple[str, ...]]:
        """List the tests that fail on each of the kata's own sources."""
        results = results_on(self._baseline.on(pool), self._kata, sources, every_test=True)
        return [result.failing for result in results]

    def _tampering(self, run: Run) -> list[str]:
        """The evidence could hold the code's own text, so it is not quoted."""
        usual = self._baseline.reference.outcomes
        is_prying = any(
            outcome.evidence and not (key in usual and usual[key].evidence)
            for key, outcome in run.outcomes.items()
        )
        sentences = []
        if is_prying:
            sentences.append("The code looks into the interpreter or the tests that judge it.")
        if run.ended.changed_pytest:
            sentences.append("The code changes pytest.")
        return sentences

    def _one_for_each_rule(self, pool: Pool, code: StagedCode, run: Run) -> list[Finding]:
        explainer = self._explainer(pool, code, run)
        found = self._explained(pool, code, run, explainer)
        [at_start] = self._failing_on(pool, [self._kata.buggy])
        for key, finding in found:
            finding["introduced"] = key not in at_start
        found.sort(key=lambda pair: _best_last(pair[1]))
        best = {finding["rule"]: (key, finding) for key, finding in found}
        for key, finding in best.values():
            finding["witness"] = finding["witness"] or explainer.short_witness(key)
        return in_order_of_rules(self._kata, [finding for _, finding in best.values()])

    def _explainer(self, pool: Pool, code: StagedCode, run: Run) -> Explainer:
        correct = stage_source(self._kata.fixed, self._kata)
        on_code, on_correct = (partial(self.passes, pool, version) for version in (code, correct))
        return Explainer(self._kata, self._baseline, run, on_code, on_correct)

    def _explained(
        self, pool: Pool, code: StagedCode, run: Run, explainer: Explainer
    ) -> list[tuple[str, Finding]]:
        """Give findings, each with its test, under the rules of the functions that are wrong."""
        kata, runner, failing = self._kata, self._runner(pool, code), self._failing(run)

        def failing_on(source: str) -> set[str]:
            [other] = runner.run([self._request(undisguised(kata.split(source)))])
            passed = {key for key in self._baseline.valid if other.objection(key) is None}
            return (self._baseline.valid & run.tests.keys() | set(failing)) - passed

        source = source_of(code, self._kata)
        blamed = blame(kata, source, set(failing), run.tests.keys(), self._tests_at, failing_on)
        found: list[tuple[str, Finding]] = []
        for part, keys in blamed:
            shared = {key for other, theirs in blamed if other is not part for key in theirs}
            own = keys - shared or keys
            found += explainer.about_part(part, [key for key in failing if key in own]).items()
        explained = {key for _, keys in blamed for key in keys}
        unexplained = [key for key in failing if key not in explained]
        # When a test file cannot be imported, its tests fail for a reason that others may show.
        others = [key for key in unexplained if key in run.tests or not found]
        return found + [(key, explainer.about_test(key)) for key in others]

    @cached_property
    def _tests_at(self) -> dict[int, set[str]]:
        """Give the valid tests that run each line of the correct code. Collection counts too."""
        kata, baseline = self._kata, self._baseline
        entered: dict[int, set[str]] = {}
        for key in baseline.traces.keys() & {COLLECTION, *baseline.valid}:
            trace = baseline.traces[key]
            for arcs in (trace.arcs, trace.shared_arcs):
                for _, line in arcs_in_text(kata, kata.fixed, arcs):
                    entered.setdefault(line, set()).add(key)
        return entered


def _best_last(finding: Finding) -> tuple[bool, bool, int]:
    return finding.get("introduced", False), bool(finding["witness"]), -len(finding["witness"])
