"""The instructor's page and the projector's in Chromium, and what they do to learners' links."""

import re
from urllib.parse import urlencode

import pytest

from .commands import write
from .labs import clients, prepared
from .serving import Client, Server, Tab, fetch

pytest.importorskip("starlette")

KATAS = ("mancala", "move-counter", "plurals")
COURSE = "format_version = 1\n[lab]\nduel = true\ndeadline = 2100-01-01T12:00:00Z\n"
STEPS = ["", "repair", "hang", "invalid", "hunt", "red", "guard", "strengthen", "done"]


@pytest.fixture(scope="module")
def lab(sandbox, tmp_path_factory):
    """A lab in which every list is long: each step is taken, and each rule missed and misread."""
    from bugkata.web.lab.learner import LabLearner

    folder = write(tmp_path_factory.mktemp("course"), {"course.toml": COURSE})
    with prepared(folder, *KATAS) as filled:
        for number, step in enumerate(STEPS * len(KATAS)):
            kata = filled.katas[KATAS[number % len(KATAS)]]
            account = filled.join(filled.join_code, f"Learner {number}", str(number))
            LabLearner(filled, account).start(kata.name)
            work = filled.store.works(account.number)[kata.name]
            work.step, work.misread = step, set(kata.rules)
            work.missed = [bug.id for bug in kata.bugs]
            filled.store.put_work(work)
    with Server("--lab", "lab", "--port=0", cwd=folder) as server:
        server.folder, server.code = folder / "lab", re.search(r"code (\S+)", server.printed)[1]
        yield server


@pytest.mark.slow
def test_the_projector_fits_the_wall_and_is_not_taken_for_the_private_page(lab, browser):
    with Tab(browser, lab.links[1]) as tab:
        assert tab.page.locator(".columns").count() == 2
        assert tab.fits() and tab.has_in_sight(".bar-row, .others, #deadline")
        assert "Learner" not in tab.text("body")
        on_the_wall = tab.page.title(), tab.text("h1")
        tab.page.goto(lab.links[0])
        assert tab.page.title() != on_the_wall[0] and tab.text("h1") != on_the_wall[1]
        assert tab.has_in_sight(".private, #deadline")
        tab.page.goto(lab.links[2])
        assert "Fri 01 Jan, 12:00 UTC" in tab.text("main")


@pytest.mark.slow
def test_the_table_stays_where_it_was_scrolled_and_a_form_sent_twice_joins_once(lab, browser):
    with Tab(browser, lab.links[0], width=600) as tab:
        scroller = tab.page.locator("#learners")
        scroller.evaluate("table => table.scrollLeft = 150")
        token = re.search(r'name="token" value="(.*?)"', fetch(lab.links[2])[1])[1]
        form = urlencode({"code": lab.code, "name": "Newcomer", "id": "n1", "token": token})
        first, second = (fetch(lab.links[2], form) for _ in range(2))
        assert (first[0], first[2]["location"]) == (303, second[2]["location"])
        tab.sees("Newcomer")
        assert scroller.inner_text().count("Newcomer") == 1
        assert scroller.evaluate("table => table.scrollLeft") == 150


def test_a_replaced_link_opens_nothing_and_the_new_one_opens_the_work(lab, browser):
    old = clients(lab.folder, "mancala")["0"]
    for stranger in (old.link, lab.links[1]):
        assert Client(stranger, "mancala").ask("new-link", {}, "&learner=1")[0] == 404
    files = old.state()["files"]
    with Tab(browser, lab.links[0]) as tab:
        tab.page.click("#replace-1-summary")
        with tab.page.expect_navigation():
            tab.page.click("#new-link-1")
        new = clients(lab.folder, "mancala")["0"]
        assert tab.page.get_attribute("#link-1", "href") == new.link
    assert (old.ask("state")[0], new.state()["files"]) == (404, files)


@pytest.mark.slow
def test_a_restart_remembers_the_url_and_an_edit_of_the_roster_needs_none(sandbox, tmp_path):
    course = 'format_version = 1\nroster = "roster.csv"\n'
    write(tmp_path, {"course.toml": course, "roster.csv": "student,id\nOne,aq12\nTwo,bq34\n"})
    options = ["--kata=name-badge", "--course=course.toml", "--port=0"]
    with Server("--lab", "lab", *options, cwd=tmp_path) as server:
        port, before = re.search(r":(\d+)/", server.links[0])[1], clients(tmp_path / "lab")
        write(tmp_path, {"roster.csv": "student,id\nOne,aq21\n"})
        assert [fetch(learner.link)[0] for learner in before.values()] == [200, 404]
        assert clients(tmp_path / "lab")["aq21"].link == before["aq12"].link
    for option in ("--url=https://lab.example.edu/", f"--port={port}"):
        with Server("--lab", "lab", option, cwd=tmp_path):
            assert clients(tmp_path / "lab")["aq21"].link.startswith("https://lab.example.edu/")
