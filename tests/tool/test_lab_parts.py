"""The parts of a lab that need no server: the queue, the store, the rules and the overview."""

import asyncio
import contextlib
import os
import queue
import random
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from bugkata.classroom.course import Course, Extension, LabRules
from bugkata.classroom.lab import handins
from bugkata.classroom.lab.duel import Duel, DuelBug
from bugkata.classroom.lab.store import FILE, Settings, Store
from bugkata.classroom.marking.result import BugOutcome, Result
from bugkata.kata import manifest
from bugkata.support.problem import Problem
from bugkata.tutor import verdicts
from bugkata.tutor.hints import Hint, Ladder
from bugkata.web import limits
from bugkata.web.lab import background, duel, marks
from bugkata.web.lab.grader import LabAnswer
from bugkata.web.lab.lab import Lab
from bugkata.web.lab.learner import LabLearner
from bugkata.web.lab.overview import overview
from bugkata.web.learner import Rules
from bugkata.web.limits import Denied
from bugkata.web.runs import RunQueue
from bugkata.web.view import NextStep, ShownBug, View

from .commands import write
from .test_released import third_release

KATA, TESTS, CODE = "name-badge", "test_name_badge.py", "name_badge.py"
NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)


class HeldWorkers:
    """Workers whose jobs end only when the test says so. A job is its learner's name."""

    def __init__(self):
        self.begun, self.lowered, self.stopped, self._ends = [], [], [], {}

    def new(self):
        worker = SimpleNamespace(job=None)

        def send(job):
            worker.job, self._ends[job] = job, queue.SimpleQueue()
            self.begun.append(job)

        def receive(seconds):
            try:
                return self._ends[worker.job].get(timeout=0.005)
            except queue.Empty:
                raise TimeoutError from None

        worker.send, worker.receive = send, receive
        worker.lower_priority = lambda: self.lowered.append(worker.job)
        worker.stop = lambda: self.stopped.append(worker.job)
        return worker

    def end(self, job):
        self._ends[job].put(None)

    async def until(self, *begun):
        async with asyncio.timeout(60):
            while self.begun != list(begun):
                await asyncio.sleep(0.002)


def play(scenario):
    """The browser's fixture may have left an event loop running in this thread."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, scenario()).result()


def ask(runs, *owners):
    for owner in owners:
        learner = SimpleNamespace(
            key=owner, job=lambda *_, job=owner: job, files=lambda _: [], rules=lambda _: Rules()
        )
        runs.add(learner, KATA, True)


def test_each_learner_has_one_place_in_the_queue():
    async def scenario():
        workers = HeldWorkers()
        runs = RunQueue(workers.new, turns=1, slow_runs=0, seconds=600)
        ask(runs, "a", "b", "b", "a", "b", "c", "a")
        assert [runs.place(owner, KATA) for owner in "abcd"] == [0, 1, 3, None]
        for number, owner in enumerate("abac", 1):
            await workers.until(*"abac"[:number])
            workers.end(owner)
        await runs.close()

    play(scenario)


def test_a_slow_run_gives_up_its_turn_but_not_too_many_do(monkeypatch):
    async def scenario():
        workers = HeldWorkers()
        runs = RunQueue(workers.new, turns=1, slow_runs=1, seconds=600)
        ask(runs, "loop", "second loop", "quick")
        await workers.until("loop", "second loop")
        await asyncio.sleep(0.05)
        assert (workers.lowered, runs.place("quick", KATA)) == (["loop"], 1)
        workers.end("loop")
        await workers.until("loop", "second loop", "quick")
        await runs.close()

    monkeypatch.setattr(limits, "TURN_SECONDS", 0)
    play(scenario)


def test_a_run_past_its_time_is_stopped_and_the_next_goes_on():
    async def scenario():
        workers = HeldWorkers()
        runs = RunQueue(workers.new, turns=1, slow_runs=0, seconds=0.02)
        ask(runs, "loop", "next")
        await workers.until("loop", "next")
        assert workers.stopped[0] == "loop"
        assert "never ends" in runs.trouble("loop", KATA)
        await runs.close()

    play(scenario)


def test_too_many_runs_are_refused_for_their_author_alone():
    async def scenario():
        runs = RunQueue(None, turns=0, slow_runs=1, seconds=600)
        ask(runs, *["eager"] * limits.RUNS_A_MINUTE)
        with pytest.raises(Denied, match="20 runs a minute"):
            ask(runs, "eager")
        ask(runs, "other")
        assert runs.place("other", KATA) == 2

    play(scenario)


def test_background_work_goes_on_after_a_task_or_the_store_fails(monkeypatch):
    async def scenario():
        runs = background.LabQueue(None, turns=0, slow_runs=1, seconds=600)
        monkeypatch.setattr(RunQueue, "open", lambda _: None)
        runs.task_sources = [lambda: tasks.pop(0) if tasks else None]
        runs.open()
        async with asyncio.timeout(300):
            while len(done) < 2:
                await asyncio.sleep(0.05)
        await runs.close()

    def full_disk(_):
        raise sqlite3.OperationalError("database or disk is full")

    done, answer = [], partial(int, "42")
    tasks = [
        background.Task(partial(os._exit, 1), None, partial(done.append, "given up")),
        background.Task(answer, full_disk, None),
        background.Task(answer, done.append, None),
    ]
    monkeypatch.setattr(background, "_SECONDS_AFTER_AN_ERROR", 0)
    monkeypatch.setenv("PYTHONSAFEPATH", "1")  # A worker sets it, and this takes that back.
    play(scenario)
    assert done == ["given up", 42]


@pytest.mark.skipif(not Path("/proc/self/autogroup").exists(), reason="needs Linux's autogroups")
def test_a_low_priority_also_holds_for_the_session_of_a_sandbox(sandbox):
    """Linux lowers only ten sessions a second, so a try may fail if other tests are running."""
    program = """if True:
        import os, psutil
        from bugkata.isolate.pool import Pool
        from bugkata.isolate.sandbox import bubblewrap
        os.nice(10)
        with Pool(1, warm=False, sandbox=bubblewrap([])) as pool:
            pool.call("builtins:max", [0])
            for process in psutil.Process().children(recursive=True):
                print(open(f"/proc/{process.pid}/autogroup").read())
    """
    tries = (subprocess.check_output([sys.executable, "-c", program], text=True) for _ in range(5))
    assert any("nice 1" in printed for printed in tries)


@pytest.fixture
def lab(tmp_path):
    with contextlib.closing(Store(tmp_path)) as store:
        katas, settings = {KATA: manifest.load(KATA)}, Settings(join_code="abcde-fghjk")
        yield Lab(tmp_path, store, settings, katas, None, "http://lab/")


@pytest.fixture
def clock(monkeypatch):
    """Sets the time, in minutes from noon."""

    def set_to(minutes):
        monkeypatch.setattr(time, "time", lambda: NOON.timestamp() + 60 * minutes)

    return set_to


def started(lab, learner_id="1"):
    learner = LabLearner(lab, lab.join(lab.join_code, f"Learner {learner_id}", learner_id))
    learner.start(KATA)
    return learner


def has_run(learner, step="hunt", state="hidden", was_graded=True, ladder="key", **verdicts):
    """Stand in for a worker that answers a run."""
    bugs, finished = [ShownBug(state, None, None)], step == "strengthen"
    view = View(NextStep(step, ""), {}, own_bugs=bugs, finished=finished)
    hints = Ladder(ladder, [Hint(f"{ladder} one"), Hint(f"{ladder} two")])
    learner.job(KATA, graded=was_graded)
    learner.keep(KATA, LabAnswer(view, hints, was_graded=was_graded, **verdicts))


def use_roster(lab, *rows):
    course = 'format_version = 1\nroster = "roster.csv"\n'
    write(lab.folder, {"course.toml": course, "roster.csv": "\n".join(["student,id", *rows])})
    lab.settings.course = str(lab.folder / "course.toml")
    lab.follow_course()
    return {account.id: account for account in lab.enrolled}


@pytest.mark.parametrize("seed", range(10))
def test_what_is_marked_is_the_last_version_in_time_that_loads(lab, clock, monkeypatch, seed):
    chance, history = random.Random(seed), []
    monkeypatch.setattr(
        handins, "loads", lambda _, files, __: "broken" not in "".join(files.values())
    )
    clock(-9)
    learner = started(lab)
    for minutes in sorted(chance.choices([-3, -2, -0.5, -0.4, -0.01, 0, 0.5, 7], k=12)):
        clock(minutes)
        text = f"{chance.choice(['sound', 'sound', 'broken'])} {len(history)}"
        learner.write(KATA, chance.choice([TESTS, CODE]), text)
        history.append((minutes, {file.name: file.text for file in learner.files(KATA)}))

    for deadline in (0, 5, 60):
        lab.course = Course(lab=LabRules(NOON + timedelta(minutes=deadline)))
        in_time = [files for minutes, files in history if minutes < deadline]
        loading = [files for files in in_time if "broken" not in "".join(files.values())]
        roster = handins.as_roster(lab.store, lab.folder)
        download = handins.as_download(lab.store, lab.katas[KATA], lab.course, roster, None)
        entries = download.submissions[0].entries
        on_page = LabLearner(lab, lab.enrolled[0], shows_marked=True).files(KATA)
        assert {entry.parts[0]: entry.read().decode() for entry in entries} == (loading or in_time)[
            -1
        ]
        assert {file.name: file.text for file in on_page} == (loading or in_time)[-1]


def test_an_extension_lifts_the_deadline_for_one_learner(lab, clock):
    lab.course = Course(extension=[Extension(2, "ill")], lab=LabRules(NOON))
    clock(0)
    learners = [started(lab, "1"), started(lab, "2")]
    for learner in learners:
        learner.write(KATA, TESTS, "")
    assert [learner.job(KATA, graded=True).graded for learner in learners] == [False, True]
    assert [learner.lab_panel(KATA).mark.state for learner in learners] == ["missing", "pending"]
    assert [learner.deadline() for learner in learners] == [
        "The deadline was Tue 01 Jan, 12:00 UTC",
        "",
    ]


def test_graded_runs_and_hints_run_out_but_free_runs_do_not(lab):
    lab.course = Course(lab=LabRules(graded_runs=1, hints=1))
    learner = started(lab)
    assert not learner.job(KATA, graded=True).graded
    learner.write(KATA, TESTS, "")
    has_run(learner, was_graded=False)
    assert learner.job(KATA, graded=True).graded
    has_run(learner)
    assert not learner.job(KATA, graded=True).graded
    assert learner.hints(KATA) == []
    learner.take_hint(KATA)
    with pytest.raises(Denied, match="no hints left"):
        learner.take_hint(KATA)
    assert (learner.hints(KATA), learner.lab_panel(KATA).earlier_hints) == ([Hint("key one")], [])
    has_run(learner, was_graded=False, ladder="another")
    assert (learner.hints(KATA), learner.lab_panel(KATA).earlier_hints) == ([], [Hint("key one")])


def test_the_ending_counts_a_full_hint_at_once(lab):
    learner = started(lab)
    ending = dict.fromkeys(["bug", "test", "next_kata"]) | {"idea": "", "code": ""}
    ending |= {"from_hint": False, "full_hints": 0, "medal": False}
    view = View(NextStep("strengthen", ""), {}, finished=True, ending=ending)
    learner.job(KATA, graded=True)
    learner.keep(KATA, LabAnswer(view, Ladder("bug a", [Hint("text")] * 3), was_graded=True))
    counted = []
    for _ in range(3):
        learner.take_hint(KATA)
        counted.append(learner.answer(KATA).view.ending["full_hints"])
    assert counted == [0, 0, 1]


def test_a_limit_on_graded_runs_holds_the_mark_back_until_the_deadline(lab, clock):
    def shown(viewer):
        mark = viewer.lab_panel(KATA).mark
        return mark.state, mark.mark.score

    def mark_with(caught):
        result = Result(bugs={bug.id: BugOutcome(["test"]) for bug in caught})
        lab.mark_soon(lab.store.works(1)[KATA])
        marks.next_task(lab).keep(True).keep(result)  # It loads, and then its result.

    lab.course = Course(lab=LabRules(NOON, graded_runs=5))
    clock(-1)
    learner = started(lab)
    instructor = LabLearner(lab, lab.enrolled[0], for_instructor=True)
    learner.write(KATA, TESTS, "first")
    mark_with([])
    assert (shown(learner), shown(instructor)) == (("last-grade", None), ("current", 0))
    has_run(learner)
    learner.write(KATA, TESTS, "second")
    mark_with(lab.katas[KATA].bugs)
    assert (shown(learner), shown(instructor)) == (("last-grade", 0), ("current", 100))
    clock(0)
    assert shown(learner) == ("current", 100)


def test_a_learner_who_keeps_typing_holds_up_nobody_s_mark(lab, clock, monkeypatch):
    monkeypatch.setattr(marks, "TYPING_SECONDS", 0)
    clock(0)
    typist, other = started(lab, "1"), started(lab, "2")
    for learner in (typist, other):
        learner.write(KATA, TESTS, "first")
    task = None
    for minute, reply in enumerate([True, Result()] * 2, 1):
        task = task or marks.next_task(lab)
        clock(minute)
        typist.write(KATA, TESTS, f"minute {minute}")
        task = task.keep(reply)
    shown = [learner.lab_panel(KATA).mark for learner in (typist, other)]
    assert [(mark.state, mark.mark.score) for mark in shown] == [("pending", 0), ("current", 0)]


def test_a_new_bug_in_the_duel_goes_before_marks_and_before_suites_that_have_changed(lab):
    def has_graded(learner, tests):
        learner.write(KATA, TESTS, tests)
        has_run(learner)

    def try_next():
        """Give the bugs that the next task tries, and whether marks go on meanwhile."""
        task = duel.next_task(lab)
        [(_, bugs)] = task.call.args[1].args[1]
        lab.mark_soon(learner.work(KATA))
        goes_on = marks.next_task(lab) is not None
        task.keep([dict.fromkeys(bugs, True)])
        return list(bugs), goes_on

    lab.course, record = Course(lab=LabRules(duel=True)), Duel(lab.store, lab.katas[KATA])
    started(lab, "1")
    learner = started(lab, "2")
    has_graded(learner, "first")
    record.enter_bug(1, DuelBug("", {}, {}))
    assert try_next() == ([1], False)
    has_graded(learner, "second")
    record.enter_bug(1, DuelBug("", {}, {}))
    assert [try_next(), try_next()] == [([2], False), ([1], True)]
    assert duel.next_task(lab) is None


def test_each_learner_keeps_a_deal_of_their_own(lab):
    lab.course = Course(lab=LabRules(deal=1))
    lab.settings.seed = "fixed"
    learners = [started(lab, str(number)) for number in range(8)]
    codes = [learner.files(KATA)[0].text for learner in learners]
    assert len(set(codes)) > 1
    lab.course = Course()
    assert [learner.job(KATA, True).kata.buggy for learner in learners] == codes


def test_a_learner_is_stuck_after_ten_minutes_without_progress_until_the_deadline(lab, clock):
    lab.course = Course(lab=LabRules(NOON + timedelta(minutes=30)))
    clock(0)
    busy, advancing, finished, broken = (started(lab, name) for name in "1234")
    for learner in (finished, broken):
        has_run(learner, "strengthen", "tested")
    clock(8)
    has_run(busy)
    has_run(advancing, "red", "exposed")
    for learner, step in [(finished, "ungraded"), (broken, "repair")]:
        learner.write(KATA, TESTS, "def test_more")
        has_run(learner, step, "tested", was_graded=False)

    def stuck(minutes):
        rows = overview(lab, NOON.timestamp() + 60 * minutes).stuck
        return [(row.account.id, row.stuck_minutes, row.katas[0].work.rule) for row in rows]

    assert (stuck(9.9), stuck(10), stuck(30)) == ([], [("1", 10, "initials")], [])
    assert stuck(19) == [("1", 19, "initials"), ("2", 11, "initials"), ("4", 11, "")]


def test_the_tallies_leave_out_a_corrected_test_and_a_dropped_bug(lab):
    def tallies():
        [kata] = overview(lab, time.time()).katas
        return [tally.label for tally in [*kata.misread_rules, *kata.missed_bugs]]

    def graded_with(misreads):
        tests = {"test": verdicts.TestVerdict("invalid", True, None, misreads)}
        bugs = {missed: verdicts.BugVerdict([], [], None)}
        has_run(learner, suite=verdicts.SuiteVerdicts("", tests, bugs))

    learner, missed = started(lab), next(b.id for b in lab.katas[KATA].bugs if not b.inherited)
    graded_with("username")
    assert tallies() == ["username", missed]
    graded_with(None)
    lab.course = Course(drop=[missed])
    assert tallies() == []
    assert missed not in [bug.id for bug in learner.job(KATA, True).kata.bugs]


def test_the_lab_follows_its_roster(lab):
    before = use_roster(lab, "One,aq12", "Two,bq34", "Three,cq56", "Fuor,dq78")
    for account in before.values():
        learner = LabLearner(lab, account)
        learner.start(KATA)
        learner.write(KATA, TESTS, f"# {account.name}")
    after = use_roster(lab, "One,aq21", "Three,bq34", "Four,dq78", "Five,eq90")
    kept = [after[new].secret for new in ("aq21", "bq34", "dq78")]
    assert kept == [before[old].secret for old in ("aq12", "cq56", "dq78")]
    assert LabLearner(lab, after["bq34"]).files(KATA)[1].text == "# Three"
    assert lab.store.opened_by(before["bq34"].secret) is None
    assert "Two" not in (lab.folder / "links.csv").read_text()
    shown = overview(lab, time.time())
    assert [row.account.name for row in shown.learners] == ["Five", "Four", "One", "Three"]
    assert [row.account.name for row in shown.removed] == ["Two"]
    assert "One had the id aq12, and now has aq21" in shown.warnings[0]

    roster = handins.as_roster(lab.store, lab.folder)
    download = handins.as_download(lab.store, lab.katas[KATA], lab.course, roster, None)
    owners = {submission.student: submission.id for submission in download.submissions}
    assert owners == {"One": "aq21", "Two": "", "Three": "bq34", "Four": "dq78"}


def test_a_learner_who_comes_back_has_their_link_and_a_bad_roster_changes_nothing(lab):
    before = use_roster(lab, "Same Name,1", "Same Name,2")
    assert use_roster(lab, "Same Name,2") == {"2": before["2"]}
    assert use_roster(lab, "Same Name,1", "Same Name,2") == before
    assert use_roster(lab, "Same Name,1", "Another,1") == before
    assert "the id 1 on 2 rows" in overview(lab, time.time()).warnings[0]


def test_joining_needs_the_code_and_gives_each_learner_one_account(lab):
    first = lab.join(" ABCDE fghjk ", "=Learner  One", "", "form")
    assert f"'=Learner One,'=Learner One,http://lab/{first.secret}/" in (
        (lab.folder / "links.csv").read_text(encoding="utf-8-sig")
    )
    assert lab.join(lab.join_code, "=Learner One", "", "form") == first
    second = lab.join(lab.join_code, "Two", "2", "form")
    for code, name, learner_id, status in [
        ("abcde-fghjm", "Three", "", 403),
        ("", "Three", "", 403),
        ("abcde-fghjk", "=learner one", "", 409),
        ("abcde-fghjk", "=Learner One", "1", 409),
        ("abcde-fghjk", "Two", "", 409),
        ("abcde-fghjk", "Two", "2", 409),
        ("abcde-fghjk", " ", "", 400),
        ("abcde-fghjk", "\x1b[2J", "", 400),
        ("abcde-fghjk", "x" * 81, "", 400),
    ]:
        with pytest.raises(Denied) as refused:
            lab.join(code, name, learner_id, "another form")
        assert refused.value.status == status
    assert lab.enrolled == [first, second]
    assert lab.join(lab.join_code, "Two", "22").secret != second.secret


def test_a_lab_of_format_1_opens_whole(tmp_path):
    folder = third_release(tmp_path) / "lab"
    with contextlib.closing(sqlite3.connect(folder / FILE)) as old, old:
        for name, minute in [(TESTS, 0), (CODE, 1), (TESTS, 2)]:  # Learner Two goes on typing.
            saved = NOON.timestamp() + 60 * minute
            row = [2, KATA, name, saved // 60, saved, f"# Minute {minute}"]
            old.execute("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?)", row)
        accounts = old.execute("SELECT *, 1 FROM learners").fetchall()
    before = (folder / FILE).read_bytes()
    Store(folder, as_copy=True).close()
    assert (folder / FILE).read_bytes() == before

    Store(folder).close()
    with contextlib.closing(Store(folder)) as store:
        lab = Lab(folder, store, store.settings(), {KATA: manifest.load(KATA)}, None)
        lab.follow_course()
        assert lab.enrolled == accounts
        one, two = (LabLearner(lab, account) for account in lab.enrolled[:2])
        assert one.answer(KATA).view.finished and one.path()[0].done
        assert one.lab_panel(KATA).mark.state == "pending"  # The graded version is known.
        assert (two.rules(KATA).graded_runs, two.rules(KATA).hints) == (4, 1)
        assert len(two.hints(KATA)) == 1
        assert "wrong" in [test.state for test in two.answer(KATA).view.tests]
        work = store.works(2)[KATA]
        assert store.version(work, 0).files[CODE] == lab.katas[KATA].buggy
        in_time = handins.marked_version(store, work, NOON.timestamp() + 120)
        assert in_time.files == {TESTS: "# Minute 0", CODE: "# Minute 1"}
        assert store.latest(work).files == {TESTS: "# Minute 2", CODE: "# Minute 1"}


@pytest.mark.parametrize("damage", ["newer", "not a database"])
def test_a_store_that_cannot_be_read_is_left_as_it_is(tmp_path, damage):
    if damage == "newer":
        with contextlib.closing(sqlite3.connect(tmp_path / FILE)) as database:
            database.execute("PRAGMA user_version = 3")
    else:
        (tmp_path / FILE).write_text(damage * 100)
    before = (tmp_path / FILE).read_bytes()
    with pytest.raises(Problem, match="Upgrade" if damage == "newer" else "cannot be opened"):
        Store(tmp_path)
    assert (tmp_path / FILE).read_bytes() == before
