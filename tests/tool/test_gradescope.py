"""The autograder, unpacked and run in a stand-in for /autograder."""

import json
import os
import shutil
import subprocess
import zipfile

import pytest

from .commands import COUNTER_SUITE, grade, run, write
from .test_authoring import PRIVATE


@pytest.mark.slow
def test_the_autograder_installs_itself_and_always_writes_a_result(tmp_path):
    write(tmp_path, {"private/more.toml": PRIVATE})
    flags = ["--kata=move-counter", "--bugs", tmp_path / "private"]
    run("gradescope", "--out", tmp_path / "a.zip", "--points=50", *flags)
    root = tmp_path / "autograder"
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
        archive.extractall(root / "source")
    shutil.copy(root / "source" / "run_autograder", root)

    def results():
        subprocess.run(["bash", root / "run_autograder"], env={"PATH": os.defpath}, check=True)
        return json.loads((root / "results" / "results.json").read_text())

    assert "could not start" in results()["output"]
    subprocess.run(["bash", root / "source" / "setup.sh"], check=True)

    write(root, {"submission/test_a.py": COUNTER_SUITE})
    graded = results()
    assert graded["score"] == grade(root / "submission", *flags)["score"] / 2 > 0
    assert graded["output_format"] == "text" and "of 19" in graded["output"]
    assert "secret-redo" not in json.dumps(graded)

    write(root, {"submission/test_a.py": "def test_a(:"})
    broken = results()
    assert broken["score"] == 0 and "syntax error" in broken["output"]
