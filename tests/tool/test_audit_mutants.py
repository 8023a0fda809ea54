"""The mutants that `audit` makes: mutmut's own, and those of the code that it skips."""

import libcst
import pytest
from mutmut.mutation.file_mutation import create_mutations

from bugkata.source.mutants import exempt_lines, generate
from bugkata.support.problem import Problem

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
    assert extra == {
        (5, "constant"),
        (14, "property"),
        (16, "decorated"),
        (17, "function"),
        (22, "constant"),
    }
    assert {19, 20} <= exempt_lines(SOURCE)


def changed_lines(source, origin):
    edits = [edit for edit in generate(source, extra=True) if edit.origin == origin]
    return {edit.apply(source).split("\n")[edit.line(source) - 1].strip() for edit in edits}


def test_top_level_logic_is_mutated_but_not_how_the_module_is_run():
    source = """\
"A docstring."
import sys
from copy import deepcopy
if sys.version_info >= (3, 11) or sys.platform == "win32":
    pass
if mark >= 50:
    pass
if __name__ == "__main__":
    sys.exit(status)
"""
    assert changed_lines(source, "top-level") == {
        "if mark > 50:",
        "if mark >= 51:",
        "sys.exit(None)",
    }
    assert generate(source) == []


def test_the_arguments_of_a_decorator_are_mutated_and_mutmuts_names_stay():
    source = """\
@plain
@retry(3)
def fetch(): pass
@ordered(True)
class Row:
    def size(self):
        @limit(7)
        class Inner: pass
        return 1
"""
    assert changed_lines(source, "decorator") == {
        *("@retry(4)", "@retry(None)", "@ordered(False)", "@ordered(None)"),
        *("@limit(8)", "@limit(None)"),
    }
    own = [edit for edit in generate(source, extra=True) if edit.origin == "mutmut"]
    assert own == generate(source)
    assert [edit.name for edit in own] == ["xǁRowǁsize__mutmut_1"]


def test_a_long_chain_of_elifs_and_a_long_sum_have_mutants():
    chain = "def f(x):\n    if x: pass\n" + "    elif not x: pass\n" * 330
    assert len(generate(chain)) == 330
    assert len(generate("def f(x):\n    return x" + " + x" * 400)) == 400


def test_a_pragma_that_is_never_ended_is_named():
    with pytest.raises(Problem, match="Missing no mutate end for start block at line 2"):
        generate("x = 1\n# pragma: no mutate start\ny = 2\n")
