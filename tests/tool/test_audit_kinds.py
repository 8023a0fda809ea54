"""Which survivors are logic, and which only change a message, logging or a type."""

import random
import textwrap

import pytest

from bugkata.audit.kinds import Kinds
from bugkata.engine.asserted import disablers
from bugkata.source.edit import Edit, piece_of
from bugkata.source.mutants import generate

HEAD = """\
import logging, sys, typing, warnings
audit = logging.getLogger("shop")
class Refused(ValueError): pass
def f(n, queue):
"""


def function(body):
    return HEAD + textwrap.indent(body, "    ") + "\n"


def kinds_in(body):
    """Give the kind of each mutant of a function's body, by the mutant's text."""
    source = function(body)
    kinds, edits = Kinds(source), generate(source, extra=True) + disablers(source, set())
    return {
        textwrap.dedent(edit.apply(source).removeprefix(HEAD)).strip(): kinds.of(edit)
        for edit in edits
        if edit.start >= len(HEAD)
    }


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
        ('add("-n", help="how many")', 'add("-n", help=None)', "message"),
        ('add("-n", help="how many")', 'add("-N", help="how many")', "logic"),
        ('add(help="how many", size=1)', "add(size=1)", "message"),
        ('add(help="how many", size=1)', 'add(help="how many", )', "logic"),
        ('return dict(help="how many")', 'return dict(helpXX="how many")', "logic"),
        ('print("total")', 'print("TOTAL")', "logic"),
        ('print("oops", file=sys.stderr)', 'print("OOPS", file=sys.stderr)', "message"),
        ('return "raise log"', 'return "RAISE LOG"', "logic"),
        ('audit.info("n is %d", n)', 'audit.info("n is %d", )', "logging"),
        ('self._log.debug("%d", len(n) + 1)', 'self._log.debug("%d", len(n) + 2)', "logging"),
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
        ("log.append(n)", "log.append(None)", "logic"),
        ("math.log(n, 2)", "math.log(n, 3)", "logic"),
        ('return typing.cast("Row", n)', "return typing.cast(None, n)", "typing"),
        ('return typing.cast("Row", n)', 'return typing.cast("Row", None)', "logic"),
        ("return ctypes.cast(n, Row)", "return ctypes.cast(None, Row)", "logic"),
    ],
)
def test_the_kind_follows_from_what_the_code_does(body, mutant, kind):
    assert kinds_in(body)[mutant] == kind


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
    assert Kinds(source).of(Edit("f", "revert", "revert", 0, len(source), function(old))) == kind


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
