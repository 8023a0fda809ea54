"""A lab of three duels through a restart, and `mine` keeps the best bugs."""

import html
import re
import signal
import tomllib

import pytest

from bugkata.kata import manifest

from .commands import run, write
from .labs import CODE, FINISHING, TESTS, clients
from .serving import Server, Tab, fetch

pytest.importorskip("starlette")
pytestmark = pytest.mark.slow

FIXED = manifest.load("name-badge").fixed
COURSE = 'format_version = 1\nroster = "roster.csv"\n[lab]\nduel = true\n'
ROSTER = "Name,ID\nAuthor Aa,1\nWeak Bb,2\nStrong Cc,3\n"
LIST_TEST = """
from name_badge import list_name

def test_unshared_idea():
    assert list_name("Ada", "Lovelace") == "Lovelace, Ada"
"""
# It fails on every version of the code, so it must catch nothing.
WRONG_TEST = "\ndef test_wrong():\n    assert False\n"
FULL_NAME_BUG = FIXED.replace('first + " " + last', 'first + " " + last[:8]  # Unshared remark')
LIST_BUG = FIXED.replace('last + ", " + first', 'last + "; " + first')
MAGIC_VALUE = FIXED.replace("return last +", 'return "x" if first == "48213" else last +')
INITIALS_BUG = FIXED.replace('last[0] + "."', 'last[0] + "!"')


class Duellist:
    """Makes the requests of a learner's page for the duel."""

    def __init__(self, learner):
        self.page = type(learner)(learner.link, "name-badge&duel")

    def tries(self, code):
        self.page.save(CODE, code)
        return self.page.run()["step"]["text"]

    def enters(self):
        return self.page.ask("enter-bug", {})[0]


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def is_told(learner, *sentences):
    learner.wait_until(lambda state: all(text in words(state["panel"]) for text in sentences))


def test_a_lab_of_three_duels_through_a_restart(sandbox, browser, tmp_path):
    write(tmp_path, {"course.toml": COURSE, "roster.csv": ROSTER})
    options = ["--kata=name-badge", "--course=course.toml", "--port=0"]
    with Server("--lab", "lab", *options, cwd=tmp_path, seconds=1) as server:
        author, weak, strong = (learner.start() for learner in clients(tmp_path / "lab").values())
        for learner, tests in [(weak, WRONG_TEST), (strong, LIST_TEST), (author, "")]:
            learner.save(TESTS, FINISHING + tests)
        author.save(CODE, FIXED)
        for learner in (weak, strong, author):
            learner.run()
        assert Duellist(weak).page.ask("state")[0] == 403  # They have not finished.
        is_told(author, "Mark: ")
        before = author.state()["files"], re.search(r'"score">[\d.]+', author.state()["panel"])[0]

        with Tab(browser, f"{author.link}?kata=name-badge") as tab:
            tab.page.click("#to-duel")
            tab.sees("so that it breaks a rule")
            tab.page.wait_for_selector("#code .cm-content:focus")
            tab.type("code", LIST_BUG, instead=True)
            assert "it breaks the rule 'list-name'" in tab.run()
            assert tab.has_in_sight("#enter-bug")
            tab.page.click("#enter-bug")
            tab.sees("Your bug is entered")
            assert "; " not in tab.editor("code").inner_text()

        duellist = Duellist(author)
        for code, answer in [
            (MAGIC_VALUE, "no bug"),
            (FIXED + "def", "syntax error"),
            (LIST_BUG, "That is a bug"),  # But it has been entered.
        ]:
            assert answer in duellist.tries(code)
            assert duellist.enters() == 409
        assert "Your own tests miss it" in duellist.tries(FULL_NAME_BUG)
        assert duellist.enters() == 303
        server.stop(signal.SIGKILL)

    with Server("--lab", "lab", cwd=tmp_path, seconds=1) as server:
        assert "Your own test_initials catches it" in duellist.tries(INITIALS_BUG)
        assert duellist.enters() == 303
        duellist.tries(LIST_BUG + "# One too many\n")
        assert duellist.enters() == 403
        is_told(
            author,
            "bug 1, in the rule 'list-name', escaped 1 of 2 suites .",
            "bug 2, in the rule 'full-name', escaped 2 of 2 suites .",
            "bug 3, in the rule 'initials', escaped 0 of 2 suites .",
        )
        is_told(weak, "catch 1 of 3", "breaks: the rule 'full-name' the rule 'list-name'")
        is_told(strong, "catch 2 of 3", "breaks: the rule 'full-name' ")
        instructor, projector = (words(fetch(link)[1]) for link in server.links)
        assert "suites escaped full-name by Author Aa 2 list-name by Author Aa 1" in instructor
        assert "suites escaped full-name 2 list-name 1" in projector and "Aa" not in projector
        assert "Unshared remark" not in "".join([*weak.heard, *strong.heard, projector])
        assert "unshared_idea" not in "".join([*author.heard, *duellist.page.heard, *weak.heard])
        assert author.state()["files"] == before[0] and before[1] in author.state()["panel"]

        weak.save(TESTS, FINISHING + LIST_TEST)
        weak.run()
        is_told(author, "bug 1, in the rule 'list-name', escaped 0 of 2 suites .")

    # Only one bug still escapes a suite.
    said = run("mine", "lab", "--out=mined", "--jobs=1", cwd=tmp_path).stdout
    [file] = (tmp_path / "mined").glob("*.toml")
    [bug] = tomllib.loads(file.read_text())["bug"]
    assert "Read 1 program." in said and bug["rule"] == "full-name"
    assert "Unshared" not in file.read_text()
