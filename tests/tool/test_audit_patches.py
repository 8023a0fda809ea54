"""`audit --bug`: known bugs as patches, and the two recipes of docs/patches.md."""

import difflib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bugkata.audit import patches
from bugkata.suite.project import read_project

from .commands import ROOT, need, report, run, snapshot, write

SHOP = """\
from rates import rate


def postage(total):
    if total >= 100:
        return 0
    return rate()


def label(name):
    return name.upper() + " €"
"""
RATES = "def rate():\n    return 5\n"
TESTS = """\
def test_small_order():
    import shop
    assert shop.postage(10) == 5


def test_nearly_free():
    import shop
    assert shop.postage(99) == 5


def test_large_order():
    import shop
    assert shop.postage(150) == 0
"""
PROJECT = {
    "pytest.ini": "[pytest]\npythonpath = src\n",
    "README.md": "A shop.\n",
    "src/shop.py": SHOP,
    "src/rates.py": RATES,
    "tests/test_shop.py": TESTS,
}


def patch(file, old, new, text=None, sides=("a/", "b/")):
    text = PROJECT[file] if text is None else text
    versions = (each.splitlines(keepends=True) for each in (text, text.replace(old, new)))
    return "".join(difflib.unified_diff(*versions, *(side + file for side in sides)))


LIMIT = patch("src/shop.py", ">=", ">")
EURO = patch("src/shop.py", "€", "£")
PAIR = patch("src/shop.py", "rate()", "rate() - 1") + patch("src/rates.py", "5", "6")
MAIL = f"""\
From 0123456789012345678901234567890123456789 Mon Sep 17 00:00:00 2001
From: Someone <someone@example.com>
Subject: [PATCH] Charge at the limit

---
 src/shop.py | 2 +-

diff --git a/src/shop.py b/src/shop.py
index 1111111..2222222 100644
{LIMIT}--\x20
2.39.5

"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    repository = write(tmp_path_factory.mktemp("patches"), {".git/HEAD": "", "outside.py": RATES})
    return read_project([write(repository / "app", PROJECT)])


def read(project, content):
    path = project.root.parent / "bug.patch"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    edits, refused = patches.read([path], project)
    parts = [part for edit in edits for part in edit.parts]
    return {part.file: part.apply(PROJECT[part.file]) for part in parts}, refused.get("bug.patch")


AS_SAVED = {
    "by format-patch": MAIL,
    "with Windows line ends": MAIL.replace("\n", "\r\n"),
    "by PowerShell": LIMIT.replace("\n", "\r\n").encode("utf-16"),
    "with a byte order mark": LIMIT.encode("utf-8-sig"),
    "of a file with such a mark": LIMIT.replace("@@\n", "@@\n \ufefffrom rates import rate\n"),
    "without a last line end": LIMIT.rstrip("\n"),
    "without trailing spaces": LIMIT.replace(" \n", "\n") + "\n",
    "without a prefix": patch("src/shop.py", ">=", ">", sides=("", "")),
    "from the repository": patch("src/shop.py", ">=", ">", sides=("a/app/", "b/app/")),
    "against a copy of another name": LIMIT.replace("a/src", "./src").replace(
        "b/src/shop", "../bad"
    ),
    "in colour": LIMIT.replace("\n-", "\n\x1b[31m-").replace("\n+", "\x1b[m\n+"),
    "with too few lines counted": re.sub("@@.*@@", "@@ -2,3 +2,3 @@", LIMIT),
    "with too many lines counted": re.sub("@@.*@@", "@@ -1,20 +1,20 @@", LIMIT),
}


@pytest.mark.parametrize("way", AS_SAVED)
def test_a_patch_is_the_same_however_it_was_saved(project, way):
    assert read(project, AS_SAVED[way]) == ({"src/shop.py": SHOP.replace(">=", ">")}, None)


REFUSED = {
    "does not apply (git says": LIMIT.replace("return 0", "return 1"),
    "there is no src/new.py": "--- /dev/null\n+++ b/src/new.py\n@@ -0,0 +1 @@\n+x = 1\n",
    "removes src/rates.py": patch("src/rates.py", RATES, "").replace("b/src/rates.py", "/dev/null"),
    "touches a test": LIMIT + patch("tests/test_shop.py", "150", "151"),
    "leaves the project, for ../outside.py": patch("../outside.py", "5", "6", RATES),
    "leaves the project, for outside.py": patch("outside.py", "5", "6", RATES),
    "not among the audited code": patch("README.md", "shop", "store"),
    "stops src/shop.py from importing": patch("src/shop.py", "100:", "100"),
    "cannot be read": "I think that >= should be >.\n",
    "larger than 1 MB": LIMIT + " " * 2**20,
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_patch_that_cannot_be_tried_is_refused_by_name(project, reason):
    patched, refusal = read(project, REFUSED[reason])
    assert not patched and refusal.startswith("bug.patch ") and reason in refusal
    assert (project.root.parent / "outside.py").read_text() == RATES


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, len(PAIR)), st.integers(0, 20), st.text("-+@ \n\\a/.", max_size=6))
def test_a_damaged_patch_is_either_read_or_refused(project, start, length, filling):
    patched, refusal = read(project, PAIR[:start] + filling + PAIR[start + length :])
    assert bool(patched) != bool(refusal)


BUGS = {
    "bugs/limit.patch": LIMIT,
    "bugs/dear.diff": patch("src/rates.py", "5", "6"),
    "bugs/pair.patch": PAIR,
    "bugs/euro.patch": EURO,
    "bugs/renamed.patch": patch("src/rates.py", "rate", "price"),
    "bugs/stale.patch": REFUSED["does not apply (git says"],
    "bugs/notes.txt": "Not a patch.",
}


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bugs")
    app = write(folder / "app", PROJECT | {name: text.encode() for name, text in BUGS.items()})
    before = snapshot(app)
    formats = ("text", "markdown", "github", "lcov", "stryker", "html")
    outputs = [f"--output={name}=../audit.{name}" for name in formats]
    result = report("audit", "--bug=bugs", "--jobs=1", *outputs, cwd=app, status=2)
    assert snapshot(app) == before
    return result, {name: (folder / f"audit.{name}").read_text("utf-8") for name in formats}, app


@pytest.mark.slow
def test_each_patch_gets_its_catchers_or_its_reason_and_a_test(audited):
    result = audited[0]
    [caught] = result["killed"]
    assert (caught["id"], caught["origin"], caught["file"]) == (
        "dear.diff",
        "patch",
        "src/rates.py",
    )
    assert [test.partition("::")[2] for test in caught["caught_by"]] == [
        "test_small_order",
        "test_nearly_free",
    ]
    survivors = {survivor["id"]: survivor for survivor in result["survivors"]}
    assert {name: survivor["miss"] for name, survivor in survivors.items()} == {
        "limit.patch": "not-triggered",
        "euro.patch": "not-reached",
        "pair.patch": "not-asserted",
    }
    assert "assert postage(100) == 0" in survivors["limit.patch"]["witness"]
    assert "return 6" in survivors["pair.patch"]["edit"]
    assert "rate() - 1" in survivors["pair.patch"]["edit"]


@pytest.mark.slow
def test_a_refused_patch_is_named_in_each_report_and_counts_for_nothing(audited):
    result, written, _ = audited
    reasons = {refused["id"]: refused["reason"] for refused in result["refused"]}
    assert reasons.keys() == {"renamed.patch", "stale.patch"}
    assert "stops the code from importing: ImportError" in reasons["renamed.patch"]
    assert (result["mutation"]["killed"], result["mutation"]["total"]) == (1, 4)
    for name in ("text", "markdown", "github", "html"):
        assert all(part in written[name] for part in ("1 of 4 known bugs", "stale.patch", "limit"))
    assert "DA:5,0" in written["lcov"]
    assert json.loads(written["stryker"])["files"]["src/rates.py"]["mutants"][0]["killedBy"]


@pytest.mark.slow
def test_the_command_under_a_gap_tries_it_again_and_the_gate_obeys_an_accepted_patch(audited):
    _, written, app = audited
    [command] = re.findall(r"bugkata (audit .*limit\.patch)", written["text"])
    again = [*shlex.split(command), "--jobs=1", "--fail-on-new"]
    assert report(*again, cwd=app, status=1)["mutation"]["total"] == 1
    run(*again, "--accept", cwd=app)
    run("audit", "src/rates.py", "--jobs=1", "--accept", cwd=app)
    assert "the patch limit.patch" in (app / "bugkata-accepted.toml").read_text("utf-8")


def follow_recipe(heading, folder, **variables):
    need(shutil.which("sh"), "a POSIX shell")
    page = (ROOT / "docs/patches.md").read_text("utf-8").partition(f"## {heading}")[2]
    script = re.search(r"(?s)```sh\n(.*?)```", page)[1]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, **variables}
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_the_recipe_that_undoes_the_last_fixes(tmp_path):
    def commit(subject, files):
        write(tmp_path, files)
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for words in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", subject]):
            subprocess.run(["git", *words], cwd=tmp_path, check=True)

    first = {"src/shop.py": SHOP.replace(">=", ">"), "src/rates.py": RATES.replace("5", "4")}
    commit("Open the shop", PROJECT | first | {"tests/test_shop.py": ""})
    commit("Fix the rate", {"src/rates.py": RATES, "tests/test_shop.py": TESTS})
    commit("Fix the limit", {"src/shop.py": SHOP, "README.md": "Free from 100.\n"})
    said = follow_recipe("Would my last fixes", tmp_path)
    assert "The tests catch 1 of 2 known bugs." in said and "assert postage(100) == 0" in said


STAND_IN_FOR_AN_ASSISTANT = """\
#!/bin/sh
case "$1" in
  *"unified diffs"*) cp -r ../ideas bugs ;;
  *limit.patch*) echo 'import shop
def test_limit(): assert shop.postage(100) == 0' > tests/test_limit.py ;;
  *) echo 'import shop
def test_label(): assert shop.label("a") == "wrong"' > tests/test_label.py ;;
esac
"""


@pytest.mark.slow
def test_the_recipe_in_which_an_assistant_is_judged(tmp_path):
    ideas = {"ideas/limit.patch": LIMIT.encode(), "ideas/euro.patch": EURO.encode()}
    assistant = write(tmp_path, ideas | {"assistant": STAND_IN_FOR_AN_ASSISTANT}) / "assistant"
    assistant.chmod(0o755)
    app = write(tmp_path / "app", PROJECT)
    said = follow_recipe("Let an assistant", app, ASSISTANT=str(assistant))
    assert re.findall("Still open: (.*)", said) == ["src/shop.py::euro.patch"]
    assert "limit.patch is caught by tests/test_limit.py::test_limit." in said
