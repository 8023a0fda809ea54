"""`bugkata class`, on the short kata where the kata does not matter."""

import csv
import io
import os
import socket
import subprocess
import sys
import zipfile

import pytest

from .commands import BUGKATA, COUNTER_SUITE, ROOT, grade, report, run, wait_for, write

QUICK = ["--kata=move-counter", "--no-mutation"]
BUGGY, FIXED = ((ROOT / part / "move_counter.py").read_text() for part in ("buggy", "fixed"))
IDLE = "import move_counter\ndef test_idle(): assert move_counter"

pytestmark = pytest.mark.usefixtures("sandbox")


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def table(path):
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def mark(folder, download, *flags, **options):
    run("class", folder / download, "--out", folder / "out", *QUICK, *flags, **options)
    return {row["student"]: row for row in table(folder / "out" / "grades.csv")}


def test_the_example_class_goes_from_a_zip_to_a_class_page(tmp_path, visit):
    maker = [sys.executable, ROOT / "examples" / "make_class.py", tmp_path / "class.zip", "7"]
    subprocess.run(maker, check=True)
    run("class", tmp_path / "class.zip", "--out", tmp_path / "out", "--no-mutation")
    rows = table(tmp_path / "out" / "grades.csv")
    assert [row["status"] for row in rows] == ["graded"] * 6 + ["error"]
    assert "generated007" in (tmp_path / "out" / "review.txt").read_text()
    page = visit(tmp_path / "out" / "class.html", width=380)
    assert page.locator("svg circle").count() == 6
    assert "Misreads the rule 'steal'" in page.inner_text("main")
    feedback = visit(tmp_path / "out" / rows[0]["feedback"]).inner_text("main")
    assert f"Your mark is {rows[0]['score']} of 100." in feedback
    assert f"defects fixed: {rows[0]['defects_fixed']} of 18" in feedback
    assert "phantom-steal" not in feedback and "corrected source" not in feedback


def test_a_canvas_download_as_it_comes(tmp_path):
    link = zipfile.ZipInfo("test_link.py")
    link.external_attr = 0o120777 << 16
    project = {
        "p/tests/test_a.py": COUNTER_SUITE,
        "p/move_counter.py": BUGGY,
        "p/.venv/test_x.py": "?",
    }
    download = {
        "late_LATE_1_10_test_a.py": COUNTER_SUITE,
        "late_LATE_1_11_move_counter-2.py": FIXED,
        "again_2_21_test_a-1.py": COUNTER_SUITE,
        "again_2_20_test_a.py": IDLE,
        "学生_3_30_homework.py": COUNTER_SUITE,
        "=1+1_4_40_outer.zip": zipped({"inner.zip": zipped(project), "__MACOSX/._inner.zip": "?"}),
        "escape_5_50_a.zip": zipped({"../../../test_a.py": COUNTER_SUITE}),
        "link_6_60_a.zip": zipped({link: "test_a.py"}),
        "bomb_7_70_a.zip": zipped({f"{n}.txt": bytes(10_000_000) for n in range(11)}),
        "damaged_8_80_a.zip": "no zip",
        "essay_9_90_essay.docx": "words",
    }
    write(tmp_path, {"class.zip": zipped(download), "alone/test_a.py": COUNTER_SUITE})
    rows, alone = mark(tmp_path, "class.zip", "--points=20"), grade(tmp_path / "alone")["score"]
    for name in ["late", "again", "学生", "'=1+1"]:
        assert (rows[name]["status"], float(rows[name]["score"])) == ("graded", alone)
    assert [rows[name]["defects_fixed"] for name in ("late", "again", "'=1+1")] == ["5", "", "0"]
    assert (rows["late"]["late"], rows["again"]["late"]) == ("yes", "no")
    review = (tmp_path / "out" / "review.txt").read_text().splitlines()
    for name, reason in {
        "escape": "leads out",
        "link": "is a link",
        "bomb": "past the limit",
        "damaged": "cannot be read",
        "essay": "no test files",
    }.items():
        assert rows[name]["status"] == "error"
        assert any(line.startswith(name) and reason in line for line in review)
    canvas = {row["ID"]: row for row in table(tmp_path / "out" / "canvas.csv")}
    assert list(canvas["1"])[:5] == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
    assert [canvas[key]["Move counter"] for key in ("", "1", "9")] == ["20", f"{alone / 5:.3g}", ""]

    weighted = mark(tmp_path, "class.zip", "--weight-defects=3")
    assert float(weighted["late"]["score"]) == round((alone + 300) / 4, 1)


def test_a_folder_for_each_learner(tmp_path):
    metadata = """
        submission_7:
          :submitters:
          - :name: Pair A
            :sid: '01'
          - :name: Pair B
        """
    files = {
        "Élève <b>Un_5_assignsubmission_file_/test_a.py": COUNTER_SUITE,
        "Flat Two_6_assignsubmission_file_test_a.py": COUNTER_SUITE,
        "submission_7/test_a.py": COUNTER_SUITE,
        "submission_metadata.yml": metadata,
        "clone/tests/test_a.py": COUNTER_SUITE,
        "clone/.git/HEAD": "",
    }
    (write(tmp_path / "class" / "export", files) / "empty").mkdir()
    rows = mark(tmp_path, "class")
    assert {name: (row["id"], row["status"]) for name, row in rows.items()} == {
        "Élève <b>Un": ("5", "graded"),
        "Flat Two": ("6", "graded"),
        "Pair A": ("01", "graded"),
        "Pair B": ("", "graded"),
        "clone": ("clone", "graded"),
        "empty": ("empty", "error"),
    }
    assert "<b>Un" not in (tmp_path / "out" / "class.html").read_text()


def test_a_second_run_finishes_the_rest_and_regrades_what_changed(tmp_path):
    write(tmp_path / "class", {f"{n}/test_a.py": f"{COUNTER_SUITE}# {n}" for n in range(4)})
    store = tmp_path / "out" / "results"
    command = [*BUGKATA, "class", tmp_path / "class", "--out", store.parent, *QUICK, "--jobs=1"]
    process = subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)})
    wait_for(lambda: len(list(store.glob("*.json"))) >= 2)
    process.kill()
    process.wait()
    kept, damaged, *_ = store.glob("*.json")
    damaged.write_text("{")
    written = kept.stat().st_mtime_ns
    first = mark(tmp_path, "class")
    assert [row["status"] for row in first.values()] == ["graded"] * 4
    assert kept.stat().st_mtime_ns == written

    write(tmp_path, {"class/2/test_a.py": IDLE})
    second = mark(tmp_path, "class")
    assert [name for name in first if first[name] != second[name]] == ["2"]
    assert second["2"]["score"] == "0"


def test_a_full_disk_spoils_nothing(tmp_path):
    """The output folder is a small file system, with a filler that is deleted before the rerun."""
    write(tmp_path, {f"class/{n}/test_a.py": f"{COUNTER_SUITE}# {n}" for n in range(3)})
    (tmp_path / "out").mkdir()
    command = f'"$0" -m bugkata class class --out out {" ".join(QUICK)} --no-sandbox'
    script = (
        f"head -c 960000 /dev/zero > out/filler; {command}; echo status $?; ls -A out/*/;"
        f"rm out/filler; {command}"
    )
    small = ["bwrap", "--dev-bind", "/", "/", "--size", "1000000", "--tmpfs", tmp_path / "out"]
    done = subprocess.run(
        [*small, "sh", "-c", script, sys.executable],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert "No space left" in done.stderr and "status 2" in done.stdout
    assert "draft" not in done.stdout and "Graded 3 of 3" in done.stdout


def test_the_sandbox_hides_files_secrets_and_the_network(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        attempts = {
            "home": f"open('{tmp_path}/home/secret').read()",
            "classmate": f"open('{tmp_path}/class/other/test_a.py').read()",
            "bugs": f"subprocess.run(['ls', '{ROOT}/katas/move_counter/bugs'], check=True)",
            "results": f"os.listdir('{tmp_path}/out')",
            "write": f"open('{tmp_path}/written', 'w')",
            "network": f"socket.create_connection({server.getsockname()})",
        }
        tests = "".join(f"def test_{name}(): {code}\n" for name, code in attempts.items())
        tests += "def test_scratch(): open('mine', 'w').close()\n"
        tests += "def test_environment(): os.environ['SECRET']\n"
        suite = f"import os, socket, subprocess, move_counter\n{tests}"
        write(
            tmp_path,
            {"class/spy/test_a.py": suite, "class/other/test_a.py": IDLE, "home/secret": ""},
        )
        server.listen(1000)

        def succeeded(out, *flags):
            (tmp_path / "out").mkdir(exist_ok=True)
            arguments = ["class", tmp_path / "class", "--out", tmp_path / out, *QUICK, *flags]
            rows = report(*arguments, HOME=str(tmp_path / "home"), SECRET="1")["rows"]
            page = (tmp_path / out / rows[1]["feedback"]).read_text()
            names = [*attempts, "scratch", "environment"]
            return [name for name in names if f"::test_{name} <small>invalid" not in page]

        assert succeeded("out") == ["scratch"]
        assert not (tmp_path / "written").exists()
        assert succeeded("open", "--no-sandbox") == [*attempts, "scratch"]


def test_without_bubblewrap_it_stops_and_says_how_to_get_it(tmp_path):
    write(tmp_path, {"class/one/test_a.py": IDLE})
    said = run("class", tmp_path / "class", "--out", tmp_path / "o", *QUICK, PATH="", status=2)
    assert "apt install bubblewrap" in said.stderr and "--no-sandbox" in said.stderr


def test_files_that_it_did_not_write_are_not_overwritten(tmp_path):
    write(tmp_path, {"class/one/test_a.py": IDLE, "grades.csv": "mine"})
    assert "overwrite" in run("class", tmp_path / "class", "--out", tmp_path, status=2).stderr
