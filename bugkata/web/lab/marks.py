"""A learner's mark while the lab runs. It comes from the marker and the rubric of `class`."""

import math
import tempfile
import time
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct

from bugkata.classroom.lab import handins
from bugkata.classroom.lab.store import Account, Version, Work
from bugkata.classroom.marking.marker import Marker
from bugkata.classroom.marking.result import Result
from bugkata.classroom.roster import Learner
from bugkata.classroom.rubric import Mark, Rubric
from bugkata.grade.mutation import mutants_of
from bugkata.isolate import clock
from bugkata.isolate.pool import Pool
from bugkata.support import files
from bugkata.support.feedback import Feedback
from bugkata.web.lab.background import Task
from bugkata.web.lab.lab import Lab

# While a learner types, their mark is worked out no more often than this.
TYPING_SECONDS = 10

MarkState = Literal["current", "missing", "pending", "failed", "last-grade"]
"""The last is for a learner whose graded runs are limited, and who has changed their files."""


class ShownMark(Struct):
    state: MarkState
    mark: Mark
    """Its terms say what counts, even if it has no score yet."""
    saved: str = ""
    """When the version that counts was saved."""
    is_broken: bool = False
    """The learner saved later versions in time, but those do not load."""
    late: str = ""
    """When they last saved work after the deadline."""
    caught: int | None = None
    """How many known bugs marking has found caught, if that was in the latest files."""


def shown_mark(lab: Lab, account: Account, work: Work, for_learner: bool) -> ShownMark:
    """A mark tells as much as a graded run does, so a limit on those binds it too."""
    store, key, before = lab.store, _key(lab, work), lab.deadline(account)
    marked, latest = handins.marked_version(store, work, before), store.latest(work)
    state: MarkState
    if marked is None:
        state, source = "missing", None
    elif for_learner and not _may_know_mark(lab, account, work, marked):
        state, source = "last-grade", lab.store.last_graded(work)
    elif store.result(marked, key):
        state, source = "current", marked
    elif (work.learner, work.kata, marked.number) in lab.unmarkable:
        state, source = "failed", None
    elif for_learner and _is_limited(lab, account):
        state, source = "pending", None
    else:
        state, source = "pending", store.last_marked(work, before, key)

    result = store.result(source, key) if source else None
    row = Learner(account.name, account.id, "lab", None, lab.people.get(account.id))
    shown = ShownMark(state, rubric_of(lab, work.kata).mark(result, row.days_late, [row.id]))
    if marked:
        shown.saved = handins.time_text(lab.course, marked.saved)
        shown.is_broken = marked != store.last_saved(work, before)
    if result and source == latest:
        shown.caught = sum(result.caught(bug.id) for bug in lab.kata_of(work).bugs)
    if latest.number and latest.saved >= before:
        shown.late = handins.time_text(lab.course, latest.saved)
    return shown


def rubric_of(lab: Lab, kata_name: str) -> Rubric:
    return Rubric(lab.katas[kata_name], lab.course, Feedback(lab.course.lab.feedback), 100)


def next_task(lab: Lab) -> Task | None:
    """Mark the work that has waited longest. A new bug in the duel goes first."""
    while lab.unmarked and not lab.duel_has_new_bug:
        learner, kata_name = first = min(lab.unmarked, key=lab.unmarked.__getitem__)
        if lab.unmarked[first] > time.monotonic():
            break
        work = lab.store.works(learner)[kata_name]
        task = _task(lab, work, math.nextafter(lab.store.latest(work).saved, math.inf))
        del lab.unmarked[first]
        if task:
            return task
    return None


def _is_limited(lab: Lab, account: Account) -> bool:
    return lab.course.lab.graded_runs is not None and not lab.is_over(account)


def _may_know_mark(lab: Lab, account: Account, work: Work, version: Version) -> bool:
    graded = lab.store.last_graded(work)
    return not _is_limited(lab, account) or (graded is not None and graded.files == version.files)


def _key(lab: Lab, work: Work) -> str:
    """Hash all that a result depends on, apart from the learner's files and deal."""
    today = lab.course.marking_date.isoformat()
    return files.digest(lab.marker_digests[work.kata], today, *lab.course.weights.by_part())


def _unmarked_version(lab: Lab, work: Work, before: float) -> Version | None:
    account, key = lab.store.account(work.learner), _key(lab, work)
    shown = [handins.marked_version(lab.store, work, min(before, lab.deadline(account)))]
    if _is_limited(lab, account):
        shown.append(lab.store.last_graded(work))
    for version in filter(None, shown):
        has_failed = (work.learner, work.kata, version.number) in lab.unmarkable
        if not has_failed and not lab.store.result(version, key):
            return version
    return None


def _task(lab: Lab, work: Work, before: float) -> Task | None:
    """Give the next step in marking what was saved before a time: to see if it loads, or to mark.

    Later saves wait for the learner's next turn, so that one who keeps typing holds up nobody.
    """
    version = _unmarked_version(lab, work, before)
    if version is None:
        return None
    kata, key = lab.katas[work.kata], _key(lab, work)

    def keep(reply: bool | Result) -> Task | None:
        lab.mark_soon(work, TYPING_SECONDS)  # In case the store cannot be written.
        if isinstance(reply, bool):
            lab.store.put_loads(version, reply)
        else:
            lab.store.put_result(version, key, reply)
        return _task(lab, work, before)

    give_up = partial(lab.unmarkable.add, (work.learner, work.kata, version.number))
    today = lab.course.marking_date
    if version.loads is None:
        loads = partial(handins.loads, kata, version.files, lab.sandbox)
        return Task(partial(clock.call_on, today, loads), keep, give_up)
    parts = list(lab.course.weights.by_part())
    marker = Marker(kata, None, "", lab.sandbox, today)
    call = partial(_result, marker, version.files, work.deal, parts)
    return Task(call, keep, give_up)


def _result(
    marker: Marker, texts: dict[str, str], deal: list[str], parts: Collection[str]
) -> Result:
    """Mark some files as `class` does, but stop once the parts that have a weight are done."""
    if "mutation" in parts:
        with Pool(1, warm=False) as pool:
            marker = replace(marker, mutants=mutants_of(marker.kata, pool))
    with tempfile.TemporaryDirectory(prefix="bugkata-") as name:
        folder = Path(name).resolve() / "submission"
        for file, text in texts.items():
            files.write(folder / file, text)
        for result in marker.stages(folder, None, tuple(sorted(deal))):
            if not any(part in parts for part in result.unmarked):
                break
    return result
