"""Ordinary suites get the result of a fresh, plain pytest run, whatever they are built from."""

import pytest

from .commands import COUNTER_SUITE, by_name, caught, grade, write

IMPORT = "import pytest\nfrom move_counter import MoveCounter\n"
CATCH = "reset-keeps-totals"


def statuses(result):
    return {name: test["status"] for name, test in by_name(result).items()}


def catchers(result, bug=CATCH):
    [found] = [each for each in result["bugs"] if each["id"] == bug]
    return {test.rpartition("::")[2] for test in found["caught_by"]}


def test_a_folder_arrives_whole_and_no_test_vanishes(tmp_path):
    files = {
        "test_a.py": IMPORT
        + """
import pathlib
HERE = pathlib.Path(__file__).parent

@pytest.mark.parametrize("path", sorted((HERE / ("ca" + "ses")).iterdir()), ids=["listed"])
def test_data(path):
    counter = MoveCounter()
    counter.record(0)
    counter.reset()
    assert counter.total(0) == int(path.read_bytes()) == int((HERE / ".zero").read_text())

@pytest.mark.later
def test_deselected(): pass
""",
        "cases/a [1].dat": "0",
        ".zero": "0",
        "test_doc.txt": """
            >>> from move_counter import MoveCounter
            >>> c = MoveCounter(); _ = c.record(0); _ = c.reset(); c.total(0)
            0
            """,
        "test_absent.py": "import pytest\npytest.importorskip('no_such_library')",
        "test_ignored.py": COUNTER_SUITE,
        "test_nul.py": "x = 1\ny = '\0'",
        "check_more.py": COUNTER_SUITE,
        "conftest.py": "collect_ignore = ['test_ignored.py']",
        "pytest.ini": """
            [pytest]
            addopts = -x -m "not later" --cov cases -n 4
            markers = later
            python_files = check_*.py
            """,
    }
    result = grade(write(tmp_path, files))
    assert catchers(result) == {"test_data[listed]", "test_doc.txt", "test_reset"}
    for name in ("test_absent.py", "test_ignored.py", "test_deselected"):
        assert statuses(result)[name] == "skipped"
    assert "no_such_library" in by_name(result)["test_absent.py"]["reason"]
    assert "None" not in by_name(result)["test_nul.py"]["reason"]


def test_plugins_configuration_and_lint_behave_as_in_pytest(tmp_path):
    suite = f"""{IMPORT}
import logging, os, pathlib, unittest, warnings

def test_built_in(capfd, caplog, cache, record_property, tmpdir, request):
    request.config.pluginmanager.get_plugin("terminalreporter").write_line("hello")
    logging.warning("%s", MoveCounter().redo())
    assert caplog.messages == ["False"] and "test_built_in" in os.environ["PYTEST_CURRENT_TEST"]

def test_locks_its_folder(tmp_path):
    (tmp_path / "file").touch()
    tmp_path.chmod(0o444)

def test_writes_beside_itself():
    pathlib.Path("mine").touch()
    assert MoveCounter().take_back() is False

def test_warns():
    warnings.warn("old", DeprecationWarning)

def test_plugin(mocker): pass

def test_uncalled():
    async def helper():
        return 1
    assert MoveCounter().redo

class TestOld(unittest.TestCase):
    def test_true(self):
        self.assertTrue(MoveCounter().count() + 1, 4)
"""
    files = {"test_a.py": suite, "pytest.ini": "[pytest]\nfilterwarnings = error"}
    result = grade(write(tmp_path, files))
    invalid = [name for name, status in statuses(result).items() if status != "valid"]
    assert invalid == ["test_warns", "test_plugin"]
    assert "pytest-mock" in by_name(result)["test_plugin"]["reason"]
    assert [("redo" in each, "assertEqual" in each) for each in result["warnings"]] == [
        (True, False),
        (False, True),
    ]


HELPER = """
def total_after_reset(kind=MoveCounter):
    counter = kind()
    counter.record(0)
    counter.reset()
    return counter.total(0)
"""


def test_threads_and_subclasses_count_and_are_reported_as_unrecorded(tmp_path):
    suite = f"""{IMPORT}{HELPER}
from concurrent.futures import ThreadPoolExecutor

@pytest.fixture(scope="module")
def pool():
    with ThreadPoolExecutor(1) as executor:
        yield executor

def test_thread(pool):
    assert pool.submit(total_after_reset).result() == 0

class Counting(MoveCounter):
    def __init__(self):
        super().__init__()
        self.calls = self.past = self._counts = "mine"

def test_subclass():
    assert total_after_reset(Counting) == 0
"""
    result = grade(write(tmp_path, {"test_a.py": suite}))
    assert catchers(result) == {"test_thread", "test_subclass"}
    assert all(bug["unconfirmed"] for bug in result["bugs"] if bug["caught"])
    assert "could not be recorded" in result["warnings"][0]


@pytest.mark.slow
def test_child_processes_import_the_module_under_test(tmp_path):
    suite = f"""{IMPORT}{HELPER}
import multiprocessing, subprocess, sys
from concurrent.futures import ProcessPoolExecutor

def test_subprocess():
    code = "from move_counter import *; c = MoveCounter(); c.record(0); c.reset(); exit(c.total(0))"
    subprocess.run([sys.executable, "-c", code], check=True)

@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_pool(method):
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(total_after_reset).result() == 0
"""
    result = grade(write(tmp_path, {"test_a.py": suite}))
    assert catchers(result) == statuses(result).keys()


@pytest.mark.parametrize("package", ["", "from .move_counter import MoveCounter"])
def test_a_package_may_have_the_name_of_the_module(tmp_path, package):
    files = {
        "move_counter/__init__.py": package,
        "move_counter/move_counter.py": "raise SystemExit",
        "tests/__init__.py": "",
        "tests/test_a.py": COUNTER_SUITE.replace("move_counter", "move_counter.move_counter"),
        "tests/test_b.py": COUNTER_SUITE.replace("test_reset", "test_short"),
    }
    assert catchers(grade(write(tmp_path, files))) == {"test_reset", "test_short"}


def test_random_moves_stay_valid_and_no_name_or_comment_changes_the_grade(tmp_path):
    suite = f"""{IMPORT}
import random

def test_walk():
    counter, sides = MoveCounter(), random.choices([0, 1], k=3)
    for side in sides:
        counter.record(side)
    counter.take_back()
    assert counter.count(0) == sides[:-1].count(0)

def test_coin():
    assert random.random() > 0.5
"""
    other = "# Call seed(1) and time().\n" + suite.replace("import random", "import random as dice")
    write(tmp_path, {"a/test_a.py": suite, "b/deep/test_z.py": other.replace("random.", "dice.")})
    one, two = grade(tmp_path / "a"), grade(tmp_path / "b")
    assert statuses(one) == statuses(two) == {"test_walk": "valid", "test_coin": "invalid"}
    assert "varies" in by_name(one)["test_coin"]["reason"]
    assert caught(one) == caught(two) != set()


def test_sleep_counts_towards_the_limit_and_shows_on_the_clock(tmp_path):
    sleeper = "import time\n@pytest.mark.parametrize('n', range(16))\ndef test_it(n): time.sleep(4)"
    timer = "from time import *\ndef test_it(): t = time(); sleep(.02); assert time() > t + .01"
    write(tmp_path, {"a/test_a.py": IMPORT + sleeper, "b/test_a.py": IMPORT + timer})
    assert "more than 60 s" in grade(tmp_path / "a", status=2)["message"]
    assert statuses(grade(tmp_path / "b")) == {"test_it": "valid"}


def test_a_loop_that_is_long_on_a_bug_but_ends_is_no_catch(tmp_path):
    waits = "for _ in range(20_000):\n        if not counter.total(0): break"
    suite = COUNTER_SUITE.replace("assert counter.total(0) == 0", waits)
    assert CATCH not in caught(grade(write(tmp_path, {"test_a.py": suite})))


@pytest.mark.slow
def test_a_file_whose_import_hangs_on_the_second_solution_alone_is_invalid(tmp_path):
    suite = f"{IMPORT}while MoveCounter().reset() is not None: pass\ndef test_it(): pass"
    result = grade(write(tmp_path, {"test_a.py": suite}))
    assert "time limit" in by_name(result)["test_it"]["reason"]
    assert result["warnings"] == []


def test_bug_files_may_have_a_capital_ending(tmp_path):
    write(tmp_path, {"bugs/other.TOML": "format_version = 1\nbug = 3", "test_a.py": COUNTER_SUITE})
    assert "other.TOML" in grade(tmp_path, "--bugs", tmp_path / "bugs", status=2)["message"]


def test_seeds_and_put_off_sleep_leave_a_tests_world_as_pytest_has_it(tmp_path):
    drawing = "import uuid, kept\ndef test_{}(): kept.ids.add(uuid.uuid4())\n"
    timer = """
import signal, time, pytest
def test_two_ids(): assert len(kept.ids) == 2
def test_timer():
    signal.signal(signal.SIGALRM, lambda *_: 1 / 0)
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    with pytest.raises(ZeroDivisionError):
        time.sleep(2)
"""
    files = {"kept.py": "ids = set()", "test_a.py": drawing.format("a")}
    write(tmp_path, files | {"test_b.py": drawing.format("b") + timer})
    assert set(statuses(grade(tmp_path, "--kata=move-counter")).values()) == {"valid"}


def test_testing_with_files_is_not_unconfirmed(tmp_path):
    suite = f"""{IMPORT}{HELPER}
def test_it(tmp_path):
    (tmp_path / "total").write_text(str(total_after_reset(type("Mine", (MoveCounter,), {{}}))))
    assert (tmp_path / "total").read_text() == "0"
"""
    result = grade(write(tmp_path, {"test_a.py": suite}))
    assert CATCH in caught(result) and not any(bug["unconfirmed"] for bug in result["bugs"])
