"""`bugkata serve` for one learner: its guards, the real files, and a kata in a real browser."""

import shlex
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from bugkata.commands.serving import serve
from bugkata.kata import manifest
from bugkata.support.problem import Problem
from bugkata.web import limits

from .commands import report, run, write
from .serving import (
    BADGE_IMPORT,
    INITIALS_TEST,
    USERNAME_TEST,
    WRONG_TEST,
    Client,
    Server,
    Tab,
    fetch,
)

pytest.importorskip("starlette")

TESTS, CODE = "test_name_badge.py", "name_badge.py"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with Server("--port=0", cwd=home) as server:
        yield Client(server.links[0], "name-badge").start(), home / "name-badge-kata"


def test_it_listens_on_loopback_and_needs_the_secret(served):
    client, _ = served
    address = urlsplit(client.link)
    assert address.hostname == "127.0.0.1"
    assert len(address.path) > 20
    assert fetch(client.link)[0] == 200
    for path in ["/", "/guess/", "/guess/state?kata=name-badge", "/static/../routes.py", "/%FF/"]:
        assert fetch(f"http://{address.netloc}{path}")[0] == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "127.0.0.1.elsewhere.example"},
        {"Host": "["},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_other_host_names_and_origins_are_refused(served, headers):
    client, _ = served
    assert fetch(client.link, **headers)[0] == 403
    assert fetch(f"{client.link}run?kata=name-badge", {"graded": True}, **headers)[0] == 403


def test_a_page_may_load_nothing_from_elsewhere_and_is_not_kept(served):
    headers = fetch(served[0].link)[2]
    assert "default-src 'self'" in headers["Content-Security-Policy"]
    assert (headers["Cache-Control"], headers["Referrer-Policy"]) == ("no-store", "same-origin")


def test_a_save_never_overwrites_an_edit_that_the_page_has_not_seen(served):
    client, folder = served
    seen = client.file(TESTS)["version"]
    (folder / TESTS).write_text("# from an editor\n")
    status, answer = client.ask("save", {"name": TESTS, "text": "# from the page\n", "base": seen})
    assert (status, (folder / TESTS).read_text()) == (409, "# from an editor\n")
    assert "# from an editor" in answer
    assert client.save(TESTS, "# from the page\n")[0] == 200
    assert (folder / TESTS).read_text() == "# from the page\n"


@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("utf-8", "\n"), ("utf-8", "\r\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r\n")],
)
def test_a_file_keeps_its_text_and_its_line_ends(served, encoding, line_end):
    client, folder = served
    (folder / TESTS).write_bytes(f"# café{line_end}".encode(encoding))
    assert client.file(TESTS)["text"] == "# café\n"
    client.save(TESTS, "# café\n# crème\n")
    assert (folder / TESTS).read_bytes() == f"# café{line_end}# crème{line_end}".encode()


@pytest.mark.parametrize("name", ["../outside.py", "Makefile", ".git/config", "new.py", ""])
def test_only_the_files_that_the_page_shows_can_be_written(served, name):
    assert served[0].ask("save", {"name": name, "text": "x", "base": ""})[0] == 404


@pytest.mark.parametrize(
    "body", [b"", b"\xff", b"[" * 5000, b'{"name": 1}', b'{"name": "\\ud800"}']
)
def test_a_malformed_request_is_refused(served, body):
    assert served[0].ask("save", body)[0] == 400


def test_a_file_and_a_request_past_their_limits_are_refused(served):
    client, folder = served
    before = (folder / CODE).read_bytes()
    status, answer = client.save(CODE, "#" * (limits.FILE_BYTES + 1))
    assert (status, (folder / CODE).read_bytes()) == (413, before)
    assert "the limit is 100,000" in answer
    too_long = {"Content-Length": str(limits.REQUEST_BYTES + 1)}
    assert fetch(f"{client.link}save?kata=name-badge", b"", **too_long)[0] == 413


def test_a_file_too_large_to_show_cannot_be_overwritten(served):
    client, folder = served
    (folder / "big.py").write_text("#" * (limits.FILE_BYTES + 1))
    status, answer = client.save("big.py", "")
    assert (status, (folder / "big.py").stat().st_size) == (403, limits.FILE_BYTES + 1)
    assert "your own editor" in answer
    (folder / "big.py").unlink()


def test_only_a_kata_of_the_path_can_be_started(served, tmp_path):
    assert Client(served[0].link, manifest.load("plurals").folder).ask("start", {})[0] == 404
    assert Client(served[0].link, "plurals").ask("state")[0] == 404


def test_bad_command_lines_name_the_cause(tmp_path):
    assert "--lab" in run("serve", "--host=127.0.0.1", status=2, cwd=tmp_path).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        said = run("serve", "--port", taken.getsockname()[1], status=2, cwd=tmp_path).stderr
    assert "choose another with --port" in said


@pytest.mark.parametrize(
    ("missing", "marker", "installer"),
    [
        (["nicegui"], "pyvenv.cfg", f"{sys.executable} -m pip install"),
        (["uvicorn"], "pipx_metadata.json", "pipx inject bugkata"),
        (["starlette", "pip"], "uv-receipt.toml", f"uv pip install --python {sys.executable}"),
    ],
    ids=["pip", "pipx", "uv"],
)
def test_a_missing_extra_is_installed_without_a_checkout(
    tmp_path, monkeypatch, missing, marker, installer
):
    write(tmp_path, {f"bugkata/{marker}": ""})
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "bugkata"))
    for module in missing:
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(Problem) as refusal:
        serve.main([], standalone_mode=False)
    command = str(refusal.value).splitlines()[-1]
    assert command.startswith(installer)
    assert len(shlex.split(command.removeprefix(installer))) == 4
    assert '"nicegui==' in command


def test_other_commands_import_no_web_library():
    program = "import sys, bugkata.cli, bugkata.classroom.lab.handins; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"starlette", "uvicorn", "nicegui", "markdown_it"} & set(loaded)


@pytest.mark.slow
def test_a_kata_from_red_to_the_finish_line(browser, tmp_path):
    with Server("--port=0", cwd=tmp_path) as server, Tab(browser, server.links[0]) as tab:
        page = tab.page
        tab.sees("0 of")
        page.keyboard.press("Enter")
        tab.settle()
        assert tab.text("#headline") == "0 of 2 bugs fixed, with tests"
        assert "conference" in tab.text("#spec")

        tab.type("tests", "def test_broken(:\n", instead=True)
        tab.run()
        assert "def test_broken" in tab.text("#tests .cm-line.here")

        tab.type("tests", BADGE_IMPORT + INITIALS_TEST, instead=True)
        tab.type("code", "def broken(:\n")
        tab.run()
        assert "def broken" in tab.text("#code .cm-line.here")
        page.keyboard.press("Control+z")

        markup = "\ndef test_markup():\n    assert 0, '<img src=x onerror=alert(1)>'\n"
        tab.type("tests", BADGE_IMPORT + INITIALS_TEST + WRONG_TEST + markup, instead=True)
        assert "test_initials" in tab.run()
        assert page.locator(".tests .state").all_inner_texts() == ["red", "wrong", "wrong"]
        page.click("#why-3-summary")
        assert "<img src=x" in tab.text(".tests")
        assert page.locator("#results img").count() == 0
        assert '"A.L."' in tab.text("#tests .cm-line.red.here")
        assert '"A.L"' in tab.text("#tests .cm-line.wrong.here")
        assert page.locator("#own-bugs .row .bug").all_inner_texts() == ["✗", "?"]
        assert 'first[0] + "."' in tab.text("#code .cm-line.suspect")
        page.click(".places [data-file='name_badge.py']")
        assert "Run by 1 test: test_initials" in tab.text("#code .about-line")

        page.keyboard.press("Escape")
        page.keyboard.press("Tab")
        assert not page.locator(".cm-content:focus").count()
        page.press("#hint", "Enter")
        tab.sees("Hint 1 of")
        for width in (1024, 400):
            page.set_viewport_size({"width": width, "height": 700})
            assert tab.fits()

        tab.type("tests", BADGE_IMPORT + INITIALS_TEST + USERNAME_TEST, instead=True)
        tab.type("code", manifest.load("name-badge").fixed, instead=True)
        tab.run()
        assert tab.text("#headline") == "2 of 2 bugs fixed, with tests"
        assert "def test_" in tab.text("#finished")
        assert report("list", cwd=tmp_path)["katas"][0]["done"]
        page.click("#next-kata")
        page.wait_for_url("**kata=plurals")


@pytest.mark.slow
def test_it_works_without_fork(tmp_path, monkeypatch):
    monkeypatch.setenv("BUGKATA_PORTABLE", "1")
    with Server("--port=0", cwd=tmp_path) as server:
        learner = Client(server.links[0], "name-badge").start()
        learner.save(TESTS, BADGE_IMPORT + INITIALS_TEST)
        assert learner.run()["step"]["kind"] == "red"
