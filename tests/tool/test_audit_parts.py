"""The parts of an audit: its mutants, its staging, its variations and the tests that it writes."""

import ast
import marshal
import sys
from types import ModuleType

import libcst
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mutmut.mutation.file_mutation import create_mutations

from bugkata.audit import writing
from bugkata.audit.compiling import Compiler
from bugkata.audit.transcript import telling, transcript
from bugkata.calls import vary
from bugkata.calls.steps import Step
from bugkata.judge.asserted import disablers
from bugkata.run import variants
from bugkata.source.mutants import exempt_lines, generate
from bugkata.suite import project

from .commands import write

SOURCE = """\
import functools
from typing import TYPE_CHECKING, TypeVar
__all__ = ["é"]
T = TypeVar("T")
SIZE = 3
class A:
    def own(self, a="é"):
        return max(
            (a + "é"),  # A comment.
            len(a), key=lambda x: (x
                or 1),
        )
    @property
    def p(self): return 1
    @functools.cache
    def d(self): return 1
    def __new__(cls): return 1
    @property
    def quiet(self):  # pragma: no mutate block
        return self
if __name__ == "__main__":
    status = 1
"""


def test_an_edit_gives_the_text_that_mutmut_would():
    edits = generate(SOURCE)
    module, mutations, *_ = create_mutations("m.py", SOURCE)
    expected = [
        module.deep_replace(each.original_node, each.mutated_node).code
        for each in mutations
        if isinstance(each.contained_by_top_level_function, libcst.FunctionDef)
    ]
    assert [edit.apply(SOURCE) for edit in edits] == expected
    assert edits[-1].name == f"xǁAǁown__mutmut_{len(edits)}"


def test_what_mutmut_skips_is_mutated_and_what_only_tools_read_is_not():
    extra = {(e.line(SOURCE), e.origin) for e in generate(SOURCE, True) if e.origin != "mutmut"}
    assert extra == {(5, "constant"), (14, "property"), (16, "decorated"), (17, "function")}
    assert {19, 20} <= exempt_lines(SOURCE)


def test_compiling_one_function_gives_what_compiling_the_module_would():
    source = (
        SOURCE + "class B(A):\n  @staticmethod\n  def f(a):\n    b = super().__x\n    return a + 1"
    )
    compiler = Compiler("m", source, lambda _: False)
    for edit in generate(source, extra=True):
        whole = variants.compiled("m", edit.apply(source))
        assert variants.edited_lines(whole, marshal.loads(compiler.variant(edit)[0].code)) == set()


def test_a_statement_without_mutants_is_disabled():
    source = (
        'def f(é):\n    "Doc."\n    if é: g(é)\n    for x in é:\n        yield x\n    return é\n'
    )
    changed = [
        e.apply(source).split("\n")[e.line(source) - 1].strip() for e in disablers(source, {6})
    ]
    assert changed == ["if not é: g(é)", "if é: pass", "for x in ():", "yield None"]


@pytest.mark.parametrize(
    ("module", "others", "imports", "name"),
    [
        ("m.py", [], "import m", "m"),
        ("src/m.py", [], "import m", "m"),
        ("app/m.py", [], "from app import m", "app.m"),
        ("src/p/__init__.py", [], "import p", "p"),
        ("src/p/q/m.py", ["src/p/__init__.py", "src/p/q/__init__.py"], "import p", "p.q.m"),
        ("src/ns/p/m.py", ["src/ns/p/__init__.py"], "from ns.p import f", "ns.p.m"),
    ],
)
def test_a_module_is_named_as_its_tests_import_it(tmp_path, module, others, imports, name):
    write(tmp_path, {module: "x = 1", "tests/test_a.py": imports} | dict.fromkeys(others, ""))
    staged = project.stage(tmp_path / module, None)
    assert staged.name == name
    assert "tests/test_a.py" in staged.suite.staged.files


def test_without_a_suite_the_tests_below_the_working_folder_are_taken(tmp_path, monkeypatch):
    write(tmp_path, {"pytest.ini": "", "one/m.py": "", "one/test_m.py": "", "two/test_m.py": ""})
    monkeypatch.chdir(tmp_path / "one")
    staged = project.stage(tmp_path / "one/m.py", None).suite.staged
    assert (staged.config, staged.targets) == ("pytest.ini", ["./one"])


def test_of_two_folders_far_apart_nothing_between_is_copied(tmp_path):
    write(tmp_path, {"a/b/m.py": "x = 1", "c/d/test_m.py": "import m", "e/other.py": ""})
    staged = project.stage(tmp_path / "a/b/m.py", tmp_path / "c/d/test_m.py").suite.staged
    assert {name for name in staged.files if name[0] != "."} == {"a/b/m.py", "c/d/test_m.py"}


def test_recordings_split_into_scenarios_that_stand_alone():
    shared = ["box1 = Box()"]
    test = ["box1 = Box(1)", "f('box1')", "...", "box1.add(test0.box1)"]
    found = vary.scenarios([Step(code, "") for code in lines] for lines in (shared, test))
    assert found[:2] == [("box1 = Box()",), ("f('box1')",)]
    assert sorted(found[2]) == ["box1 = Box(1)", "box1.add(box1_0)", "box1_0 = Box()"]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5) | st.binary(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.integers(), inner, max_size=2),
    max_leaves=5,
)


def variations(source, known, most):
    """Yield new scenarios, each one or two changes away from a known one. Some will be nonsense."""
    varier, seen = vary.Varier(source, known), set(known)
    enough = len(seen) + most
    for turn in range(4 * most if known else 0):
        if len(seen) == enough:
            return
        lines = varier.vary(known[turn % len(known)])
        lines = varier.vary(lines) if lines in seen else lines
        if lines not in seen:
            seen.add(lines)
            yield lines


@settings(derandomize=True, max_examples=25, deadline=None)
@given(VALUES, VALUES)
def test_variations_are_new_repeatable_and_valid_python(one, other):
    known = [(f"a1 = A({one!r})", f"a1.own({other!r})")]
    made = list(variations(SOURCE, known, 15))
    assert made == list(variations(SOURCE, known, 15))
    assert len({*made, *known}) == len(made) + 1 > 1
    for lines in made:
        ast.parse("\n".join(map(vary.idiomatic, lines)))


@pytest.mark.parametrize(
    ("body", "mutated", "call", "assertion"),
    [
        ("return a", "return a + 1", "f(1)", "assert f(1) == 1"),
        ("return a", "return a / 1", "f(1)", None),
        ("return True", "return 1", "f(1)", "assert f(1) is True"),
        ("yield a", "yield 0", "f(1)", "assert list(f(1)) == [1]"),
        ("a.sort()", "pass", "f([2, 1])", "assert given == [1, 2]"),
        ("print(a)", "print()", "f(1)", "assert capsys.readouterr().out == '1\\n'"),
        ("raise KeyError(a)", "pass", "f(1)", "with pytest.raises(KeyError):\n        f(1)"),
        ("raise OSError('a')", "raise OSError", "f(1)", "assert str(raised.value) == 'a'"),
        ("return a + 1", "return 0", "f('')", None),
        ("return a.day", "return 0", "f(date(2000, 1, 2))", "assert f(date(2000, 1, 2)) == 2"),
    ],
)
def test_a_difference_becomes_a_test_that_passes(
    monkeypatch, capsys, body, mutated, call, assertion
):
    module, mutant = ModuleType("subject"), ModuleType("subject")
    exec(f"def f(a): {body}", vars(module))
    exec(f"def f(a): {mutated}", vars(mutant))
    lines = vary.with_named_arguments((call,))
    facts = transcript(module, lines)
    fact = next(telling(facts, transcript(mutant, lines)), None)
    assert (fact is None) == (assertion is None)
    if fact:
        text = writing.test_file(module, lines, facts, fact)
        assert text.endswith(f"    {assertion}\n")
        monkeypatch.setitem(sys.modules, "subject", module)
        exec(text, scope := {})
        scope["test_f"](*[capsys] * ("capsys" in text))
