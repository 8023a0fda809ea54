"""The draft of a kata, made of a solution and its tests, and what its author is told of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bugkata.author import bugs, gaps
from bugkata.author.gaps import Gap
from bugkata.author.handout import docstring, rule_text, skeleton, specification
from bugkata.author.project import Sources, free, relocate
from bugkata.author.rewrites import REWORDED, Message, excessive_demands, open_messages, reworded
from bugkata.engine.baseline import Baseline, Ungradable
from bugkata.grade.grading import Announcer
from bugkata.grade.mutation import Tried, try_mutants
from bugkata.grade.remote_code import Inspection, RemoteCode, Unusable, stage_source
from bugkata.grade.runs import baseline_of, objections, results_on, stage_reference
from bugkata.isolate.pool import Pool
from bugkata.kata.bugs import bug_file_text
from bugkata.kata.manifest import MANIFEST, Kata, name_for
from bugkata.kata.members import members, new_rule, rule_of
from bugkata.run.messages import Request
from bugkata.run.runner import Run
from bugkata.source.code import FunctionNode
from bugkata.source.hidden import undisguised
from bugkata.suite.folder import entries, is_test_file, walk
from bugkata.support import files
from bugkata.support.fields import FORMAT_VERSION, toml_table
from bugkata.support.problem import Problem
from bugkata.support.terminal import code, count, some, wrap

_SETTINGS = b"[pytest]\npythonpath = .\n"
_FAILURES_SHOWN = 3
_DATA_FILES_TRIED = 8
_NO_SOLUTIONS = ("__init__", "conftest")

_GAPS_SHOWN = 2

_LEAVING_OUT = """

import pytest

# These tests rely on something that a kata hides or cannot repeat, such as a private name.
LEFT_OUT = {{
{}}}


@pytest.hookimpl(specname="pytest_collection_modifyitems")
def pytest_leave_out(items):
    for item in items:
        if item.nodeid in LEFT_OUT:
            item.add_marker(pytest.mark.skip(reason="conftest.py leaves it out"))
"""


@dataclass
class Draft:
    """A kata that is not written yet, with all that its author should be told."""

    kata: Kata
    solution_names: list[str]
    tried: list[Tried]
    left_out: list[str]
    """The tests that pass, but that no learner's suite could be like."""
    specification: str
    skeleton: str
    test_data: list[str]
    """The data files of the tests that learners are given, since a witness reads them."""
    gaps: list[Gap]
    demands: list[str]
    """A sentence for each harmless rewrite on which a test fails."""

    def files(self) -> dict[str, str | bytes]:
        kata = self.kata
        written = {**self._code("fixed", kata.fixed), **self._code("buggy", kata.buggy)}
        for name, source in zip(self.solution_names, kata.solutions, strict=True):
            written |= self._code(f"solutions/{name}", source)
        if self.gaps:
            written[gaps.FILE] = gaps.as_file(self.gaps)
        return {
            **written,
            "SPEC.md": self.specification,
            "skeleton.py": self.skeleton,
            "bugs/bugs.toml": bug_file_text(kata.bugs),
            **{f"given/{name}": text for name, text in kata.given.items()},
            **{f"tests/{name}": data for name, data in kata.tests.items()},
            MANIFEST: _manifest_text(kata),  # The last, so that half a kata is none.
        }

    def _code(self, name: str, source: str) -> dict[str, str]:
        """One module is a file, and several are a folder."""
        if not self.kata.further_modules:
            return {f"{name}.py": source}
        return {f"{name}/{file}": text for file, text in self.kata.split(source).items()}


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
            RemoteCode(pool, stage_source(source, kata)).inspect(Inspection("", []))
        except Unusable as complaint:
            raise Problem(f"{name} {complaint}.") from None
    try:
        kata, baseline, left_out = _with_valid_tests(pool, kata, solution.name, sources)
    except Ungradable as error:
        raise Problem(f"{suite}: {error}") from None
    _require_calls(baseline, kata, solution.name)
    kata, checked = _with_open_wordings(kata, baseline)
    names = [*sources.solutions, free(REWORDED, {*sources.solutions})][: len(kata.solutions)]
    found = bugs.search(pool, kata, baseline, announce)
    if not found.bugs:
        raise Problem(_why_there_is_no_bug(found, solution))
    # A class with no code of its own, such as an exception, is no rule.
    named = {
        new_rule(member)
        for member in members(kata.fixed)
        if isinstance(member.nodes[-1], FunctionNode)
    }
    named |= {bug.rule for bug in found.bugs}
    rules = {rule: text for rule, text in kata.rules.items() if rule in named}
    kata = bugs.with_inherited(pool, replace(kata, rules=rules, bugs=found.bugs))
    test_data = _data_for_witnesses(pool, kata)
    kata = replace(kata, given=test_data | kata.given)
    tried = try_mutants(pool, kata, announce("Mutants"))
    announce("Looking for gaps in the suite")
    unnoticed = [candidate.source for candidate in found.uncaught if candidate.is_mistake]
    unnoticed += [mutant.edit.apply(kata.fixed) for mutant in tried if mutant.finding is None]
    return Draft(
        kata=kata,
        solution_names=names,
        tried=tried,
        left_out=left_out,
        specification=specification(kata, checked),
        skeleton=skeleton(pool, kata, [test.text for test in found.harmless_tests]),
        test_data=list(test_data),
        gaps=gaps.find(baseline, kata, names, unnoticed),
        demands=excessive_demands(baseline, kata),
    )


def _read(solution: Path, suite: Path, correct: Path | None) -> Sources:
    if not solution.is_dir() and (not solution.is_file() or solution.suffix != ".py"):
        raise Problem(
            f"There is no Python file {solution}. Give --from the solution's file or its folder."
        )
    if not suite.exists():
        raise Problem(f"There is no {suite}. Give --tests a test file, or a folder of them.")
    accepted = _accepted(correct, solution) if correct else []
    if correct and not accepted:
        each = "a folder" if solution.is_dir() else "a .py file"
        raise Problem(f"There are no other solutions in {correct}. Put {each} for each there.")
    return relocate(solution.resolve(), suite.resolve(), accepted)


def _accepted(correct: Path, solution: Path) -> list[Path]:
    found = [correct]
    if correct.is_dir():
        found = entries(correct) if solution.is_dir() else list(walk(correct))
    paths = [p.resolve() for p in found if p.is_dir() or (p.is_file() and p.suffix == ".py")]
    paths = [path for path in paths if not is_test_file(path) and path.stem not in _NO_SOLUTIONS]
    return [path for path in paths if path != solution.resolve()]


def _bare_kata(folder: Path, sources: Sources) -> Kata:
    name = name_for(folder)
    return Kata(
        folder=folder.resolve(),
        name=name,
        title=re.sub(r"[-_]+", " ", name).strip().capitalize() or name,
        difficulty="unrated",
        module=sources.module,
        class_name="",
        rules={new_rule(member): rule_text(member) for member in members(sources.fixed)},
        fixed=sources.fixed,
        buggy=sources.fixed,
        solutions=[*sources.solutions.values()],
        scenarios="",
        suite=folder.resolve() / "tests",
        bugs=[],
        answers=[],
        given=sources.given,
        further_modules=sources.further_modules,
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
    plain, *others = baseline.runner.run([Request(variant, explain=True) for variant in variants])
    if failures := _failures(plain, None):
        raise Problem(f"{name} fails its own tests. Correct it or them, and try again.\n{failures}")
    for other, run in zip(sources.solutions, others, strict=True):
        if failures := _failures(run, baseline.reference):
            file = other if kata.further_modules else f"{other}.py"
            raise Problem(
                f"The accepted solution {file} fails the tests. If it is wrong, take it out. If "
                f"it is right, the tests ask for too much: loosen them.\n{failures}"
            )
    left_out = [
        baseline.tests[key].id for key, v in baseline.verdicts.items() if v.status == "invalid"
    ]
    listing = _LEAVING_OUT.format("".join(f"    {test_id!r},\n" for test_id in left_out))
    conftest = (kata.tests.get("conftest.py", b"") + listing.encode()).lstrip()
    kata = replace(kata, tests=kata.tests | {"conftest.py": conftest})
    baseline = baseline_of(pool, kata, stage_reference(kata))
    for test in baseline.listed_tests():
        if test.status == "invalid":
            raise Problem(f"{test.id} is no test for a kata: mend it or take it out. {test.reason}")
    return kata, baseline, left_out


def _failures(run: Run, only_if_passed_in: Run | None) -> str:
    known = only_if_passed_in.tests if only_if_passed_in else {}
    found = [unrun for unrun in run.unrun.values() if unrun.status == "broken"]
    lines = [f"{unrun.id}: {unrun.reason}" for unrun in found] + [run.refusal or ""]
    for key, outcome in run.tests.items():
        if outcome.status in ("failed", "stopped") and (
            key not in known or known[key].status == "passed"
        ):
            lines.append(f"{outcome.id}: {outcome.reason}")
    lines = [line for line in lines if line]
    if len(lines) > _FAILURES_SHOWN:
        lines[_FAILURES_SHOWN:] = [f"And {len(lines) - _FAILURES_SHOWN} more."]
    return "\n".join(lines)


def _require_calls(baseline: Baseline, kata: Kata, name: str) -> None:
    traces = [baseline.traces[key] for key in baseline.valid & baseline.traces.keys()]
    if baseline.untraced or any(trace.arcs or trace.shared_arcs for trace in traces):
        return
    raise Problem(
        f"No test that passes calls anything in {name}. Give --tests the suite that imports "
        f"{kata.module}, or --from the module that these tests import."
    )


def _with_open_wordings(kata: Kata, baseline: Baseline) -> tuple[Kata, list[Message]]:
    """Add a solution that rewords each error whose wording no test checks. Give the others."""
    messages = open_messages(kata.fixed)
    results = results_on(baseline, kata, [reworded(kata.fixed, [m]) for m in messages])
    unchecked = [
        message for message, result in zip(messages, results, strict=True) if not result.failing
    ]
    source = reworded(kata.fixed, unchecked)
    if not unchecked or results_on(baseline, kata, [source], every_test=True)[0].failing:
        return kata, messages
    checked = [message for message in messages if message not in unchecked]
    return replace(kata, solutions=[*kata.solutions, source]), checked


def _why_there_is_no_bug(found: bugs.FoundBugs, solution: Path) -> str:
    if not found.candidates:
        return (
            f"bugkata found no mistake to make in {solution.name}, so there would be no known bug. "
            "Write the bugs yourself, in the kata that `bugkata new DIR` gives you to edit."
        )
    if not found.harmless_tests:
        return (
            "bugkata could not make any of the tests run in a file of its own, as a witness must, "
            "so there would be no known bug. That is a limit of bugkata. It follows fixtures, "
            "conftest.py and plain imports of helpers, so a few tests that use only those will do."
        )
    return (
        f"Of {count(found.candidates, 'mistake')} made in {solution.name}, the tests catch "
        f"{found.caught}, and none by an assertion alone, so there would be no known bug. "
        f"Add tests that assert what calls return. To see where: bugkata audit {solution}"
    )


def _data_for_witnesses(pool: Pool, kata: Kata) -> dict[str, str]:
    """Find the tests' data files without which some witness fails on the correct code."""
    data = {
        name: content for name, content in kata.tests.items() if not name.endswith((".py", ".ini"))
    }
    pairs = [(kata.fixed, witness) for witness in dict.fromkeys(bug.witness for bug in kata.bugs)]
    if not data or not any(objections(pool, replace(kata, tests={}), pairs)):
        return {}
    needed = data
    for name in data if len(data) <= _DATA_FILES_TRIED else ():
        fewer = {other: content for other, content in needed.items() if other != name}
        if fewer and not any(objections(pool, replace(kata, tests=fewer), pairs)):
            needed = fewer
    return {
        name: text for name, content in needed.items() if (text := _as_text(content)) is not None
    }


def _as_text(data: bytes) -> str | None:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return None


def write(draft: Draft) -> None:
    for name, content in draft.files().items():
        files.write(draft.kata.folder / name, content)


def summary(draft: Draft, folder: Path) -> str:
    kata = draft.kata
    killed = sum(mutant.finding is not None for mutant in draft.tried)
    parts = [
        wrap(
            f"{folder} holds a kata about {', '.join(kata.file_names)}. It has "
            f"{count(len(kata.rules), 'rule')} and {count(len(kata.bugs), 'known bug')}, "
            f"{len(kata.inherited)} of them in the learner's copy. "
            f"Your tests kill {killed} of {count(len(draft.tried), 'mutant')}."
        ),
        "\n".join(wrap(note, "- ") for note in _notes(draft)),
    ]
    if draft.gaps:
        number, path = count(len(draft.gaps), "gap"), folder / gaps.FILE
        parts.append(
            wrap(
                f"Your suite has {number}, as tests in {path}. No learner is asked for one until "
                "you accept it, by adding it to tests/."
            )
        )
    for test, why in draft.gaps[:_GAPS_SHOWN]:
        parts += [code(why), code(test[test.index("def test_") :])]
    return "\n\n".join(filter(None, parts))


def _notes(draft: Draft) -> Iterator[str]:
    kata = draft.kata
    yield from draft.demands
    if not kata.inherited:
        yield (
            "The learner's copy is correct, since no known bug is fit for it. So learners only "
            "write tests, unless you put a bug there yourself: see docs/kata-format.md."
        )
    if REWORDED in draft.solution_names:
        yield "The wording of errors is left open, except where your tests check it. See SPEC.md."
    if not set(draft.solution_names) - {REWORDED}:
        yield (
            "There is no other solution, so a learner's test that relies on a quirk of yours, such "
            "as an order that you left open, counts as valid. To have such tests refused, put "
            "other accepted solutions in solutions/, or give --correct DIR."
        )
    public = {rule: m for m in members(kata.fixed) if (rule := rule_of(m, kata.rules))}
    if names := [member.title for member in public.values() if not docstring(member)]:
        yield f"With no docstring, SPEC.md says nothing yet of {some(names)}. Describe each there."
    broken = {bug.rule for bug in kata.bugs}
    if names := [member.title for rule, member in public.items() if rule not in broken]:
        yield f"No known bug lies in {some(names)}: no mistake there needs an assertion of its own."
    if draft.left_out:
        yield (
            f"tests/conftest.py leaves out {some(draft.left_out)}. A test in a kata may not use a "
            "private name, or vary from run to run."
        )
    if modules := [name for name in kata.given if name.endswith(".py")]:
        advice = "" if kata.further_modules else " For bugs there too, give --from their folder."
        yield f"Learners are given {some(modules)}, which the solution imports.{advice}"
    if data := [name for name in kata.given if name not in [*modules, *draft.test_data]]:
        yield f"Learners are given the data in {some(data)}."
    if draft.test_data:
        yield f"Learners are given {some(draft.test_data)} from your tests, since a hint needs it."


def _manifest_text(kata: Kata) -> str:
    names = {"name": kata.name, "title": kata.title, "difficulty": kata.difficulty}
    ending = "" if kata.further_modules else ".py"
    paths: dict[str, str | list[str]] = {"module": kata.module}
    paths |= {"fixed": f"fixed{ending}", "buggy": f"buggy{ending}", "suite": "tests"}
    if data := [name for name in kata.given if not name.endswith(".py")]:
        paths["data"] = data
    about = "# Each rule's id and its text. SPEC.md must mention every id."
    head = toml_table({"format_version": FORMAT_VERSION, **names, **paths})
    return f"{head}\n{about}\n[rules]\n{toml_table(kata.rules)}"
