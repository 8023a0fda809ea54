"""The parts of a lab that need no server: the queue, the store, the rules and the overview."""

import asyncio
import contextlib
import queue
import random
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from types import SimpleNamespace

import msgspec
import pytest

from bugkata.classroom.course import Course, Extension, LabRules
from bugkata.engine.baseline import Verdict
from bugkata.kata import manifest
from bugkata.support.problem import Problem
from bugkata.tutor.hints import Hint, Ladder
from bugkata.web import handins, limits
from bugkata.web.lab import verdicts
from bugkata.web.lab.grader import LabAnswer
from bugkata.web.lab.learner import LabLearner
from bugkata.web.lab.overview import overview
from bugkata.web.lab.setup import Lab
from bugkata.web.lab.store import FILE, Settings, Store
from bugkata.web.learner import Rules
from bugkata.web.limits import Denied
from bugkata.web.runs import RunQueue
from bugkata.web.view import NextStep, ShownBug, View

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


@pytest.fixture
def lab(tmp_path):
    katas, settings = {KATA: manifest.load(KATA)}, Settings(join_code="abcde-fghjk")
    with contextlib.closing(Store(tmp_path)) as store:
        yield Lab(tmp_path, store, settings, katas, Course(1), None, "http://lab/")


@pytest.fixture
def clock(monkeypatch):
    """Sets the time, in minutes from noon."""

    def set_to(minutes):
        monkeypatch.setattr(time, "time", lambda: NOON.timestamp() + 60 * minutes)

    return set_to


def seated(lab, learner_id="1"):
    learner = LabLearner(lab, lab.store.enrol(learner_id, f"Learner {learner_id}"))
    learner.start(KATA)
    return learner


def answer(state="hidden", was_graded=True, **fields):
    view = View(NextStep("hunt", ""), {}, own_bugs=[ShownBug(state, None, None)], **fields)
    return LabAnswer(view, Ladder("key", [Hint("one"), Hint("two")]), was_graded=was_graded)


def test_what_is_marked_was_saved_before_the_deadline(lab, clock):
    clock(-5)
    learners = [seated(lab, "1"), seated(lab, "2")]
    for minutes in (-2, -0.5, -0.01, 0, 0.5, 7):
        clock(minutes)
        for learner in learners:
            learner.write(KATA, TESTS, str(minutes))

    def marked(deadline):
        lab.course = Course(1, extension=[Extension(2, "ill")], lab=LabRules(deadline))
        return [each.files[TESTS] for each in handins.read(lab.folder, KATA, lab.course)]

    assert marked(None) == ["7", "7"]
    assert marked(NOON.replace(minute=5)) == ["0.5", "7"]
    assert marked(NOON.replace(hour=1))[0].startswith('"""Your tests')
    assert marked(NOON) == ["-0.01", "7"]
    assert [learner.job(KATA, graded=True).graded for learner in learners] == [False, True]
    assert [learner.rules(KATA).is_over for learner in learners] == [True, False]


def test_graded_runs_and_hints_run_out_but_free_runs_do_not(lab):
    lab.course = Course(1, lab=LabRules(graded_runs=1, hints=1))
    learner = seated(lab)
    learner.keep(KATA, answer(was_graded=False))
    assert learner.job(KATA, graded=True).graded
    learner.keep(KATA, answer())
    assert not learner.job(KATA, graded=True).graded
    assert learner.hints(KATA) == []
    learner.take_hint(KATA)
    with pytest.raises(Denied, match="no hints left"):
        learner.take_hint(KATA)
    assert learner.hints(KATA) == [Hint("one")]


def test_each_learner_keeps_a_deal_of_their_own(lab):
    lab.course = Course(1, lab=LabRules(deal=1))
    lab.settings.seed = "fixed"
    learners = [seated(lab, str(number)) for number in range(8)]
    codes = [learner.files(KATA)[0].text for learner in learners]
    assert len(set(codes)) > 1
    lab.course = Course(1)
    assert [learner.job(KATA, True).kata.buggy for learner in learners] == codes
    assert [len(each.deal) for each in handins.read(lab.folder, KATA, lab.course)] == [1] * 8


def test_a_learner_is_stuck_after_ten_minutes_without_progress(lab, clock):
    clock(0)
    busy, advancing, finished = (seated(lab, name) for name in "123")
    finished.keep(KATA, answer("tested", finished=True))
    clock(8)
    busy.keep(KATA, answer("hidden"))
    advancing.keep(KATA, answer("exposed"))

    def stuck(minutes):
        seats = overview(lab, NOON.timestamp() + 60 * minutes, False).stuck
        return [(seat.learner.id, seat.stuck_minutes) for seat in seats]

    assert (stuck(9.9), stuck(10), stuck(19)) == ([], [("1", 10)], [("1", 19), ("2", 11)])


def test_joining_needs_the_code_and_never_opens_another_learners_work(lab):
    first = lab.join(" ABCDE fghjk ", "=Learner  One", "")
    assert f"'=Learner One,'=Learner One,http://lab/{first.secret}/" in (
        (lab.folder / "links.csv").read_text(encoding="utf-8-sig")
    )
    for code, name, status in [
        ("abcde-fghjm", "Two", 403),
        ("", "Two", 403),
        ("abcde-fghjk", "=learner one", 409),
        ("abcde-fghjk", " ", 400),
        ("abcde-fghjk", "\x1b[2J", 400),
        ("abcde-fghjk", "x" * 81, 400),
    ]:
        with pytest.raises(Denied) as refused:
            lab.join(code, name, "")
        assert refused.value.status == status
    assert lab.store.learners() == [first]


@pytest.mark.parametrize("damage", ["newer", "not a database"])
def test_a_store_that_cannot_be_read_is_left_as_it_is(tmp_path, damage):
    if damage == "newer":
        with contextlib.closing(sqlite3.connect(tmp_path / FILE)) as database:
            database.execute("PRAGMA user_version = 2")
    else:
        (tmp_path / FILE).write_text(damage * 100)
    before = (tmp_path / FILE).read_bytes()
    with pytest.raises(Problem, match="Upgrade" if damage == "newer" else "cannot be opened"):
        Store(tmp_path)
    assert (tmp_path / FILE).read_bytes() == before


@pytest.mark.parametrize("seed", range(20))
def test_verdicts_hold_no_text_of_their_run(seed):
    chance, kata = random.Random(seed), manifest.load(KATA)
    known = [f"{TESTS}::test_a", f"{TESTS}::test_b[1]"]
    pieces = [*known, TESTS, "::", "[", "]", ", line ", "2", "99", "SECRET", "SECRET.py", "\n"]

    def text():
        return "".join(chance.choices(pieces, k=chance.randint(1, 5)))

    ids = [text() for _ in range(30)]
    graded = SimpleNamespace(
        kata=kata,
        tests=[Verdict(name, "invalid", text(), wrong=True) for name in ids],
        misreads={name: text() for name in ids},
        tampering=[text()],
        bugs=[
            SimpleNamespace(bug=bug, caught_by=ids, overlooked_by=ids, miss=None)
            for bug in kata.bugs
        ],
    )
    kept = verdicts.of_suite("", graded, known, {TESTS: "\n\n\n"})
    assert b"SECRET" not in msgspec.json.encode(kept)
    assert kept.tests.keys() <= {*known, f"{TESTS}::test_b", verdicts.UNKNOWN_TEST}
    assert all(test.failed_at in (None, (TESTS, 2)) for test in kept.tests.values())
