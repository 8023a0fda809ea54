"""The autograder, unpacked and run in a stand-in for /autograder."""

import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest

from .classes import PRIVATE_BUG
from .commands import COUNTER_SUITE, ROOT, grade, run, write

COURSE = """
format_version = 1
late_penalty = 100
[[extension]]
id = "s8"
reason = "Was ill."
[[override]]
id = "s7"
score = 80
reason = "Upheld."
"""
LATE = {"created_at": "2026-10-02T00:00:00Z", "assignment": {"due_date": "2026-10-01T00:00:00Z"}}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def installed():
    """Give the stand-in, which every user may enter, and what it wrote before it was set up."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = write(Path(temporary), {"private/b.toml": PRIVATE_BUG, "course.toml": COURSE})
        folder.chmod(0o755)
        flags = ["--kata=move-counter", "--bugs=private", "--course=course.toml", "--points=50"]
        run("gradescope", "--out=a.zip", "--time-limit=99", *flags, cwd=folder)
        root = folder / "autograder"
        with zipfile.ZipFile(folder / "a.zip") as archive:
            assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
            archive.extractall(root / "source")
        shutil.copy(root / "source" / "run_autograder", root)
        before = results(root, "")
        system_first = {"PATH": f"{os.defpath}:{os.environ['PATH']}"}
        subprocess.run(
            ["bash", root / "source/setup.sh"], env=os.environ | system_first, check=True
        )
        yield root, before


def results(root, suite, facts=None, path=os.defpath):
    write(
        root, {"submission/test_a.py": suite, "submission_metadata.json": json.dumps(facts or {})}
    )
    subprocess.run(["bash", root / "run_autograder"], env={"PATH": path}, check=True)
    return json.loads((root / "results" / "results.json").read_text())


def test_a_submission_gets_its_grade_and_no_private_name(installed):
    root, _ = installed
    graded = results(root, COUNTER_SUITE)
    alone = grade(root / "submission", "--kata=move-counter", "--bugs", root.parent / "private")
    assert graded["score"] == alone["score"] / 2 > 0
    assert graded["output_format"] == "text" and "1 of 19" in graded["output"]
    assert "secret-redo" not in json.dumps(graded)
    assert str(root.parent) not in (root / "source" / "scheme.json").read_text()
    broken = results(root, "def test_a(:")
    assert broken["score"] == 0 and "syntax error" in broken["output"]


def test_marks_are_made_with_the_exact_versions(installed):
    root, _ = installed
    used = results(root, COUNTER_SUITE)["extra_data"]["versions"]
    exact = (ROOT / "bugkata" / "constraints.txt").read_text().split()
    assert used.pop("python") and len(used) == 4
    assert {f"{name}=={version}" for name, version in used.items()} <= set(exact)


def test_a_flagged_learner_sees_a_result_like_anyone_else_s(installed):
    root, _ = installed
    own = (ROOT / "tests" / "move_counter" / "test_counter.py").read_text()
    flagged = results(root, own)
    assert [flag["kind"] for flag in flagged["extra_data"]["flags"]] == ["copied"]
    assert not any("visibility" in test for test in flagged["tests"])
    assert "copied" not in json.dumps([flagged["output"], flagged["tests"]])


@pytest.mark.parametrize(("sid", "score"), [("s6", 0), ("s7", 40), ("s8", 2.65)])
def test_the_course_s_late_penalty_overrides_and_extensions_apply(installed, sid, score):
    assert results(installed[0], COUNTER_SUITE, LATE | {"users": [{"sid": sid}]})["score"] == score


def test_a_failure_of_the_machine_gives_a_result_that_says_it_is_no_mark(installed, tmp_path):
    root, before = installed
    assert " 99 " in (root / "run_autograder").read_text()
    only_the_trial = 'case "$*" in *listdir*) exit 0; esac; exit 1'
    write(tmp_path, {"bwrap": f"#!/bin/sh\n{only_the_trial}"}).joinpath("bwrap").chmod(0o755)
    for result in (before, results(root, COUNTER_SUITE, path=f"{tmp_path}:{os.defpath}")):
        assert "no mark yet" in result["output"] and result["score"] == 0
        assert result["extra_data"] == {"unfinished": True}


@pytest.mark.parametrize("status", [0, 100], ids=["apt works", "apt fails"])
def test_the_setup_installs_bubblewrap_and_goes_on_without_it(tmp_path, status):
    """Stand-ins note what they are asked to do, so nothing is installed."""
    note = '#!/bin/sh\necho "${0##*/} $*" >> "$LOG"\n'
    programs = {"apt-get": f"{note}exit {status}", "python3": note, "dirname": "#!/bin/sh\necho ."}
    for name in programs:
        write(tmp_path, {name: programs[name]}).joinpath(name).chmod(0o755)
    (tmp_path / "source").mkdir()
    command = [shutil.which("bash"), ROOT / "bugkata/classroom/gradescope/setup.sh"]
    subprocess.run(command, cwd=tmp_path, env={"PATH": str(tmp_path), "LOG": str(tmp_path / "log")})
    asked = (tmp_path / "log").read_text()
    assert ("apt-get install -y bubblewrap" in asked) == (status == 0)
    assert "python3 -m venv" in asked


def test_without_bubblewrap_the_tests_run_as_nobody(installed, tmp_path):
    root, _ = installed
    if os.geteuid() or not (root / "venv/bin/python").resolve().is_relative_to("/usr"):
        pytest.skip("This test needs root, and a Python that every user can run.")
    write(tmp_path, {"bwrap": "#!/bin/sh\nexit 1"}).joinpath("bwrap").chmod(0o755)
    confined = f"""
import os
assert os.getuid() == 65534
assert not os.access("{root}/source/scheme.json", os.R_OK)
assert not os.access("{root}/results/results.json", os.W_OK)
"""
    assert results(root, COUNTER_SUITE + confined, path=f"{tmp_path}:{os.defpath}")["score"] > 0
