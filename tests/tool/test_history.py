"""`bugkata history`: the light of each commit, and whether each test came first."""

import subprocess
from types import SimpleNamespace

import pytest

from bugkata.kata import manifest
from bugkata.kata.bugs import mended
from bugkata.results.history import history_text
from bugkata.tutor.git import Commit, Git
from bugkata.tutor.history import Moment, stories

from .commands import report, run, snapshot, write


def git(folder, *arguments, typed=None):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
    command = ["git", *identity, "-c", "commit.gpgsign=false", *arguments]
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, input=typed)
    return done.stdout.decode().strip()


def commit(folder, subject, files):
    git(write(folder, files), "add", "--all")
    git(folder, "commit", "-m", subject)


@pytest.mark.slow
def test_history_follows_branches_merges_and_broken_commits(tmp_path):
    run("start", "move-counter", tmp_path)
    kata = manifest.load("move-counter")
    first, second, third, *_ = kata.inherited

    def test_of(bug):
        return {f"test_{bug.id}.py": kata.test_file(bug.id, bug.witness)}

    def board(*defects):
        return {"move_counter.py": mended(kata.buggy, defects)}

    git(tmp_path, "switch", "-c", "side")
    commit(tmp_path, "A test on the side", test_of(third))
    git(tmp_path, "switch", "main")
    commit(tmp_path, "Red \x1b[2J", test_of(first))
    commit(tmp_path, "Broken", {"move_counter.py": "def ("})
    commit(tmp_path, "Green", board(first, second, third) | test_of(second))
    git(tmp_path, "merge", "side", "-m", "Merge")
    write(tmp_path, {"move_counter.py": "not committed"})
    before = snapshot(tmp_path)
    result = report("history", cwd=tmp_path)
    assert snapshot(tmp_path) == before
    lights = {each["subject"].split()[0]: each["light"] for each in result["commits"]}
    assert lights == {
        "Start": "green",
        "A": "red",
        "Red": "red",
        "Broken": "broken",
        "Green": "green",
        "Merge": "green",
    }
    orders = [each["order"] for each in result["defects"]]
    assert orders == ["test-first", "together", "fix-first", None, None]
    assert "\x1b[2J" not in history_text(result)


@pytest.mark.parametrize("environment", [{}, {"PATH": ""}], ids=["no repository", "no git"])
def test_history_without_git_says_how_to_begin(tmp_path, environment):
    write(tmp_path, {".bugkata.toml": 'format_version = 1\nkata = "move-counter"'})
    assert "git init" in run("history", cwd=tmp_path, status=2, **environment).stderr


@pytest.mark.parametrize(
    ("states", "order"),
    [
        (["", "fixed", "", "tested", "tested fixed"], "test-first"),
        (["", "tested fixed", "broken", "tested fixed"], "together"),
        (["", "fixed", "broken"], "fix-first"),
        (["tested", "tested fixed", "tested"], None),
    ],
    ids=["an accidental fix", "a broken commit between", "broken at the end", "undone"],
)
def test_the_fix_that_holds_decides_the_order(states, order):
    moments = [
        Moment(
            Commit(str(number), [str(number - 1)], ""),
            tested={"bug"} if "tested" in state else set(),
            fixed=None if state == "broken" else {"bug"} if "fixed" in state else set(),
        )
        for number, state in enumerate(states)
    ]
    assert [story.order for story in stories(moments, [SimpleNamespace(id="bug")])] == [order]


def test_only_plain_files_inside_the_folder_are_read(tmp_path):
    git(tmp_path, "init")
    blob = git(tmp_path, "hash-object", "-w", "--stdin", typed=b"\ntext\n")
    rows = [f"100644 blob {blob}\t{name}" for name in ("a b.py", "C:b.py", "z.py")]
    inner = git(tmp_path, "mktree", typed=rows[0].encode())
    rows += [f"120000 blob {blob}\tlink.py", f"040000 tree {inner}\t.."]
    tree = git(tmp_path, "mktree", typed="\n".join(rows).encode())
    assert Git(tmp_path).files(tree) == {"a b.py": b"\ntext\n", "z.py": b"\ntext\n"}
