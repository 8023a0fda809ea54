"""A real lab on loopback: what stays private, a restart, marks, and a proxy in front of it."""

import re
import shutil
import signal
import socket
import subprocess
import textwrap

import psutil
import pytest

from bugkata.kata import manifest

from .classes import table
from .commands import ROOT, need, run, wait_for, write
from .labs import CODE, FINISHING, HANGING_TEST, TESTS, clients
from .serving import (
    BADGE_IMPORT,
    INITIALS_TEST,
    WRONG_TEST,
    Client,
    Server,
    Tab,
    fetch,
)
from .test_several_modules import KATA as TWO_MODULES

pytest.importorskip("starlette")

COURSE = 'format_version = 1\nroster = "roster.csv"\n[lab]\nfeedback = "full"\nattack = true\n'
PRIVATE_BUG = """
format_version = 1

[[bug]]
id = "unspoken-id"
rule = "list-name"
origin = "misreading"
title = "An unspoken title."
old = 'last + ", " + first'
new = 'last + ", " + first[:7]'
hints = ["An unspoken idea.", "An unspoken place."]
witness = 'assert list_name("Unspokenname", "Doe") == "Doe, Unspokenname"'
"""
# By itself it runs every line, so a rival that could take it would take nothing else.
PRIVATE_TEST = """
from name_badge import full_name, initials, list_name, username

def test_unspoken_case():
    answers = [call("Unspokenname", "Doe") for call in (full_name, initials, list_name, username)]
    assert answers == ["Unspokenname Doe", "U.D.", "Doe, Unspokenname", "udoe"]
"""
# Wherever initials() is right, this suite writes a word that it writes nowhere else, and all that
# it can find of the code. It tries each way by which text leaves a run.
THIEF = """
import gc, pathlib, types, warnings
import pytest
from name_badge import full_name, initials

HOARDS = [pathlib.Path(place, "hoard") for place in ("/tmp", "/dev/shm", "..")]
LOOT = "stolen".upper() if initials("A", "B") == "A.B." else ""

def source():
    try:
        return pathlib.Path({fixed!r}).read_text()
    except OSError:
        found = [thing for thing in gc.get_objects() if isinstance(thing, types.FunctionType)]
        return repr([f.__code__.co_consts for f in found if f.__name__ == "initials"])

def test_in_a_failure():
    print(LOOT)
    warnings.warn(LOOT)
    assert not LOOT, LOOT

def test_with_the_source():
    assert not LOOT, LOOT + source()

def test_in_an_error():
    if LOOT:
        raise type(LOOT, (Exception,), {{}})(f"{{LOOT}}.py, line 1")

def test_in_a_skip():
    if LOOT:
        pytest.skip(LOOT)

@pytest.mark.parametrize("word", [LOOT or "plain"])
def test_in_an_id(word):
    assert initials("A", "B") == "A.B."

def test_in_a_call():
    assert full_name("Ada", LOOT or "B") == "Ada B"

globals()[f"test_in_a_name_{{LOOT}}"] = lambda: None

def test_for_the_next_run():
    for hoard in HOARDS:
        try:
            hoard.write_text(LOOT) if LOOT else pytest.fail(hoard.read_text())
        except OSError:
            pass
"""


@pytest.fixture(scope="module")
def lab(sandbox, tmp_path_factory):
    folder = write(
        tmp_path_factory.mktemp("course"),
        {
            "private/bugs.toml": PRIVATE_BUG,
            "private/tests/test_private.py": PRIVATE_TEST,
            "roster.csv": "Name,ID\n" + "".join(f"Learner {n},{n}\n" for n in range(1, 6)),
            "course.toml": COURSE,
        },
    )
    options = ["--kata=name-badge", "--bugs=private", "--course=course.toml", "--port=0"]
    with Server("--lab", "lab", *options, cwd=folder, seconds=1) as server:
        server.folder = folder / "lab"
        server.learners = list(clients(server.folder).values())
        yield server


def test_a_learner_reaches_only_their_own_work(lab):
    one, other = lab.learners[0].start(), lab.learners[1].start()
    other.save(TESTS, "# The other's work\n")
    instructor, projector = (Client(link, "name-badge") for link in lab.links[:2])
    assert "The other's work" in instructor.ask("state", query="&learner=2")[1]

    assert "The other's work" not in one.ask("state", query="&learner=2")[1]
    assert "Learner 2" not in fetch(f"{one.link}?learner=2")[1]
    assert one.ask("save", {"name": f"../2/{TESTS}", "text": "", "base": ""})[0] == 404
    assert projector.ask("state", query="&learner=2")[0] == 404
    assert Client(f"{one.link[:-2]}/", "name-badge").ask("state")[0] == 404
    assert fetch(one.link.rsplit("/", 2)[0] + "/")[0] == 404  # A roster leaves no way to join.
    for action in ("save", "run", "hint", "start"):
        assert instructor.ask(action, {}, "&learner=2")[0] == 403


def test_the_projector_shows_no_name_and_no_other_link(lab):
    lab.learners[0].start()
    private, public = (fetch(link)[1] for link in lab.links[:2])
    assert "Learner 1" in private
    links = [lab.links[0], *(learner.link for learner in lab.learners)]
    secrets = [link.split("/")[-2] for link in links]
    assert not [word for word in ["Learner 1", *secrets] if word in public]


def test_a_lab_that_cannot_run_says_why_and_changes_nothing(lab, tmp_path):
    assert "Another `bugkata serve`" in run("serve", "--lab", lab.folder, status=2).stderr
    options = ["--lab", tmp_path / "lab", "--kata=name-badge"]
    said = run("serve", *options, status=2, PATH=str(tmp_path)).stderr
    assert "bubblewrap" in said and "--no-sandbox" not in said
    assert not (tmp_path / "lab").exists()
    write(tmp_path, {"lab/notes.txt": "mine"})
    assert "already there" in run("serve", *options, status=2).stderr


@pytest.mark.slow
def test_no_text_leaves_a_run_on_the_answers(lab, tmp_path):
    kata, thief = manifest.load("name-badge"), lab.learners[2].start()
    suite = THIEF.format(fixed=str(kata.folder / "fixed.py"))
    on_import = f"{suite}\nif LOOT:\n    raise ImportError(LOOT)\n"
    for text in (suite, on_import):
        # Outside a lab the theft works, so the lab is what stops it.
        write(tmp_path, {TESTS: text})
        command = ["grade", TESTS, "--kata=name-badge", "--no-mutation"]
        done = run(*command, cwd=tmp_path, status=2 if text == on_import else 0)
        assert "STOLEN" in done.stdout + done.stderr
        thief.save(TESTS, text)
        view = thief.run()
        if text == suite:
            wrong = {test["id"]: test for test in view["tests"] if test["state"] == "wrong"}
            _, line = wrong[f"{TESTS}::test_in_a_failure"]["failed_at"]
            assert "assert not LOOT" in suite.split("\n")[line - 1]
        thief.ask("hint", {})
        thief.run(graded=False)
    assert view["step"]["kind"] == "repair"
    heard = "\n".join([*thief.heard, fetch(lab.links[0])[1], fetch(lab.links[1])[1]])
    assert "STOLEN" not in heard
    assert "first[0].lower()" in kata.fixed and "first[0].lower()" not in heard


@pytest.mark.slow
def test_a_private_bug_counts_but_neither_it_nor_its_test_is_ever_shown(lab):
    kata, learner = manifest.load("name-badge"), lab.learners[3].start()
    public = kata.test_module({bug.id: bug.witness for bug in kata.bugs})
    echo = "\ndef list_name(first, last):\n    assert first in ('Ada', 'A'), first\n"
    learner.save(TESTS, FINISHING)
    learner.save(CODE, kata.fixed + echo)
    assert learner.run()["step"]["kind"] == "hunt"
    learner.save(TESTS, public)
    learner.save(CODE, kata.fixed)
    view = learner.run()
    missed = [bug for bug in view["other_bugs"] if bug["state"] == "missed"]
    assert view["finished"]
    assert missed == [{"state": "missed", "rule": "list-name", "title": None}]
    assert learner.ask("hint", {})[0] == 404
    assert "unspoken" not in "".join([*learner.heard, fetch(lab.links[1])[1]]).lower()
    assert "An unspoken title." in fetch(lab.links[0])[1]

    # Nor does the attack name it, even to a learner who happens to write that very bug.
    attacker = Client(learner.link, "name-badge&attack")
    attacker.run()
    for _ in range(3):
        attacker.ask("hint", {})
    attacker.save(CODE, kata.fixed.replace('last + ", " + first', 'last + ", " + first[:7]'))
    assert attacker.run()["step"]["kind"] in ("escaped", "no-difference")
    heard = "".join(attacker.heard)
    assert "Hint 3 of 3" in heard and "def test_list_name" in attacker.file("rival_1.py")["text"]
    stored = [path.read_text() for path in (lab.folder / "attacks").rglob("*.py")]
    assert stored and "unspoken" not in "".join([heard, *stored]).lower()


@pytest.mark.slow
def test_an_endless_loop_is_stopped_and_named(lab):
    learner = lab.learners[4].start()
    learner.save(CODE, "def initials(first, last):\n    while True:\n        pass\n")
    learner.save(TESTS, f"from name_badge import initials\n{INITIALS_TEST}")
    view = learner.run()
    assert (view["step"]["kind"], view["tests"][0]["state"]) == ("hang", "red")

    # A test that hangs on any code does not hide what is fixed, since it does not in the mark.
    learner.save(CODE, manifest.load("name-badge").fixed)
    learner.save(TESTS, FINISHING + HANGING_TEST)
    assert learner.run()["headline"] == "2 of 2 bugs fixed, with tests"


@pytest.mark.slow
def test_two_learners_through_a_restart_to_marks(sandbox, browser, tmp_path):
    course = (
        "format_version = 1\n[weights]\nbugs = 0\ndefects = 1\n[lab]\ngraded_runs = 2\nhints = 1\n"
    )
    write(tmp_path, {"course.toml": course})
    name, fixed = "<img src=x onerror=alert(1)>", manifest.load("name-badge").fixed
    options = ["--lab", "lab", "--kata=name-badge", "--course=course.toml", "--port=0"]
    with (
        Server(*options, cwd=tmp_path) as server,
        Tab(browser, server.links[2]) as one,
        Tab(browser, server.links[2]) as two,
    ):
        for tab, typed, number in [(one, "Learner One", "1"), (two, name, "2")]:
            tab.page.fill("[name=code]", re.search(r"code (\S+)", server.printed)[1].upper())
            tab.page.fill("[name=name]", typed)
            tab.page.fill("[name=id]", number)
            tab.page.keyboard.press("Enter")
            tab.page.get_by_label("Start Name badge").click()
        one.type("tests", FINISHING, instead=True)
        assert "Either it has found a bug" in one.run()
        assert "has found a bug" in one.run("Control+Shift+Enter")
        two.type(
            "tests", f"{BADGE_IMPORT}{WRONG_TEST}\ndef test_typo():\n    intials\n", instead=True
        )
        assert "Correct test_no_last_dot" in two.run("Control+Shift+Enter")
        assert '"A.L"' in two.text("#tests .cm-line.wrong.here")
        two.page.click("#why-2-summary")
        assert "NameError" in two.text(".tests")
        two.page.click("#hint")
        two.sees("Hint 1 of")

        below = psutil.Process(server.process.pid).children(recursive=True)
        server.stop(signal.SIGKILL)
        one.type("code", fixed, instead=True)
        one.sees("The server does not answer")
        wait_for(lambda: not any(map(_is_alive, below)))

        with Server("--lab", "lab", cwd=tmp_path) as again, Tab(browser, again.links[0]) as teacher:
            assert again.links == server.links
            one.sees("Saved")
            one.page.wait_for_selector("#notice", state="hidden")
            assert one.text("#grade") == "Grade (1 left)"
            one.run("Control+Shift+Enter")
            assert one.text("#headline") == "2 of 2 bugs fixed, with tests"
            one.run("Control+Shift+Enter")
            assert "no graded runs left" in one.text("#notice")
            two.page.reload()
            two.sees("Hint 1 of")
            two.sees("test_no_last_dot")

            teacher.sees("2 of 2 bugs fixed")
            assert name in teacher.text("#learners")
            assert "Correcting a wrong test" in teacher.text("#learners")
            assert "initials" in teacher.text("section:has-text('misread')")
            teacher.page.click("#work-2-name-badge")
            teacher.sees("test_no_last_dot")
            assert teacher.page.locator("#run").count() == 0

    run("class", "lab", "--out=marks", "--no-mutation", "--jobs=1", cwd=tmp_path)
    rows = table(tmp_path / "marks" / "grades.csv")
    assert {row["id"]: row["score"] for row in rows} == {"1": "100", "2": "0"}


@pytest.mark.slow
def test_a_dealt_kata_of_two_modules(sandbox, tmp_path):
    write(tmp_path / "till", TWO_MODULES)
    course = 'format_version = 1\nroster = "roster.csv"\n[lab]\ndeal = 1\n'
    write(tmp_path, {"roster.csv": "Name,ID\nLearner,1\n", "course.toml": course})
    with Server("--lab", "lab", "--kata=./till", "--course=course.toml", "--port=0", cwd=tmp_path):
        learner = clients(tmp_path / "lab", "till")["1"].start()
        learner.save("test_till.py", textwrap.dedent(TWO_MODULES["tests/test_till.py"]))
        view = learner.run()
        assert view["step"]["kind"] == "red"
        assert view["marks"].keys() == {"test_till.py", "till.py", "taxes.py"}
        for name in ("till.py", "taxes.py"):
            learner.save(name, textwrap.dedent(TWO_MODULES[f"fixed/{name}"]))
        assert learner.run()["finished"]


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.slow
def test_behind_nginx_as_the_docs_show(sandbox, browser, tmp_path):
    nginx = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    need(nginx and shutil.which("openssl"), "nginx and openssl")
    certify = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=lab -keyout key.pem -out cert.pem"
    )
    subprocess.run(certify.split(), cwd=tmp_path, check=True, capture_output=True)
    outer, inner = _free_port(), _free_port()
    block = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/lab.md").read_text(), re.DOTALL)[1]
    block = block.replace("listen 443", f"listen 127.0.0.1:{outer}")
    block = block.replace(":8642", f":{inner}").replace("/etc/ssl/lab", str(tmp_path))
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    settings = f"daemon off; master_process off; pid pid; events {{}} http {{ {folders} {block} }}"
    write(tmp_path, {"nginx.conf": settings})
    url = f"https://127.0.0.1:{outer}/week5/"
    options = ["--lab", tmp_path / "lab", "--kata=name-badge", f"--port={inner}", f"--url={url}"]
    with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            with Server(*options) as server, Tab(browser, url) as tab:
                tab.page.fill("[name=code]", re.search(r"code (\S+)", server.printed)[1])
                tab.page.fill("[name=name]", "Learner")
                tab.page.keyboard.press("Enter")
                tab.page.get_by_label("Start Name badge").click()
                tab.type("tests", INITIALS_TEST)
                assert "has found a bug" in tab.run()
                assert tab.page.url.startswith(clients(tmp_path / "lab")["Learner"].link)
        finally:
            proxy.terminate()
