"""`audit`, as a user runs it on a module of their own."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from benchmarks.plain import mutmut_run

from .commands import need, report, run, snapshot, write

SHOP = """\
LIMIT = 100


def postage(total, express=False):
    if total < 0:
        raise ValueError("negative total")
    if total >= LIMIT:
        return 0
    return 9 if express else 4


def label(name):
    return name.upper()


class Basket:
    def __init__(self):
        self.items = []

    def add(self, price):
        self.items.append(price)

    @property
    def total(self):
        return sum(self.items) * 2
"""
SHOP_TESTS = """\
from shop import Basket, postage

def test_small():
    assert postage(10) == 4

def test_large():
    assert postage(500) == 0

def test_basket():
    basket = Basket()
    basket.add(3)
    assert basket.total > 0

def test_wrong():
    assert postage(1) == 5, "<img src=x onerror=alert(1)>"
"""
DOUBLE = "def double(n):\n    return n * 2\n"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("shop"), {"shop.py": SHOP, "test_shop.py": SHOP_TESTS})
    page, before = tmp_path_factory.mktemp("page") / "audit.html", snapshot(folder)
    outputs = [f"--html={page}", f"--output=stryker={page.with_suffix('.json')}"]
    result = report("audit", "shop.py", *outputs, "--min-score=90", cwd=folder, status=1)
    assert snapshot(folder) == before
    return folder, result, page


def survivor(result, new):
    [found] = [mutant for mutant in result["survivors"] if mutant["edit"].endswith(new)]
    return found


def plain_pytest(folder):
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-pno:cacheprovider"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_each_survivor_has_its_line_its_reason_and_its_origin(shop):
    result = shop[1]
    for new, line, miss, origin in [
        ("total > LIMIT:", 7, "not-triggered", "mutmut"),
        ("name.lower()", 13, "not-reached", "mutmut"),
        ("* 3", 25, "not-asserted", "property"),
        ("LIMIT = 101", 1, "not-triggered", "constant"),
    ]:
        found = survivor(result, new)
        assert (found["line"], found["miss"], found["origin"]) == (line, miss, origin)
        assert found["witness"]
    assert [test["status"] for test in result["tests"]] == ["valid"] * 3 + ["invalid"]
    assert result["mutation"]["killed"] == len(result["killed"])


def test_lines_are_not_run_unchecked_or_checked(shop):
    result = shop[1]
    assert result["lines"] == {
        "not-run": [6, 13],
        "unchecked": [1, 5, 7, 9, 25],
        "checked": [4, 8, 18, 21],
    }
    assert (result["coverage"]["line"], result["asserted_coverage"]) == (88.2, 36.4)


def test_the_page_marks_each_line_and_offers_the_test(shop, visit):
    page = visit(shop[2])
    assert page.locator(".gauge b").all_inner_texts()[:2] == ["88.2%", "36.4%"]
    signs = [page.locator(f"#line-{line} i").nth(1).inner_text() for line in (6, 7, 8, 16)]
    assert signs == ["✗", "○", "✓", ""]
    note = page.locator(".note", has_text="total > LIMIT")
    note.locator("summary").click()
    assert "Check that this is what you meant" in note.inner_text()
    assert "assert postage(100" in note.inner_text()
    assert visit(shop[2], width=360).locator("img").count() == 0


@pytest.mark.slow
def test_a_package_under_src_gets_its_environment_plugins_and_doctests(tmp_path):
    files = {
        "pyproject.toml": """
            [tool.pytest.ini_options]
            addopts = "--cov=pkg -n auto --doctest-modules -p helper"
            filterwarnings = ["error"]
        """,
        "libs/helper.py": "import pytest\n@pytest.fixture\ndef three(): return 3",
        "src/pkg/__init__.py": "from .pkg import triple",
        "src/pkg/base.py": "ONE = 1",
        "src/pkg/pkg.py": '''
            from .base import ONE
            def triple(n):
                return n * 3 * ONE if n < 50 else 0
            def half(n):
                """
                >>> half(8)
                4
                """
                return n // 2
        ''',
        "tests/test_it.py": """
            import inspect, os, pkg
            def test_triple(three, worker_id):
                assert pkg.triple(three) == int(os.environ["NINE"])
                assert "def triple" in inspect.getsource(pkg.triple)
        """,
    }
    write(tmp_path, files)
    variables = {"NINE": "9", "PYTHONPATH": str(tmp_path / "libs"), "PYTEST_ADDOPTS": ""}
    text = run("audit", "src/pkg/pkg.py", cwd=tmp_path, **variables).stdout
    assert "src/pkg/pkg.py (tests: 2 valid)" in text
    assert "src/pkg/pkg.py:4\n  - return n * 3 * ONE if n < 50 else 0\n  + return" in text
    assert "from pkg.pkg import" in text and "Check that this is what you meant" in text


@pytest.mark.slow
def test_tests_that_lean_on_each_other_neither_invent_nor_lose_a_kill(tmp_path):
    module = "def first():\n    return 1\n\ndef second():\n    return 2\n"
    tests = """
        from steps import first, second
        seen = []
        def test_collect(): seen.append(first())
        def test_needs_the_one_before(): assert seen and second() is not None
        def test_check_at_the_end(): assert seen == [1]
    """
    result = report("audit", write(tmp_path, {"steps.py": module, "test_a.py": tests}) / "steps.py")
    assert [mutant["line"] for mutant in result["killed"]] == [2]
    assert [(mutant["line"], mutant["miss"]) for mutant in result["survivors"]] == [
        (5, "not-asserted")
    ]


@pytest.mark.slow
def test_a_varied_call_may_not_act_on_the_world(tmp_path):
    precious = write(tmp_path, {"precious": "kept"}) / "precious"
    module = f"""
        import os
        def tidy(days):
            if days in (0, 2):  # pragma: no mutate
                os.remove({str(precious)!r})
            return days
    """
    tests = "from house import tidy\ndef test_tidy(): assert tidy(1) == 1"
    folder = write(tmp_path / "project", {"house.py": module, "test_a.py": tests})
    assert report("audit", folder / "house.py")["survivors"]
    assert precious.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "arguments", "advice"),
    [
        ({}, "m.py", "There is no m.py. Name"),
        ({"m.py": DOUBLE}, "m.py gone", "There is no gone. Name"),
        ({"notes.txt": ""}, ".", "holds no Python code to audit"),
        ({"m.py": "import os"}, "m.py", "m.py holds nothing to change"),
        ({"m.py": "def f(:"}, "m.py", "m.py, line 1 is not valid Python"),
        ({"test_m.py": "def test_a(): pass"}, "test_m.py", "Name the module first"),
        ({"m.py": DOUBLE}, "m.py --html m.py", "cannot replace m.py"),
        ({"m.py": DOUBLE}, "m.py", "pytest finds no tests"),
        (
            {"m.py": "import absent\n" + DOUBLE, "test_m.py": "import m"},
            "m.py",
            "m.py cannot be imported: ModuleNotFoundError: No module named 'absent'",
        ),
        ({"m.py": DOUBLE, "test_m.py": "def test_a(): pass"}, "m.py", "never import m.py"),
        ({"m.py": DOUBLE, "test_m.py": "import m\ndef test_a(): pass"}, "m.py", "never call"),
        (
            {"m.py": DOUBLE, "test_m.py": "import m\ndef test_a(): assert m.double(1) == 3"},
            "",
            "No test passes, so none can notice a change to the project.",
        ),
    ],
)
def test_bad_input_names_the_cause_and_the_next_step(tmp_path, files, arguments, advice):
    write(tmp_path, files)
    done = run("audit", *arguments.split(), "--format=json", "--jobs=1", cwd=tmp_path, status=2)
    assert advice in done.stderr
    assert json.loads(done.stdout)["status"] == "error"


@pytest.mark.slow
def test_the_kills_equal_those_of_mutmut_with_any_number_of_jobs(tmp_path):
    tests = SHOP_TESTS.partition("def test_wrong")[0]
    write(tmp_path, {"shop.py": SHOP, "test_shop.py": tests})
    result = report("audit", "shop.py", "--mutmut-only", "--jobs=1", cwd=tmp_path)
    killed = {
        mutant["id"]: key == "killed" for key in ("killed", "survivors") for mutant in result[key]
    }
    assert killed == mutmut_run(tmp_path / "test_shop.py", "shop", SHOP, jobs=2)
    options = ["--mutmut-only", "--jobs=3", "--no-cache"]
    assert report("audit", "shop.py", *options, cwd=tmp_path) == result


@pytest.mark.slow
def test_every_verdict_equals_that_of_plain_pytest_on_the_edited_file(tmp_path):
    """This takes in the constants and defaults that are patched into a running suite."""
    module = """\
        import re
        WORD = re.compile("a+")
        SHOWN = 2
        def count(text, start=1, *, step=1):
            return start + step * len(WORD.findall(text)) * SHOWN
    """
    tests = """
        import pytest, words
        @pytest.mark.parametrize("shown", [words.SHOWN])
        def test_count(shown): assert words.count("aa b a") == 1 + 2 * shown
    """
    write(tmp_path, {"words.py": module, "test_words.py": tests})
    stryker = json.loads(run("audit", "words.py", "--format=stryker", cwd=tmp_path).stdout)
    file = stryker["files"]["words.py"]
    lines = file["source"].split("\n")
    assert {mutant["status"] for mutant in file["mutants"]} == {"Killed", "Survived"}
    for mutant in file["mutants"]:
        start, end = mutant["location"]["start"], mutant["location"]["end"]
        edited, at = lines[:], start["line"] - 1
        edited[at] = (
            lines[at][: start["column"] - 1]
            + mutant["replacement"]
            + lines[at][end["column"] - 1 :]
        )
        (tmp_path / "words.py").write_text("\n".join(edited))
        assert bool(plain_pytest(tmp_path).returncode) == (mutant["status"] == "Killed"), mutant


@pytest.mark.slow
def test_the_stryker_report_fits_the_published_schema(shop, tmp_path):
    need(npm := shutil.which("npm"), "npm")
    packages = ["mutation-testing-report-schema@3.9.0", "ajv@8", "ajv-formats@3"]
    subprocess.run(
        [npm, "install", "--ignore-scripts", f"--prefix={tmp_path}", *packages], check=True
    )
    script = """
        import Ajv from "ajv";
        import formats from "ajv-formats";
        import { readFileSync } from "node:fs";
        import { schema } from "mutation-testing-report-schema";
        const validate = formats(new Ajv({ strict: false })).compile(schema);
        validate(JSON.parse(readFileSync(0, "utf8")));
        console.log(JSON.stringify(validate.errors));
    """
    write(tmp_path, {"validate.mjs": script})

    def errors(text):
        done = subprocess.run(
            ["node", "validate.mjs"], cwd=tmp_path, input=text.encode(), capture_output=True
        )
        return json.loads(done.stdout)

    text = shop[2].with_suffix(".json").read_text()
    assert errors(text) is None
    assert errors(text.replace('"NoCoverage"', '"Unreached"'))
