"""A lab's work, for `bugkata class` to mark. This needs no web library."""

import math
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from bugkata.classroom.course import Course
from bugkata.web.lab.store import FILE, Settings, Store


class HandIn(NamedTuple):
    student: str
    id: str
    deal: list[str]
    """The tickets of the bugs that the learner was dealt, if any were."""
    files: dict[str, str]


def is_lab(path: Path) -> bool:
    return (path / FILE).is_file()


def settings(path: Path) -> Settings:
    with closing(Store(path)) as store:
        return store.settings()


def read(path: Path, kata_name: str, course: Course) -> list[HandIn]:
    """Give the work of everyone who has started a kata, as it stood at their deadline."""
    handins = []
    with closing(Store(path)) as store:
        for learner in store.learners():
            if work := store.works(learner.number).get(kata_name):
                files = store.files(learner.number, kata_name, deadline(course, learner.id))
                handins.append(HandIn(learner.name, learner.id, work.deal, files))
    return handins


def deadline(course: Course, learner_id: str) -> float:
    """Give the time from which a learner's work no longer counts. Seconds are rounded up."""
    if not course.lab.deadline or any(str(each.id) == learner_id for each in course.extension):
        return math.inf
    return 60 * math.ceil(course.lab.deadline.timestamp() / 60)
