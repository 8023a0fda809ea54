"""The page of a kata never misleads, and loses no typing. One server serves all these tests."""

import shutil
from pathlib import Path

import pytest

from bugkata.kata import manifest
from bugkata.web import limits

from .commands import wait_for
from .serving import BADGE_IMPORT, INITIALS_TEST, USERNAME_TEST, Client, Server, Tab

pytest.importorskip("starlette")
pytestmark = pytest.mark.slow

TESTS = "test_name_badge.py"
BOTH_TESTS = BADGE_IMPORT + INITIALS_TEST + USERNAME_TEST


class Site:
    def __init__(self, browser, home, link):
        self.browser, self.home, self.link = browser, home, link

    def start(self, kata="name-badge", tests=None):
        """Make a new workspace, and give its file of tests."""
        folder = self.home / f"{kata}-kata"
        shutil.rmtree(folder, ignore_errors=True)
        Client(self.link, kata).start()
        [file] = folder.glob("test_*.py")
        if tests is not None:
            file.write_text(tests)
        return file

    def open(self, kata="name-badge"):
        return Tab(self.browser, f"{self.link}?kata={kata}")


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with Server("--port=0", cwd=home) as server:
        yield Site(browser, home, server.links[0])


@pytest.fixture
def file(site) -> Path:
    return site.start()


@pytest.fixture
def tab(site, file):
    with site.open() as tab:
        tab.settle()
        yield tab


def holds(tab, file, text):
    """Wait for a save. Asking for the title lets Playwright handle the page's requests."""
    wait_for(lambda: tab.page.title() and file.read_text().endswith(text))


def test_typing_outlasts_a_lost_connection_a_reload_and_another_tab(tab, file):
    other = tab.context.new_page()
    other.goto(tab.page.url)
    other.wait_for_selector("#next")
    tab.page.route("**/save?*", lambda route: route.abort())
    tab.type("tests", "# typed offline\n")
    tab.sees("The server does not answer")
    tab.page.reload()
    tab.sees("# typed offline")
    assert "offline" not in file.read_text()

    url = tab.page.url
    tab.page.goto("about:blank")
    other.locator("#tests .cm-content").fill("# typed in the other tab\n")
    wait_for(lambda: "other tab" in file.read_text())
    tab.page.unroute("**/save?*")
    tab.page.goto(url)
    tab.sees("was changed somewhere else")
    tab.sees("# typed in the other tab")
    tab.page.get_by_text("Keep the left").click()
    holds(tab, file, "# typed offline\n")


def test_a_conflict_shows_both_texts(tab, file):
    tab.context.set_offline(True)
    tab.type("tests", "# shared\n# mine\n", instead=True)
    file.write_text("# shared\n# theirs\n")
    tab.context.set_offline(False)
    tab.sees("was changed somewhere else")
    assert tab.page.locator(".cm-line.differs").all_inner_texts() == ["# mine", "# theirs"]
    assert tab.has_in_sight(".cm-line.differs")
    tab.page.get_by_text("Keep the right").click()
    assert tab.page.locator(".cm-line.differs").all_inner_texts() == ["# theirs", "# mine"]
    tab.page.get_by_text("Close it").click()
    tab.type("tests", "# more\n")
    holds(tab, file, "# shared\n# theirs\n# more\n")


def test_undo_leaves_an_edit_on_disk_alone(tab, file):
    tab.type("tests", "# typed\n")
    holds(tab, file, "# typed\n")
    file.write_text("# from an editor\n" + file.read_text())
    tab.sees("# from an editor")
    tab.page.keyboard.press("Control+z")
    tab.page.keyboard.press("Control+z")
    wait_for(lambda: "# typed" not in file.read_text())
    assert file.read_text().startswith("# from an editor\n")


def test_typing_follows_a_renamed_file_and_outlasts_a_deleted_one(tab, file):
    renamed = file.rename(file.with_name("test_badges.py"))
    tab.type("tests", "# typed meanwhile\n")
    holds(tab, renamed, "# typed meanwhile\n")
    tab.page.keyboard.type("# and after")
    holds(tab, renamed, "# and after")
    assert tab.page.locator("#tests .tabs button").all_inner_texts() == [renamed.name]

    saved = renamed.read_text()
    renamed.unlink()
    tab.page.keyboard.type(" it was gone")
    tab.sees("was renamed or deleted")
    tab.page.reload()
    tab.sees("# and after it was gone")
    renamed.write_text(saved)
    holds(tab, renamed, "# and after it was gone")


def test_an_old_result_says_so_everywhere(site, tab):
    fixed = manifest.load("name-badge").fixed
    tab.type("tests", BOTH_TESTS, instead=True)
    tab.type("code", fixed, instead=True)
    tab.run()
    assert tab.page.is_visible("#finished") and not tab.page.is_visible("#age")
    home = tab.context.new_page()
    home.goto(site.link)
    assert home.inner_text(".path .done p").endswith("· done")

    tab.type("tests", "def broken(:\n")
    assert tab.has_in_sight("#age")
    tab.sees("Saved, not run yet")
    home.reload()
    assert home.inner_text(".path .done p").endswith("done, but edited since")
    tab.run()
    assert not tab.page.is_visible("#age")
    assert "From the last grade" in tab.text(".goal.old")


def test_a_new_run_takes_over_and_another_kata_claims_none(site, tab, file):
    site.start("plurals")
    plurals = Client(site.link, "plurals")
    plurals.run()
    started = file.with_name("started")
    waits = f"def test_waits():\n    Path({str(started)!r}).touch()\n    while True: sleep(1)\n"
    tab.type("tests", f"from pathlib import Path\nfrom time import sleep\n{waits}", instead=True)
    tab.page.keyboard.press("Control+Enter")
    wait_for(started.exists)
    assert plurals.state()["place"] is None
    with site.open("plurals") as other:
        other.settle()
        assert other.text("#queue") == ""

    states = []
    tab.page.on("response", lambda reply: "/state?" in reply.url and states.append(reply))
    tab.type("tests", BADGE_IMPORT + INITIALS_TEST, instead=True)
    tab.page.keyboard.press("Control+Enter")
    tab.sees("test_initials has found a bug")
    panels = [reply.json()["panel"] for reply in states if reply.status == 200]
    assert not any("test_waits" in panel for panel in panels)


def test_runs_have_no_limit_for_one_learner(tab):
    for _ in range(limits.RUNS_A_MINUTE + 1):
        with tab.page.expect_response("**/run?*") as asked:
            tab.page.click("#run")
        assert asked.value.status == 202


def test_backticks_become_code(site):
    site.start("alarm-clock")
    with Tab(site.browser, site.link) as home:
        assert "`" not in home.text("main")
    with site.open("alarm-clock") as tab:
        tab.settle()
        assert "`" not in tab.text("#results")


@pytest.mark.parametrize("name", ["mancala", "five-in-a-row"])
def test_every_board_of_a_failing_move_is_in_sight(site, name):
    kata = manifest.load(name)
    bug = next(bug for bug in kata.inherited if bug.id in ("missed-diagonal", "phantom-steal"))
    site.start(name, kata.test_file(bug.id, bug.witness))
    with site.open(name) as tab:
        tab.settle()
        assert tab.page.locator(".drawings figure").count() >= 2
        assert tab.page.locator(".drawings mark").count() >= 1
        assert tab.has_in_sight(".drawings figure")
