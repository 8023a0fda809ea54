"""Making a kata of a solution and its tests."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from bugkata.author import choosing, writing
from bugkata.author.relocating import Sources, relocate
from bugkata.grade.board import Board, Inspection, Unusable, stage_source
from bugkata.grade.grading import Announcer
from bugkata.grade.mutation import Tried, try_mutants
from bugkata.grade.subjects import baseline_of, stage_reference
from bugkata.isolate.pool import Pool
from bugkata.judge.baseline import Baseline, Ungradable
from bugkata.kata.manifest import MANIFEST, Kata
from bugkata.kata.outline import Function, members
from bugkata.run.messages import COLLECTION, Request
from bugkata.run.runner import Run
from bugkata.source.hidden import undisguised
from bugkata.suite.gather import walk
from bugkata.suite.staging import is_test_file
from bugkata.support import files
from bugkata.support.problem import Problem
from bugkata.support.terminal import count

_SETTINGS = b"[pytest]\npythonpath = .\n"
_FAILURES_SHOWN = 3
_NO_SOLUTIONS = ("__init__", "conftest")


@dataclass
class Draft:
    """A kata that is not written yet, with all that its author should be told."""

    kata: Kata
    solution_names: list[str]
    baseline: Baseline
    tried: list[Tried]
    left_out: list[str]
    """The tests that pass, but that no learner's suite could be like."""

    def files(self) -> dict[str, str | bytes]:
        kata = self.kata
        solutions = zip(self.solution_names, kata.solutions, strict=True)
        return {
            "fixed.py": kata.fixed,
            "buggy.py": kata.buggy,
            "SPEC.md": writing.specification(kata),
            "skeleton.py": writing.skeleton(kata),
            "bugs/bugs.toml": writing.bug_file(kata.bugs),
            **{f"solutions/{name}": text for name, text in solutions},
            **{f"given/{name}": text for name, text in kata.given.items()},
            **{f"tests/{name}": data for name, data in kata.tests.items()},
            MANIFEST: writing.manifest(kata),  # The last, so that half a kata is none.
        }


def name_for(folder: Path) -> str:
    return re.sub(r"\W+", "-", folder.resolve().name).strip("-") or "my-kata"


def make(
    pool: Pool, folder: Path, solution: Path, suite: Path, correct: Path | None, announce: Announcer
) -> Draft:
    announce("Checking the tests")
    sources = _read(solution, suite, correct)
    kata = _bare_kata(folder, sources)
    if not kata.rules:
        raise Problem(f"{solution} defines no public function or class. Give --from the solution.")
    for name, source in {solution.name: sources.fixed, **sources.solutions}.items():
        try:
            Board(pool, stage_source(source, kata)).inspect(Inspection("", []))
        except Unusable as complaint:
            raise Problem(f"{name} {complaint}.") from None
    try:
        kata, baseline, left_out = _with_valid_tests(pool, kata, solution.name, sources)
    except Ungradable as error:
        raise Problem(f"{suite}: {error}") from None
    _require_calls(baseline, kata, solution.name)
    tried = try_mutants(pool, kata, announce("Mutants"))
    announce("Choosing the bugs")
    if not (bugs := choosing.known_bugs(kata, tried)):
        killed = sum(each.exposure is not None for each in tried)
        raise Problem(
            f"The tests kill {killed} of the {count(len(tried), 'mutant')} of {solution.name}, and "
            "none by a wrong result that can be written down, so there would be no known bug. "
            f"Add tests that assert what calls return. To see where: bugkata audit {solution}"
        )
    # A class with no code of its own, such as an exception, is no rule.
    named = {each.rule for each in members(kata.fixed) if isinstance(each.nodes[-1], Function)}
    named |= {bug.rule for bug in bugs}
    rules = {rule: text for rule, text in kata.rules.items() if rule in named}
    kata = choosing.with_inherited(pool, replace(kata, rules=rules, bugs=bugs))
    return Draft(kata, [*sources.solutions], baseline, tried, left_out)


def _read(solution: Path, suite: Path, correct: Path | None) -> Sources:
    if not solution.is_file() or solution.suffix != ".py":
        raise Problem(f"There is no Python file {solution}. Give --from the solution's .py file.")
    if not suite.exists():
        raise Problem(f"There is no {suite}. Give --tests a test file, or a folder of them.")
    accepted = []
    if correct:
        found = walk(correct) if correct.is_dir() else filter(Path.is_file, [correct])
        accepted = [path.resolve() for path in found if path.suffix == ".py"]
        accepted = [p for p in accepted if not is_test_file(p) and p.stem not in _NO_SOLUTIONS]
        if not (accepted := [path for path in accepted if path != solution.resolve()]):
            raise Problem(
                f"There are no other solutions in {correct}. Put a .py file for each there."
            )
    return relocate(solution.resolve(), suite.resolve(), accepted)


def _bare_kata(folder: Path, sources: Sources) -> Kata:
    name = name_for(folder)
    return Kata(
        folder=folder.resolve(),
        name=name,
        title=re.sub(r"[-_]+", " ", name).strip().capitalize() or name,
        difficulty="unrated",
        module=sources.module,
        class_name="",
        rules={each.rule: writing.rule_sentence(each) for each in members(sources.fixed)},
        fixed=sources.fixed,
        buggy=sources.fixed,
        solutions=[*sources.solutions.values()],
        scenarios="",
        suite=folder.resolve() / "tests",
        bugs=[],
        answers=[],
        given=dict(sorted(sources.given.items())),
        tests=sources.tests | {"pytest.ini": _SETTINGS},
    )


def _with_valid_tests(
    pool: Pool, kata: Kata, name: str, sources: Sources
) -> tuple[Kata, Baseline, list[str]]:
    """Refuse tests that fail on a solution, and leave out those that are invalid for a kata."""
    baseline = baseline_of(pool, kata, stage_reference(kata))
    if not any(test.status == "invalid" for test in baseline.listed_tests()):
        return kata, baseline, []
    variants = [undisguised(kata.split(source)) for source in (kata.fixed, *kata.solutions)]
    plain, *others = baseline.runner.run([Request(each, explain=True) for each in variants])
    if failures := _failures(plain, None):
        raise Problem(f"{name} fails its own tests. Correct it or them, and try again.\n{failures}")
    for other, run in zip(sources.solutions, others, strict=True):
        if failures := _failures(run, baseline.reference):
            raise Problem(
                f"The accepted solution {other} fails the tests. If it is wrong, take it out. If "
                f"it is right, the tests ask for too much: loosen them.\n{failures}"
            )
    left_out = [
        baseline.tests[key].id for key, v in baseline.verdicts.items() if v.status == "invalid"
    ]
    listing = writing.LEAVING_OUT.format("".join(f"    {each!r},\n" for each in left_out))
    conftest = (kata.tests.get("conftest.py", b"") + listing.encode()).lstrip()
    kata = replace(kata, tests=kata.tests | {"conftest.py": conftest})
    baseline = baseline_of(pool, kata, stage_reference(kata))
    for test in baseline.listed_tests():
        if test.status == "invalid":
            raise Problem(f"{test.id} is no test for a kata: mend it or take it out. {test.reason}")
    return kata, baseline, left_out


def _failures(run: Run, only_if_passed_in: Run | None) -> str:
    known = only_if_passed_in.tests if only_if_passed_in else {}
    found = [each for each in run.unrun.values() if each.status == "broken"]
    lines = [f"{each.id}: {each.reason}" for each in found] + [run.refusal or ""]
    for key, each in run.tests.items():
        if each.status in ("failed", "stopped") and (
            key not in known or known[key].status == "passed"
        ):
            lines.append(f"{each.id}: {each.reason}")
    lines = [line for line in lines if line]
    more = [f"And {len(lines) - _FAILURES_SHOWN} more."] * (len(lines) > _FAILURES_SHOWN)
    return "\n".join([*lines[:_FAILURES_SHOWN], *more])


def _require_calls(baseline: Baseline, kata: Kata, name: str) -> None:
    calls = [step for key in [COLLECTION, *baseline.valid] for step in baseline.calls(key)]
    if any("(" in step.code for step in calls):
        return
    if reasons := list(baseline.gaps.values()):
        raise Problem(
            f"No test's calls on {name} can be recorded. In the first, {reasons[0]}. Add tests "
            "that pass plain values and check what comes back."
        )
    raise Problem(
        f"No test that passes calls anything in {name}. Give --tests the suite that imports "
        f"{kata.module}, or --from the module that these tests import."
    )


def write(draft: Draft, more: dict[str, str]) -> None:
    for name, content in {**more, **draft.files()}.items():
        files.write(draft.kata.folder / name, content)
