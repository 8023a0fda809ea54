"""The instructor's live view of a lab, as data."""

from collections import Counter
from typing import NamedTuple

from bugkata.kata.manifest import Kata
from bugkata.web.lab.setup import Lab
from bugkata.web.lab.store import Account, Work

STUCK_MINUTES = 10
_SHOWN = 6

STEPS = {
    "": "Reading",
    "repair": "Files do not load",
    "hang": "A test hangs",
    "ungraded": "Writing tests",
    "failing": "A test fails",
    "invalid": "Correcting a wrong test",
    "hunt": "Looking for a bug",
    "red": "Fixing a bug",
    "incomplete": "Completing a fix",
    "guard": "Testing a fix",
    "strengthen": "Finished",
    "done": "Caught everything",
}


class Seat(NamedTuple):
    """A learner, in the kata that they worked on last."""

    learner: Account
    kata: Kata | None = None
    work: Work | None = None
    idle_minutes: int = 0
    stuck_minutes: int = 0
    """How long they have made no progress, if that is long enough to count as stuck."""
    started: tuple[Kata, ...] = ()

    @property
    def step(self) -> str:
        return STEPS.get(self.work.step, self.work.step) if self.work else "Not started"


class Tally(NamedTuple):
    label: str
    detail: str
    learners: int


class KataOverview(NamedTuple):
    kata: Kata
    started: int
    graded: int
    steps: list[Tally]
    missed: list[Tally]
    beliefs: list[Tally]


class LabOverview(NamedTuple):
    seats: list[Seat]
    """Those who have been stuck longest come first."""
    katas: list[KataOverview]

    @property
    def stuck(self) -> list[Seat]:
        return [seat for seat in self.seats if seat.stuck_minutes]


def overview(lab: Lab, now: float, for_projector: bool) -> LabOverview:
    """The projector shows a bug by its rule alone, since its title would give it away."""
    works = {learner: lab.store.works(learner.number) for learner in lab.store.learners()}
    seats = [_seat(lab, learner, own, now) for learner, own in works.items()]
    seats.sort(key=lambda seat: (-seat.stuck_minutes, seat.learner.name.casefold()))
    katas = []
    for name, kata in lab.katas.items():
        if started := [own[name] for own in works.values() if name in own]:
            katas.append(_kata(kata, started, for_projector))
    return LabOverview(seats, katas)


def _seat(lab: Lab, learner: Account, works: dict[str, Work], now: float) -> Seat:
    names = [name for name in lab.katas if name in works]
    if not names:
        return Seat(learner)
    name = max(names, key=lambda name: works[name].active_at)
    work = works[name]
    waited = int(now - work.progressed_at) // 60
    is_stuck = waited >= STUCK_MINUTES and not work.finished
    return Seat(
        learner=learner,
        kata=lab.katas[name],
        work=work,
        idle_minutes=int(now - work.active_at) // 60,
        stuck_minutes=waited if is_stuck else 0,
        started=tuple(lab.katas[name] for name in names),
    )


def _kata(kata: Kata, works: list[Work], for_projector: bool) -> KataOverview:
    at_step = Counter(work.step for work in works)
    misread = Counter(rule for work in works for rule in work.misread & kata.rules.keys())
    graded = [work.missed for work in works if work.missed is not None]
    bugs = {bug.id: bug for bug in kata.bugs}
    if for_projector:
        rules = Counter(r for ids in graded for r in {bugs[n].rule for n in ids if n in bugs})
        missed = [tally._replace(detail="") for tally in _rule_tallies(kata, rules)]
    else:
        counts = Counter(name for names in graded for name in names if name in bugs)
        missed = [
            Tally(f"{name} (private)" if bugs[name].private else name, bugs[name].title, learners)
            for name, learners in counts.most_common(_SHOWN)
        ]
    return KataOverview(
        kata=kata,
        started=len(works),
        graded=len(graded),
        steps=[Tally(title, "", at_step[step]) for step, title in STEPS.items() if at_step[step]],
        missed=missed,
        beliefs=_rule_tallies(kata, misread),
    )


def _rule_tallies(kata: Kata, learners: Counter[str]) -> list[Tally]:
    ranked = sorted(learners, key=lambda rule: (-learners[rule], rule))
    return [Tally(rule, kata.rules[rule], learners[rule]) for rule in ranked[:_SHOWN]]
