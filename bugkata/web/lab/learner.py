"""One learner's part of a lab."""

import time
from dataclasses import replace

import msgspec

from bugkata.classroom.lab import handins
from bugkata.classroom.lab.duel import Duel, DuelBug
from bugkata.classroom.lab.store import Account, Version, Work
from bugkata.kata.manifest import Kata
from bugkata.support import files
from bugkata.tutor.hints import Hint, count_full
from bugkata.tutor.path import PathKata
from bugkata.tutor.record import Record
from bugkata.web import view
from bugkata.web.lab import duel, marks
from bugkata.web.lab.duel import BugAnswer, BugJob, DuelStanding
from bugkata.web.lab.grader import PYTEST_INI, LabAnswer, LabJob
from bugkata.web.lab.lab import Lab
from bugkata.web.learner import AttackJob, File, Rules, no_more_hints, not_started
from bugkata.web.limits import Denied
from bugkata.web.view import Answer, NextStep, View

FINISHED_STEPS = ("strengthen", "done")


class LabPanel(msgspec.Struct):
    """What a lab adds to the results of a run."""

    mark: marks.ShownMark | None = None
    shows_marked: bool = False
    """The editors hold the version that is marked, and not the latest."""
    instructor_query: str = ""
    """What the instructor's links to this work must hold. It is empty for the learner."""
    earlier_hints: list[Hint] = []
    is_next_hint_free: bool = False
    duel: DuelStanding | None = None
    shows_bug: bool = False
    """The editor holds the learner's bug for the duel, and not their code."""
    is_bug_ready: bool = False


class LabLearner:
    game = ""

    def __init__(
        self, lab: Lab, account: Account, for_instructor: bool = False, shows_marked: bool = False
    ) -> None:
        self._lab, self._store, self._account = lab, lab.store, account
        self._for_instructor, self._shows_marked = for_instructor, shows_marked
        self._running: Version | None = None
        self.key = files.digest("learner", account.secret)[:16]
        self.name, self.read_only = account.name, for_instructor or shows_marked

    def path(self) -> list[PathKata]:
        works, stops = self._store.works(self._account.number), []
        for name, kata in self._lab.katas.items():
            stop = PathKata(name, kata.title, kata.teaches, kata.minutes)
            if name in works:
                stop.workspace, stop.done = self._lab.folder, works[name].finished
            stops.append(stop)
        return stops

    def deadline(self) -> str:
        text = handins.deadline_text(self._lab.course, self._account.id)
        if self._lab.is_over(self._account):
            return f"The deadline was {text}"
        return text and f"Deadline: {text}"

    def start(self, name: str) -> None:
        if name not in self._lab.katas:
            raise not_started()
        if name in self._store.works(self._account.number):
            return
        kata, now = self._lab.katas[name], time.time()
        work = Work(self._account.number, name, self._lab.deal(kata, self._account), now, now)
        texts = kata.split(self._lab.kata_of(work).buggy)
        texts[f"test_{kata.module}.py"] = files.read_text(kata.folder / "skeleton.py")
        self._store.save(work, texts)

    def kata(self, name: str) -> Kata:
        return self._lab.kata_of(self.work(name))

    def files(self, name: str) -> list[File]:
        texts, kata, locked = self._shown(name).files, self._lab.katas[name], ""
        if self._shows_marked:
            locked = "This is the version that is marked. It cannot be changed."
        elif self._for_instructor:
            locked = "This is a learner's work. You can only read it."
        own = [
            File(file, "code" if file in kata.file_names else "tests", text, locked)
            for file, text in texts.items()
        ]
        own.sort(key=lambda file: file.name != kata.file_names[0])
        return [*own, *(File.given(file, text) for file, text in kata.given.items())]

    def write(self, name: str, file: str, text: str) -> None:
        work = self.work(name)
        latest, work.active_at = self._store.latest(work), time.time()
        if is_at_finish(work, latest):
            work.progressed_at = work.active_at  # If this breaks it, they are stuck from now.
        self._store.save(work, {**latest.files, file: text})
        self._lab.mark_soon(work, marks.TYPING_SECONDS)

    def rules(self, name: str) -> Rules:
        work, limits = self.work(name), self._lab.course.lab
        rules = Rules(deadline=self.deadline(), is_over=self._lab.is_over(self._account))
        if limits.graded_runs is not None:
            rules.graded_runs = max(limits.graded_runs - work.graded_runs, 0)
        if limits.hints is not None:
            rules.hints = max(limits.hints - work.hints_used, 0)
        if rules.is_over:
            rules.graded_runs = rules.hints = 0
        return rules

    def job(self, name: str, graded: bool) -> LabJob:
        """The answers that `keep` is given next are about this version."""
        work = self.work(name)
        last, self._running = self._last_answer(work), self._store.latest(work)
        is_limited = self._lab.course.lab.graded_runs is not None
        if is_limited and self._running.files == self._store.version(work, 0).files:
            graded = False  # The files are still as they were given, so a grade would be wasted.
        return LabJob(
            kata=self._lab.kata_of(work),
            texts=self._running.files,
            level=self._lab.course.lab.feedback,
            graded=graded and self.rules(name).graded_runs != 0,
            suite=last.suite if last else None,
            code=last.code if last else None,
            record=Record(work.hints, work.finished),
            is_limited=is_limited,
        )

    def attack_job(self, name: str) -> AttackJob | None:
        """An attack shows what its runs say, so no private bug takes part in it."""
        work = self.work(name)
        if self.read_only or not (self._lab.offers_attack and work.finished_last_grade):
            return None
        kata, latest = self._lab.katas[name], self._store.latest(work)
        code = _finished_code(self._lab, work)
        tests = {file: text for file, text in latest.files.items() if file not in code}
        return AttackJob(
            workspace=self._lab.folder.resolve() / "attacks" / str(work.learner) / name,
            kata=replace(kata, bugs=[bug for bug in kata.bugs if not bug.private]),
            tests=tests,
            finished_work={**code, **tests, "pytest.ini": PYTEST_INI},
        )

    def keep(self, name: str, answer: Answer) -> None:
        """The answer and the graded run that it costs are stored together, or not at all."""
        assert isinstance(answer, LabAnswer) and self._running
        work, shown = self.work(name), answer.view
        work.active_at = time.time()
        work.earlier_hints += [hint for hint in self.hints(name) if hint not in work.earlier_hints]
        work.tampering |= any(found and found.tampering for found in (answer.suite, answer.code))
        if answer.was_graded:
            work.graded_version = self._running.number
            self._store.put_loads(self._running, True)  # Files that do not load are not graded.
            _note_grade(work, answer)
        if answer.was_graded or (shown.tests and self._lab.is_over(self._account)):
            Duel(self._store, self._lab.katas[name]).enter_suite(self._running)
            self._lab.duel_has_news = True
        if shown.step.kind != "grading":
            shown.finished |= shown.step.kind == "ungraded" and work.finished_last_grade
            work.step, work.headline = shown.step.kind, shown.headline
            work.rule = _rule_at_hand(self._lab.kata_of(work), answer)
            self._lab.mark_soon(work)
        self._store.put_work(work, msgspec.json.encode(answer))

    def answer(self, name: str) -> LabAnswer | None:
        """Beside the marked version, show no run of other files."""
        answer = self._last_answer(self.work(name))
        if answer and self._shows_marked:
            is_of_it = answer.view.versions == view.versions(self._shown(name).files)
            return answer if is_of_it else None
        return answer

    def hints(self, name: str) -> list[Hint]:
        answer = self.answer(name)
        if not (answer and answer.ladder):
            return []
        return answer.ladder.hints[: self.work(name).hints.get(answer.ladder.key, 0)]

    def take_hint(self, name: str) -> None:
        answer, work, taken = self.answer(name), self.work(name), len(self.hints(name))
        if not (answer and answer.ladder) or taken == len(answer.ladder.hints):
            raise no_more_hints()
        if answer.ladder.hints[taken].is_stock:
            work.free_hints += 1
        elif self.rules(name).hints == 0:
            raise Denied(403, "You have no hints left in this kata. Ask your instructor.")
        work.hints[answer.ladder.key] = taken + 1
        if ending := answer.view.ending:
            ending["full_hints"] = count_full(work.hints)
        self._store.put_work(work, msgspec.json.encode(answer))

    def lab_panel(self, name: str) -> LabPanel:
        work, answer, present_hints = self.work(name), self.answer(name), self.hints(name)
        next_hints = answer.ladder.hints[len(present_hints) :] if answer and answer.ladder else []
        return LabPanel(
            mark=marks.shown_mark(self._lab, self._account, work, not self._for_instructor),
            shows_marked=self._shows_marked,
            instructor_query=f"&learner={work.learner}" if self._for_instructor else "",
            earlier_hints=[hint for hint in work.earlier_hints if hint not in present_hints],
            is_next_hint_free=bool(next_hints) and next_hints[0].is_stock,
            duel=duel.standing(self._lab, work) if self._lab.course.lab.duel else None,
        )

    def work(self, name: str) -> Work:
        work = self._store.works(self._account.number).get(name)
        if work is None or name not in self._lab.katas:
            raise not_started()
        return work

    def _shown(self, name: str) -> Version:
        work = self.work(name)
        if not self._shows_marked:
            return self._store.latest(work)
        if marked := handins.marked_version(self._store, work, self._lab.deadline(self._account)):
            return marked
        raise Denied(404, "No work on this kata was saved in time, so no version is marked.")

    def _last_answer(self, work: Work) -> LabAnswer | None:
        stored = self._store.answer(work)
        return msgspec.json.decode(stored, type=LabAnswer) if stored else None


class Duellist:
    """A learner at work on a bug for the duel. It is stored apart, so it can change no mark."""

    read_only = False
    game = "Duel"

    def __init__(self, lab: Lab, account: Account) -> None:
        if not lab.course.lab.duel:
            raise Denied(404, "This lab has no duel. Go back to your home page.")
        self._lab, self._store, self._number = lab, lab.store, account.number
        self._learner = learner = LabLearner(lab, account)
        self.key, self.name = f"{learner.key}-duel", learner.name

    def path(self) -> list[PathKata]:
        return self._learner.path()

    def deadline(self) -> str:
        return self._learner.deadline()

    def start(self, name: str) -> None:
        self._learner.start(name)

    def kata(self, name: str) -> Kata:
        self._draft(name)
        return self._lab.katas[name]

    def files(self, name: str) -> list[File]:
        changed, files = self._store.latest(self._draft(name)).files, self._learner.files(name)
        for file in files:
            file.text = changed.get(file.name, file.text)
            if file.role == "tests":
                file.locked = "To change your tests, go back to the kata."
        return files

    def write(self, name: str, file: str, text: str) -> None:
        draft = self._draft(name)
        self._store.save(draft, {**self._store.latest(draft).files, file: text})

    def rules(self, name: str) -> Rules:
        return Rules(deadline=self.deadline())

    def job(self, name: str, graded: bool) -> BugJob:
        correct = self._store.version(self._draft(name), 0).files
        return BugJob(self._lab.katas[name], correct, self._texts(name))

    def attack_job(self, name: str) -> None:
        return None

    def keep(self, name: str, answer: Answer) -> None:
        self._store.put_work(self._draft(name), msgspec.json.encode(answer))

    def answer(self, name: str) -> BugAnswer | None:
        stored = self._store.answer(self._draft(name))
        return msgspec.json.decode(stored, type=BugAnswer) if stored else None

    def hints(self, name: str) -> list[Hint]:
        return []

    def take_hint(self, name: str) -> None:
        raise no_more_hints()

    def lab_panel(self, name: str) -> LabPanel:
        standing = duel.standing(self._lab, self._learner.work(name))
        return LabPanel(duel=standing, shows_bug=True, is_bug_ready=bool(self._checked_bug(name)))

    def enter_bug(self, name: str) -> None:
        """Enter the bug that was last run, and make the copy of the code correct again."""
        draft, bug = self._draft(name), self._checked_bug(name)
        record = Duel(self._store, self._lab.katas[name])
        entered = [record.bug(score.bug) for score in record.scores_of(self._number)]
        if len(entered) >= duel.BUGS_A_LEARNER:
            raise Denied(403, f"You have entered your {duel.BUGS_A_LEARNER} bugs in this kata.")
        if bug is None:
            raise Denied(409, "Only a change that was run, and is a bug, can be entered. Go back.")
        if bug in entered:
            raise Denied(409, "You have entered this bug already. Go back, and try another.")
        record.enter_bug(self._number, bug)
        self._lab.duel_has_news = True
        self._store.save(draft, bug.correct)
        step = NextStep("done", "Your bug is entered, and this copy of your code is correct again.")
        self.keep(name, BugAnswer(View(step, view.versions(self._texts(name)))))

    def _texts(self, name: str) -> dict[str, str]:
        return {file.name: file.text for file in self.files(name) if file.role != "given"}

    def _checked_bug(self, name: str) -> DuelBug | None:
        answer, changed = self.answer(name), self._store.latest(self._draft(name)).files
        return answer.bug if answer and answer.bug and answer.bug.changed == changed else None

    def _draft(self, name: str) -> Work:
        """Give the copy of the code. It begins as the code with which the learner finished."""
        work, draft_name = self._learner.work(name), f"{name} duel"
        if draft := self._store.works(self._number).get(draft_name):
            return draft
        if not work.finished_last_grade:
            raise Denied(403, "Finish this kata first. Then you can enter bugs in the duel.")
        draft = Work(self._number, draft_name, [], time.time(), time.time())
        self._store.save(draft, _finished_code(self._lab, work))
        return draft


def is_at_finish(work: Work, latest: Version) -> bool:
    """Tell whether a learner has finished, and has not broken anything since."""
    is_waiting_for_grade = work.step == "ungraded" and work.finished_last_grade
    return (work.step in FINISHED_STEPS or is_waiting_for_grade) and latest.loads is not False


def _finished_code(lab: Lab, work: Work) -> dict[str, str]:
    version = lab.store.last_graded(work) or lab.store.latest(work)
    return {file: version.files[file] for file in lab.katas[work.kata].file_names}


def _note_grade(work: Work, answer: LabAnswer) -> None:
    """Note what the instructor's page shows."""
    shown, suite = answer.view, answer.suite
    work.graded_runs += 1
    work.finished |= shown.finished
    work.finished_last_grade = shown.finished
    states = [bug.state for bug in [*shown.own_bugs, *shown.other_bugs]]
    fixed = sum(state in ("tested", "untested") for state in states)
    caught = sum(state in ("tested", "exposed", "caught") for state in states)
    if fixed + caught > work.best:
        work.best, work.progressed_at = fixed + caught, time.time()
    if suite and suite.bugs:
        work.missed = [bug for bug, verdict in suite.bugs.items() if not verdict.caught_by]
        work.misread = {test.misreads for test in suite.tests.values() if test.misreads}


def _rule_at_hand(kata: Kata, answer: LabAnswer) -> str:
    """Name the rule that a wrong test misreads, or else that of the nearest bug in the code."""
    suite, code, step = answer.suite, answer.code, answer.view.step
    if step.kind in ("repair", "hang", *FINISHED_STEPS):
        return ""
    if step.kind == "invalid":
        verdict = suite.tests.get(step.test) if suite and step.test else None
        return (verdict and verdict.misreads) or ""
    caught = {bug for bug, verdict in suite.bugs.items() if verdict.caught_by} if suite else set()
    left = [bug for bug in kata.inherited if not code or bug.id in code.remaining]
    exposed = [bug for bug in left if bug.id in caught]
    untested = [bug for bug in kata.inherited if bug.id not in caught and bug not in left]
    return next((bug.rule for bug in [*exposed, *untested, *left]), "")
