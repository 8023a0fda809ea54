"""`bugkata class`, on the short kata where the kata does not matter."""

import json
import os
import socket
import subprocess
import sys
import zipfile

import psutil
import pytest

from bugkata.kata import manifest
from bugkata.kata.bugs import mended

from .classes import BUGGY, FIXED, IDLE, QUICK, WORKSHEET_HEADER, mark, table, unzipped, zipped
from .commands import (
    BUGKATA,
    COUNTER_SUITE,
    ROOT,
    abandoned_folder,
    grade,
    report,
    run,
    wait_for,
    write,
)

SLEEPER = "import threading, move_counter\n" + "".join(
    f"def test_{n}(): threading.Event().wait(4)\n" for n in range(9)
)

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.mark.slow
def test_the_example_class_goes_from_a_zip_to_a_class_page(tmp_path, visit):
    maker = [sys.executable, ROOT / "examples" / "make_class.py", tmp_path / "class.zip", "7"]
    subprocess.run(maker, check=True)
    sent = unzipped(tmp_path / "class.zip")
    wrong_and_broken = {name: sent[name] for name in sent if "_1004_" in name or "_1007_" in name}
    write(tmp_path, {"class.zip": zipped(wrong_and_broken)})
    run("class", tmp_path / "class.zip", "--out", tmp_path / "out", "--no-mutation")
    rows = table(tmp_path / "out" / "grades.csv")
    assert [row["status"] for row in rows] == ["graded", "error"]
    assert "generated007" in (tmp_path / "out" / "review.txt").read_text()
    page = visit(tmp_path / "out" / "class.html", width=380)
    assert page.locator("svg circle").count() == 1
    assert "Misreads the rule 'steal'" in page.inner_text("main")
    feedback = visit(tmp_path / "out" / rows[0]["feedback"]).inner_text("main")
    assert f"Your mark is {rows[0]['score']} of 100." in feedback
    assert f"Bugs fixed: {rows[0]['defects_fixed']} of 18" in feedback
    assert "phantom-steal" not in feedback and "The correct code" not in feedback


@pytest.mark.slow
def test_a_canvas_download_as_it_comes(tmp_path):
    link = zipfile.ZipInfo("test_link.py")
    link.external_attr = 0o120777 << 16
    project = {
        "p/tests/test_a.py": COUNTER_SUITE,
        "p/move_counter.py": BUGGY,
        "p/.venv/test_x.py": "?",
    }
    cell = {"cell_type": "code", "source": COUNTER_SUITE}
    download = {
        "late_LATE_1_10_test_a.py": COUNTER_SUITE,
        "late_LATE_1_11_move_counter-2.py": FIXED,
        "again_2_21_test_a-1.py": COUNTER_SUITE,
        "again_2_20_test_a.py": IDLE,
        "学生_3_30_homework.ipynb": json.dumps({"cells": [cell]}),
        "=1+1_4_40_outer.zip": zipped({"inner.zip": zipped(project), "__MACOSX/._inner.zip": "?"}),
        "escape_5_50_a.zip": zipped({"../../../test_a.py": COUNTER_SUITE}),
        "link_6_60_a.zip": zipped({link: "test_a.py"}),
        "bomb_7_70_a.zip": zipped({f"{n}.txt": bytes(10_000_000) for n in range(11)}),
        "damaged_8_80_a.zip": "no zip",
        "essay_9_90_essay.docx": "words",
    }
    write(tmp_path, {"class.zip": zipped(download), "alone/test_a.py": COUNTER_SUITE})
    rows, done = mark(tmp_path, "class.zip", "--points=20")
    alone = grade(tmp_path / "alone")["score"]
    assert "shape: Canvas" in done.stdout and "left out: 5 ungraded" in done.stdout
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
    points = {key: row["Move counter"] for key, row in canvas.items()}
    assert points == {"": "20"} | dict.fromkeys("1234", f"{alone / 5:.3g}")
    comments = unzipped(tmp_path / "out" / "canvas-feedback.zip")
    assert comments.keys() <= download.keys() and len(comments) == 8
    own, added = comments["late_LATE_1_10_test_a.py"].decode().split("\n\n\n")
    assert own == COUNTER_SUITE.strip() and f"# Your mark is {points['1']} of 20." in added
    assert all(line.startswith("#") for line in added.splitlines())

    weighted, _ = mark(tmp_path, "class.zip", "--weight-defects=3")
    assert float(weighted["late"]["score"]) == round((alone + 300) / 4, 1)


@pytest.mark.slow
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
    rows, _ = mark(tmp_path, "class")
    assert {name: (row["id"], row["status"]) for name, row in rows.items()} == {
        "Élève <b>Un": ("5", "graded"),
        "Flat Two": ("6", "graded"),
        "Pair A": ("01", "graded"),
        "Pair B": ("", "graded"),
        "clone": ("clone", "graded"),
        "empty": ("empty", "error"),
    }
    assert "<b>Un" not in (tmp_path / "out" / "class.html").read_text()


@pytest.mark.slow
def test_a_term_on_moodle(tmp_path, visit):
    sheet = WORKSHEET_HEADER + "".join(
        f"Participant {n},Learner {n},,{status},{grade},20.00,Yes,-,-,- seen\n"
        for n, status, grade in [
            (1, "Submitted - 1 day late -  - ", ""),
            (2, "", "3.00"),
            (3, "", ""),
        ]
    )
    sent = {
        "Learner 1_1_assignsubmission_file/move_counter.py": BUGGY
        + COUNTER_SUITE.partition("\n")[2],
        "Learner 2_2_assignsubmission_file/test_a.py": "def test_a(:",
    }
    rules = 'format_version = 1\nroster = "sheet.csv"\n'
    write(tmp_path, {"class.zip": zipped(sent), "sheet.csv": sheet, "course.toml": rules})
    out, flags = tmp_path / "out", ["--course", tmp_path / "course.toml"]
    rows, done = mark(tmp_path, "class.zip", *flags)
    assert [row["status"] for row in rows.values()] == ["graded", "error", "missing"]
    assert (rows["Learner 1"]["score"], rows["Learner 1"]["defects_fixed"]) == ("5.6", "0")
    assert "tick the box" in done.stdout
    assert "Your mark is 0 of 20." in (out / rows["Learner 2"]["feedback"]).read_text()
    assert [row["Grade"] for row in table(out / "moodle.csv")] == ["1.12", "3.00", ""]
    pages = unzipped(out / "moodle-feedback.zip")
    assert b"Your mark is 1.12 of 20." in pages["Learner 1_1_assignsubmission_file/feedback.html"]

    results = {path: path.stat().st_mtime_ns for path in out.glob("results/*")}
    rules += 'late_penalty = 50\n[[override]]\nid = "3"\nscore = 80\nreason = "Was ill."\n'
    write(tmp_path, {"course.toml": rules})
    rows, done = mark(tmp_path, "class.zip", *flags)
    assert {path: path.stat().st_mtime_ns for path in out.glob("results/*")} == results
    assert done.stdout.splitlines()[-3:] == [
        "2 marks changed:",
        "  Learner 1 (1): 5.6 -> 2.8, because the late penalty went from none to 50%",
        "  Learner 3 (3): no mark -> 80, because the override went from none to 80 (Was ill.)",
    ]
    filled = [list(row.values())[4:] for row in table(out / "moodle.csv")]
    assert filled == [[n, "20.00", "Yes", "-", "-", "- seen"] for n in ("0.56", "3.00", "16.00")]

    page = visit(out / "class.html", width=380)
    assert page.locator(".everyone tr").nth(3).inner_text().split()[-2:] == [
        "missing",
        "overridden",
    ]
    appeal = visit(out / "appeals" / "Learner-1-1.html", width=380)
    assert "5.6 less 50% of it is 2.8" in appeal.inner_text("main")
    assert appeal.locator("h2:text('Every miss') ~ details:has-text('): not-')").count() == 17
    feedback = visit(out / rows["Learner 1"]["feedback"], width=380)
    assert (feedback.locator(".steps li").count(), feedback.locator(".rule").count()) == (3, 8)

    write(tmp_path, {"course.toml": rules.replace('"3"', '"33"')})
    assert "Did you mean '3'?" in mark(tmp_path, "class.zip", *flags, status=2)[1].stderr


@pytest.mark.slow
def test_an_anonymous_id_never_reaches_canvas_s_gradebook(tmp_path):
    write(tmp_path, {"class/LATE_anon_4f9Kx_77_test_a.py": IDLE})
    rows, done = mark(tmp_path, "class", "--no-sandbox")
    assert [rows["anon"][key] for key in ("id", "status", "late")] == ["4f9Kx", "graded", "yes"]
    assert [row["Student"] for row in table(tmp_path / "out" / "canvas.csv")] == ["Points Possible"]
    assert "left out: 1 anonymous" in done.stdout


@pytest.mark.slow
def test_a_second_run_regrades_only_what_changed_or_was_damaged(tmp_path):
    write(tmp_path / "class", {f"{n}/test_a.py": f"{COUNTER_SUITE}# {n}" for n in range(4)})
    first, _ = mark(tmp_path, "class")
    kept, renamed, altered, _ = (
        next(tmp_path.glob(f"out/results/{row['submission_hash'][:16]}*")) for row in first.values()
    )
    renamed.write_text(renamed.read_text().replace('"bugs"', '"bogs"'))
    altered.write_text(altered.read_text().replace('"miss"', '"caught_by": ["t"], "miss"'))
    written = kept.stat().st_mtime_ns
    write(tmp_path, {"class/3/test_a.py": IDLE})
    second, done = mark(tmp_path, "class")
    assert [name for name in first if first[name] != second[name]] == ["3"]
    assert "3 (3): 5.6 -> 0, because the submission changed" in done.stdout
    assert kept.stat().st_mtime_ns == written


@pytest.mark.slow
def test_marks_of_version_1_are_made_again_and_nothing_is_lost(tmp_path):
    with zipfile.ZipFile(ROOT / "tests" / "tool" / "stored" / "class-marked-by-1.0.0.zip") as old:
        old.extractall(tmp_path)
    out = (tmp_path / "marks").rename(tmp_path / "out")
    before = {row["id"]: row for row in table(out / "grades.csv")}
    for path in out.glob("results/*"):  # A verdict that today's grader would not give.
        path.write_text(path.read_text().replace('"score": 0.0', '"score": 100.0'))
    (out / "grades.csv").write_text((out / "grades.csv").read_text().replace("d,0,0", "d,100,100"))
    kept = {path: path.read_bytes() for path in write(out, {"mine.txt": ""}).glob("results/*")}
    kept[out / "grades.kept-1.csv"] = (out / "grades.csv").read_bytes()
    rows, done = mark(tmp_path, "download")
    for row in rows.values():
        old = before.pop(row["id"])
        assert list(row)[: len(old)] == list(old)
        assert all(row[key] == old[key] for key in ("student", "status", "score", "feedback"))
    assert "1 mark changed:\n  two (1002): 100 -> 0" in done.stdout and not before
    assert {path: path.read_bytes() for path in kept} == kept and (out / "mine.txt").exists()


@pytest.mark.slow
def test_a_repository_shows_which_came_first_and_runs_no_program(tmp_path):
    clone, kata = tmp_path / "class" / "clone", manifest.load("move-counter")
    [reset] = [bug for bug in kata.inherited if bug.id == "reset-keeps-totals"]

    def git(*words):
        identity = ["-c", "user.name=Generated", "-c", "user.email=generated@example.org"]
        subprocess.run(["git", *identity, *words], cwd=clone, check=True, capture_output=True)

    for board in (BUGGY, mended(BUGGY, [reset])):
        write(clone, {"move_counter.py": board, "test_a.py": COUNTER_SUITE})
        for words in (
            ["init", "--object-format=sha256"],
            ["add", "--all"],
            ["commit", "-m", "Work"],
        ):
            git(*words)
    git("config", "core.fsmonitor", f"touch {tmp_path}/ran")
    packed = {f"p/{p.relative_to(clone)}": p.read_bytes() for p in clone.rglob("*") if p.is_file()}
    others = {"zipped.zip": zipped(packed), "damaged/test_a.py": IDLE, "damaged/.git/HEAD": "?"}
    rows, _ = mark(write(tmp_path / "class", others).parent, "class")
    shares = {name: row["test_first"] for name, row in rows.items()}
    assert shares == {"clone": "20", "zipped": "20", "damaged": ""}
    assert rows["damaged"]["status"] == "graded" and "history" in rows["damaged"]["review"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_a_slow_submission_is_named_and_then_stopped(tmp_path):
    write(tmp_path, {"class/sleeper/test_a.py": SLEEPER, "class/other/essay.txt": ""})
    rows, done = mark(tmp_path, "class", "--budget=3")
    assert "Still marking sleeper" in done.stderr
    assert [rows["sleeper"][key] for key in ("status", "score", "flags")] == [
        "error",
        "",
        "over-budget",
    ]
    assert "Still marking sleeper" not in mark(tmp_path, "class", "--budget=3")[1].stderr
    assert "Still marking sleeper" in mark(tmp_path, "class", "--budget=3.1")[1].stderr


@pytest.mark.parametrize("flags", [[], ["--no-sandbox"]], ids=["sandbox", "no sandbox"])
def test_after_a_kill_no_process_and_no_learner_s_code_is_left(tmp_path, flags):
    temporary = abandoned_folder(tmp_path / "tmp").parent
    write(tmp_path, {"class/a/test_a.py": SLEEPER, "class/b/test_a.py": f"{SLEEPER}# b"})
    command = [*BUGKATA, "class", tmp_path / "class", "--out", tmp_path / "out", *QUICK, *flags]
    process = psutil.Popen([*command, "--jobs=1"], env=os.environ | {"TMPDIR": str(temporary)})
    wait_for(lambda: list(temporary.glob("*/*/submission/test_a.py")))
    wait_for(lambda: len(process.children(recursive=True)) > 3)
    family = process.children(recursive=True)
    process.kill()
    process.wait()

    def ended(each):
        try:
            return each.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(ended, family)))
    assert list(temporary.iterdir()) == []


@pytest.mark.slow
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


@pytest.mark.slow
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
