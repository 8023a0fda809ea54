"""Auditing a whole project and guarding its branches, as a maintainer does."""

import os
import re
import shlex
import subprocess
import sys

import pytest
import yaml

from .commands import ROOT, report, run, write
from .test_audit_since import commit, git

PRICES = """\
import logging

log = logging.getLogger(__name__)


def postage(total):
    log.info("postage")
    if total > 100:
        return 0
    return 4
"""
FIXED = PRICES.replace("> 100", ">= 100")
TESTS = """\
from shop.prices import postage
from shop.tax import tax

def test_postage():
    assert (postage(10), postage(101)) == (4, 0)

def test_tax():
    tax(10)
"""
PROJECT = {
    "pyproject.toml": """
        [tool.pytest.ini_options]
        pythonpath = ["src"]
        [tool.bugkata]
        paths = ["src/shop/prices.py", "src/shop/tax.py", "src/shop/made.py"]
        exclude = ["*/made.py"]
    """,
    "src/shop/__init__.py": "",
    "src/shop/made.py": "SIZE = 1\n",
    "src/shop/prices.py": PRICES,
    "src/shop/tax.py": "def tax(total):\n    return total // 5\n",
    "release.py": "VERSION = 1\n",
    "tests/test_shop.py": TESTS,
}
GATE = ("audit", "--since=main", "--fail-on-new")


@pytest.fixture
def branch(tmp_path):
    """A branch that fixes a bug and adds no test."""
    commit(tmp_path, PROJECT)
    git(tmp_path, "switch", "--create", "fix")
    commit(tmp_path, {"src/shop/prices.py": FIXED})
    return tmp_path


def test_a_fix_passes_the_gate_once_it_has_a_test_that_was_red(branch):
    result = report(*GATE, "--write-tests=tests/test_gaps.py", cwd=branch, status=1)
    assert result["since"]["lines"] == {"src/shop/prices.py": [8]}
    [revert] = [each for each in result["survivors"] if each["origin"] == "revert"]
    assert (revert["file"], revert["line"], revert["kind"]) == ("src/shop/prices.py", 8, "logic")
    assert revert["edit"] == "-    if total >= 100:\n+    if total > 100:"
    assert {each["line"] for each in result["survivors"] + result["killed"]} == {8}
    assert "postage(100) == 0" in (branch / "tests/test_gaps.py").read_text()

    assert "No gaps in what changed since main" in run(*GATE, cwd=branch).stdout
    assert "nothing to mutate" in run("audit", "--since=HEAD", "--fail-on-new", cwd=branch).stdout


@pytest.mark.slow
def test_accepted_gaps_pass_the_gate_after_other_edits_and_new_ones_do_not(branch):
    result = report("audit", "--fail-on-new", cwd=branch, status=1)
    assert list(result["files"]) == ["src/shop/prices.py", "src/shop/tax.py"]
    assert result["exemptions"]["excluded"] == ["src/shop/made.py"]
    assert [each["name"] for each in result["functions"]] == ["tax", "postage"]
    assert {each["kind"] for each in result["survivors"]} == {"logic", "logging"}

    assert "4 added" in run("audit", "--accept", cwd=branch).stderr
    file = branch / "bugkata-accepted.toml"
    file.write_text(file.read_text().replace('reason = ""', 'reason = "Later."', 1))
    write(branch, {"src/shop/prices.py": "# Prices.\n" + FIXED.replace('"postage"', '"asked"')})
    result = report("audit", "--fail-on-new", cwd=branch / "src")
    reasons = [each["accepted"] for each in result["survivors"] if each["kind"] == "logic"]
    assert reasons == ["Later.", *["no reason given"] * 3]

    write(branch, {"src/shop/tax.py": "def tax(total):\n    return total // 4\n"})
    assert "2 new gaps" in run("audit", "--fail-on-new", cwd=branch, status=1).stderr


@pytest.mark.slow
def test_the_workflow_in_the_docs_runs(branch):
    text = (ROOT / "docs/audit.md").read_text(encoding="utf-8")
    steps = yaml.safe_load(re.search("(?s)```yaml\n(.*?)```", text)[1])["jobs"]["audit"]["steps"]
    summary, gate = (
        shlex.split(command.partition(">>")[0].replace("$BASE", "main"))[1:]
        for command in steps[-1]["run"].splitlines()
    )
    assert "your fix has no test that was red" in run(*summary, cwd=branch).stdout
    assert run(*gate, cwd=branch, status=1).stdout.startswith(
        "::warning file=src/shop/prices.py,line=8,endLine=8,col=14,endColumn=16,"
        "title=The change to postage has no test::"
    )


@pytest.mark.slow
def test_diff_cover_reads_the_lcov_report(branch, tmp_path_factory):
    tools = tmp_path_factory.mktemp("diff-cover")
    install = ["pip", "install", "--quiet", f"--target={tools}", "diff-cover>=9"]
    subprocess.run([sys.executable, "-m", *install], check=True)
    write(branch, {"audit.lcov": run("audit", "--format=lcov", cwd=branch).stdout})
    command = ["diff_cover.diff_cover_tool", "audit.lcov", "--compare-branch=main"]
    done = subprocess.run(
        [sys.executable, "-m", *command],
        cwd=branch,
        env=os.environ | {"PYTHONPATH": str(tools)},
        capture_output=True,
        text=True,
    )
    assert "src/shop/prices.py (0.0%): Missing lines 8" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("--write-tests=tests/test_shop.py", "is already there and was left as it is"),
        ("--write-tests=gaps.txt", "pytest would not run gaps.txt"),
    ],
)
def test_no_file_of_tests_is_lost_or_misnamed(tmp_path, arguments, advice):
    write(tmp_path, PROJECT)
    assert advice in run("audit", arguments, "--jobs=1", cwd=tmp_path, status=2).stderr
    assert (tmp_path / "tests/test_shop.py").read_text() == TESTS
