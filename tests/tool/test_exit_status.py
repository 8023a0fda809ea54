"""A verdict is the exit status of a plain pytest run, whatever makes that run pass or fail."""

import socket

import pytest

from .commands import by_name, caught, grade, report, write

CODE = """
def fee(days):
    return days + 2

def is_open():
    return False
"""
FEE_TEST = "from desk import fee, is_open\ndef test_fee(): assert fee(1) == 3\n"


def audit(folder, tests, **more):
    return report("audit", cwd=write(folder, {"desk.py": CODE, "test_desk.py": tests, **more}))


def killers(result, function):
    return [mutant["killed_by"] for mutant in result["killed"] if mutant["function"] == function]


def all_valid(result):
    return {test["status"] for test in result["tests"]} == {"valid"}


def test_a_skipped_test_and_a_strict_xfail_can_kill(tmp_path):
    tests = """
        import pytest
        from desk import fee, is_open

        def test_something(): fee(0)

        @pytest.mark.xfail(strict=True)
        def test_next_year(): assert fee(0) == 3

        @pytest.mark.skipif(not is_open(), reason="It is closed.")
        def test_visit(): assert fee(0) == 0
        """
    result = audit(tmp_path, tests)
    assert killers(result, "fee") == ["test_desk.py::test_next_year"]
    assert killers(result, "is_open") == ["test_desk.py::test_visit"]


def test_a_plugin_may_run_a_test_again_and_may_fail_the_run_at_its_end(tmp_path):
    plugin = """
        import pytest
        from _pytest.runner import runtestprotocol

        def pytest_runtest_protocol(item, nextitem):
            reports = runtestprotocol(item, log=False, nextitem=nextitem)
            if any(report.failed for report in reports):
                reports = runtestprotocol(item, log=False, nextitem=nextitem)
            for report in reports:
                item.ihook.pytest_runtest_logreport(report=report)
            return True

        def pytest_sessionfinish(session):
            if any(getattr(pytest, "seen", [])):
                session.exitstatus = 1
        """
    tests = """
        import pytest
        from desk import fee, is_open
        tries = []

        def test_the_second_try():
            tries.append(1)
            assert len(tries) > 1 and fee(1) == 3

        def test_noted(): pytest.seen = [is_open()]
        """
    result = audit(tmp_path, tests, **{"conftest.py": plugin})
    assert all_valid(result) and not result["survivors"]
    assert killers(result, "is_open") == ["pytest's exit status"]


@pytest.mark.slow
def test_a_fixed_port_and_a_flaky_test_kill_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    tests = f"""
import os, socket, time, pytest

def test_port():
    with socket.create_server(("127.0.0.1", {port})):
        table(), time.sleep(0.02)

@pytest.mark.parametrize("n", range(4))
def test_luck(n):
    table()
    assert os.urandom(1)[0] > 40
"""
    code = f"{CODE}\ndef table():\n    return {list(range(10, 40))}\n"
    files = {"desk.py": code, "test_desk.py": f"from desk import table\n{FEE_TEST}{tests}"}
    result = report("audit", "--jobs=2", cwd=write(tmp_path, files))
    assert by_name(result)["test_port"]["status"] == "valid"
    assert killers(result, "table") == [] and len(killers(result, "fee")) == 2


@pytest.mark.slow
def test_a_large_quick_suite_gets_no_kill_from_a_selection_and_loses_none_to_a_batch(tmp_path):
    code = """
        import functools
        SETTINGS = {}

        def word():
            return SETTINGS.get(1, 7)

        def up(n):
            return n + 1

        def down(n):
            return n - 1

        @functools.cache
        def there_and_back(n):
            return down(up(n))
        """
    tests = """
        import pytest, desk

        def test_set(): desk.SETTINGS[1] = 7
        def test_word(): assert desk.word() == 7
        def test_warm(): desk.there_and_back(4)
        def test_back(): assert desk.there_and_back(4) == 4

        @pytest.mark.parametrize("n", range(70))
        def test_idle(n): assert n < 70
        """
    result = report("audit", cwd=write(tmp_path, {"desk.py": code, "test_desk.py": tests}))
    assert len(killers(result, "up")) == len(killers(result, "down")) == 2
    assert any("get(1, 8)" in mutant["edit"] for mutant in result["survivors"])


DEMANDING = """
import sys, threading

def test_threads():
    gate = threading.Event()
    waiting = [threading.Thread(target=gate.wait) for _ in range(300)]
    for thread in waiting: thread.start()
    gate.set()
    for thread in waiting: thread.join()

def test_output():
    print("-" * 30_000_000)

def test_recursion():
    def down(n): return down(n - 1) if n else sys.getrecursionlimit()
    assert down(950) == 1000
"""


@pytest.mark.slow
def test_many_threads_much_output_and_deep_recursion_are_valid(tmp_path):
    suite = write(tmp_path / "kata", {"test_a.py": f"import plurals\n{DEMANDING}"})
    assert all_valid(grade(suite))
    assert all_valid(audit(tmp_path / "project", FEE_TEST + DEMANDING))


@pytest.mark.slow
def test_coverage_is_right_when_a_plugin_has_imported_coverage(tmp_path):
    result = audit(tmp_path, FEE_TEST, **{"pytest.ini": "[pytest]\naddopts = -p coverage"})
    assert result["coverage"]["line"] == 75


@pytest.mark.slow
def test_what_is_seen_of_a_function_on_import_is_that_of_the_variant(tmp_path):
    """The decorator compiles the function anew from its text, so a swap would not reach it."""
    code = """
        import inspect
        KEPT = []

        def anew(function):  # pragma: no mutate block
            KEPT.append(function)
            exec(inspect.getsource(function).partition("\\n")[2], scope := {})
            return scope[function.__name__]

        @anew
        def fee(days):
            return days + 2
        """
    files = {"desk.py": code, "test_desk.py": FEE_TEST.replace(", is_open", "")}
    result = report("audit", "desk.py::fee", cwd=write(tmp_path, files))
    assert len(killers(result, "fee")) == 2


def test_a_direct_call_treats_logging_warnings_and_skips_as_pytest_does(tmp_path):
    suite = """
        import logging, unittest, warnings, pytest
        from move_counter import MoveCounter

        def total_after_reset():
            counter = MoveCounter()
            counter.record(0), counter.reset()
            return counter.total(0)

        def test_log(): logging.warning("%d", "many" if total_after_reset() else 0)
        def test_filter(): warnings.simplefilter("error")
        def test_warns(): total_after_reset() and warnings.warn("odd")
        def test_skips(): total_after_reset() and pytest.skip()
        def test_xfails(): total_after_reset() and pytest.xfail()
        """
    result = grade(write(tmp_path, {"test_a.py": suite}))
    assert "reset-keeps-totals" in caught(result)
    assert {test for bug in result["bugs"] for test in bug["caught_by"]} == {"test_a.py::test_log"}
