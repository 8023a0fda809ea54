"""Saying what is wrong with some code, once the kata's reference suite has failed on it.

The code shared a process with tests that the learner may not see, and could have copied their text
into anything that it returned or raised. So of its answers, only numbers and the like are shown.
"""

import builtins
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

from bugkata.calls import excerpts, witness
from bugkata.calls.comparer import Finding
from bugkata.calls.scenarios import rule_of
from bugkata.calls.steps import Difference, Raised, Step, agrees
from bugkata.engine.baseline import Baseline
from bugkata.grade.blame import Definition
from bugkata.kata import naming
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.kata.outline import top_names
from bugkata.run.messages import COLLECTION
from bugkata.run.runner import Run
from bugkata.source.positions import SourceMap
from bugkata.suite.cutting import Cut, cuts

_HARMLESS_ANSWER = re.compile(r"None|True|False|-?[\d.]{1,18}|''|\[\]|\{\}|\(\)")
_A_TEST_FAILS = "A test of the kata's own suite fails."
_CUTS_TRIED = 12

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
        if len(pointers) == 1 and (pointer := pointers.pop()).startswith(naming.POINTER):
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
        wrong = excerpts.wrong_steps(baseline.calls(key), theirs)
        if not wrong or baseline.unrecorded(key) or baseline.is_unsteady(key):
            hangs = key in run.tests and run.tests[key].cut
            symptom = "A call never returns. Look for a loop that does not end." if hangs else None
            rule = self._rule_named_in(key)
            return Finding(rule=rule, witness="", message=symptom or _A_TEST_FAILS, symptom=symptom)
        keys = [COLLECTION, *baseline.tests]
        calls = excerpts.excerpt(list(map(baseline.calls, keys)), keys.index(key), wrong[-1])
        expected, given = calls[-1].answer, self._without_text(theirs[wrong[-1]])
        body, message = excerpts.as_witness(calls, given, top_names(kata.fixed))
        difference = Difference(0, "", expected, given.answer)
        return Finding(
            rule=rule_of(excerpts.culprit(calls), kata.rules),
            witness=body,
            message=message.rstrip(": "),
            symptom=None if agrees(expected, given.answer) else witness.symptom(difference),
        )

    def cut_from(self, key: str) -> str:
        """Find a short piece of a failing test that fails too, or give ""."""
        if key not in self._run.tests or self._run.tests[key].cut:
            return ""  # The suite could not import the code, or the code hangs.
        texts = sorted((cut.text.strip() for cut in self._cuts_of(key)), key=len)
        for start in range(0, len(texts), _CUTS_TRIED):
            some = texts[start : start + _CUTS_TRIED]
            for text, passes in zip(some, self._on_code(some), strict=True):
                if not passes and self._on_correct([text]) == [True]:
                    return text
        return ""

    @cached_property
    def _cuts(self) -> list[Cut]:
        return cuts(self._kata.tests)

    def _cuts_of(self, key: str) -> list[Cut]:
        name = self._baseline.tests[key].id.partition("[")[0]
        return [cut for cut in self._cuts if cut.test == name]

    def _bugs_shown(self, part: Definition) -> list[Bug]:
        """List the known bugs in a part whose witnesses fail on the code."""
        source_map = SourceMap(self._kata.fixed)
        edited = [bug for bug in self._kata.bugs if bug.edit and bug.witness]
        near = [bug for bug in edited if source_map.first_line(bug.source) in part.lines]
        passed = self._on_code([bug.witness for bug in near]) if near else []
        return [bug for bug, passes in zip(near, passed, strict=True) if not passes]

    def _rule(self, part: Definition, shown: list[Bug]) -> str:
        """A function may have a rule of its own. If it has several, its known bugs tell which."""
        own = [naming.rule_of(member, self._kata.rules) for member in part.served]
        of_bugs = [rule for rule, _ in Counter(bug.rule for bug in shown).most_common()]
        return next(filter(None, [*(rule for rule in of_bugs if rule in own), *own, *of_bugs]), "")

    def _rule_named_in(self, key: str) -> str:
        words = {word for cut in self._cuts_of(key) for word in re.findall(r"\w+", cut.text)}
        rules = list(self._kata.rules)
        return next((rule for rule in reversed(rules) if rule in words), rules[0])

    def _without_text(self, step: Step) -> Step:
        if isinstance(step.answer, Raised):
            known = {*vars(builtins), *top_names(self._kata.fixed)}
            kinds = tuple(kind for kind in step.answer.kinds if kind in known)
            return Step(step.code, Raised(kinds or ("Exception",), ""))
        is_harmless = _HARMLESS_ANSWER.fullmatch(step.answer)
        return Step(step.code, step.answer if is_harmless else "another value")
