"""The autograder, unpacked and run in a stand-in for /autograder."""

import json
import os
import shutil
import subprocess
import zipfile

import pytest

from .classes import PRIVATE_BUG
from .commands import COUNTER_SUITE, grade, run, write

COURSE = """
format_version = 1
late_penalty = 100
[[override]]
id = "s7"
score = 80
reason = "Upheld."
"""


@pytest.mark.slow
def test_the_autograder_installs_itself_and_always_writes_a_result(tmp_path):
    write(tmp_path, {"private/more.toml": PRIVATE_BUG, "course.toml": COURSE})
    flags = ["--kata=move-counter", "--bugs", tmp_path / "private"]
    course = ["--course", tmp_path / "course.toml", "--time-limit=99"]
    run("gradescope", "--out", tmp_path / "a.zip", "--points=50", *flags, *course)
    root = tmp_path / "autograder"
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
        archive.extractall(root / "source")
    shutil.copy(root / "source" / "run_autograder", root)

    def results():
        subprocess.run(["bash", root / "run_autograder"], env={"PATH": os.defpath}, check=True)
        return json.loads((root / "results" / "results.json").read_text())

    assert "could not start" in results()["output"] and "score" not in results()
    assert " 99 " in (root / "run_autograder").read_text()
    subprocess.run(["bash", root / "source" / "setup.sh"], check=True)

    write(root, {"submission/test_a.py": COUNTER_SUITE})
    graded = results()
    assert graded["score"] == grade(root / "submission", *flags)["score"] / 2 > 0
    assert graded["output_format"] == "text" and "of 19" in graded["output"]
    assert "secret-redo" not in json.dumps(graded)

    dates = {
        "created_at": "2026-10-02T00:00:00Z",
        "assignment": {"due_date": "2026-10-01T00:00:00Z"},
    }
    for sid, score in {"s6": 0, "s7": 40}.items():
        write(root, {"submission_metadata.json": json.dumps(dates | {"users": [{"sid": sid}]})})
        assert results()["score"] == score
    (root / "submission_metadata.json").unlink()

    write(root, {"submission/test_a.py": "def test_a(:"})
    broken = results()
    assert broken["score"] == 0 and "syntax error" in broken["output"]
