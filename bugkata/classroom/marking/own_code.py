"""Checking a learner's own code: the bugs that remain, and the rules that it keeps."""

import tempfile
from pathlib import Path

from bugkata.classroom.marking.result import BrokenRule, CheckedCode
from bugkata.grade.check import Check
from bugkata.isolate.pool import Pool, Wrapper
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.learn.assess import Assessor
from bugkata.report.checking import check_data
from bugkata.suite.staging import stage
from bugkata.support import files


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
    others = [rule for rule in kata.rules if rule not in blamed]
    # Scenarios can show that every mistake was in the handout, whose bugs hide no rule.
    is_as_handed_out = kata.scenarios and not any(each.is_new for each in code.broken)
    if code.broken and others and not is_as_handed_out:
        code.hidden = _hidden(others, kata, path, sandbox)
    code.kept = [rule for rule in others if rule not in code.hidden]
    return code


def _broken(check: Check, kata: Kata) -> list[BrokenRule]:
    in_full, in_brief = (check_data(check, kata, level)["findings"] for level in ("full", "rules"))
    already_broken = {bug.rule for bug in check.remaining}
    broken = []
    for finding, full, brief in zip(check.findings, in_full, in_brief, strict=True):
        rule = finding["rule"]
        # Only scenarios are also tried on the code that was handed out.
        is_new = finding.get("introduced", False) if kata.scenarios else rule not in already_broken
        is_new = is_new or not check.remaining
        broken.append(BrokenRule(rule, full["message"], brief["message"], full["witness"], is_new))
    return broken


def _hidden(rules: list[str], kata: Kata, path: Path, sandbox: Wrapper | None) -> list[str]:
    """Name those of the rules whose own mistakes may be hidden behind an earlier one.

    `check` blames each failure on one rule, so code whose constructor raises breaks only one.
    If code fails most witnesses, a rule counts as kept only if one of its own witnesses passes.
    """
    bugs = [bug for bug in kata.bugs if bug.witness and bug.rule in rules]
    passed = _passing_witnesses(bugs, kata, path, sandbox) if bugs else []
    if 2 * len(passed) >= len(bugs):
        return []
    shown = {bug.rule for bug in passed}
    return [rule for rule in rules if rule not in shown]


def _passing_witnesses(
    bugs: list[Bug], kata: Kata, path: Path, sandbox: Wrapper | None
) -> list[Bug]:
    by_file = {f"test_witness_{number}.py": bug for number, bug in enumerate(bugs)}
    with (
        tempfile.TemporaryDirectory(prefix="bugkata-") as temporary,
        Pool(1, sandbox=sandbox) as pool,
        Pool(1, warm=False, sandbox=sandbox) as code_pool,
    ):
        folder = Path(temporary).resolve()
        for name, bug in by_file.items():
            files.write(folder / name, kata.test_file(bug.id, bug.witness))
        assessor = Assessor(kata, pool, code_pool, sandbox=sandbox)
        run = assessor.glance(stage(folder, kata, ceiling=folder), path).run
    passed = {test.id.partition("::")[0] for test in run.tests.values() if test.status == "passed"}
    return [bug for name, bug in by_file.items() if name in passed]
