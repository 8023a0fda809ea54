"""`new --from`, and what a kata that has no scenarios asks of a learner."""

import shutil
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bugkata.author.project import relocate
from bugkata.grade.check import examiner_for
from bugkata.grade.remote_code import stage_source
from bugkata.isolate.pool import Pool
from bugkata.kata import manifest
from bugkata.kata.bugs import line_edit
from bugkata.support.fields import toml

from .commands import grade, report, run, snapshot, write

ASSIGNMENT = Path(__file__).with_name("assignment")
SHOP = (ASSIGNMENT / "shop.py").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made") / "shop"
    files = ["--from", ASSIGNMENT / "shop.py", "--tests", ASSIGNMENT / "shop_checks.py"]
    return folder, run("new", folder, *files).stdout


@pytest.fixture(scope="module")
def failures(made):
    """Gives the rules that a changed shop.py breaks."""
    kata = manifest.load(str(made[0]))
    with Pool(1) as pool:

        def judge(*edits):
            source = SHOP
            for old, new in edits:
                assert source.count(old) == 1
                source = source.replace(old, new)
            found = examiner_for(kata).findings(pool, stage_source(source, kata))
            return {each["rule"] for each in found}

        yield judge


@pytest.mark.slow
def test_its_rules_and_specification_come_from_the_module(made):
    kata = manifest.load(str(made[0]))
    wanted = {"Money-add", "is_low", "take", "size_of", "share", "batches", "cheapest", "drop_sold"}
    assert wanted <= kata.rules.keys()
    assert kata.rules["size_of"] == "A parcel of more than 10 is large."
    assert "def take(self, number): ..." in (made[0] / "SPEC.md").read_text(encoding="utf-8")
    assert [*kata.given] == ["rounding.py"]
    assert len(kata.inherited) == 3
    assert "There is no other solution" in made[1]


PASSES_THE_SUITE = [
    ("min(percent, 50)", "percent"),  # No test takes off more.
    ("for item in items if", "for item in reversed(items) if"),  # The test sorts.
    ("return [item for", "return {item for"),
    ("price(item) < 5]", "price(item) < 5}"),
    ("else Fraction(0)", "else 0.0"),
    ("yield items[start : start + size]", "found.append(items[start : start + size])"),
    ("    for start in", "    found = []\n    for start in"),
    ("\n\n\ndef cheapest", "\n    return found\n\n\ndef cheapest"),
    ("count >= 1]", "count >= 1]\n    return counts"),
    ("return self._stock < 3", "return int(self._stock < 3)"),
    ("def __lt__(self, other)", "def __gt__(other, self)"),
    ("OutOfStock(ValueError)", "OutOfStock(LookupError)"),
]


@pytest.mark.slow
def test_a_program_that_passes_the_suite_has_no_fault(failures):
    assert failures(*PASSES_THE_SUITE) == set()


FAILS_THE_SUITE = {
    "take": ('f"only {self._stock} left"', '"too few"'),
    "size_of": ("weight > 10", "weight >= 10"),
    "share": ("Fraction(cents, people)", "cents // people"),
    "batches": ("len(items), size)", "len(items) - 1, size)"),
    "cheapest": ("price(item) < 5", "price(item) < 4"),
    "drop_sold": ("counts[:] =", "counts ="),
    "discounted": ("return half_up(", "return object() or half_up("),
    "is_low": ("self._stock < 3", "self._stock < 0"),
    "Money-lt": ("self.cents < other.cents", "True"),
}


@pytest.mark.slow
def test_each_fault_that_the_suite_sees_is_found(failures):
    assert failures(*PASSES_THE_SUITE[:1], *FAILS_THE_SUITE.values()) == FAILS_THE_SUITE.keys()


@pytest.mark.slow
def test_a_wrong_constant_is_found(failures):
    assert failures(("POSTAGE = 50", "POSTAGE = 5"))


@pytest.mark.slow
def test_a_learner_can_work_through_it(made, tmp_path):
    kata = manifest.load(str(made[0]))
    run("start", made[0], learner := tmp_path / "learner")
    result = report("check", "--feedback=full", cwd=learner, status=1)
    assert result["remaining"] == [bug.id for bug in kata.inherited]
    assert grade(cwd=learner)["score"] == 0
    suite = kata.test_module({bug.id: bug.witness for bug in kata.bugs})
    write(learner, {"shop.py": SHOP, "test_shop.py": suite})
    run("check", cwd=learner)
    assert grade(cwd=learner)["score"] == 100
    assert report("grade", "--kata", made[0])["mutation"]["score"] == 100


@pytest.mark.slow
def test_a_gap_is_demanded_once_it_is_accepted(made, tmp_path):
    kata = shutil.copytree(made[0], tmp_path / "kata")
    write(tmp_path, {"board/shop.py": SHOP.replace("stock=0", "stock=1")})
    run("check", "--kata", kata, tmp_path / "board/shop.py")
    (kata / "gaps.py").rename(kata / "tests/test_gaps.py")
    run("check", "--kata", kata, tmp_path / "board/shop.py", status=1)
    assert {test["status"] for test in grade("--kata", kata)["tests"]} == {"valid"}


TOP = 'def top(ages):\n    """Give the highest."""\n    return sorted(ages)[len(ages) - 1]\n'
TEST = "from top import top\n\ndef test_top():\n    assert top([1, 3, 2]) == 3\n"
TOP_FILES = {"top.py": TOP, "test_top.py": TEST}
NEW = ["new", "kata", "--from", "top.py", "--tests", "test_top.py"]


@pytest.mark.slow
def test_other_solutions_make_a_test_of_a_quirk_invalid(tmp_path):
    quirk = "import pytest, top\ndef test_it():\n    pytest.raises(IndexError, top.top, [])"
    private = "\ndef test_inside():\n    import top\n    assert top._LAST == 1\n"
    other = {"ok/max.py": "def top(ages):\n    return max(ages)\n", "mine/test_a.py": quirk}
    solution = "_LAST = 1\n" + TOP.replace("- 1", "- _LAST")
    write(tmp_path, {"top.py": solution, "test_top.py": TEST + private, **other})
    said = " ".join(run(*NEW, "--correct", "ok", cwd=tmp_path).stdout.split())
    assert "leaves out test_top.py::test_inside" in said
    assert "no other solution" not in said
    own = grade("--kata=kata", cwd=tmp_path)
    assert own["score"] == 100 and "invalid" not in [test["status"] for test in own["tests"]]
    [test] = grade("mine", "--kata=kata", cwd=tmp_path)["tests"]
    assert test["status"] == "invalid"


@pytest.mark.slow
def test_a_solution_too_small_for_a_likelier_mistake_gives_learners_a_typo_to_fix(tmp_path):
    test = "from top import top\n\ndef test_top():\n    assert top(3) == 6\n"
    write(tmp_path, {"top.py": "def top(n):\n    return n * 2\n", "test_top.py": test})
    run(*NEW, cwd=tmp_path)
    kata = manifest.load(str(tmp_path / "kata"))
    assert len(kata.inherited) == 1 and kata.buggy != kata.fixed


BAD_INPUT = {
    "There is no Python file top.py": {"test_top.py": TEST},
    "There is no test_top.py": {"top.py": TOP},
    "line 1 has a syntax error": TOP_FILES | {"top.py": "def top(:"},
    "defines no public function": TOP_FILES | {"top.py": "top = max"},
    "line 1 raises ModuleNotFoundError": TOP_FILES | {"top.py": f"import absent\n{TOP}"},
    "top.py fails its own tests": TOP_FILES | {"test_top.py": TEST.replace("== 3", "== 2")},
    "No test that passes calls": TOP_FILES | {"test_top.py": "def test_a():\n    assert True"},
    "No tests were found": TOP_FILES | {"test_top.py": "import top"},
    "no known bug": TOP_FILES | {"test_top.py": TEST.replace("== 3", "or True")},
    "solution min.py fails": TOP_FILES | {"ok/min.py": "def top(ages):\n    return min(ages)"},
}


@pytest.mark.slow
@pytest.mark.parametrize("message", BAD_INPUT)
def test_bad_input_is_told_and_nothing_is_written(tmp_path, message):
    before = snapshot(write(tmp_path, BAD_INPUT[message]))
    more = ["--correct=ok"] * (tmp_path / "ok").exists()
    assert message in run(*NEW, *more, cwd=tmp_path, status=2).stderr
    assert snapshot(tmp_path) == before


def test_a_module_leaves_its_package_with_what_it_imports(tmp_path):
    project = {
        "src/shop/__init__.py": "from .time import due\nfrom .other import unused",
        "src/shop/time.py": "from . import util\nfrom .util import (\na,\nb as c)\ndef due(): ...",
        "src/shop/util.py": "import os\na = b = 1",
        "tests/test_time.py": "from shop import due\nfrom shop.time import _x\nfrom . import aid",
        "tests/aid.py": "from shop import time\nCASES = 'cases.csv'",
        "tests/cases.csv": "1",
        "tests/__init__.py": "",
        "tests/test_other.py": "",
    }
    write(tmp_path, project)
    moved = relocate(tmp_path / "src/shop/time.py", tmp_path / "tests/test_time.py", [])
    assert moved.module == "shop_time"
    assert moved.fixed.startswith("import shop_util as util\nfrom shop_util import a, b as c\ndef")
    assert moved.given == {"shop_util.py": "import os\na = b = 1"}
    assert moved.tests.keys() == {"test_time.py", "aid.py", "cases.csv"}
    assert moved.tests["test_time.py"].startswith(b"from shop_time import due\n_x = getattr(")
    assert moved.tests["aid.py"].startswith(b"import shop_time as time\n")


def test_the_module_takes_the_name_that_the_tests_import(tmp_path):
    write(tmp_path, {"solution.py": TOP, "top.py": "def top(ages): ...", "test_top.py": TEST})
    moved = relocate(tmp_path / "solution.py", tmp_path, [])
    assert (moved.module, moved.fixed, [*moved.tests]) == ("top", TOP, ["test_top.py"])


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(st.sampled_from("a'\"\\\n\r\t\x00\x7fé ")))
def test_any_text_comes_back_from_a_bug_file(text):
    assert tomllib.loads(f"a = {toml(text)}") == {"a": text}


LINES = st.lists(st.sampled_from(["a", "  a", "b", "ab", ""]), min_size=1, max_size=6).map(
    "\n".join
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(LINES, LINES)
def test_an_edit_can_be_made_and_undone(before, after):
    before, after = f"top\n{before}\n", f"top\n{after}\n"
    edit = line_edit(before, after)
    assert edit.apply(before) == after
    assert type(edit)(edit.new, edit.old).apply(after) == before
