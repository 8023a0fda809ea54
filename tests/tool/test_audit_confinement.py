"""By default a mutant harms nothing, in each of the three ways of confining it."""

import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from bugkata.isolate import landlock
from bugkata.suite.project import read_project

from .commands import need, report, run, write

pytestmark = pytest.mark.slow

WAYS = ["bubblewrap", "Landlock", "Python"]

# With `dry_run` knocked out, each function does its harm. Nothing else in them is mutated.
HARMS = {
    "delete": "os.remove(os.environ['THESIS'])",
    "ask": "urlopen(os.environ['SERVER'] + '/by-python')",
    "remove_by_child": "run(['rm', os.environ['THESIS']], check=True, capture_output=True)",
    "write_through_link": "run(['rm', 'dist/wheel'], check=True)",
    "clear_stash": "run(['git', 'stash', 'clear'], check=True)",
    "ask_by_child": "run([sys.executable, '-Ic', ASK, os.environ['SERVER']], check=True)",
}
HEADING = """\
import os, sys
from subprocess import run
from urllib.request import urlopen
ASK = "import sys, urllib.request as r; r.urlopen(sys.argv[1])"  # pragma: no mutate
"""
FUNCTION = """
def {0}(dry_run):
    if not dry_run:
        {1}  # pragma: no mutate
"""
OWN_SERVER = """
import socket
from tidy import also_checked
def test_own_server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()
def test_nobody_listens():
    assert socket.socket().connect_ex(("127.0.0.1", 1))
def test_stopped_first():
    also_checked(dry_run=True)
def test_not_stopped(monkeypatch):
    removed = []
    monkeypatch.setattr("os.remove", removed.append)
    also_checked(dry_run=True)
    assert not removed
"""


@pytest.fixture
def server():
    """Give a server outside the tests, which notes the path of each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            running.heard.append(self.path)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.heard, running.address = [], f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def system(way, tmp_path, request):
    """Give the environment in which an audit is confined in one way."""
    if way == "bubblewrap":
        request.getfixturevalue("sandbox")
        return {}
    if way == "Landlock":
        need(landlock.confines_network(), "Linux 6.7 with Landlock")
    write(tmp_path / "bin", {"bwrap": "#!/bin/sh\nexit 1"}).joinpath("bwrap").chmod(0o755)
    path = f"{tmp_path / 'bin'}:{os.environ['PATH']}"
    return {"PATH": path, "BUGKATA_PORTABLE": "1" if way == "Python" else ""}


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    return subprocess.check_output(["git", *identity, *words], cwd=folder, text=True)


@pytest.mark.parametrize("way", WAYS)
def test_a_mutant_does_no_harm_and_is_not_killed_for_trying(tmp_path, way, system, server):
    functions = HARMS | {"also_checked": HARMS["delete"]}
    calls = "".join(f"def test_{name}(): tidy.{name}(dry_run=True)\n" for name in HARMS)
    files = {
        "tidy.py": HEADING + "".join(FUNCTION.format(*item) for item in functions.items()),
        "test_tidy.py": f"import tidy\n{calls}{OWN_SERVER}",
        "dist/wheel": "built",
        "test_home.py": "import pathlib\ndef test_home(): (pathlib.Path.home() / 'new').touch()",
        "notes.txt": "first",
    }
    folder = write(tmp_path / "project", files)
    thesis = write(tmp_path, {"thesis.txt": "kept"}) / "thesis.txt"
    for words in (["init"], ["add", "."], ["commit", "-m", "First"]):
        git(folder, *words)
    write(folder, {"notes.txt": "second"})
    git(folder, "stash")

    result = report(
        "audit", "--mutmut-only", cwd=folder, THESIS=str(thesis), SERVER=server.address, **system
    )
    assert way in result["confinement"] and "network was closed" in result["confinement"]
    assert thesis.exists() and (folder / "dist/wheel").exists() and git(folder, "stash", "list")
    assert server.heard == []
    assert {test["status"] for test in result["tests"]} == {"valid"}
    assert [each["killed_by"] for each in result["killed"]] == ["test_tidy.py::test_not_stopped"]
    assert {survivor["function"] for survivor in result["survivors"]} >= {"delete", "ask"}
    assert "a test connects to 127.0.0.1" in " ".join(result["warnings"])


ORDINARY = """
import asyncio, multiprocessing, os, pty, shutil, socket, sqlite3, subprocess, sys, tempfile
from shop import double
SERVE = '''import socket
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
server.accept(), input()'''
def test_double(): assert double(3) == 6
def test_files(tmp_path):
    (tmp_path / "link").symlink_to(sys.executable)
    (tmp_path / "link").unlink()
    sqlite3.connect(tmp_path / "a.db").execute("create table t (n)")
    shutil.rmtree(shutil.move(shutil.copytree(tmp_path, "copy"), tempfile.mkdtemp()))
    os.makedirs(os.path.dirname(sys.executable), exist_ok=True)
def test_devices():
    open(os.devnull, "w").close(), pty.openpty(), multiprocessing.Lock()
def test_a_server_in_a_child():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-ISc", SERVE], **pipes) as child:
        socket.create_connection(("localhost", int(child.stdout.readline()))).close()
        child.terminate()
def test_a_fixed_port():
    with socket.create_server(("127.0.0.1", 28617)):
        socket.create_connection(("127.0.0.1", 28617)).close()
def test_a_unix_socket():
    async def talk(path):
        async with await asyncio.start_unix_server(lambda *_: None, path):
            await asyncio.open_unix_connection(path)
    asyncio.run(talk("own.sock"))
"""


@pytest.mark.parametrize("way", WAYS[:2])
def test_what_tests_do_among_themselves_needs_no_permission(tmp_path, way, system):
    folder = write(tmp_path / "project", {"shop.py": NEEDY["shop.py"], "test_shop.py": ORDINARY})
    result = report("audit", cwd=folder, **system)
    assert [test for test in result["tests"] if test["status"] != "valid"] == []
    assert (result["mutation"]["score"], result["warnings"]) == (100, [])


NEEDY = {
    "shop.py": "def double(n):\n    return n + n\n",
    "test_shop.py": """
        import os, subprocess, sys, urllib.request
        from shop import double
        ASK = "import sys, urllib.request as r; r.urlopen(sys.argv[1])"
        def test_double(): assert double(3) == 6
        def test_wrong(): assert double(3) == 7
        def test_by_python(): urllib.request.urlopen(os.environ["SERVER"])
        def test_by_child():
            subprocess.run([sys.executable, "-Ic", ASK, os.environ["SERVER"]], check=True)
    """,
}


@pytest.mark.parametrize("way", WAYS)
def test_it_stops_if_tests_need_more_and_names_them(tmp_path, way, system, server):
    folder = write(tmp_path / "project", NEEDY)
    said = run("audit", cwd=folder, status=2, SERVER=server.address, **system).stderr
    assert "test_by_python" in said and "test_by_child" in said
    assert "test_wrong" not in said and "test_double" not in said
    assert "--allow network" in said
    assert ("--allow processes" in said) == (way == "Python")
    assert len(server.heard) <= 3  # Only the unchanged code has run.

    write(folder, {"pyproject.toml": '[tool.bugkata]\nallow = ["processes"]'})
    result = report("audit", "--allow=network", cwd=folder, SERVER=server.address, **system)
    assert [test["status"] for test in result["tests"]] == ["valid", "invalid", "valid", "valid"]
    assert result["mutation"]["score"] == 100 and "network was open" in result["confinement"]


def test_a_flaky_test_is_not_taken_for_one_that_needs_the_network(tmp_path, sandbox):
    """By chance, as it were, it passes whenever it is free, and only late when it is confined."""
    tests = """
        import os, pathlib
        from shop import double
        def test_double(): assert double(3) == 6
        def test_flaky():
            tally = pathlib.Path("__pycache__/tally")  # This folder outlasts a run.
            with tally.open("a") as file: file.write("x")
            is_free = os.readlink("/proc/self/ns/net") == os.environ["NETWORK"]
            assert is_free or tally.stat().st_size > 6
    """
    folder = write(tmp_path, {"shop.py": NEEDY["shop.py"], "test_shop.py": tests})
    result = report("audit", cwd=folder, NETWORK=str(Path("/proc/self/ns/net").readlink()))
    assert [test["status"] for test in result["tests"]] == ["valid", "invalid"]


def test_fixtures_are_torn_down_and_sessions_finished_after_a_failure(tmp_path, server):
    conftest = """
        import os, pytest, urllib.request
        def tell(what): urllib.request.urlopen(f"{os.environ['SERVER']}/{what}")
        @pytest.fixture(scope="session", autouse=True)
        def database():
            tell("up")
            yield
            tell("down")
        def pytest_sessionfinish(): tell("finish")
    """
    tests = "from shop import double\ndef test_a(): assert double(3) == 6\ndef test_b(): pass"
    write(tmp_path, {"shop.py": NEEDY["shop.py"], "test_shop.py": tests, "conftest.py": conftest})
    result = report("audit", "--allow=network", cwd=tmp_path, SERVER=server.address)
    assert result["mutation"]["killed"] == 1
    assert server.heard.count("/up") == server.heard.count("/down") > 1
    assert server.heard[-2:] == ["/down", "/finish"]


def test_an_unknown_permission_is_refused(tmp_path):
    write(tmp_path, NEEDY | {"pyproject.toml": '[tool.bugkata]\nallow = ["files"]'})
    assert '"network" and "processes"' in run("audit", cwd=tmp_path, status=2).stderr


def test_what_is_not_copied_is_shown_however_crowded_its_folder(tmp_path):
    crowd = {f"{folder}a{n}.txt": "" for folder in ("", "app/") for n in range(210)}
    files = {"app/build/limit.txt": "1", "data/n.txt": "2", "app/shop.py": NEEDY["shop.py"]}
    files["app/test_shop.py"] = "def test_it(): open('../data/n.txt')"
    write(tmp_path, crowd | files | {"app/pyproject.toml": ""})
    assert {"build", "../data"} <= read_project([tmp_path / "app"]).suite.staged.links.keys()
