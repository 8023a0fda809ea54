"""Made-up learners' histories in a lab, whose page, table and `class` must give one mark."""

import random
import re
import time
from datetime import UTC, datetime

import pytest

from bugkata.kata import manifest

from .classes import table
from .commands import write
from .labs import CODE, FINISHING, HANGING_TEST, TESTS, clients, prepared
from .serving import INITIALS_TEST, USERNAME_TEST, Server, Tab, fetch, start

pytest.importorskip("starlette")
pytestmark = pytest.mark.slow

KATA = manifest.load("name-badge")
DEADLINE = datetime(2020, 1, 1, 12, tzinfo=UTC)
COURSE = f"""
format_version = 1
roster = "roster.csv"
drop = ["{manifest.load("plurals").bugs[0].id}"]  # It is of the lab's other kata.
[weights]
bugs = 3
defects = 1
[lab]
deadline = {DEADLINE.isoformat()}
"""
EVERY_WITNESS = KATA.test_module({bug.id: bug.witness for bug in KATA.bugs})
FINISH = [(-5.5, TESTS, FINISHING), (-5.4, CODE, KATA.fixed)]
EDITS = [
    (TESTS, FINISHING),
    (TESTS, EVERY_WITNESS),
    (TESTS, FINISHING + "def test_more"),
    (TESTS, EVERY_WITNESS + "de"),
    (CODE, KATA.fixed),
    (CODE, KATA.buggy + "# Edited\n"),
    (CODE, KATA.fixed + "def"),
]


def random_history(seed):
    chance = random.Random(seed)
    return [(minutes, *chance.choice(EDITS)) for minutes in (-3, -0.6, -0.5, -0.1, 0.1)]


# Each save is the minutes from the deadline, the file and its text.
HISTORIES = {
    "finished": FINISH,
    "half-a-line": [
        *FINISH,
        (-5.3, TESTS, FINISHING + "de"),
        (-5.2, TESTS, FINISHING + "def test_more"),
    ],
    "late": [*FINISH, (0, TESTS, EVERY_WITNESS)],
    "hang": [(-2, CODE, KATA.fixed), (-1, TESTS, FINISHING + HANGING_TEST)],
    "inside": [(-1, CODE, KATA.fixed + INITIALS_TEST + USERNAME_TEST)],
    "never-loads": [(-2, CODE, "def"), (-1, TESTS, EVERY_WITNESS)],
    "starts-late": [(1, TESTS, EVERY_WITNESS)],
    **{f"seed-{seed}": random_history(seed) for seed in range(4)},
}


def make_histories(folder):
    from bugkata.web.lab.learner import LabLearner

    with prepared(folder, KATA.name, "plurals") as lab, pytest.MonkeyPatch.context() as patch:
        for account in lab.enrolled:
            learner = LabLearner(lab, account)
            for minutes, file, text in HISTORIES[account.id]:
                patch.setattr(time, "time", lambda at=minutes: DEADLINE.timestamp() + 60 * at)
                learner.start(KATA.name)
                learner.write(KATA.name, file, text)


@pytest.fixture(scope="module")
def lab(sandbox, tmp_path_factory):
    roster = "student,id\n" + "".join(f"Learner {name},{name}\n" for name in HISTORIES)
    folder = write(tmp_path_factory.mktemp("course"), {"course.toml": COURSE, "roster.csv": roster})
    make_histories(folder)
    # `class` goes first, so that it can rely on nothing that the server has worked out.
    options = ["--out=marks", "--no-mutation", "--jobs=1"]
    marking = start("class", "lab", *options, cwd=folder, seconds=1)
    printed, _ = marking.communicate()
    assert marking.returncode == 0, printed
    with Server("--lab", "lab", "--port=0", cwd=folder, seconds=1) as server:
        server.marks = folder / "marks"
        server.rows = {row["id"]: row for row in table(folder / "marks" / "grades.csv")}
        server.learners = clients(folder / "lab")
        for learner in server.learners.values():
            learner.wait_until(lambda state: 'data-state="pending"' not in state["panel"])
        yield server


def test_page_table_and_class_agree(lab):
    instructor = fetch(lab.links[0])[1]
    for number, (name, learner) in enumerate(lab.learners.items(), 1):
        on_page = re.search(r'id="score">([^<]*)', learner.state()["panel"])
        in_table = re.search(rf'id="mark-{number}-name-badge"[^>]*>([^<]*)', instructor)[1]
        assert (on_page[1] if on_page else "") == lab.rows[name]["score"], name
        assert in_table == (lab.rows[name]["score"] or "missing"), name


def test_each_history_gets_the_mark_that_it_has_earned(lab):
    scores = {name: row["score"] for name, row in lab.rows.items()}
    assert 25 < float(scores["finished"]) < 100
    assert {scores[name] for name in ("half-a-line", "late", "hang")} == {scores["finished"]}
    assert float(scores["inside"]) >= float(scores["finished"])  # The skeleton's test counts too.
    assert (scores["never-loads"], scores["starts-late"]) == ("75", "")
    assert lab.rows["starts-late"]["status"] == "missing"
    uploads = {row["ID"]: [*row.values()][-1] for row in table(lab.marks / "canvas.csv")}
    assert not uploads.get("starts-late")


def test_the_marks_say_which_version_was_marked(lab):
    assert lab.rows["finished"]["review"] == ""
    for name, words in [("late", "after the deadline, Wed 01 Jan"), ("half-a-line", "do not load")]:
        feedback = (lab.marks / lab.rows[name]["feedback"]).read_text()
        assert words in lab.rows[name]["review"] and words in feedback


def test_learner_and_instructor_open_the_marked_version(lab, browser):
    with Tab(browser, lab.learners["late"].link) as tab:
        assert "The deadline was Wed 01 Jan, 12:00 UTC" in tab.text("#deadline")
        tab.page.get_by_label("Continue Name badge").click()
        assert "came after the deadline" in tab.text("#late")
        assert tab.has_in_sight("#deadline") and tab.has_in_sight("#mark")
        tab.page.click("#marked")
        tab.sees("This is the version that counts")
        assert "test_initials()" in tab.editor("tests").inner_text()
        assert tab.page.locator("#run").count() == 0

        tab.page.goto(lab.links[0])
        assert "and late work" in tab.text("tr:has-text('Learner late')")
        tab.page.click("#work-3-name-badge")
        tab.sees("This is the version that counts")
        assert "test_initials()" in tab.editor("tests").inner_text()
        tab.page.click("#latest")
        tab.sees("Open the version that counts")
        assert "test_initials()" not in tab.editor("tests").inner_text()


def test_the_mark_says_so_where_a_run_shows_less_than_marking_finds(lab):
    lab.learners["inside"].run(graded=False)
    assert "The mark is what counts" in lab.learners["inside"].state()["panel"]
