"""Edits, variants, disguises and conditions, in this process."""

import builtins
import marshal
import os
import textwrap

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bugkata.isolate.scratch import Patch, Scratch
from bugkata.source import conditions
from bugkata.source.code import SourceFile
from bugkata.source.disguise import COUNT_STEP
from bugkata.source.edit import Edit, apply_all
from bugkata.source.hidden import HiddenSubject
from bugkata.source.mutants import generate
from bugkata.source.subject import Subject, functions_in
from bugkata.support import cache, limits

SOURCE = """\
from __future__ import annotations
import functools
_SIZE = 3
class A:
    def own(self, a="é"):
        self._b, self.__c = a + "é", _SIZE
        return self._b * self.__c
    @property
    def p(self): return 1
    @p.setter
    def p(self, value): self._p = value + 1
class B(A):
    def own(self):
        def inner(x: Missing): return x + "!"
        return inner(super().own("b"))
@functools.cache
def f(n):
    while n > 5:
        n -= 2
    return n
"""
EDITS = [msgspec.structs.replace(edit, file="m.py") for edit in generate(SOURCE, extra=True)]
TEXTS = st.text("aé\n", max_size=8)


@pytest.fixture(autouse=True)
def steps_are_free(monkeypatch):
    monkeypatch.setattr(builtins, COUNT_STEP, int, raising=False)


def loaded(variant):
    [patch] = variant.patches
    exec(marshal.loads(patch.data), scope := {"__name__": "m"})
    return scope


@settings(derandomize=True)
@given(TEXTS, TEXTS)
def test_the_edit_between_two_texts_turns_one_into_the_other(before, after):
    assert Edit.between("", before, after).apply(before) == after


def test_a_variant_patches_the_file_and_swaps_the_code_that_the_edited_file_has(tmp_path):
    subject, scratch = Subject({"m.py": SOURCE}), Scratch(tmp_path, {"m.py": SOURCE.encode()})
    swaps = 0
    for edit in EDITS:
        variant = subject.variant([edit])
        scratch.restore(variant.patches)
        assert (scratch.root / "m.py").read_bytes().decode() == edit.apply(SOURCE)
        for swap in variant.swaps:
            whole = functions_in(compile(edit.apply(SOURCE), "m.py", "exec", dont_inherit=True))
            assert marshal.loads(swap.code) in whole
            swaps += 1
    assert 10 < swaps < len(EDITS)


@pytest.mark.parametrize("new", ["return n\nLIMIT = 1", "return n\ndef g(): pass", "return ("])
def test_an_edit_that_leaves_its_function_is_never_swapped(new):
    start = SOURCE.rindex("return n")
    edit = Edit("", "given", "", start, start + len("return n"), new, "m.py")
    assert Subject({"m.py": SOURCE}).variant([edit]).swaps == ()


def answers(scope):
    found = []
    for call in ("A().own()", "B().own()", "A().p", "f(3)", "f(5)"):
        try:
            found.append(eval(call, scope))
        except Exception as error:
            found.append(type(error))
    return found


def test_a_hidden_variant_behaves_like_the_edited_file_and_looks_like_no_other():
    subject = HiddenSubject({"m.py": SOURCE})
    for edit in EDITS:
        exec(edit.apply(SOURCE), plain := {"__name__": "m"})
        assert answers(loaded(subject.variant([edit]))) == answers(plain), edit
    decoys = [subject.reference, subject.decoy(), subject.decoy(EDITS[-1])]
    assert len({each.patches for each in decoys}) == 3
    assert len({repr(answers(loaded(each))) for each in decoys}) == 1


@pytest.mark.parametrize(
    ("source", "is_renamed"),
    [
        ("class C:\n def __init__(s): s._x, s._y = 1, 2\n def f(s): return {'_x': s._x}", True),
        ("class C:\n def f(s): return [(s._x) for s._x in [1]]", True),
        ("class C:\n __slots__ = ('_x',)\n def f(s): s._x = 1; return s._x", False),
        ("class C:\n def _x(s): return 1\n def f(s): return getattr(s, '_' + 'x')()", False),
        ("class C:\n _x = 1\n def f(s): return '{0._x}'.format(s)", False),
        ("from dataclasses import *\n@dataclass\nclass C:\n _x: int = 1\n f = asdict", False),
        (
            "import enum\nclass E(enum.Enum):\n A = _x = 1\n @classmethod\n"
            " def _missing_(c, v): return c.A\nclass C:\n def f(s): return E(7).name",
            False,
        ),
    ],
    ids=["tuple and key", "loop", "slots", "computed", "format", "dataclass", "enum"],
)
def test_scrambling_keeps_behaviour_and_every_private_name_is_known(source, is_renamed):
    subject = HiddenSubject({"m.py": source})
    exec(source, plain := {"__name__": __name__})
    exec(marshal.loads(subject.reference.patches[0].data), hidden := {"__name__": __name__})
    assert hidden["C"]().f() == plain["C"]().f()
    assert subject.private_names and ("_x" not in subject.private_names) == is_renamed


def undecided(source, call):
    """Give the text of each condition that decides nothing in a call."""
    source = textwrap.dedent(source)
    found, decided = conditions.conditions_in(SourceFile(source)), set()

    def note(_, number, decides_if, value):
        decided.update([number] * (decides_if in (None, bool(value))))
        return value

    text = apply_all({"m": source}, conditions.instrumentation("m", found))["m"]
    assert text.count("\n") == source.count("\n")
    exec(text, noted := {conditions.NOTE_CONDITION: note})
    exec(source, plain := {})
    assert eval(call, noted) == eval(call, plain)
    return [source[each.start : each.end] for n, each in enumerate(found) if n not in decided]


@pytest.mark.parametrize(
    ("body", "call", "left"),
    [
        ("return a < 5 or a > 65", "f(3), f(30)", ["a > 65"]),
        ("return a < 5 or a > 65", "f(3), f(70)", []),
        ("return a or []", "f(0)", ["a"]),
        ("return 'é' if a and a % 2 else 0", "f(1)", ["a", "a % 2", "0"]),
        ("a and (b := a) or 0; return a", "f(0)", ["a and (b := a)", "b := a"]),
    ],
)
def test_a_condition_counts_once_it_has_decided_the_result(body, call, left):
    assert undecided(f"def f(a):\n    {body}\n", call) == left


def test_a_scratch_copy_is_put_back_whatever_a_test_did(tmp_path):
    scratch = Scratch(tmp_path, {"a/b.txt": b"kept", "run": b""}, {"run"}, {"../near": "/"})
    (scratch.root / "a" / "b.txt").write_text("lost")
    (scratch.root / "a" / "new").mkdir()
    (scratch.root / "a").chmod(0o500)
    (scratch.root / "run").unlink()
    scratch.restore([Patch("a/b.txt", 0, 1, b"sl"), Patch("a/b.txt", 4, 4, b"!")])
    assert [path.read_text() for path in (scratch.root / "a").iterdir()] == ["slept!"]
    assert (scratch.root / "run").stat().st_mode & 0o100
    scratch.restore()
    assert (scratch.root / "a" / "b.txt").read_text() == "kept" and not scratch.changed()
    assert (scratch.root.parent / "near").is_symlink()


def test_the_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(limits, "CACHE_BYTES", 250)
    for name in "ab":
        cache.store(name, "", name)
    for path in cache.folder().iterdir():
        os.utime(path, (1, 1))
    assert cache.load("a", "", str) == "a"
    for name in "cd":
        cache.store(name, "", name)
    assert [cache.load(name, "", str) for name in "abcd"] == ["a", None, "c", "d"]
