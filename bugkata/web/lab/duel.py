"""The duel: a learner who has finished writes bugs, and each is tried on the classmates' tests.

Of a run that brings two learners' work together, only one bit is kept: whether the bug escaped.
"""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec import Struct

from bugkata.classroom.lab.duel import Duel, DuelBug, DueSuite, Score
from bugkata.classroom.lab.handins import suite_of
from bugkata.classroom.lab.store import Work
from bugkata.engine.baseline import Baseline, Ungradable
from bugkata.grade.check import bug_in
from bugkata.grade.remote_code import Unusable, stage_source
from bugkata.grade.runs import baseline_of, results_on
from bugkata.isolate import clock
from bugkata.isolate.pool import Pool, Wrapper
from bugkata.kata.manifest import Kata
from bugkata.source.code import Code
from bugkata.support.problem import Problem
from bugkata.tutor.assess import Assessor
from bugkata.tutor.suite_source import failure_place, short_name
from bugkata.web import view
from bugkata.web.lab.background import Task
from bugkata.web.lab.grader import staged
from bugkata.web.lab.lab import Lab
from bugkata.web.view import Answer, NextStep, View

BUGS_A_LEARNER = 3
_SUITES_A_TASK = 15
# A new bug waits for the task that is under way, so that is kept short.
_TASK_SECONDS = 5

_Escapes = dict[int, bool | None]


class DuelStanding(Struct):
    """All that a learner is told of the duel."""

    bugs_left: int
    own_bugs: list[Score]
    caught: int
    """How many of the classmates' bugs their tests catch."""
    escaping: list[tuple[str, int]]
    """The rules of those that they miss, each with the number of bugs."""


class BugAnswer(Answer):
    bug: DuelBug | None = None
    """It is there if the change may be entered."""


@dataclass
class BugJob:
    """Settles whether a learner's change is a bug."""

    kata: Kata
    correct: dict[str, str]
    texts: dict[str, str]
    """The changed code, and the learner's tests."""

    def answers(self, folder: Path, pool: Pool, sandbox: Wrapper) -> Iterator[BugAnswer]:
        changed = {name: self.texts[name] for name in self.correct}
        step = NextStep("hunt", "Change this copy of your code so that it breaks a rule, and run.")
        bug = None
        if changed != self.correct:
            step, bug = self._examine(changed, folder, pool, sandbox)
        yield BugAnswer(View(step, view.versions(self.texts)), bug=bug)

    def _examine(
        self, changed: dict[str, str], folder: Path, pool: Pool, sandbox: Wrapper
    ) -> tuple[NextStep, DuelBug | None]:
        kata = self.kata
        assessor = Assessor(kata, pool, pool, sandbox=sandbox)
        own = assessor.own_run(staged(kata, self.texts, folder), folder / kata.file_names[0])
        if own.trouble:
            return NextStep("repair", own.trouble, place=failure_place(own.trouble, changed)), None
        # From here on the sandbox may hold answers, so no text of the check is shown.
        try:
            finding = bug_in(pool, kata, stage_source(Code(changed).text, kata), sandbox)
        except Unusable:
            text = "That cannot be checked. Keep all that SPEC.md names, and let every call return."
            return NextStep("repair", text), None
        if finding is None:
            text = "That is no bug: the kata's check finds nothing that differs from the rules."
            return NextStep("hunt", f"{text} Try another change."), None
        rule = finding["rule"] if finding["rule"] in kata.rules else ""
        text = f"That is a bug: it breaks {f'the rule {rule!r}' if rule else 'one of the rules'}."
        if own.failing:
            text += f" Your own {short_name(own.failing[0])} catches it."
        elif own.tests:
            text += " Your own tests miss it."
        return NextStep("done", text), DuelBug(rule, self.correct, changed)


def standing(lab: Lab, work: Work) -> DuelStanding:
    duel = Duel(lab.store, lab.katas[work.kata])
    own_bugs, tried = duel.scores_of(work.learner), duel.against(work.learner)
    return DuelStanding(
        bugs_left=BUGS_A_LEARNER - len(own_bugs),
        own_bugs=own_bugs,
        caught=sum(not escaped for _, escaped in tried),
        escaping=Counter(sorted(rule for rule, escaped in tried if escaped)).most_common(),
    )


def next_task(lab: Lab) -> Task | None:
    """A suite that has changed waits while any bug, in any kata, has suites still to meet."""
    lab.duel_has_new_bug = False
    if not (lab.course.lab.duel and lab.duel_has_news):
        return None
    for kata in lab.katas.values():
        if suites := Duel(lab.store, kata).untried():
            lab.duel_has_new_bug = True
            return _task(lab, kata, suites[:_SUITES_A_TASK])
    for kata in lab.katas.values():
        if suites := Duel(lab.store, kata).changed():
            return _task(lab, kata, suites[:_SUITES_A_TASK])
    lab.duel_has_news = False
    return None


def _task(lab: Lab, kata: Kata, suites: list[DueSuite]) -> Task:
    duel, matches = Duel(lab.store, kata), []
    bugs = {number: duel.bug(number) for number in {n for suite in suites for n in suite.bugs}}
    for suite in suites:
        version = lab.store.version(lab.store.works(suite.learner)[kata.name], suite.version)
        matches.append((version.files, {number: bugs[number] for number in suite.bugs}))

    def keep(results: list[_Escapes]) -> None:
        for suite, escapes in zip(suites, results, strict=False):
            duel.put_results(suite, escapes)

    give_up = partial(keep, [dict.fromkeys(suites[0].bugs)])
    call = partial(_try_bugs, kata, matches, lab.sandbox)
    return Task(partial(clock.call_on, lab.course.marking_date, call), keep, give_up)


def _try_bugs(
    kata: Kata, matches: list[tuple[dict[str, str], dict[int, DuelBug]]], sandbox: Wrapper
) -> list[_Escapes]:
    """Try each suite on its bugs. Stop early when time is up, or when the sandbox has failed."""
    results: list[_Escapes] = []
    end = time.monotonic() + _TASK_SECONDS
    with Pool(1, sandbox=sandbox) as pool:
        for texts, bugs in matches:
            try:
                baseline = baseline_of(pool, kata, suite_of(kata, texts))
            except Ungradable:
                results.append(dict.fromkeys(bugs))
                continue
            except Problem:
                return [*results, dict.fromkeys(bugs)]
            results.append({})
            for number, bug in bugs.items():
                try:
                    results[-1][number] = not _catches(baseline, kata, bug)
                except Problem:
                    results[-1][number] = None
                    return results
                if time.monotonic() > end:
                    return results
    return results


def _catches(baseline: Baseline, kata: Kata, bug: DuelBug) -> bool:
    """A valid test catches a bug if it fails on it, and passes on its author's correct code."""
    correct, changed = Code(bug.correct).text, Code(bug.changed).text
    [after] = results_on(baseline, kata, [changed])
    if not after.failing:
        return False
    [before] = results_on(baseline, kata, [correct], every_test=True)
    if before.failing:
        [after] = results_on(baseline, kata, [changed], every_test=True)
    return not set(after.failing) <= set(before.failing)
