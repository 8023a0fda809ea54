"""Small projects, generated from habits of ordinary Python that a shortcut could get wrong.

Each habit is some code, its tests, and perhaps a part of conftest.py. `{n}` makes its names unique,
`{m}` is its module, and `{a}` and `{b}` are small numbers. A line of `---` moves the tests after it
to the next test file. To hunt for more wrong verdicts, add a habit.
"""

import textwrap

HABITS = {
    "cache": (
        """
        @functools.cache
        def square{n}(x):
            return x * x + {a}
        """,
        """
        def test_smoke{n}(): assert {m}.square{n}(3) > 0
        ---
        def test_value{n}(): assert {m}.square{n}(3) == 9 + {a}
        """,
    ),
    "generator at import": (
        """
        def _ids{n}():
            last = {a}
            while last < 90:
                yield last
                last += 1
        _next{n} = _ids{n}()
        def new_id{n}():
            return next(_next{n})
        """,
        "def test_ids{n}(): assert [{m}.new_id{n}(), {m}.new_id{n}()] == [{a}, {a} + 1]",
    ),
    "generator as a parameter": (
        """
        def evens{n}(end):
            yield from range(0, end, 2)
        """,
        """
        @pytest.mark.parametrize("early", [{m}.evens{n}({a} + 4)])
        def test_same{n}(early): assert list(early) == list({m}.evens{n}({a} + 4))
        def test_kind{n}(): assert inspect.isgeneratorfunction({m}.evens{n})
        """,
    ),
    "logger": (
        """
        def logger{n}():
            log = logging.getLogger("log{n}")
            if not log.handlers:
                log.addHandler(logging.NullHandler())
            return log
        """,
        """
        def test_name{n}(): assert {m}.logger{n}().name
        def test_one_handler{n}(): assert len({m}.logger{n}().handlers) == 1
        """,
    ),
    "class state": (
        """
        class Ticket{n}:
            sold = 0
            def __init__(self):
                Ticket{n}.sold += {a}
        """,
        """
        def test_sell{n}(): assert {m}.Ticket{n}()
        ---
        def test_sold{n}(): assert {m}.Ticket{n}.sold == {a}
        """,
    ),
    "sibling state": (
        """
        def put{n}(value):
            store.DATA[{n}] = value + {a}
        """,
        """
        def test_put{n}(): assert {m}.put{n}({b}) is None
        def test_stored{n}(): assert store.DATA[{n}] == {a} + {b}
        """,
    ),
    "state that hides a mutant": (
        """
        names{n} = []
        def has_names{n}():
            return len(names{n}) > 0
        """,
        """
        def test_fill{n}(): {m}.names{n}.extend("abc"); assert {m}.names{n}
        def test_has{n}(): assert {m}.has_names{n}() == bool({m}.names{n})
        """,
    ),
    "files": (
        """
        def save{n}(path, number):
            path.write_text(str(number * {a}))
        """,
        """
        @pytest.fixture(scope="session")
        def file{n}(tmp_path_factory): return tmp_path_factory.mktemp("data") / "number"
        def test_save{n}(file{n}): {m}.save{n}(file{n}, 5); assert file{n}.exists()
        def test_saved{n}(file{n}): assert file{n}.read_text() == str(5 * {a})
        """,
    ),
    "wide fixture and its teardown": (
        """
        class Door{n}:
            def open(self):
                self.width = {a}
            def close(self):
                self.width = 0
        """,
        """
        @pytest.fixture(scope="module")
        def door{n}():
            door = {m}.Door{n}(); door.open()
            yield door
            door.close(); assert door.width == 0
        def test_there{n}(door{n}): assert door{n}
        def test_width{n}(door{n}): assert door{n}.width == {a}
        def test_last{n}(): assert {m}
        """,
    ),
    "async": (
        """
        async def double{n}(x={a}):
            return x * 2
        """,
        """
        def test_double{n}():
            assert inspect.iscoroutinefunction({m}.double{n})
            assert asyncio.run({m}.double{n}()) == 2 * {a}
        """,
    ),
    "skips and failures": (
        """
        def limit{n}():
            return {a} + {b}
        """,
        """
        def test_skips{n}():
            if {m}.limit{n}() > {a} + {b}: pytest.skip("too large")
            assert {m}.limit{n}() == {a} + {b}
        @pytest.mark.skip
        def test_skipped{n}(): assert {m}.limit{n}() == {a} + {b}
        def test_wrong{n}(): assert {m}.limit{n}() == 0
        """,
    ),
    "table made on import": (
        """
        def fee{n}(days):
            return days * {a}
        FEES{n} = [fee{n}(days) for days in (1, 2)]
        """,
        "def test_table{n}(): assert {m}.FEES{n}[0] == {m}.fee{n}(1)",
    ),
    "closure": (
        """
        def adder{n}(step):
            def add(x):
                return x + step
            return add
        add{n} = adder{n}({a})
        """,
        "def test_add{n}(): assert {m}.add{n}({b}) == {a} + {b}",
    ),
    "mock": (
        """
        def retry{n}(action):
            return action() or action({a})
        """,
        """
        def test_retry{n}():
            action = mock.Mock(return_value=0)
            {m}.retry{n}(action)
            action.assert_called_with({a})
        """,
    ),
    "printing": (
        """
        def show{n}(x):
            print(x + {a})
        """,
        """
        def test_show{n}(capsys):
            {m}.show{n}(1); assert capsys.readouterr().out == f"{{1 + {a}}}\\n"
        """,
    ),
    "private names": (
        """
        class Box{n}:
            def __init__(self):
                self._id, self._used = {a}, 0
            def data(self):
                return {{"_id": self._id + self._used}}
        """,
        'def test_box{n}(): assert {m}.Box{n}().data() == {{"_id": {a}}}',
    ),
    "thread": (
        """
        def half{n}(x):
            return x // 2
        """,
        """
        def test_half{n}():
            with ThreadPoolExecutor(1) as pool: assert pool.submit({m}.half{n}, 8).result() == 4
        """,
    ),
    "failure checked at the end": (
        """
        def tax{n}(x):
            return x - {a}
        """,
        """
        problems{n} = []
        def test_note{n}(): problems{n}.extend([1] * ({m}.tax{n}(20) != 20 - {a})); assert {m}
        def test_no_problems{n}(): assert not problems{n}
        """,
    ),
    "mutants that cancel": (
        """
        def up{n}(x):
            return x + 1
        def down{n}(x):
            return x - 1
        """,
        """
        trip{n} = functools.cache(lambda x: {m}.down{n}({m}.up{n}(x)))
        def test_warm{n}(): trip{n}({a}); assert {m}
        def test_back{n}(): assert trip{n}({a}) == {a}
        """,
    ),
    "tests that do not pass": (
        """
        def is_ready{n}():
            return False
        def size{n}():
            return {a}
        """,
        """
        @pytest.mark.skipif(not {m}.is_ready{n}(), reason="later")
        def test_later{n}(): assert not {m}
        @pytest.mark.xfail(strict=True)
        def test_larger{n}(): assert {m}.size{n}() > {a}
        """,
    ),
    "verdict at the session's end": (
        """
        def label{n}():
            return {a}
        """,
        "def test_label{n}(): store.DATA['label'] = {m}.label{n}(); assert {m}",
        """
        def pytest_sessionfinish(session):
            if store.DATA.get("label", {a}) != {a}:
                print("\\nFAILED the_session")
                session.exitstatus = 1
        """,
    ),
    "second try": (
        """
        def fare{n}():
            return {a}
        """,
        """
        tries{n} = []
        def test_twice{n}(): tries{n}.append(1); assert tries{n}[1:] and {m}.fare{n}() == {a}
        """,
        """
        def pytest_runtest_protocol(item, nextitem):
            if item.name == "test_twice{n}":
                runtestprotocol(item, log=False, nextitem=nextitem)
        """,
    ),
    "fixed port": (
        """
        def banner{n}():
            return {a}
        """,
        """
        def test_port{n}():
            with socket.create_server(("127.0.0.1", store.PORT)):
                {m}.banner{n}(); time.sleep(0.01)
        """,
    ),
    "flaky test": (
        """
        def prize{n}():
            return {a} + {b}
        """,
        """
        def test_flaky{n}():
            {m}.prize{n}()
            assert "NO_LUCK_NEEDED" in os.environ or time.perf_counter_ns() // 1000 % 5
        """,
    ),
    "threads, output and recursion": (
        """
        def depth{n}(x):
            return x and depth{n}(x - 1)
        """,
        """
        def test_demanding{n}():
            with ThreadPoolExecutor(80) as pool: list(pool.map(time.sleep, [0.01] * 80))
            print("-" * 11_000_000)
            assert {m}.depth{n}(940) == 0
        """,
    ),
}
BEYOND_THE_SHORTCUT = ("has_names", "up", "down")
"""The functions on whose mutants a slow suite may get another verdict, as the docs say."""

MODULES = ("first", "second")
_CODE_HEAD = "import functools, logging\nimport store\n"
_TEST_HEAD = """\
import asyncio, functools, inspect, os, socket, time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock
import pytest
import first, second, store
"""
_PLUGIN_HEAD = "import store\nfrom _pytest.runner import runtestprotocol\n"


def generate(rng, habits):
    """Give the source of each module, and that of each test file, by name."""
    code = {module: [_CODE_HEAD] for module in MODULES}
    tests, plugin = [[_TEST_HEAD] for _ in range(3)], []
    for n, name in enumerate(rng.sample(habits, len(habits))):
        module, file = rng.choice(MODULES), rng.randrange(2)
        values = {"n": n, "m": module, "a": rng.randint(2, 6), "b": rng.randint(2, 6)}
        source, text, *hooks = (textwrap.dedent(each).format(**values) for each in HABITS[name])
        code[module].append(source)
        plugin += hooks
        for offset, part in enumerate(text.split("---")):
            tests[file + offset].append(part)
    conftest = {"conftest.py": "\n".join([_PLUGIN_HEAD, *plugin])} if plugin else {}
    return (
        {f"{module}.py": "\n".join(parts) + "\n" for module, parts in code.items()},
        {f"test_{n}.py": "\n".join(parts) + "\n" for n, parts in enumerate(tests)} | conftest,
    )
