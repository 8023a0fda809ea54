"""From a download's names to one submission a learner. The root conftest.py seeds Hypothesis."""

import io
import json
import re
import runpy
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bugkata.classroom.intake import archive, download
from bugkata.classroom.intake.contents import arrange
from bugkata.classroom.intake.platforms import moment
from bugkata.classroom.mining import code_in
from bugkata.classroom.reports import exports
from bugkata.kata import manifest
from bugkata.support.problem import Problem

from .classes import BUGGY, FIXED, zipped
from .commands import COUNTER_SUITE, write

UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"
KATA = manifest.load("move-counter")


def entries(files):
    files = files if isinstance(files, dict) else {name: name for name in files}
    infos = {zipfile.ZipInfo(name): content for name, content in files.items()}
    return list(archive.from_zip(zipfile.ZipFile(io.BytesIO(zipped(infos)))))


def sort(files, **options):
    return download.sort(entries(files), **options)


def work(found):
    return {
        (each.student, each.id): sorted("/".join(entry.parts) for entry in each.entries)
        for each in found.submissions
    }


SHAPES = {
    "canvas": "{name}_{id}_{attachment}_{file}",
    "canvas late": "{name}_LATE_{id}_{attachment}_{file}",
    "canvas group": "{name}_7_{id}_{attachment}_{file}",
    "canvas anonymous": "anon_{id}x_{attachment}_{file}",
    "moodle": "{name} X_{id}_assignsubmission_file/{file}",
    "moodle with a dot": ".{name}_{id}_assignsubmission_file_/{file}",
    "moodle flat": "{name}_{id}_assignsubmission_file_{file}",
    "gradescope": "submission_{id}/{file}",
    "blackboard": "Lab_3 b_{name}{id}_attempt_2026-10-01-12-00-00_{file}",
    "blackboard in Dutch": "Lab_3 b_{name}{id}_poging_2026-10-01-12-00-00_{file}",
    "brightspace in Britain": "{id}-2557369 - {name} X - 24 September, 2024 926 PM/{file}",
    "brightspace in Canada": "{id}-2557369 - {name} - X - 24 août 2024 21 h 26 - {file}",
    "brightspace": "{id}-2557369 - {name} X - Sep 24, 2024 926 PM/{file}",
    "brightspace flat": "{id}-2557369 - {name} - Sep 24, 2024 1026 AM - {file}",
    "folder": "hw_3_{name}{id}/{file}",
}
FILES = ["test_part-1.py", "test_part-2.py", "2_tests.py", "board.py", "a_1_2.txt", "é b.ipynb"]
learners = st.tuples(
    st.text("abé学", min_size=1, max_size=3), st.sets(st.sampled_from(FILES), min_size=1)
)


@settings(max_examples=150)
@given(st.sampled_from(list(SHAPES)), st.lists(learners, min_size=2, max_size=5), st.booleans())
def test_any_class_in_any_shape_comes_back_whole(shape, people, wrapped):
    files, wanted, people_list = {"__MACOSX/._a": "", ".DS_Store": ""}, set(), ""
    for number, (name, names) in enumerate(people, 4321):
        wanted.add(frozenset(f"{number} {file}".encode() for file in names))
        people_list += f"submission_{number}:\n  :submitters:\n  - :name: {name}\n...\n"
        for file in names:
            facts = {"name": name, "id": number, "attachment": 9000 + len(files), "file": file}
            files[SHAPES[shape].format(**facts)] = f"{number} {file}"
    files |= {"submission_metadata.yml": people_list} if shape == "gradescope" else {}
    found = sort({f"export/{name}" if wrapped else name: text for name, text in files.items()})
    assert found.platform == shape.split()[0]
    assert len(found.submissions) == len(people)
    assert {frozenset(e.read() for e in each.entries) for each in found.submissions} == wanted
    assert {each.platform for each in found.submissions} == {found.platform}


CASES = {
    "numbered files are not Canvas's": (
        ["hw_3_alice.py", "hw_3_bob.py"],
        {
            ("hw_3_alice", "hw_3_alice.py"): ["hw_3_alice.py"],
            ("hw_3_bob", "hw_3_bob.py"): ["hw_3_bob.py"],
        },
    ),
    "nor are files that share both numbers": (
        ["all/hw_3_26_a.py", "all/hw_3_26_b.py"],
        {
            ("hw_3_26_a", "hw_3_26_a.py"): ["hw_3_26_a.py"],
            ("hw_3_26_b", "hw_3_26_b.py"): ["hw_3_26_b.py"],
        },
    ),
    "nor are files that share a year": (
        ["a_2026_10_x.py", "b_2026_11_x.py"],
        {(name[:-3], name): [name] for name in ("a_2026_10_x.py", "b_2026_11_x.py")},
    ),
    "groups that end in one number stay apart": (
        ["team_7_4321_9001_a.py", "lab_7_4322_9002_a.py", "lab_7_4322_text.html"],
        {("team_7", "4321"): ["a.py"], ("lab_7", "4322"): ["a.py", "text.html"]},
    ),
    "copy marks come off what is imported or opened": (
        [f"a_1_10_help-{UUID}.py", "a_1_11_data-1.json", "a_1_12_test_x-3.py"],
        {("a", "1"): ["data-1.json", "data.json", "help.py", "test_x.py"]},
    ),
    "Blackboard's last attempt counts, and the receipt has the name": (
        {
            "Lab_1_s_ab_attempt_2026-10-01-12-00-00.txt": "Name: Learner A (s_ab)\nAssignment: Lab",
            "Lab_1_s_ab_attempt_2026-10-01-12-00-00_test_old.py": "",
            "Lab_1_s_ab_attempt_2026-10-02-09-00-00_test_new.py": "",
            "Lab_1_s_cd_attempt_2026-10-01-12-00-00.txt": "Name: Learner C (s_cd)\nAssignment: Lab",
        },
        {("Learner A", "s_ab"): ["test_new.py"], ("Learner C", "s_cd"): []},
    ),
    "Brightspace's attempts go by the clock, and add up": (
        [
            "7-25 - A B - Sep 24, 2024 926 AM/board.py",
            "7-25 - A B - Sep 24, 2024 1226 PM/test_noon.py",
            "7-25 - A B - Sep 24, 2024 126 PM/test_last.py",
            "index.html",
        ],
        {("A B", "7"): ["board.py", "test_last.py"]},
    ),
    "Moodle's online text and default group": (
        [
            "A_5_assignsubmission_file/a.py",
            "A_5_assignsubmission_onlinetext/onlinetext.html",
            "Default group_assignsubmission_file/a.py",
        ],
        {("A", "5"): ["a.py", "onlinetext.html"], ("Default group", ""): ["a.py"]},
    ),
    "a class of one": (
        ["export/one/test_a.py", "export/one/board.py"],
        {("one", "one"): ["board.py", "test_a.py"]},
    ),
}


@pytest.mark.parametrize(("files", "wanted"), CASES.values(), ids=CASES)
def test_who_handed_in_what(files, wanted):
    assert work(sort(files)) == wanted


DOUBTS = {
    "could be user": ["a_101_5000_2024_test_a.py"],
    "read as one learner's": ["hw_3_1001_alice.py", "hw_3_1002_bob.py"],
    "not like the rest": ["A_5_assignsubmission_file/a.py", "by_email.py"],
    "2 versions of board.py": ["a_1_10_board.py", "a_1_11_board-1.py"],
    "has no row": ["a_1_10_test_a.py", "syllabus.pdf"],
    "is the last.": [f"7-25 - A B - {day}-02-2024 926/test_a.py" for day in ("01", "03")],
    "does not know": [f"Lab {who} 2026.10.01 1200 test_a.py" for who in ("a", "b")],
    "does not name its author": ["submission_7/test_a.py"],
}


@pytest.mark.parametrize(("note", "files"), DOUBTS.items(), ids=DOUBTS)
def test_what_is_ambiguous_is_noted(note, files):
    found = sort(files)
    assert note in " ".join(found.notes + [n for each in found.submissions for n in each.notes])


TIMES = [
    "Sep 24, 2024 926 PM",
    "Sept. 24, 2024 9:26 p.m.",
    "24 September, 2024 926 PM",
    "mardi 24 septembre 2024 21 h 26",
    "24 de septiembre de 2024 926 p. m.",
    "24. September 2024 2126 Uhr",
    "24.09.2024 21.26",
    "2024-09-24 2126",
    "2024年9月24日 2126",
]


@pytest.mark.parametrize("time", TIMES)
def test_brightspace_s_time_is_read_in_any_locale(time):
    assert moment(time) == (2024, 9, 24, 21, 26)


@given(st.text("0123456789 .-:hpmsept²٣"))
def test_any_text_is_a_time_or_none(text):
    assert len(moment(text) or range(5)) == 5


def test_a_roster_or_the_instructor_settles_a_doubt():
    [one] = sort(["a_101_5000_2024_test_a.py"], enrolled={"5000"}).submissions
    assert (one.student, one.id, one.notes) == ("a_101", "5000", [])
    assert len(sort(DOUBTS["read as one learner's"], platform="folder").submissions) == 2
    with pytest.raises(Problem, match="like Moodle's"):
        sort(["a.py"], platform="moodle")


def test_one_bad_entry_in_gradescope_s_list_loses_one_name():
    people = "submission_1:\n  :submitters: [}\nsubmission_2:\n  :submitters:\n  - :name: B\n"
    found = sort(
        {"submission_1/a.py": "", "submission_2/a.py": "", "submission_metadata.yml": people}
    )
    assert [each.student for each in found.submissions] == ["B", "submission_1"]


def test_the_instructor_s_own_files_are_no_learners(tmp_path):
    files = [
        "a/test_a.py",
        "build/test_a.py",
        "marks/2026/x",
        "old/.bugkata-class.json",
        "course.toml",
    ]
    write(tmp_path / "all", dict.fromkeys(files, ""))
    own = [tmp_path / "all" / "marks" / "2026", tmp_path / "all" / "course.toml"]
    with download.opened(tmp_path, own) as found:
        assert work(found) == {("a", "a"): ["test_a.py"], ("build", "build"): ["test_a.py"]}
        assert found.notes == ["all/old holds the marks of another run, and was passed over."]


paths = st.lists(st.sampled_from(["..", ".", "/", "\\", "a", "b.py", "C:", "c.zip"]), min_size=1)
REFUSALS = (
    r"It was refused: the path .+ leads out of its archive\."
    r"|It was refused: it is past the limit of .+ folders deep\."
    r"|.+\.zip cannot be read: File is not a zip file\. Ask for it again\."
    r"|.+ could not be unpacked: (File exists|Not a directory|Is a directory)\."
)


@given(st.lists(paths.map("".join), unique=True, max_size=4))
@example(["a/../../b.py"])
def test_no_archive_writes_outside_its_folder(names):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, "up", "mine")
        for submission in sort([*names, "z/z.py", "y/y.py"]).submissions:
            refusal = archive.unpack(submission.entries, folder, [])
            assert refusal is None or re.fullmatch(REFUSALS, refusal)
            assert {*Path(temporary).rglob("*")} == {folder.parent, folder, *folder.rglob("*")}
            shutil.rmtree(folder)


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": [cell]} for cell in cells]})


OWN_TEST = "\n\ndef test_new():\n    assert MoveCounter().count() == 0\n"
LAYOUTS = {
    "odd names": ({"hw.py": COUNTER_SUITE, "mine.py": BUGGY}, "mine.py", "test_hw.py"),
    "saved as text": (
        {"test_a.py.txt": COUNTER_SUITE, "move_counter.py.txt": BUGGY, "notes.txt": "Dear marker"},
        "move_counter.py",
        "test_a.py",
    ),
    "no suffix": ({"test_a": COUNTER_SUITE, "move_counter": BUGGY}, "move_counter.py", "test_a.py"),
    "an odd name as text": ({"hw.txt": COUNTER_SUITE, "mine.PY": BUGGY}, "mine.py", "test_hw.py"),
    "a module with tests at its end": (
        {"move_counter.py": FIXED + OWN_TEST},
        "move_counter.py",
        "test_move_counter.py",
    ),
    "the same, named like tests": (
        {"test_all.py": FIXED + OWN_TEST},
        "move_counter.py",
        "test_all.py",
    ),
    "a notebook with both": ({"n.ipynb": notebook(FIXED, OWN_TEST)}, "n.py", "test_n.py"),
    "a notebook that runs its tests": (
        {
            "n.ipynb": notebook(
                "!pip install x\nimport os, ipytest",
                f"%%ipytest\n{COUNTER_SUITE}",
                "ipytest.run()",
                "oops(",
            )
        },
        None,
        "test_n.py",
    ),
    "a notebook from Colab": (
        {
            "n.ipynb": notebook(
                "from google.colab import drive\ndrive.mount('/content/drive')",
                "! pip install \\\n  pytest\npip install ipytest\nfiles = !ls\nprint(files)",
                "ls",
                "%%bash\necho $HOME && python -m pytest",
                "import no_such_library as plt\nplt.show()\nawait plt.done()\nexit()",
                f"from __future__ import annotations\n%cd /content\n{COUNTER_SUITE}",
            )
        },
        None,
        "test_n.py",
    ),
    "a notebook that writes files": (
        {
            "n.ipynb": notebook(
                f"%%writefile move_counter.py\n{BUGGY}",
                f"%%writefile test_b.py\n{COUNTER_SUITE}",
                "!pytest",
            )
        },
        "move_counter.py",
        "test_b.py",
    ),
    "words in a string are no tests": (
        {"a.py": 'X = """\ndef test_a(): pass\nclass MoveCounter: pass"""', "b.py": COUNTER_SUITE},
        None,
        "test_b.py",
    ),
}


@pytest.mark.parametrize(("files", "board", "suite"), LAYOUTS.values(), ids=LAYOUTS)
def test_boards_and_tests_are_found_by_what_they_are(tmp_path, monkeypatch, files, board, suite):
    contents = arrange(write(tmp_path, files), KATA)
    assert (contents.main and contents.main.name) == board
    assert [path.name for path in tmp_path.glob("test*.py")] == [suite]
    marker = type("MoveCounter", (), {})
    monkeypatch.setitem(sys.modules, "move_counter", SimpleNamespace(MoveCounter=marker))
    names = runpy.run_path(str(tmp_path / suite))
    assert names["MoveCounter"] is marker and {"test_new", "test_reset"} & names.keys()


def test_the_last_upload_of_a_module_that_was_saved_as_text_is_marked(tmp_path):
    sent = {
        "a_1_10_move_counter.py.txt": BUGGY,
        "a_1_11_move_counter.py-1.txt": BUGGY,
        "a_1_12_move_counter.py-2.txt": FIXED,
    }
    [submission] = sort(sent, platform="canvas").submissions
    assert code_in(submission, KATA) == {"move_counter.py": FIXED}


def test_data_is_not_taken_for_code_that_lost_its_suffix(tmp_path):
    data = {"move_counter.txt": "white,3\nblack,2", "move_counter": "", "log.pytest.txt": "1 ok"}
    contents = arrange(write(tmp_path, {"test_a.py": COUNTER_SUITE, **data}), KATA)
    assert contents.main is None
    assert {path.name for path in tmp_path.iterdir()} == {"test_a.py", *data}


def test_a_notebook_s_code_means_what_it_did(tmp_path):
    cell = (
        'TEXT = """a\n%b\n!c"""\nif TEXT:\n    !ls\n    REST = (7\n        % 4)\ndef test_a(): pass'
    )
    contents = arrange(write(tmp_path, {"n.ipynb": notebook(cell, "%%html\n<b>", "oops(")}), KATA)
    names = runpy.run_path(str(tmp_path / "test_n.py"))
    assert (names["TEXT"], names["REST"]) == ("a\n%b\n!c", 3)
    assert contents.notes == ["Cell 3 of n.ipynb is not Python, and was left out."]


@pytest.mark.parametrize(("minor", "has_id"), [(4, False), (5, True)])
def test_the_feedback_cell_has_an_id_where_the_notebook_s_format_needs_one(minor, has_id):
    own = json.dumps({"nbformat": 4, "nbformat_minor": minor, "cells": []})
    [sent] = sort({"a_1_10_n.ipynb": own}).submissions
    [cell] = json.loads(exports.canvas_comment(sent, "Feedback", "")[1])["cells"]
    assert ("id" in cell, cell["source"]) == (has_id, "Feedback")


def test_a_history_keeps_its_formats_and_no_other_setting(tmp_path):
    config = "[core]\nfsmonitor = x\n[extensions]\n\tobjectFormat = sha256\nrefStorage=reftable\n"
    sent = entries({".git/config": config, ".git/reftable/tables.list": "a"})
    archive.unpack(sent, tmp_path / "files", [], tmp_path / "git")
    kept = (tmp_path / "git" / "config").read_text()
    assert "sha256" in kept and "reftable" in kept and "fsmonitor" not in kept
    assert (tmp_path / "git" / "reftable" / "tables.list").is_file()


def test_each_submission_is_unpacked_with_its_code(tmp_path):
    write(tmp_path, {"a/p/counter.py": BUGGY, "b/test_a.py": COUNTER_SUITE, "c.zip": "no zip"})
    with download.opened(tmp_path) as found:
        seen = {submission.student: code_in(submission, KATA) for submission in found.submissions}
    assert seen == {"a": {"move_counter.py": BUGGY}, "b": {}, "c": {}}
