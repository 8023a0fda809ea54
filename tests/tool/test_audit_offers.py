"""The tests that `audit` offers, as a user meets them."""

import subprocess
import sys

import pytest

from .commands import report, run, write

pytestmark = pytest.mark.slow

PROJECT = {
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "shop.py": """
        import sys
        def postage(total):
            return 0 if total >= 100 else 5
        def parse(text):
            if not text.isdigit():
                sys.exit(1)
            if text == "0":
                raise ValueError("not zero")
    """,
    "feed.py": """
        async def count(n):
            for i in range(n):
                yield i + 1
        async def double(n):
            return n * 2
    """,
    "client.py": """
        def fetch(connection):
            return connection.get(timeout=5)
    """,
    "scripts/bump-it.py": """
        def bump(n):
            return n + 1 if n < 9 else 0
    """,
    "tests/test_all.py": """
        import asyncio, runpy
        from unittest import mock
        import pytest
        import client, feed, shop
        def test_postage_with_100_returns_0():
            assert (shop.postage(150), shop.postage(10)) == (0, 5)
        @pytest.mark.parametrize("text", ["x", "0"])
        def test_parse(text):
            with pytest.raises((SystemExit, ValueError)):
                shop.parse(text)
        def test_feed():
            async def gather():
                return [i async for i in feed.count(2)] + [await feed.double(3)]
            assert len(asyncio.run(gather())) == 3
        def test_fetch():
            assert client.fetch(mock.Mock(get=lambda timeout: "page")) == "page"
        def test_bump():
            assert runpy.run_path("scripts/bump-it.py")["bump"](3) == 4
    """,
}


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("offers"), PROJECT)
    return folder, report("audit", "--write-tests", "tests/test_gaps.py", cwd=folder)["survivors"]


@pytest.mark.parametrize(
    ("new", "miss", "offered"),
    [
        ("total > 100", "not-triggered", "def test_postage_with_100_returns_0_2():"),
        ("sys.exit(2)", "not-asserted", "assert stopped.value.code == 1"),
        ("yield i - 1", "not-asserted", "assert asyncio.run(all_items(count(2))) == [1, 2]"),
        ("n * 3", "not-asserted", "assert asyncio.run(double(3)) == 6"),
        ("n <= 9", "not-triggered", "assert bump(9) == 0"),
        ("timeout=6", "unknown", None),
        ("XXnot zeroXX", "not-asserted", None),
    ],
)
def test_each_survivor_has_its_reason_and_its_offer(audited, new, miss, offered):
    [survivor] = [gap for gap in audited[1] if new in gap["edit"]]
    assert survivor["miss"] == miss
    assert offered in survivor["witness"] if offered else survivor["witness"] is None


def test_the_written_tests_pass_in_plain_pytest_and_kill_their_survivors(audited):
    folder, survivors = audited
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-pno:cacheprovider"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert f"{6 + len({gap['witness'] for gap in survivors} - {None})} passed" in done.stdout
    left = report("audit", cwd=folder)["survivors"]
    assert [gap["edit"] for gap in left] == [s["edit"] for s in survivors if not s["witness"]]


def test_in_a_handout_no_test_is_offered_and_the_report_says_why(tmp_path):
    run("start", "move-counter", tmp_path / "handout", "--handout")
    result = report("audit", "move_counter.py", cwd=tmp_path / "handout")
    assert {gap["witness"] for gap in result["survivors"]} == {None}
    assert any("No tests are offered in a handout" in warning for warning in result["warnings"])
