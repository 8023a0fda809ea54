"""The sandbox on other machines than this one, which stand-ins for bwrap imitate."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from bugkata.isolate import sandbox as isolation
from bugkata.support.problem import Problem

from .commands import write


def stand_in(folder, monkeypatch, script):
    write(folder, {"bwrap": f"#!/bin/sh\n{script}\n"}).joinpath("bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


@pytest.mark.usefixtures("sandbox")
def test_a_bubblewrap_without_size_still_confines(tmp_path, monkeypatch):
    refuse = 'case " $* " in *" --size "*) echo "bwrap: Unknown option --size" >&2; exit 1; esac'
    stand_in(tmp_path, monkeypatch, f'{refuse}\nexec {shutil.which("bwrap")} "$@"')
    wrap = pickle.loads(pickle.dumps(isolation.bubblewrap([])))
    seen = subprocess.run([*wrap(tmp_path / "own"), "ls", tmp_path], capture_output=True, text=True)
    assert seen.stdout == "own\n"


@pytest.mark.parametrize(
    ("files", "remedy"),
    [
        ({"switch": "1\n"}, "install apparmor-profiles"),
        ({"switch": "1\n", "dockerenv": ""}, "this is a container"),
        ({"switch": "0\n"}, "user.max_user_namespaces"),
    ],
    ids=["Ubuntu 24.04", "Docker on Ubuntu 24.04", "another Linux"],
)
def test_a_refusal_of_user_namespaces_gets_its_own_remedy(tmp_path, monkeypatch, files, remedy):
    write(tmp_path, files)
    monkeypatch.setattr(isolation, "_APPARMOR_SWITCH", tmp_path / "switch")
    monkeypatch.setattr(isolation, "_CONTAINER_MARKS", [tmp_path / "dockerenv"])
    stand_in(tmp_path, monkeypatch, "echo 'setting up uid map: Permission denied' >&2; exit 1")
    with pytest.raises(Problem, match=rf"(?s)uid map.*{remedy}.*--no-sandbox") as refusal:
        isolation.bubblewrap([])
    assert ("bwrap-userns-restrict" in str(refusal.value)) == ("apparmor" in remedy)


def test_without_bubblewrap_or_linux_it_says_what_is_needed(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(Problem, match=r"apt install bubblewrap.*--no-sandbox"):
        isolation.bubblewrap([])
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(Problem, match=r"Linux, or WSL.*--no-sandbox"):
        isolation.bubblewrap([])


def test_nobody_can_write_its_own_folder_and_cannot_read_the_bugs(monkeypatch):
    monkeypatch.setattr(isolation.native, "python", lambda: "/usr/bin/python3")  # Not in a home.
    monkeypatch.setattr(isolation, "libraries", list)
    if not (wrap := isolation.as_nobody()):
        pytest.skip("This test needs root, setpriv, and a Python that every user can run.")
    with tempfile.TemporaryDirectory() as own, tempfile.TemporaryDirectory() as source:
        write(Path(source), {"bugs": "secret"})
        script = f"id -u; touch {own}/mine && echo wrote; cat {source}/bugs; touch {source}/result"
        done = subprocess.run(
            [*wrap(Path(own)), "sh", "-c", script], capture_output=True, text=True
        )
        assert (done.stdout, done.stderr.count("denied")) == ("65534\nwrote\n", 2)
