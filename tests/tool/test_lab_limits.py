"""A real lab with few graded runs, one hint and a deadline."""

import pytest

from bugkata.kata import manifest

from .commands import write
from .labs import FINISHING, clients
from .serving import BADGE_IMPORT, INITIALS_TEST, WRONG_TEST, Server, Tab

pytest.importorskip("starlette")
pytestmark = pytest.mark.slow

KATA = manifest.load("name-badge")
COURSE = """
format_version = 1
roster = "roster.csv"
[lab]
graded_runs = 1
hints = 1
deadline = {year}-01-01T12:00:00Z
"""
ONE_MORE_TEST = """
def test_list_name():
    from name_badge import list_name
    assert list_name("Ada", "Lovelace") == "Lovelace, Ada"
"""


@pytest.fixture(scope="module")
def lab(sandbox, tmp_path_factory):
    roster = "Name,ID\n" + "".join(f"Learner {number},{number}\n" for number in range(3))
    folder = tmp_path_factory.mktemp("course")
    write(folder, {"course.toml": COURSE.format(year=2100), "roster.csv": roster})
    options = ["--kata=name-badge", "--course=course.toml", "--port=0"]
    with Server("--lab", "lab", *options, cwd=folder, seconds=1) as server:
        server.folder, server.learners = folder, iter(clients(folder / "lab").values())
        yield server


@pytest.fixture
def learner(lab):
    return next(lab.learners).start()


def test_a_grade_that_tells_nothing_is_free_and_a_finish_stays(learner, browser):
    def grade(tests, code):
        tab.type("tests", tests, instead=True)
        tab.type("code", code, instead=True)
        tab.run("Control+Shift+Enter")
        kind = tab.page.get_attribute("#step", "class").split()[-1]
        boxes = tab.page.locator("#own-bugs .row .bug").all_inner_texts()
        return kind, set(boxes), tab.text("#grade")

    hanging = KATA.fixed + "\ndef initials(first, last):\n    while True:\n        pass\n"
    with_helper = f"from name_badge import helper\n{FINISHING}", f"{KATA.fixed}helper = 1\n"
    with Tab(browser, f"{learner.link}?kata=name-badge") as tab:
        tab.run("Control+Shift+Enter")
        assert tab.text("#grade") == "Grade (1 left)" and "graded yet" in tab.text(".goal")
        assert "Grade" not in tab.text("#next") and "Known bugs caught" in tab.text("#mark")
        assert grade(FINISHING, hanging) == ("hang", {"?"}, "Grade (1 left)")
        assert grade(*with_helper) == ("repair", {"?"}, "Grade (1 left)")
        assert grade(FINISHING, KATA.fixed) == ("strengthen", {"✓"}, "Grade (0 left)")
        tab.sees("Finishing is not full marks")
        assert tab.text("#step h2") == "To raise your mark"
        score = tab.text("#score")
        assert tab.has_in_sight("#deadline, #mark, #finished h2")

        tab.type("tests", ONE_MORE_TEST)
        tab.run()
        assert "finished at your last grade" in tab.text("#finished")
        assert f"Mark at the last grade: {score} of 100" in tab.text("#mark")
        tab.type("code", KATA.buggy, instead=True)
        tab.run()
        assert "From the last grade" in tab.text(".goal")
        assert tab.page.locator("#finished").count() == 0


def test_a_wrong_test_stays_wrong_and_a_hint_stays_readable(learner, browser):
    def run(tests, keys="Control+Enter"):
        tab.type("tests", BADGE_IMPORT + tests, instead=True)
        tab.run(keys)
        return tab.page.locator(".tests .state").all_inner_texts()

    def take_hint():
        tab.page.click("#hint")
        tab.sees("Hint 1 of")
        return learner.state()["rules"]["hints"]

    with Tab(browser, f"{learner.link}?kata=name-badge") as tab:
        assert run(INITIALS_TEST) == ["failing"]
        assert "let Grade tell you which" in tab.text("#step")
        assert "This one is free" in tab.text("#step") and take_hint() == 1

        assert run(WRONG_TEST, "Control+Shift+Enter") == ["wrong"]
        assert take_hint() == 0
        assert run(f"# A comment\n{WRONG_TEST}") == ["wrong"]
        run(INITIALS_TEST)
        tab.page.click("#earlier-hints-summary")
        assert "Read the rule" in tab.text("#earlier-hints")


def test_typing_that_reaches_the_server_after_the_deadline_says_so(lab, learner, browser):
    with Tab(browser, f"{learner.link}?kata=name-badge") as tab:
        tab.settle()
        assert tab.text("#deadline") == "Deadline: Fri 01 Jan, 12:00 UTC"
        tab.context.set_offline(True)
        tab.type("tests", INITIALS_TEST)
        tab.sees("Only what reaches it before the deadline is marked")
        write(lab.folder, {"course.toml": COURSE.format(year=2020)})
        try:
            tab.context.set_offline(False)
            assert "came after the deadline" in tab.text("#late")
            assert tab.text("#deadline") == "The deadline was Wed 01 Jan, 12:00 UTC"
        finally:
            write(lab.folder, {"course.toml": COURSE.format(year=2100)})
