"""The tests that are offered for survivors: how they are found, and how they are written."""

import ast
import subprocess
import sys
import textwrap
from importlib.util import find_spec
from types import ModuleType

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bugkata.calls.operators import natural
from bugkata.calls.steps import ANY, Raised, Step
from bugkata.isolate.pool import Pool
from bugkata.offers import search
from bugkata.offers.copies import Compiler
from bugkata.offers.inputs import Interface, Varier
from bugkata.source import testfile
from bugkata.source.code import SourceFile
from bugkata.source.edit import Edit

from .commands import need, write


def case(source, old, new, *calls, ending=None, differs=None, importable=True):
    """A module, one edit to it, the suite's calls, and how the offered test should end."""
    steps = [Step(*call) if isinstance(call, tuple) else Step(call, ANY) for call in calls]
    source = textwrap.dedent(source)
    start = source.index(old)
    edit = Edit("", "mutmut", "", start, start + len(old), new)
    return source, edit, steps, ending, differs, importable


POSTAGE = "def postage(total):\n    return 0 if total >= 100 else 5\n"
CASES = {
    "boundary": case(
        POSTAGE, ">=", ">", ("postage(150)", "0"), differs=False,
        ending="def test_postage_with_100_returns_0():\n    assert postage(100) == 0",
    ),
    "by_path": case(
        POSTAGE, "5", "6", ("postage(1)", "5"), differs=True, importable=False,
        ending="    postage = script['postage']\n    assert postage(1) == 5",
    ),
    "floats": case(
        "def f(a):\n    return [a + 0.2, (a, 'x')]\n", "0.2", "1.2", "f(0.1)", differs=True,
        ending="assert f(0.1) == [pytest.approx(0.3), (pytest.approx(0.1), 'x')]",
    ),
    "decimal_input": case(
        POSTAGE, "5", "6", ("postage(Decimal('7'))", "5"), differs=True,
        ending="def test_postage_with_7_returns_5():\n    assert postage(Decimal('7')) == 5",
    ),
    "home_folder": case(
        "from pathlib import Path\ndef f():\n    return Path.home() / 'a'\n", "'a'", "'b'", "f()",
        differs=True,
    ),
    "temporary_folder": case(
        "import tempfile\ndef f():\n    return tempfile.gettempdir() + '/a'\n", "/a", "/b", "f()",
        differs=True,
    ),
    "rounding_only": case(
        "def f(a):\n    return a * 0.1\n", "* 0.1", "/ 10", "f(3)", differs=True
    ),
    "exit_code": case(
        "import sys\ndef f(a):\n    sys.exit(1)\n", "1)", "2)",
        ("f('x')", Raised(("SystemExit",), "1")), differs=True,
        ending="as stopped:\n        f('x')\n    assert stopped.value.code == 1",
    ),
    "coroutine": case(
        "import asyncio\nasync def f(a):\n    await asyncio.sleep(0.1)\n    return a + 1\n",
        "+", "-", "f(1)", differs=True, ending="assert asyncio.run(f(1)) == 2",
    ),
    "async_generator": case(
        "async def f(n):\n    for i in range(n):\n        yield i + 1\n", "+", "-", "f(2)",
        differs=True, ending="assert asyncio.run(all_items(f(2))) == [1, 2]",
    ),
    "endless_generator": case(
        "def f(n):\n    while True:\n        yield n\n", "yield n", "yield 0",
        "result1 = f(1)", ("next(result1)", "1"), differs=True,
        ending=f"assert list(islice(result, 10)) == {[1] * 10}",
    ),
    "error": case(
        "from json import decoder\ndef f(a):\n    if a < 0:\n"
        "        raise decoder.JSONDecodeError('no', '', 0)\n    return a\n",
        "a < 0", "False", ("f(1)", "1"), differs=False,
        ending="with pytest.raises(JSONDecodeError):\n        f(-1)",
    ),
    "message_only": case(
        "def f(a):\n    raise ValueError('no')\n", "'no'", "'XXnoXX'",
        ("f(1)", Raised(("ValueError",), "no")), differs=False,
    ),
    "nonsense_only": case(
        "def f(a):\n    return a * 2\n", "a * 2", "a * 2 if type(a) is int else 0", ("f(1)", "2"),
        differs=False,
    ),
    "object": case(
        """
        from dataclasses import dataclass
        @dataclass
        class Point:
            x: int
            def __add__(self, other):
                return Point(self.x + other.x)
        """,
        "x + other", "x - other", "point7 = Point(1)", "point7.x", "point7.__add__(point7)",
        differs=True,
        ending="point = Point(1)\n    result = point + point\n    assert result.x == 2",
    ),
    "private_state": case(
        "class A:\n    def __init__(self):\n        self._n = 0\n", "0", "1", "a1 = A()",
        differs=True,
    ),
    "argument_changed": case(
        "def f(a):\n    a.sort()\n", "a.sort()", "pass", ("f([2, 1])", "None"), differs=False,
        ending="given = [2, 1]\n    f(given)\n    assert given == [1, 2]",
    ),
    "printed": case(
        "def f(a):\n    print(a + 1)\n", "+", "-", ("f(1)", "None"), differs=True,
        ending="assert capsys.readouterr().out == '2\\n'",
    ),
    "never_called": case(
        "def label(name):\n    return name.upper()\n", "upper", "lower",
        ending="assert label('hello') == 'HELLO'",
    ),
    "word_of_a_pattern": case(
        "import re\ndef plural(a):\n    return re.sub('(?i)(qu|wh)iz$', r'\\1izzes', a)\n",
        "(?i)(qu|wh)iz$", "(?i)(qu|wh)iz$XX", ("plural('cat')", "'cat'"), differs=False,
        ending="_with_quiz_returns_quizzes():\n    assert plural('quiz') == 'quizzes'",
    ),
    "plain_input": case(
        "def f(a):\n    return a[1:]\n", "1:", "2:", f"f({'Zq8xK2' * 9!r})", differs=True,
        ending="def test_f_with_hello_returns_ello():\n    assert f('hello') == 'ello'",
    ),
    "none_where_allowed": case(
        "def f(a: int | None = 3):\n    return 0 if a is None else a\n", "0 if", "1 if",
        ("f(2)", "2"), differs=False,
        ending="def test_f_with_none_returns_0():\n    assert f(None) == 0",
    ),
    "only_no_crash": case(
        "def f(a):\n    len(a)\n", "len(a)", "len(None)", ("f('x')", "None"), differs=True
    ),
    "not_refused_at_the_limit": case(
        "def f(a):\n    if a > 9:\n        raise ValueError\n", ">", ">=", ("f(1)", "None"),
        differs=False, ending="assert f(9) is None",
    ),
    "clock": case(
        "import time\ndef f(a):\n    return int(time.time()) // 10**6 + a\n", "+ a", "- a", "f(1)",
        differs=True,
    ),
    "chance": case(
        "import random\ndef f(a):\n    return random.random() + a\n", "+ a", "- a", "f(1)"
    ),
    "set_order": case(
        "def f(a):\n    return list(set(a.split())) * 1\n", "* 1", "* 2", "f('a b c')", differs=True
    ),
    "mocked": case(
        "def send(a):\n    raise OSError\ndef f(a):\n    return send(a + 1)\n", "+", "-",
        ("f(1)", "'sent'"),
    ),
    "module_state": case(
        "seen = []\ndef f(a):\n    seen.append(a)\n    return len(seen) > 1\n",
        "append(a)", "append(None)", ("f(1)", "False"), differs=False,
    ),
    "writes": case(
        "def f(a):\n    open('out', 'w').close()\n    return a + 1\n", "+", "-", ("f(1)", "2")
    ),
}  # fmt: skip


@pytest.fixture(scope="module")
def findings():
    modules, survivors = [], []
    for name, (source, edit, steps, _, _, importable) in CASES.items():
        survivors.append(search.Survivor(len(modules), edit, frozenset([1] if steps else [])))
        file = f"{name}.py" if importable else f"scripts/{name}.py"
        modules.append(
            search.SearchedModule(name, file, source, [[], steps], is_importable=importable)
        )
    files = {module.file: module.source.encode() for module in modules}
    with Pool(1) as pool:
        found = search.find(pool, search.SearchedProject(files, ["."], modules), survivors)
    return dict(zip(CASES, found, strict=True)), modules


@pytest.mark.parametrize("name", CASES)
def test_a_survivor_gets_its_reason_and_a_test_that_is_fit_to_merge(findings, name):
    finding, (*_, ending, differs, _) = findings[0][name], CASES[name]
    assert finding.differs is differs
    if ending:
        assert finding.test.endswith(f"{ending}\n")
    else:
        assert finding.test is None


def test_the_joined_tests_pass_in_plain_pytest_and_all_fail_on_the_mutants(findings, tmp_path):
    found, modules = findings
    tests = [each.test for each in found.values() if each.test]
    write(tmp_path, {"test_offered.py": testfile.joined(tests + tests)})

    def summary(sources):
        for module, source in zip(modules, sources, strict=True):
            write(tmp_path, {module.file: source})
        command = [sys.executable, "-B", "-m", "pytest", "-q", "--tb=no", "-pno:cacheprovider"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.stdout.splitlines()[-1].partition(" in ")[0]

    assert summary([source for source, *_ in CASES.values()]) == f"{len(tests)} passed"
    mutants = [edit.apply(source) for source, edit, *_ in CASES.values()]
    assert summary(mutants) == f"{len(tests)} failed"


def searched(source, calls, *changes, origin="mutmut"):
    module = search.SearchedModule("m", "m.py", source, [[], [Step(call, ANY) for call in calls]])
    survivors = []
    for old, new in changes:
        edit = Edit("", origin, "", start := source.index(old), start + len(old), new)
        survivors.append(search.Survivor(0, edit, frozenset([1])))
    project = search.SearchedProject({"m.py": source.encode()}, ["."], [module])
    with Pool(1) as pool:
        return search.find(pool, project, survivors)


def test_survivors_in_what_one_call_leaves_share_a_test():
    source = "class Job:\n    def __init__(self):\n        self.runs, self.due = 0, None\n"
    first, second = searched(source, ["job1 = Job()"], ("0,", "1,"), ("None", "''"))
    assert first.test == second.test
    assert first.test.endswith(
        "def test_job_sets_runs_and_due():\n    job = Job()\n"
        "    assert job.runs == 0\n    assert job.due is None\n"
    )


@pytest.mark.parametrize(("origin", "is_offered"), [("mutmut", False), ("revert", True)])
def test_an_unreadable_input_is_offered_only_for_a_change_by_people(origin, is_offered):
    source, calls = "def f(a):\n    return len(a) > 60\n", [f"f({'Zq8xK2' * 6!r})"]
    [finding] = searched(source, calls, ("len(a) > 60", "False"), origin=origin)
    assert (finding.is_distinct, bool(finding.test)) == (True, is_offered)


@pytest.mark.slow
def test_numpy_values_are_compared_as_numbers():
    need(find_spec("numpy"), "NumPy")
    source = """\
import numpy as np
def mean(a): return np.mean(a) * 0.1
def small(a): return np.float32(a) / 10
def total(a): return np.sum(a) + 1, np.max(a)
def is_big(a): return np.max(a) >= 6
def scaled(a): return np.array(a) * 1.1
"""
    calls = ["mean([1.0, 2.0, 6.0])", "small(3)", "total([1, 2])", "is_big([6])", "scaled([1, 3])"]
    changes = [("0.1", "1.1"), ("/ 10", "/ 11"), ("+ 1", "- 1"), (">=", ">"), ("* 1.1", "/ 1.1")]
    assert [each.test.splitlines()[-1].strip() for each in searched(source, calls, *changes)] == [
        "assert mean([1.0, 2.0, 6.0]) == pytest.approx(0.3)",
        "assert small(3) == pytest.approx(0.3)",
        "assert total([1, 2]) == (4, 2)",
        "assert bool(is_big([6])) is True",
        "assert result.tolist() == pytest.approx([1.1, 3.3])",
    ]


def test_each_test_gets_a_name_that_is_free():
    tests = [f"from m import f\n\n\ndef test_f():\n    assert f({n})\n" for n in (1, 2, 1)]
    named = testfile.with_free_names(tests, ["tests/test_m.py::TestM::test_f[a::b]"])
    text = testfile.joined(named.values(), "Some tests.")
    assert [node.name for node in ast.parse(text).body[2:]] == ["test_f_2", "test_f_3"]


@pytest.mark.parametrize(
    ("recorded", "written"),
    [
        ("board.__str__()", "str(board)"),
        ("c1 = a1.__rsub__(1 + 2)", "c1 = 1 + 2 - a1"),
        ("a1.__mul__(1 + 2)", "a1 * (1 + 2)"),
        ("a1.__setitem__('k', [1])", "a1['k'] = [1]"),
        ("a1.__call__(1, k=2)", "a1(1, k=2)"),
        ("a1.__pow__(2, 5)", "a1.__pow__(2, 5)"),
        ('f("a.__len__()")', 'f("a.__len__()")'),
    ],
)
def test_a_special_method_is_written_as_people_call_it(recorded, written):
    assert natural(recorded) == written


def test_recordings_split_into_scenarios_that_stand_alone():
    shared = ["box1 = Box()"]
    test = ["box1 = Box(1)", "f('box1')", "...", "box1.add(test0.box1)"]
    first, second = search.split([[Step(code, "") for code in each] for each in (shared, test)])
    assert [[step.code for step in run] for run in second.runs] == [
        ["box1 = Box(1)", "box1_0 = Box()", "box1.add(box1_0)"],
        ["f('box1')"],
    ]
    assert (first.is_whole, second.is_whole) == (True, False)


SOURCE = '''\
"""Doc."""
from __future__ import annotations
A = 1; B = 2
@staticmethod
def f(a: Unknown):
    return "é"
class Box:
    def __init__(self, a): pass
    def put(self, a, times=1, *, at: str = None): pass
'''


@pytest.mark.parametrize(
    ("old", "new"), [("2", "3"), ("@staticmethod\n", ""), ('"é"', "0"), ("2\n@staticmethod", "4")]
)
def test_compiling_the_edited_statement_gives_what_compiling_the_module_would(old, new):
    def run(parts):
        names = {}
        for part in parts:
            exec(part, names)
        return names["A"], names["B"], type(names["f"]), names["f"](1), "Box" in names

    edit = Edit("", "mutmut", "", start := SOURCE.index(old), start + len(old), new)
    compiler = Compiler(SourceFile(SOURCE), "m.py")
    assert run(compiler.edited(edit)) == run([edit.apply(SOURCE)])


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.binary(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.integers(), inner, max_size=2),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(VALUES, VALUES)
def test_variations_are_repeatable_and_valid_python(one, other):
    exec(SOURCE, vars(module := ModuleType("m")))
    lines = (f"box1 = Box({one!r})", f"box1.put({other!r})")

    def variations():
        varier = Varier(Interface(module), ast.parse(SOURCE), lines)
        return [varier.vary(lines, {"box1": "Box"}) for _ in range(20)]

    assert variations() == variations()
    assert len(set(variations())) > 2
    for each in variations():
        ast.parse("\n".join(each))
