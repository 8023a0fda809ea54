"""Finding what a learner's changes have broken, while other bugs are still in their code."""

import contextlib
from functools import partial

from bugkata.calls.comparer import Candidate, Comparer, Finding, in_process
from bugkata.calls.player import load
from bugkata.calls.scenarios import compiled
from bugkata.grade.check import Unusable
from bugkata.kata.bugs import mended
from bugkata.learn.advice import Adviser
from bugkata.support.problem import Problem


def find(adviser: Adviser) -> Finding | None:
    """Give a short case that the learner's code gets wrong, and that it got right at the start."""
    standing, kata = adviser.standing, adviser.standing.grade.kata
    if standing.source == kata.buggy or not standing.check.remaining:
        return None  # With no known bug left, the check itself has searched everything.
    if not kata.scenarios:
        findings = adviser.assessor.check(adviser.path, thorough=True).findings
        known = {bug.rule for bug in standing.check.remaining}
        new = (each for each in findings if each.get("introduced") and each["rule"] not in known)
        return next(new, None)
    # Two bugs may cancel out, so that even a perfect fix of one seems to break something. A case
    # therefore counts only if none of the bugs that are left could be behind it.
    earlier = [kata.buggy, *(bug.source for bug in standing.check.remaining)]
    with contextlib.suppress(Problem):
        fixed = [bug for bug in kata.inherited if bug not in standing.check.remaining]
        earlier.append(mended(kata.buggy, fixed))
    comparer = Comparer(adviser.failures.scenarios, adviser.board)
    try:
        return comparer.first_new([_candidate(kata.module, source) for source in earlier])
    except Unusable:
        return None


def _candidate(module: str, source: str) -> Candidate:
    return in_process(partial(load, module, compiled(module, source)))
