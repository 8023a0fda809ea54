"""One learner's part of a lab."""

import time
from datetime import datetime

import msgspec

from bugkata.kata.manifest import Kata
from bugkata.support import files
from bugkata.tutor import deal
from bugkata.tutor.hints import Hint
from bugkata.tutor.path import PathKata
from bugkata.web.lab.grader import LabAnswer, LabJob
from bugkata.web.lab.setup import Lab
from bugkata.web.lab.store import Account, Work
from bugkata.web.learner import File, Rules, no_more_hints, not_started
from bugkata.web.limits import Denied
from bugkata.web.view import Answer


class LabLearner:
    def __init__(self, lab: Lab, learner: Account, read_only: bool = False) -> None:
        """The instructor looks at a learner's work `read_only`."""
        self._lab, self._store, self._learner = lab, lab.store, learner
        self._number = learner.number
        self.key = files.digest("learner", learner.secret)[:16]
        self.name, self.read_only = learner.name, read_only

    def path(self) -> list[PathKata]:
        works, stops = self._store.works(self._number), []
        for name, kata in self._lab.katas.items():
            stop = PathKata(name, kata.title, kata.teaches, kata.minutes)
            if name in works:
                stop.workspace, stop.done = self._lab.folder, works[name].finished
            stops.append(stop)
        return stops

    def start(self, name: str) -> None:
        if name not in self._lab.katas:
            raise not_started()
        if name in self._store.works(self._number):
            return
        kata, now = self._lab.katas[name], time.time()
        work = Work(self._lab.deal(kata, self._learner), active_at=now, progressed_at=now)
        texts = kata.split(_dealt(kata, work).buggy)
        texts[f"test_{kata.module}.py"] = files.read_text(kata.folder / "skeleton.py")
        self._store.begin(self._number, name, work, texts)

    def kata(self, name: str) -> Kata:
        self._work(name)
        return self._lab.katas[name]

    def files(self, name: str) -> list[File]:
        kata = self.kata(name)
        locked = "This is a learner's work. You can only read it." if self.read_only else ""
        own = [
            File(file, "code" if file in kata.file_names else "tests", text, locked)
            for file, text in self._store.files(self._number, name).items()
        ]
        own.sort(key=lambda file: file.name != kata.file_names[0])
        return [*own, *(File.given(file, text) for file, text in kata.given.items())]

    def write(self, name: str, file: str, text: str) -> None:
        self._store.save(self._number, name, file, text)
        work = self._work(name)
        work.active_at = time.time()
        self._store.put_work(self._number, name, work)

    def rules(self, name: str) -> Rules:
        work, course, rules = self._work(name), self._lab.course.lab, Rules()
        if course.graded_runs is not None:
            rules.graded_runs = max(course.graded_runs - work.graded_runs, 0)
        if course.hints is not None:
            rules.hints = max(course.hints - sum(work.hints.values()), 0)
        if deadline := self._lab.deadline(self._learner):
            assert course.deadline
            moment = datetime.fromtimestamp(deadline, course.deadline.tzinfo)
            rules.deadline = moment.strftime("%a %d %b, %H:%M %Z").strip()
            if time.time() >= deadline:
                rules.is_over, rules.graded_runs, rules.hints = True, 0, 0
        return rules

    def job(self, name: str, graded: bool) -> LabJob:
        last = self.answer(name)
        return LabJob(
            kata=_dealt(self.kata(name), self._work(name)),
            texts=self._store.files(self._number, name),
            level=self._lab.course.lab.feedback,
            graded=graded and self.rules(name).graded_runs != 0,
            suite=last.suite if last else None,
            code=last.code if last else None,
        )

    def keep(self, name: str, answer: Answer) -> None:
        """The answer and the graded run that it costs are stored together, or not at all."""
        assert isinstance(answer, LabAnswer)
        work, view = self._work(name), answer.view
        work.active_at = time.time()
        if view.step.kind != "grading":
            work.step, work.headline = view.step.kind, view.headline
        if answer.was_graded:
            _note_grade(work, answer)
        self._store.put_work(self._number, name, work, msgspec.json.encode(answer))

    def answer(self, name: str) -> LabAnswer | None:
        stored = self._store.answer(self._number, name)
        return msgspec.json.decode(stored, type=LabAnswer) if stored else None

    def hints(self, name: str) -> list[Hint]:
        answer = self.answer(name)
        if not (answer and answer.ladder):
            return []
        return answer.ladder.hints[: self._work(name).hints.get(answer.ladder.key, 0)]

    def take_hint(self, name: str) -> None:
        answer, work, taken = self.answer(name), self._work(name), len(self.hints(name))
        if not (answer and answer.ladder) or taken == len(answer.ladder.hints):
            raise no_more_hints()
        if self.rules(name).hints == 0:
            raise Denied(403, "You have no hints left in this kata. Ask your instructor.")
        work.hints[answer.ladder.key] = taken + 1
        self._store.put_work(self._number, name, work)

    def _work(self, name: str) -> Work:
        work = self._store.works(self._number).get(name)
        if work is None or name not in self._lab.katas:
            raise not_started()
        return work


def _dealt(kata: Kata, work: Work) -> Kata:
    return deal.dealt(kata, work.deal) if work.deal else kata


def _note_grade(work: Work, answer: LabAnswer) -> None:
    """Note what the instructor's page shows."""
    view, suite = answer.view, answer.suite
    work.graded_runs += 1
    work.finished |= view.finished
    work.tampering |= any(verdicts and verdicts.tampering for verdicts in (suite, answer.code))
    states = [bug.state for bug in [*view.own_bugs, *view.other_bugs]]
    fixed = sum(state in ("tested", "untested") for state in states)
    caught = sum(state in ("tested", "exposed", "caught") for state in states)
    if fixed + caught > work.best:
        work.best, work.progressed_at = fixed + caught, time.time()
    if suite and suite.bugs:
        work.missed = [bug for bug, verdict in suite.bugs.items() if not verdict.caught_by]
        work.misread |= {test.misreads for test in suite.tests.values() if test.misreads}
