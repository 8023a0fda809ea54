"""The live view of a lab, as data for the instructor's page and for the projector's."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from bugkata.classroom.lab import handins
from bugkata.classroom.lab.duel import Duel
from bugkata.classroom.lab.store import Account, Work
from bugkata.kata.manifest import Kata
from bugkata.support.problem import Problem
from bugkata.web.lab import marks
from bugkata.web.lab.lab import Lab
from bugkata.web.lab.learner import FINISHED_STEPS, is_at_finish
from bugkata.web.lab.marks import ShownMark

STUCK_MINUTES = 10

# Each step's title, and the stage that it belongs to. The projector has room for stages only.
_STEPS = {
    "": ("Reading", "Reading"),
    "repair": ("Files do not load", "Writing tests"),
    "hang": ("A test hangs", "Writing tests"),
    "ungraded": ("Writing tests", "Writing tests"),
    "invalid": ("Correcting a wrong test", "Writing tests"),
    "hunt": ("Looking for a bug", "Writing tests"),
    "guard": ("Testing a fix", "Writing tests"),
    "failing": ("A test fails", "Fixing the code"),
    "red": ("Fixing a bug", "Fixing the code"),
    "incomplete": ("Completing a fix", "Fixing the code"),
    "strengthen": ("Finished", "Finished"),
    "done": ("Caught everything", "Finished"),
}


class StartedKata(NamedTuple):
    kata: Kata
    work: Work
    mark: ShownMark
    step: str
    is_edited: bool
    """The files have changed since the last grade."""

    @property
    def step_title(self) -> str:
        return _STEPS[self.step][0] if self.step in _STEPS else self.step


class LearnerRow(NamedTuple):
    account: Account
    katas: list[StartedKata]
    """The one that they worked on last comes first."""
    is_over: bool
    idle_minutes: int = 0
    stuck_minutes: int = 0
    """How long they have made no progress, if that is long enough to count as stuck."""


class Tally(NamedTuple):
    label: str
    detail: str
    learners: int


class KataOverview(NamedTuple):
    kata: Kata
    started: int
    working: int
    """How many learners worked on this kata last."""
    graded: int
    steps: list[Tally]
    stages: list[Tally]
    missed_bugs: list[Tally]
    missed_rules: list[Tally]
    """For the projector, since a bug's title would give it away."""
    misread_rules: list[Tally]
    duel_bugs: list[Tally]
    """The bugs that escape most, by rule. The detail is the author's name."""


class LabOverview(NamedTuple):
    learners: list[LearnerRow]
    """Those who have been stuck longest come first."""
    removed: list[LearnerRow]
    """Those who have left the roster, and have work."""
    katas: list[KataOverview]
    deadline: str
    is_over: bool
    warnings: list[str]
    stuck_after: int = STUCK_MINUTES

    @property
    def stuck(self) -> list[LearnerRow]:
        return [row for row in self.learners if row.stuck_minutes]


def overview(lab: Lab, now: float) -> LabOverview:
    rows = [_row(lab, account, now) for account in lab.store.accounts()]
    rows.sort(key=lambda row: (-row.stuck_minutes, row.account.name.casefold()))
    enrolled = [row for row in rows if row.account.is_enrolled]
    katas = [_kata(lab, kata, enrolled) for kata in lab.katas.values()]
    return LabOverview(
        learners=enrolled,
        removed=[row for row in rows if row.katas and not row.account.is_enrolled],
        katas=[kata for kata in katas if kata.started],
        deadline=handins.deadline_text(lab.course),
        is_over=now >= handins.deadline(lab.course),
        warnings=[*_warnings(lab), *lab.corrections],
    )


def _warnings(lab: Lab) -> Iterator[str]:
    if lab.course_problem:
        yield f"{lab.course_problem} Then save the course file. Until then, the old rules hold."
    if lab.course.weights.test_first:
        yield "A lab has no git history, so nobody can earn the weight 'test_first'. Make it 0."
    for name, kata in lab.katas.items():
        try:
            marks.rubric_of(lab, name).validate()
        except Problem as problem:
            yield f"`class` will refuse to mark {kata.title}. {problem}"


def _row(lab: Lab, account: Account, now: float) -> LearnerRow:
    works = [work for name, work in lab.store.works(account.number).items() if name in lab.katas]
    works.sort(key=lambda work: -work.active_at)
    katas, is_over = [_started(lab, account, work) for work in works], now >= lab.deadline(account)
    if not works:
        return LearnerRow(account, [], is_over)
    waited = int(now - works[0].progressed_at) // 60
    is_at_work = account.is_enrolled and not is_over and katas[0].step not in FINISHED_STEPS
    return LearnerRow(
        account,
        katas,
        is_over,
        idle_minutes=int(now - works[0].active_at) // 60,
        stuck_minutes=waited if is_at_work and waited >= STUCK_MINUTES else 0,
    )


def _started(lab: Lab, account: Account, work: Work) -> StartedKata:
    latest, step = lab.store.latest(work), work.step
    if latest.loads is False:
        step = "repair"
    elif step == "ungraded" and is_at_finish(work, latest):
        step = "strengthen"
    is_edited = work.graded_version not in (None, latest.number)
    mark = marks.shown_mark(lab, account, work, for_learner=False)
    return StartedKata(lab.katas[work.kata], work, mark, step, is_edited)


def _kata(lab: Lab, kata: Kata, rows: list[LearnerRow]) -> KataOverview:
    attempts = [started for row in rows for started in row.katas if started.kata is kata]
    works = [started.work for started in attempts]
    at_step = Counter(started.step for started in attempts)
    steps, stages = Counter[str](), Counter[str]()
    for step, (title, stage) in _STEPS.items():
        steps[title] += at_step[step]
        stages[stage] += at_step[step]

    bugs = {bug.id: bug for bug in kata.bugs if bug.id not in lab.course.drop}
    missed = [bugs.keys() & work.missed for work in works if work.missed is not None]
    missed_bugs = Counter(bug for ids in missed for bug in sorted(ids))
    missed_rules = Counter(rule for ids in missed for rule in {bugs[bug].rule for bug in ids})
    misread = Counter(rule for work in works for rule in work.misread & kata.rules.keys())
    names = {row.account.number: row.account.name for row in rows}
    return KataOverview(
        kata=kata,
        started=len(works),
        working=sum(row.katas[0].kata is kata for row in rows if row.katas),
        graded=len(missed),
        steps=[Tally(title, "", learners) for title, learners in steps.items() if learners],
        stages=[Tally(stage, "", learners) for stage, learners in stages.items()],
        missed_bugs=[
            Tally(f"{bug} (private)" if bugs[bug].private else bug, bugs[bug].title, learners)
            for bug, learners in missed_bugs.most_common()
        ],
        missed_rules=_rule_tallies(kata, missed_rules),
        misread_rules=_rule_tallies(kata, misread),
        duel_bugs=[
            Tally(score.rule or "one of the rules", f"by {names[score.author]}", score.escaped)
            for score in Duel(lab.store, kata).best()
        ],
    )


def _rule_tallies(kata: Kata, learners: Counter[str]) -> list[Tally]:
    ranked = sorted(learners, key=lambda rule: (-learners[rule], rule))
    return [Tally(rule, kata.rules[rule], learners[rule]) for rule in ranked]
