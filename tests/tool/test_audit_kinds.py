"""Which survivors are logic, and which only change a message, logging or a type."""

import random
import textwrap

import pytest
from msgspec.structs import replace

from bugkata.audit.kinds import Kinds
from bugkata.engine.asserted import disablers
from bugkata.source.edit import Edit, piece_of
from bugkata.source.mutants import generate

HEAD = """\
import argparse, logging, sys, typing, warnings
import flask
from typing import cast as as_type
from . import parts
from .parts import Coded, Result, Trail, Unready, cast, logger, make_logger
audit = logging.getLogger("shop")
class Refused(ValueError): pass
class Shop(parts.Service):
  def f(self, n, queue, log, given: logging.Logger | None):
"""
PARTS = """\
import logging
logger = logging.getLogger("parts")
def make_logger(): return logger.getChild("made")
def cast(kind, text): return kind(text)
class Service:
    def __init__(self, log=None):
        self._log, self.trail = None, None
        self.out = log or logging.getLogger("service")
        self.log = Trail()
class Trail(list):
    info = list.append
class Result:
    def error(code): return code
class ResultError(Result): pass
class Unready(ValueError): pass
class Coded(Exception):
    def __init__(self, code): self.code = code
"""
FILE = "src/shop/m.py"


def function(body):
    return HEAD + textwrap.indent(body, "    ") + "\n"


def kinds_of(source):
    return Kinds({FILE: source, "src/shop/parts.py": PARTS, "src/shop/__init__.py": ""})


def kind_of(source, mutated):
    edits = generate(source, extra=True) + disablers(source, set())
    edit = next(edit for edit in edits if edit.apply(source) == mutated)
    return kinds_of(source).of(replace(edit, file=FILE))


@pytest.mark.parametrize(
    ("body", "mutant", "kind"),
    [
        ('raise ValueError("é bad")', 'raise ValueError("XXé badXX")', "message"),
        ('raise ValueError("bad")', "raise ValueError(None)", "message"),
        ('raise ValueError("bad")', "pass", "logic"),
        ('raise Refused("%d left" % (n + 1))', 'raise Refused("%d left" % (n - 1))', "message"),
        ('raise Http(404, "Not here")', 'raise Http(405, "Not here")', "logic"),
        ('raise Http(404, "Not here")', "raise Http(404, )", "message"),
        ('raise Http("Not here", "e4")', 'raise Http("Not here", "E4")', "logic"),
        ('raise Http("No way", size=n)', 'raise Http("No way", size=None)', "logic"),
        ('raise Http(code="gone")', 'raise Http(code="GONE")', "logic"),
        ('n = n or "a"\nraise Http(n)', 'n = n or "a"\nraise Http(None)', "logic"),
        ("raise KeyError(n)", "raise KeyError(None)", "logic"),
        ("raise SystemExit(2)", "raise SystemExit(3)", "logic"),
        ("sys.exit(1)", "sys.exit(2)", "logic"),
        ('sys.exit("no file")', 'sys.exit("NO FILE")', "message"),
        ('sys.exit("no file")', "sys.exit(None)", "logic"),
        ('why = "bad"\nraise Refused(why)', "why = None\nraise Refused(why)", "message"),
        (
            'why = "bad"\nif n: raise Refused(why)\nreturn why',
            "why = None\nif n: raise Refused(why)\nreturn why",
            "logic",
        ),
        ('assert n > 0, "small"', 'assert n > 0, "SMALL"', "message"),
        ('assert n > 0, "small"', 'assert n >= 0, "small"', "logic"),
        ('warnings.warn("old", Old)', "warnings.warn(None, Old)", "message"),
        ('warnings.warn("old", Old)', 'warnings.warn("old", None)', "logic"),
        ('p.add("-n", help="how many")', 'p.add("-n", help=None)', "message"),
        ('p.add("-n", help="how many")', 'p.add("-N", help="how many")', "logic"),
        ('p.add(help="how many", size=1)', "p.add(size=1)", "message"),
        ('p.add(help="how many", size=1)', 'p.add(help="how many", )', "logic"),
        ('return dict(help="how many")', 'return dict(helpXX="how many")', "logic"),
        ('print("total")', 'print("TOTAL")', "logic"),
        ('print("oops", file=sys.stderr)', 'print("OOPS", file=sys.stderr)', "message"),
        ('return "raise log"', 'return "RAISE LOG"', "logic"),
        ('audit.info("n is %d", n)', 'audit.info("n is %d", )', "logging"),
        ('self.out.debug("%d", len(n) + 1)', 'self.out.debug("%d", len(n) + 2)', "logging"),
        ('logging.warning("low")', "pass", "logging"),
        ('audit.info("%s", queue.pop(0))', 'audit.info("%s", queue.pop(1))', "logic"),
        ('audit.info("%s", queue.pop(0))', 'audit.info("%s", None)', "logic"),
        ('audit.info("%s", queue.pop(0))', "audit.info(None, queue.pop(0))", "logging"),
        ('if n > 9: audit.info("big")', 'if n >= 9: audit.info("big")', "logging"),
        ('if save(n): audit.info("ok")', 'if save(None): audit.info("ok")', "logic"),
        ("k = n + 1\naudit.info(k)", "k = n - 1\naudit.info(k)", "logging"),
        ("k = n + 1\naudit.info(save(k))", "k = n - 1\naudit.info(save(k))", "logic"),
        ("k = save(n)\naudit.info(k)", "k = None\naudit.info(k)", "logic"),
        ("queue += [1]\naudit.info(queue)", "queue += [2]\naudit.info(queue)", "logic"),
        ("log.info(n)", "log.info(None)", "logic"),
        ("self.log.info(n)", "self.log.info(None)", "logic"),
        ("Trail().info(n)", "Trail().info(None)", "logic"),
        ("given.info(n)", "given.info(None)", "logging"),
        ("logger.info(n)", "logger.info(None)", "logging"),
        ("make_logger().info(n)", "make_logger().info(None)", "logging"),
        ("flask.current_app.logger.info(n)", "flask.current_app.logger.info(None)", "logging"),
        ('return Result.error("no funds")', 'return Result.error("NO FUNDS")', "logic"),
        ('return parts.ResultError("no way")', 'return parts.ResultError("NO WAY")', "logic"),
        ('return Unready("soon")', 'return Unready("SOON")', "message"),
        ('raise Coded("gone")', 'raise Coded("GONE")', "logic"),
        ('queue.exit("no file")', 'queue.exit("NO FILE")', "logic"),
        ('queue.warn("be quick")', 'queue.warn("BE QUICK")', "logic"),
        ('argparse.ArgumentParser().error("a")', 'argparse.ArgumentParser().error("A")', "message"),
        ('return Result(help="some text")', 'return Result(help="SOME TEXT")', "logic"),
        ("return cast(float, n)", "return cast(None, n)", "logic"),
        ("return as_type(float, n)", "return as_type(None, n)", "typing"),
        ("log.append(n)", "log.append(None)", "logic"),
        ("math.log(n, 2)", "math.log(n, 3)", "logic"),
        ('return typing.cast("Row", n)', "return typing.cast(None, n)", "typing"),
        ('return typing.cast("Row", n)', 'return typing.cast("Row", None)', "logic"),
        ("return ctypes.cast(n, Row)", "return ctypes.cast(None, Row)", "logic"),
    ],
)
def test_the_kind_follows_from_what_the_code_does(body, mutant, kind):
    assert kind_of(function(body), function(mutant)) == kind


@pytest.mark.parametrize(
    ("value", "use", "kind"),
    [
        ("tuple[int, int] | None", "def f(place: Name) -> list[Name]: pass", "typing"),
        ("Path | str", "", "typing"),
        ("int", "", "typing"),
        ("int | float", "def f(n): return isinstance(n, Name)", "logic"),
        ("re.I | re.M", "", "logic"),
        ("Annotated[int, Field(gt=0)] | None", "def f(n: Name): pass", "logic"),
    ],
)
def test_a_type_alias_is_not_logic_unless_code_acts_on_it(value, use, kind):
    source = f"import re\nName = {value}\n{use}\n"
    assert kind_of(source, source.replace(value, "None")) == kind


@pytest.mark.parametrize(
    ("old", "kind"),
    [
        ('k: int = n\nif k > 1: raise Refused("too many")', "typing"),
        ('k = n\naudit.debug("here")\nif k > 1: raise Refused("too many")', "logging"),
        ('k = n\nif k > 1: raise Refused(f"{k} is to many")', "message"),
        ('k = n\naudit.debug(queue.pop())\nif k > 1: raise Refused("too many")', "logic"),
        ('k = n\nif k > 1: raise KeyError("too many")', "logic"),
        ('k = n\nif k > 2: raise Refused("to many")', "logic"),
    ],
)
def test_a_revert_is_logic_unless_all_that_it_undoes_is_not(old, kind):
    source = function('k = n\nif k > 1: raise Refused("too many")')
    revert = Edit("f", "revert", "revert", 0, len(source), function(old), FILE)
    assert kinds_of(source).of(revert) == kind


def test_a_changed_import_inside_a_function_is_logic():
    now, old = (function(f"from math import {name} as whole") for name in ("floor", "ceil"))
    assert kinds_of(now).of(Edit("f", "revert", "revert", 0, len(now), old, FILE)) == "logic"


def test_a_piece_is_made_of_whole_words_and_signs():
    source = "send(total >= limit, 100)"
    for new, old_piece, new_piece in [
        ("send(total > limit, 100)", ">=", ">"),
        ("send(total >= limit, 101)", "100", "101"),
        ("send(100)", "total >= limit, ", ""),
    ]:
        piece = piece_of(Edit("", "mutmut", "", 0, len(source), new), source)
        assert (source[piece.start : piece.end], piece.new) == (old_piece, new_piece)


def test_a_piece_makes_the_same_text_as_its_edit():
    rng = random.Random(1)
    for _ in range(500):
        source, new = ("".join(rng.choices("ab é\n(<=", k=rng.randrange(9))) for _ in range(2))
        start, end = sorted(rng.choices(range(len(source) + 1), k=2))
        edit = Edit("", "mutmut", "", start, end, new)
        piece = piece_of(edit, source)
        assert source[: piece.start] + piece.new + source[piece.end :] == edit.apply(source)
