"""Auditing a whole project and guarding its branches, as a maintainer does."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys

import pytest
import yaml

from .commands import BUGKATA, ROOT, abandoned_folder, report, run, write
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


def fix_without_a_test(folder):
    commit(folder, PROJECT)
    git(folder, "switch", "--create", "fix")
    commit(folder, {"src/shop/prices.py": FIXED})
    return folder


@pytest.fixture(scope="module")
def workflow(tmp_path_factory):
    """Run the command of the workflow in the docs. Give the branch, its reports and its log."""
    branch, reports = (
        fix_without_a_test(tmp_path_factory.mktemp("fix")),
        tmp_path_factory.mktemp("job"),
    )
    text = (ROOT / "docs/audit.md").read_text(encoding="utf-8")
    steps = yaml.safe_load(re.search("(?s)```yaml\n(.*?)```", text)[1])["jobs"]["audit"]["steps"]
    command = steps[-2]["run"].replace("$BASE", "main")
    words = shlex.split(command.replace("$GITHUB_STEP_SUMMARY", str(reports / "summary")))[1:]
    words += [f"--output={name}={reports / f'audit.{name}'}" for name in ("json", "lcov")]
    done = run(*words, "--write-tests=tests/test_gaps.py", cwd=branch, status=1)
    return branch, reports, done.stdout


@pytest.mark.slow
def test_the_workflow_in_the_docs_reports_a_fix_that_has_no_test(workflow):
    _, reports, annotations = workflow
    assert "your fix has no test that was red" in (reports / "summary").read_text()
    assert annotations.startswith(
        "::warning file=src/shop/prices.py,line=8,endLine=8,col=14,endColumn=16,"
        "title=The change to postage has no test::"
    )
    result = json.loads((reports / "audit.json").read_text())
    assert result["since"]["lines"] == {"src/shop/prices.py": [8]}
    [revert] = [gap for gap in result["survivors"] if gap["origin"] == "revert"]
    assert (revert["file"], revert["line"], revert["kind"]) == ("src/shop/prices.py", 8, "logic")
    assert revert["edit"] == "-    if total >= 100:\n+    if total > 100:"
    assert {mutant["line"] for mutant in result["survivors"] + result["killed"]} == {8}


@pytest.mark.slow
def test_a_fix_passes_the_gate_once_it_has_a_test_that_was_red(workflow):
    branch = workflow[0]
    assert "postage(100) == 0" in (branch / "tests/test_gaps.py").read_text()
    assert "No gaps in what changed since main" in run(*GATE, cwd=branch).stdout
    assert "nothing to mutate" in run("audit", "--since=HEAD", "--fail-on-new", cwd=branch).stdout


@pytest.mark.slow
def test_diff_cover_reads_the_lcov_report(workflow, tmp_path):
    branch, reports, _ = workflow
    install = ["pip", "install", "--quiet", "--no-compile", f"--target={tmp_path}", "diff-cover>=9"]
    subprocess.run([sys.executable, "-m", *install], check=True)
    command = ["diff_cover.diff_cover_tool", reports / "audit.lcov", "--compare-branch=main"]
    done = subprocess.run(
        [sys.executable, "-m", *command],
        cwd=branch,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert "src/shop/prices.py (0.0%): Missing lines 8" in done.stdout


@pytest.mark.slow
def test_accepted_gaps_pass_the_gate_after_other_edits_and_new_ones_do_not(tmp_path):
    write(tmp_path, PROJECT | {"src/shop/prices.py": FIXED})
    done = run("audit", "--accept", "--fail-on-new", "--format=json", cwd=tmp_path)
    result = json.loads(done.stdout)
    assert "4 added" in done.stderr
    assert list(result["files"]) == ["src/shop/prices.py", "src/shop/tax.py"]
    excluded = ["release.py", "src/shop/__init__.py", "src/shop/made.py"]
    assert result["exemptions"]["excluded"] == excluded
    assert {survivor["kind"] for survivor in result["survivors"]} == {"logic", "logging"}

    file = tmp_path / "bugkata-accepted.toml"
    file.write_text(file.read_text().replace('reason = ""', 'reason = "Later."', 1))
    edited = {
        "src/shop/prices.py": "# Prices.\n" + FIXED.replace('"postage"', '"asked"'),
        "src/shop/tax.py": "def tax(total):\n    return total // 4\n",
    }
    result = report("audit", "--fail-on-new", cwd=write(tmp_path, edited) / "src", status=1)
    reasons = [gap["accepted"] for gap in result["survivors"] if gap["kind"] == "logic"]
    assert reasons == ["Later.", "no reason given", None, None]
    assert [function["name"] for function in result["functions"]] == ["tax"]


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


FEES = """\
RATE = 3

def fee(days):
    return days * RATE if days > 2 else 0

def late(days):
    return days > 30
"""
FEE_TESTS = """\
import pathlib, pytest
import fees

def check(days, expected):
    assert fees.fee(days) == expected

@pytest.mark.parametrize("days", pathlib.Path("free.txt").read_text().split())
def test_free(days):
    check(int(days), 0)

def test_charged(three):
    check(three, 9)

def test_late():
    assert fees.late(99)
"""
LIBRARY = {
    "fees.py": FEES,
    "test_fees.py": FEE_TESTS,
    "free.txt": "0 2",
    "conftest.py": "import pytest\n@pytest.fixture\ndef three(): return 3\n",
    "pytest.ini": "[pytest]\n",
}
ADDERS = "".join(f"def {name}(n):\n    return n + 1\n" for name in ("a", "b", "c", "d", "e"))
ADDER_TESTS = """\
import pathlib, pytest
from adders import a, b, c, d, e

def check(given, expected): assert given == expected
def test_a(): check(a(1), 2)

def test_b(): assert b(1) == 2

def test_c():
    for n in pathlib.Path("numbers.txt").read_text().split():
        assert c(int(n)) == int(n) + 1

def test_d(answers): assert d(1) in answers

def test_e(): assert e(5)
"""
ANSWERS = "import pytest\n@pytest.fixture\ndef answers(): return [2]\n"
WEAKENED = {
    "test_adders.py": ADDER_TESTS.replace("given == expected", "given >= 0")
    .replace("def test_b", "@pytest.mark.skip\ndef test_b")
    .replace("e(5)", "e(6)"),
    "numbers.txt": "",
    "conftest.py": ANSWERS.replace("[2]", "range(9)"),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "functions"),
    [(WEAKENED, "abcd"), ({"pytest.ini": "[pytest]\naddopts = -k 'not test_b'"}, "b")],
    ids=["a helper, a skip, a data file and a fixture", "the settings"],
)
def test_a_branch_fails_if_it_brings_a_mutant_back_to_life(tmp_path, changes, functions):
    """`e` has gaps that are not the branch's fault, although its test changes."""
    tests = {"test_adders.py": ADDER_TESTS, "conftest.py": ANSWERS, "numbers.txt": "1"}
    commit(tmp_path, {"adders.py": ADDERS, "pytest.ini": "[pytest]\n", **tests})
    result = report(*GATE, cwd=write(tmp_path, changes), status=1)
    assert {survivor["function"] for survivor in result["survivors"]} == set(functions)
    killers = re.findall(r"test_(\w) killed 2 mutants that no test", " ".join(result["warnings"]))
    assert killers == list(functions)


@pytest.mark.slow
def test_a_weakened_test_is_seen_behind_a_move_and_a_rename(tmp_path):
    code = "RATE = 3\ndef fee(days):\n    return days * RATE\n"
    test = "import fees\ndef test_charged(): assert fees.fee(3) == 9"
    commit(tmp_path, {"fees.py": code, "test_fees.py": test})
    (tmp_path / "fees.py").unlink()
    weaker = test.replace("fee", "cost").replace("== 9", "> 0")
    write(tmp_path, {"costs.py": code.replace("fee", "cost"), "test_fees.py": weaker})
    survivors = report(*GATE, cwd=tmp_path, status=1)["survivors"]
    assert {(gap["file"], gap["line"]) for gap in survivors} == {("costs.py", 1), ("costs.py", 3)}


@pytest.mark.slow
def test_a_refactoring_passes_in_a_partial_clone(tmp_path):
    origin = tmp_path / "origin"
    commit(origin, LIBRARY)
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(origin, "switch", "--create", "tidy")
    tidy = FEES.replace("days * RATE if days > 2 else 0", "0 if days <= 2 else RATE * days")
    commit(origin, {"fees.py": tidy})
    git(tmp_path, "clone", "--filter=blob:none", origin.as_uri(), "clone")
    result = report("audit", "--since=origin/main", "--fail-on-new", cwd=tmp_path / "clone")
    assert (result["survivors"], result["since"]["refactored"]) == ([], ["fees.py::fee"])


@pytest.mark.slow
def test_a_rewrite_passes_only_if_a_replay_sees_all_that_it_does(tmp_path):
    code = """
        from errors import SEEN, Refused

        def note(n):
            SEEN.append(n)
            return n

        def double(n):
            if n is None:
                raise Refused("no number")
            return n * 2

        def ring(bell):
            if bell is None:
                return False
            bell.ring()
            return True
    """
    tests = """
        from unittest.mock import Mock
        import pytest
        from m import Refused, double, note, ring
        def test_refused(): pytest.raises(Refused, double, None)
        def test_plain(): assert double(note(3)) == 6 and ring(None) is False
        def test_mock():
            bell = Mock()
            assert ring(bell) and double(bell.ring.call_count > 0) == 2
    """
    errors = "SEEN = []\nclass Refused(Exception):\n    def __init__(self, why): self.why = why"
    commit(tmp_path, {"m.py": code, "errors.py": errors, "test_m.py": tests})
    changed = code.replace("n * 2", "2 * n").replace("bell.ring()", "bell.ring(), bell.ring()")
    changed = changed.replace("            SEEN.append(n)\n", "")
    result = report(*GATE, cwd=write(tmp_path, {"m.py": changed}), status=1)
    assert result["since"]["refactored"] == ["m.py::double"]
    assert [gap["id"] for gap in result["survivors"]] == ["note__revert_1", "ring__revert_1"]


@pytest.mark.slow
def test_an_extracted_helper_brings_no_old_gap_but_a_copy_or_a_lost_kill_is_new(tmp_path):
    before = """
        def late(days):
            return days > 30
        def big(size):
            return size > 9
        def cheap(price):
            return price < 5
    """
    after = """
        def late(days):
            return _is_over(days)
        def _is_over(n):
            return n > 30
        def big(size):
            is_big = size > 9
            return is_big and _is_big(size)
        def _is_big(n):
            return n > 9
        def cheap(price):
            return _is_low(price)
        def _is_low(n):
            return n < 5
    """
    tests = "from m import *\ndef test_all(): assert late(99) and big(99) and cheap(1)"
    commit(tmp_path, {"m.py": before, "test_m.py": tests + " and not cheap(5)"})
    result = report(*GATE, cwd=write(tmp_path, {"m.py": after, "test_m.py": tests}), status=1)
    assert {gap["function"] for gap in result["survivors"]} == {"big", "_is_big", "_is_low"}
    assert "only moved the code of 4 survivors, at m.py:5, m.py:7." in result["warnings"][-1]


@pytest.mark.slow
def test_a_gap_is_found_in_one_function_and_then_tried_alone(tmp_path):
    result = report("audit", "fees.py::late", cwd=write(tmp_path, LIBRARY))
    assert {mutant["function"] for mutant in result["survivors"] + result["killed"]} == {"late"}
    gap = result["survivors"][0]
    write(tmp_path, {"test_gap.py": gap["witness"]})
    again = report("audit", f"--mutant={gap['file']}::{gap['id']}", "--fail-on-new", cwd=tmp_path)
    assert [mutant["id"] for mutant in again["killed"] + again["survivors"]] == [gap["id"]]


@pytest.mark.parametrize(
    ("argument", "advice"),
    [
        ("fees.py::lat", "fees.py has no function lat. Name another, such as late"),
        (".::late", "Name the module of the function"),
        ("--mutant=x_fee__mutmut_1", "--mutant takes FILE::ID"),
        ("--mutant=fees.py::x_fee__mutmut_99", "fees.py has no mutant x_fee__mutmut_99"),
        ("--shard=0/2", "--shard takes K/N"),
    ],
)
def test_a_choice_that_names_nothing_is_refused(tmp_path, argument, advice):
    write(tmp_path, LIBRARY)
    assert advice in run("audit", argument, "--jobs=1", cwd=tmp_path, status=2).stderr


@pytest.mark.slow
def test_a_limit_can_be_set_and_is_named_when_it_is_met(tmp_path):
    files = {
        "pyproject.toml": "[tool.bugkata]\ntest_seconds = 0.5",
        "test_slow.py": "def test_slow():\n    while True: pass",
    }
    result = report("audit", "fees.py::RATE", cwd=write(tmp_path, LIBRARY | files))
    [reason] = [test["reason"] for test in result["tests"] if test["status"] == "invalid"]
    assert "time limit of 0.5 s" in reason
    assert any("test_seconds" in text for text in result["warnings"])


@pytest.mark.skipif(os.name == "nt", reason="Ctrl-C cannot be sent to one process there.")
@pytest.mark.parametrize("stage", ["Making", "Running", "Trying"])
def test_ctrl_c_gives_a_true_report_and_leaves_no_copy(tmp_path, stage):
    slow = {"test_slow.py": "import time\ndef test_slow(): time.sleep(0.3)"}
    temporary = abandoned_folder(tmp_path / "tmp").parent
    process = subprocess.Popen(
        [*BUGKATA, "audit", "--format=json", "--jobs=1", "--accept"],
        cwd=write(tmp_path / "project", LIBRARY | slow),
        env=os.environ | {"TMPDIR": str(temporary)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    next(line for line in process.stderr if line.startswith(stage))
    process.send_signal(signal.SIGINT)
    printed, errors = process.communicate()
    result = json.loads(printed)
    assert (process.returncode, result["interrupted"]) == (130, True) and "Traceback" not in errors
    assert result["mutation"]["total"] or result["mutation"]["score"] == 0
    assert not list(temporary.iterdir()) and not list(tmp_path.glob("project/*accepted*"))


def test_a_full_disk_is_called_a_full_disk(tmp_path, sandbox):
    project = write(tmp_path / "project", LIBRARY | {"large.bin": bytes(500_000)})
    (small := tmp_path / "small").mkdir()
    command = ["bwrap", "--dev-bind", "/", "/", "--size", "200000", "--tmpfs", small, *BUGKATA]
    environment = os.environ | {"TMPDIR": str(small)}
    done = subprocess.run(
        [*command, "audit", "--jobs=1"],
        cwd=project,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and f"The disk that holds {small} is full" in done.stderr
