"""Checking a learner's code: which of its first bugs remain, and what else is wrong.

A kata tells how some code differs from the correct code by its scenarios if it has any, and else
by its reference suite. `check`, `mine`, `verify` and `attack` all ask it in the same way.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from bugkata.calls.comparer import Finding
from bugkata.grade.remote_code import StagedCode, Unusable, stage_code
from bugkata.isolate.pool import Pool, Wrapper
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.support.problem import Problem


@dataclass
class Check:
    source: str
    remaining: list[Bug]
    """The bugs that the learner began with, and that are still there."""
    findings: list[Finding]
    message: str | None
    """Why the code could not be examined to the end."""
    unexamined: list[str] = field(default_factory=list)
    """The public functions and methods that no scenario or reference test runs."""
    tampering: list[str] = field(default_factory=list)
    """A sentence for each way in which the code reached into the tests that judge it."""

    @property
    def correct(self) -> bool:
        return not (self.remaining or self.findings or self.message)


class Behaviour(NamedTuple):
    marks: tuple[int, ...]
    """A digest of what the code does wrong in each scenario or test, where 0 is nothing."""
    blatant: bool
    """Any call of some function shows that it is wrong."""


class Examiner(Protocol):
    """The code runs in the pool that is given. Code that cannot be examined raises Unusable."""

    def check(self, pool: Pool, code: StagedCode, result: Check, thorough: bool) -> None:
        """Fill in a result. Unless `thorough`, seek new bugs only once the old ones are gone."""

    def findings(self, pool: Pool, code: StagedCode) -> list[Finding]:
        """Give a few ways in which the code is wrong, or none if it is right."""

    def behaviour(self, pool: Pool, code: StagedCode) -> Behaviour:
        """Sum up what the code does wrong, to tell two wrong programs apart."""

    def passes(self, pool: Pool, code: StagedCode, witnesses: Sequence[str]) -> list[bool]:
        """Tell whether each witness passes on the code."""

    def unexamined(self) -> list[str]:
        """Name the public functions and methods that nothing checks."""


def examiner_for(kata: Kata, sandbox: Wrapper | None = None) -> Examiner:
    """Any further process that a learner's code needs is started in the `sandbox`."""
    if kata.scenarios:
        from bugkata.grade.by_scenarios import ByScenarios

        return ByScenarios(kata)
    from bugkata.grade.by_suite import BySuite  # It brings in the whole engine.

    return BySuite(kata, sandbox)


def in_order_of_rules(kata: Kata, findings: Sequence[Finding]) -> list[Finding]:
    return sorted(
        findings, key=lambda finding: [*kata.rules, finding["rule"]].index(finding["rule"])
    )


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
        code = stage_code(path.resolve(), kata)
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


def bug_in(
    pool: Pool, kata: Kata, code: StagedCode, sandbox: Wrapper | None = None
) -> Finding | None:
    """Give the plainest way in which some code breaks a rule, or None if `check` finds it correct.

    Raise Unusable if it cannot be examined.
    """
    result = Check("", [], [], None)
    examiner_for(kata, sandbox).check(pool, code, result, thorough=True)
    known = [
        Finding(rule=bug.rule, witness=bug.witness, message=bug.title, symptom=None)
        for bug in result.remaining
    ]
    found = result.findings or known
    return min(found, key=lambda one: (not one["witness"], len(one["witness"])), default=None)
