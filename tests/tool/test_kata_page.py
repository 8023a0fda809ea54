"""The page of a kata never misleads, and loses no typing."""

import shutil
from pathlib import Path

import pytest

from bugkata.kata import manifest
from bugkata.kata.manifest import suite_files
from bugkata.web import limits

from .commands import wait_for, write
from .serving import BADGE_IMPORT, INITIALS_TEST, USERNAME_TEST, Client, Server, Tab

pytest.importorskip("starlette")
pytestmark = pytest.mark.slow

CODE = "name_badge.py"
BADGE = manifest.load("name-badge")
FIXED = BADGE.fixed
BOTH_TESTS = BADGE_IMPORT + INITIALS_TEST + USERNAME_TEST
LONG_NAME_BUG = 'first[:3] + " " + last'
LONG_NAME_TEST = """
from name_badge import full_name
def test_long_name():
    assert full_name("Grace", "Hopper") == "Grace Hopper"
"""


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
    with Server("--port=0", cwd=home, seconds=1) as server:
        yield Site(browser, home, server.links[0])


@pytest.fixture
def file(site) -> Path:
    return site.start()


@pytest.fixture
def tab(site, file):
    with site.open() as tab:
        tab.settle()
        yield tab


@pytest.fixture
def finished(site):
    file = site.start(tests=BOTH_TESTS)
    file.with_name(CODE).write_text(FIXED)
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


def test_a_conflict_shows_both_texts_and_undo_leaves_an_edit_on_disk_alone(tab, file):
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

    file.write_text("# from an editor\n" + file.read_text())
    tab.sees("# from an editor")
    tab.page.keyboard.press("Control+z")
    wait_for(lambda: "# more" not in file.read_text())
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


def test_the_finish_card_counts_a_hint_at_once_and_an_old_result_says_so(site, finished):
    tab = finished
    assert "No hint gave you a whole test" in tab.text("#finished")
    for number in (1, 2, 3):
        tab.page.click("#hint")
        tab.sees(f"Hint {number} of 3")
    assert "1 full hint" in tab.text("#finished") and not tab.page.is_visible("#age")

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


def test_a_new_run_takes_over_and_another_kata_claims_none(browser, tmp_path):
    """With this time limit, nothing but the new run can end the one that hangs."""
    with Server("--port=0", cwd=tmp_path, seconds=3600) as server:
        site, started = Site(browser, tmp_path, server.links[0]), tmp_path / "started"
        site.start("plurals")
        Client(site.link, "plurals").run()
        waits = f"def test_waits():\n    Path({str(started)!r}).touch()\n    Event().wait()\n"
        site.start(tests=f"from pathlib import Path\nfrom threading import Event\n{waits}")
        with site.open() as tab:
            wait_for(started.exists)
            with site.open("plurals") as other:
                other.settle()
                assert other.text("#queue") == ""
            assert tab.text("#queue") == "Running…"
            tab.type("tests", BADGE_IMPORT + INITIALS_TEST, instead=True)
            tab.page.keyboard.press("Control+Enter")
            tab.sees("test_initials has found a bug")


def test_runs_have_no_limit_for_one_learner(site, file):
    learner = Client(site.link, "name-badge")
    for _ in range(limits.RUNS_A_MINUTE):
        assert learner.ask("run", {"graded": True})[0] == 202
    assert learner.run()["tests"]


def test_each_slip_is_named_on_its_line(tab):
    body = 'assert initials("Ada", "Lovelace") == "A.L."'
    slips = {
        "def check_dots():": "does not run check_dots",
        "def Test_dots():": "does not run Test_dots",
        "    def test_inner():": "does not run test_inner",
        "def test_twice():": "test_twice",
        "class BadgeTests:": "BadgeTests",
        "def test_nothing():": "assert",
    }
    text = (
        f"{BADGE_IMPORT}def check_dots():\n    {body}\ndef Test_dots():\n    {body}\n"
        f"def test_twice():\n    {body}\n    def test_inner():\n        {body}\n"
        f"def test_twice():\n    {body}\n"
        f"class BadgeTests:\n    def test_dots(self):\n        {body}\n"
        'def test_nothing():\n    initials("Ada", "Lovelace")\n'
    )
    tab.page.click("#tests .enlarge")
    tab.type("tests", text, instead=True)
    tab.run()
    lines = tab.page.locator("#tests .cm-line.slip").all()
    notes = {line.inner_text(): line.get_attribute("data-note") for line in lines}
    assert notes.keys() == slips.keys()
    assert all(slips[line] in note for line, note in notes.items()), notes

    tab.type("tests", f"{BADGE_IMPORT}def check_dots():\n    {body}\n", instead=True)
    tab.run()
    assert tab.text("#tests .cm-line.slip") == "def check_dots():"
    assert tab.text(".note code") == "check_dots"
    assert "`" not in tab.text("#results")

    tab.type("tests", f"{BADGE_IMPORT}def test_dots(self):\n    {body}\n", instead=True)
    tab.run()
    assert tab.text("#step code") == "self"
    assert "`" not in tab.text("#results")


def test_what_stops_a_run_is_marked_and_linked(tab):
    """The loops wait, so that they reach their time limit without using the CPU."""
    for text, line in [
        ("def test_loops():\n    while True:\n        Event().wait()\n", "while True:"),
        (f"{INITIALS_TEST}while 1:\n    Event().wait()\n", "while 1:"),
        (f"{INITIALS_TEST}assert username('A', 'B') == 'no'\n", "assert username"),
        (f"{USERNAME_TEST}assert initials('A', 'B') == 'A.B.'\n", "assert initials"),
    ]:
        tab.type("tests", f"from threading import Event\n{BADGE_IMPORT}{text}", instead=True)
        tab.run()
        assert line in tab.text("#tests .cm-line:is(.here, .slip)")
        tab.page.keyboard.press("Control+Home")
        tab.page.get_by_text("Go to line").click()
        assert line in tab.text("#tests .cm-activeLine")


def test_what_a_test_prints_is_shown_and_a_step_needs_no_terminal(site):
    prints = "def test_prints():\n    print('<b>', initials('A', 'B'))\n    assert username\n"
    red = INITIALS_TEST.replace("    assert", "    print('about to fail')\n    assert")
    site.start(tests=BADGE_IMPORT + prints + red)
    with site.open() as tab:
        tab.settle()
        assert tab.text("#step .printed pre") == "about to fail"
        assert tab.text(".tests .printed pre") == "<b> A.B"
        assert tab.text("#next") == "test_initials has found a bug. Fix your code until it passes."


def test_an_attack_from_the_finish_card_to_a_win(site, finished):
    tab, page = finished, finished.page
    page.click("#attack")
    tab.sees("100% line coverage")
    assert "def test_full_name" in tab.editor("tests").inner_text()
    page.click("#hint")
    tab.sees("Hint 1 of 3")

    def attempt(bug):
        tab.type("code", FIXED.replace('first + " " + last', bug), instead=True)
        tab.run()
        return tab.text("#step h2")

    assert attempt("first +") == "That does not run"
    assert "first +" in tab.text("#code .cm-line.here")
    assert attempt("first + last") == "Caught"
    assert "assert full_name" in tab.text("#tests .cm-line.here")
    page.click("#undo-bug")
    tab.sees("Your move")
    assert 'first + " " + last' in tab.editor("code").inner_text()
    assert attempt('f"{first} {last}"') == "Not a bug yet"
    assert attempt(LONG_NAME_BUG) == "Now catch it yourself"
    assert "full-name" in tab.text("#next") and "full_name(" in page.text_content("#calls pre")
    wrong = LONG_NAME_TEST.replace("Grace Hopper", "Gra Hopper")
    tab.type("tests", wrong + LONG_NAME_TEST.replace("test_long", "check_long"))
    tab.run()
    wrong_note, misnamed_note = page.locator(".note").all_inner_texts()
    assert wrong_note == "Your test_long_name does not count. It fails on the correct code."
    assert "does not run check_long_name" in misnamed_note
    tab.type("tests", BOTH_TESTS + LONG_NAME_TEST, instead=True)
    tab.run()
    assert "test_long_name catches it" in tab.text("#won")
    assert (site.home / "name-badge-kata" / CODE).read_text() == FIXED
    page.click("#next-kata")
    page.wait_for_url("**kata=plurals")


def test_a_lab_deals_two_bugs_and_holds_its_attack_until_the_deadline(sandbox, browser, tmp_path):
    def set_course(rules):
        course = f'format_version = 1\nroster = "roster.csv"\n[lab]\ndeal = 2\n{rules}\n'
        write(tmp_path, {"course.toml": course})

    write(tmp_path, {"roster.csv": "Name,ID\nLearner,1\n"})
    settings = shutil.copytree(manifest.load("plurals").folder, tmp_path / "plurals") / "kata.toml"
    settings.write_text(settings.read_text().replace('"Plurals"', '"Test `plural()`"'))
    set_course("deadline = 2999-01-01T12:00:00Z")
    options = ["--kata=name-badge", "--kata=./plurals", "--course=course.toml"]
    with Server("--lab", "lab", *options, "--port=0", cwd=tmp_path):
        link = (tmp_path / "lab" / "links.csv").read_text().split(",")[-1].strip()
        Client(link, "plurals").start()
        with Tab(browser, f"{link}?kata=plurals") as tab:
            tab.settle()
            assert tab.text("#headline").startswith("0 of 2 bugs")
            assert "three bugs" not in tab.text("#spec")
            assert tab.text(".bar h1 code") == "plural()"

        learner = Client(link, "name-badge").start()
        prints = (
            "\ndef test_prints():\n    print('hello')\n    assert list_name('A', 'B') == 'B, A'\n"
        )
        reference = "".join(map(bytes.decode, suite_files(BADGE.suite).values()))
        learner.save("test_name_badge.py", reference + prints)
        learner.save(CODE, FIXED)
        with Tab(browser, f"{link}?kata=name-badge") as tab:
            tab.sees("You have finished")
            assert tab.text(".printed pre") == "hello"
            assert not tab.page.is_visible("#attack")
            assert learner.ask("run", {"graded": True}, "&attack")[0] == 403
            set_course("deadline = 2999-01-01T12:00:00Z\nattack = true")
            tab.page.wait_for_selector("#attack")
            set_course("deadline = 2000-01-01T12:00:00Z\nattack = false")
            tab.page.wait_for_selector("#attack", state="detached")
            set_course("deadline = 2000-01-01T12:00:00Z")
            tab.page.click("#attack")
            tab.sees("100% line coverage")
            assert tab.text("#deadline").startswith("The deadline was")
            tab.type("code", FIXED.replace('first + " " + last', LONG_NAME_BUG), instead=True)
            tab.page.get_by_role("button", name="test_name_badge.py").click()
            tab.type("tests", LONG_NAME_TEST)
            tab.run()
            assert "beaten every rival" in tab.text("#won")
        assert learner.file(CODE)["text"] == FIXED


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
