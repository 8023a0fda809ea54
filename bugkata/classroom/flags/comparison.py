"""Comparing the suites of a whole class, with one result in memory at a time."""

from collections.abc import Iterator

from bugkata.classroom.flags import evidence
from bugkata.classroom.flags.evidence import Flag
from bugkata.classroom.flags.material import Material
from bugkata.classroom.flags.similarity import Classmates
from bugkata.classroom.marking.batch import Job
from bugkata.classroom.marking.result import Result
from bugkata.classroom.marking.store import ResultStore


class Comparison:
    def __init__(self, jobs: list[Job], store: ResultStore, material: Material) -> None:
        self._store = store
        classmates = Classmates[Job](material.given)
        for job in jobs:
            result = job.result(store)
            classmates.add(job, result.cases, evidence.explained(result, material))
        self._matches = classmates.matches()

    def flags(self, job: Job, result: Result) -> Iterator[Flag]:
        if matches := self._matches.get(job):
            names = [f"{m.other.submission.student} ({m.other.submission.id})" for m in matches]
            theirs = matches[0].other.result(self._store)
            yield evidence.similar(result, theirs, matches[0].shared, names)
