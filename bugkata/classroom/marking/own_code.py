"""Checking a learner's own code: the bugs that remain, and the rules that it keeps."""

from pathlib import Path

from bugkata.calls.comparer import Finding
from bugkata.classroom.marking.result import BrokenRule, CheckedCode
from bugkata.grade.check import Check, Unusable, stage_board
from bugkata.grade.examiner import examiner_for
from bugkata.isolate.pool import Pool, Wrapper
from bugkata.kata.manifest import Kata
from bugkata.kata.naming import rule_of
from bugkata.kata.outline import members


def summarise(check: Check, kata: Kata, path: Path, sandbox: Wrapper | None) -> CheckedCode:
    """Turn the check of the code at `path` into what is stored and marked."""
    code = CheckedCode(
        message=check.message,
        remaining=[bug.id for bug in check.remaining],
        broken=_broken(check, kata),
        unexamined=check.unexamined,
    )
    if check.message:
        return code
    blamed = {each.rule for each in code.broken} | {bug.rule for bug in check.remaining}
    code.unchecked = [rule for rule in _unchecked(check, kata) if rule not in blamed]
    others = [rule for rule in kata.rules if rule not in {*blamed, *code.unchecked}]
    # Scenarios can show that every mistake was in the handout, whose bugs hide no rule.
    is_as_handed_out = kata.scenarios and not any(each.is_new for each in code.broken)
    if code.broken and others and not is_as_handed_out:
        code.hidden = _hidden(others, kata, path, sandbox)
    code.kept = [rule for rule in others if rule not in code.hidden]
    return code


def _broken(check: Check, kata: Kata) -> list[BrokenRule]:
    return [
        BrokenRule(
            rule=finding["rule"],
            message=finding["message"],
            symptom=finding["symptom"],
            witness=finding["witness"] and kata.test_file(finding["rule"], finding["witness"]),
            is_new=_is_new(finding, check, kata),
        )
        for finding in check.findings
    ]


def _is_new(finding: Finding, check: Check, kata: Kata) -> bool:
    if finding.get("introduced") or not check.remaining:
        return True
    # A reference test that failed on the handout too may now fail for another reason.
    return not kata.scenarios and all(bug.rule != finding["rule"] for bug in check.remaining)


def _unchecked(check: Check, kata: Kata) -> list[str]:
    """List the rules that are only about functions which nothing examined."""
    rules = {part.title: rule_of(part, kata.rules) for part in members(kata.fixed)}
    examined = {rule for title, rule in rules.items() if title not in check.unexamined}
    unexamined = set(rules.values()) - examined
    return [rule for rule in kata.rules if rule in unexamined]


def _hidden(rules: list[str], kata: Kata, path: Path, sandbox: Wrapper | None) -> list[str]:
    """Name those of the rules whose own mistakes may be hidden behind an earlier one.

    `check` blames each failure on one rule, so code whose constructor raises breaks only one.
    If code fails most witnesses, a rule counts as kept only if one of its own witnesses passes.
    """
    bugs = [bug for bug in kata.bugs if bug.witness and bug.rule in rules]
    if not bugs:
        return []
    with Pool(1, warm=False, sandbox=sandbox) as pool:
        code, witnesses = stage_board(path.resolve(), kata), [bug.witness for bug in bugs]
        try:
            passes = examiner_for(kata, sandbox).passes(pool, code, witnesses)
        except Unusable:
            return rules
    if 2 * sum(passes) >= len(bugs):
        return []
    shown = {bug.rule for bug, passed in zip(bugs, passes, strict=True) if passed}
    return [rule for rule in rules if rule not in shown]
