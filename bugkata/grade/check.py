"""Checking a learner's code: which of its first bugs remain, and what else is wrong."""

from contextlib import nullcontext
from pathlib import Path

from bugkata.grade.board import Board, Unusable, stage_board
from bugkata.grade.by_scenarios import scenarios_of
from bugkata.grade.examiner import Check, examiner_for
from bugkata.isolate.pool import Pool, Wrapper
from bugkata.kata.manifest import Kata
from bugkata.support.problem import Problem

__all__ = ["Board", "Check", "Unusable", "check", "scenarios_of", "stage_board"]


def check(
    kata: Kata,
    path: Path,
    thorough: bool = True,
    sandbox: Wrapper | None = None,
    pool: Pool | None = None,
) -> Check:
    """`path` is the main module. Unless `thorough`, seek new bugs once the old ones are gone."""
    if not path.is_file():
        raise Problem(f"There is no file {path}. Name the {kata.module}.py that you want checked.")
    with nullcontext(pool) if pool else Pool(1, warm=False, sandbox=sandbox) as hosts:
        code = stage_board(path.resolve(), kata)
        result = Check(kata.read_code(path), kata.inherited, [], None)
        try:
            examiner = examiner_for(kata, sandbox)
            examiner.check(hosts, code, result, thorough)
            result.unexamined = examiner.unexamined()
        except Unusable as complaint:
            result.message = f"{path.name} {complaint}."
        except (Problem, OSError):
            raise
        except Exception as error:
            raise Problem(f"The kata itself is broken: {error!r}. Run: bugkata verify") from error
    return result
