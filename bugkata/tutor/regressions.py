"""Finding what a fix has broken or left undone, while other bugs are still in the code."""

from bugkata.calls.comparer import Comparer, Finding
from bugkata.grade.remote_code import Unusable
from bugkata.kata.bugs import Bug, mended
from bugkata.kata.manifest import Kata
from bugkata.support.problem import Problem
from bugkata.tutor import deal
from bugkata.tutor.advice import Adviser
from bugkata.tutor.failures import in_this_process


def find(adviser: Adviser) -> Finding | None:
    """Give a short case that the learner's code gets wrong, and no known bug explains."""
    assessor, check = adviser.assessor, adviser.standing.check
    if not assessor.searched or assessor.searched[0] is not check:
        assessor.searched = check, _search(adviser)
    return assessor.searched[1]


def _search(adviser: Adviser) -> Finding | None:
    standing, kata = adviser.standing, adviser.standing.grade.kata
    if standing.source == kata.buggy or not standing.check.remaining:
        return None  # With no known bug left, the check itself has searched everything.
    scenarios = adviser.failures.scenarios
    if not scenarios:
        findings = adviser.assessor.check(adviser.path, thorough=True).findings
        known = {bug.rule for bug in standing.check.remaining}
        new = (each for each in findings if each.get("introduced") and each["rule"] not in known)
        return next(new, None)
    # Two bugs may cancel out, so that even a perfect fix of one seems to break something. A case
    # therefore counts only if the bugs that are left are not behind it, together or alone.
    left = standing.check.remaining
    others = [_with_only(kata, left), *(bug.source for bug in left)]
    comparer = Comparer(scenarios, adviser.board)
    try:
        return comparer.first_unexplained(
            [in_this_process(kata, source) for source in others],
            start=in_this_process(kata, kata.buggy),
        )
    except Unusable:
        return None


def _with_only(kata: Kata, left: list[Bug]) -> str:
    """Give the learner's code as it would be after perfect fixes of all the other bugs."""
    try:
        return mended(kata.buggy, [bug for bug in kata.inherited if bug not in left])
    except Problem:  # Dealt bugs cannot be taken out one by one, but they can be put in.
        return deal.board(kata.fixed, left) or kata.buggy
