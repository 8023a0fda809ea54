"""Comparing the suites of a whole class, with one result in memory at a time."""

from collections.abc import Iterator

from bugkata.classroom import flags
from bugkata.classroom.batch import Job
from bugkata.classroom.flags import Flag
from bugkata.classroom.material import Material
from bugkata.classroom.result import Result
from bugkata.classroom.similarity import Classmates
from bugkata.classroom.store import Store


class Comparison:
    def __init__(self, jobs: list[Job], store: Store, material: Material) -> None:
        self._store = store
        classmates = Classmates[Job](material.given)
        for job in jobs:
            result = job.result(store)
            classmates.add(job, result.cases, flags.explained(result, material))
        self._matches = classmates.matches()

    def flags(self, job: Job, result: Result) -> Iterator[Flag]:
        if matches := self._matches.get(job):
            names = [f"{m.other.submission.student} ({m.other.submission.id})" for m in matches]
            theirs = matches[0].other.result(self._store)
            yield flags.similar(result, theirs, matches[0].shared, names)
