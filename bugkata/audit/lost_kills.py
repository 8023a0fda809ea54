"""The mutants that a branch may bring back to life, by deleting or weakening a test.

Reading the tests only narrows the search. A mutant counts once the tests of the earlier commit
have been seen to kill it in the code of that commit.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from difflib import SequenceMatcher
from pathlib import PurePosixPath
from typing import NamedTuple

from bugkata.audit.branch import BranchChange
from bugkata.audit.plan import Plan, make_plan
from bugkata.audit.verdicts import take_baseline
from bugkata.engine.baseline import Baseline
from bugkata.engine.coverage import measure
from bugkata.engine.judge import judge
from bugkata.engine.trial import Trial, TrialResult
from bugkata.grade.grading import Announcer
from bugkata.isolate.pool import MachineProblem, Pool, Ticker
from bugkata.source.code import FunctionNode, parse
from bugkata.source.edit import Edit, piece_of
from bugkata.source.subject import Subject
from bugkata.suite.project import Project
from bugkata.support.files import decode
from bugkata.support.problem import Problem

_WHOLE_FILE = ""
_READ_BY_PYTEST = re.compile(
    r"pytest_\w+|pytestmark|collect_ignore\w*|__test__|(?i:setup|teardown)_?(?i:module|function)"
)
_PYTEST_SETTINGS = re.compile(r"(?ms)^\[[^\]\n]*pytest[^\]\n]*\].*?(?=^\[|\Z)")
_DOCTEST = re.compile(r"(?m)^[ \t]*>>> .*(?:\n[ \t]*\S.*)*")
_WORD = re.compile(r"\w+")


class _Part(NamedTuple):
    """A test, a fixture, a helper, an import or a variable in a file of tests."""

    file: str
    name: str
    """A class stands for all in it but its tests. `_WHOLE_FILE` stands for what acts unasked."""


def find(
    pool: Pool, project: Project, plan: Plan, announce: Announcer, allow: Collection[str]
) -> dict[Edit, str]:
    """Add to a plan the mutants that only the earlier tests kill. Give each one's test."""
    change = plan.change
    assert change
    is_only_code = change.earlier.keys() <= project.sources.keys()
    if is_only_code and not _lost_doctests(project, change):
        return {}
    earlier = project.with_files(change.earlier)
    parts = _changed_parts(earlier, project, change)
    if not parts or not earlier.sources:
        return {}

    announce(f"Running the tests as they were at {change.ref}")
    baseline = earlier_baseline(pool, earlier, allow)
    if baseline is None:
        return {}  # Tests that cannot run have killed nothing.
    tests = {key for key in baseline.valid if _rests_on(baseline.tests[key].id, parts)}
    reached = _reached_lines(baseline, earlier, tests)
    old = make_plan({file: earlier.sources[file] for file in reached}, plan.extra)
    files = project.sources.keys() & {*reached, *change.earlier} if reached else set()
    new = make_plan({file: project.sources[file] for file in files}, plan.extra, plan.selection)

    counterparts, planned, earlier_edits = _counterparts(old, new, change), set(plan.edits), {}
    for edit in old.edits:
        source = old.files[edit.file].source
        is_reached = reached[edit.file] & (source.reach_of(edit) or {edit.line(source.text)})
        is_wanted = edit in counterparts and counterparts[edit] not in planned
        if is_reached and is_wanted and baseline.subject.compiles(edit):
            earlier_edits[counterparts[edit]] = edit
    if not earlier_edits:
        return {}

    # Most mutants are still killed, so today's tests come first.
    edits = list(earlier_edits)
    today = take_baseline(pool, project, Subject(project.sources), edits, allow)
    killed = killers(today, edits, announce("Trying the mutants that the changed tests ran"))
    alive = {earlier_edits[edit]: edit for edit in edits if edit not in killed}
    killed = killers(baseline, list(alive), announce(f"Trying the survivors at {change.ref}"))
    lost = {alive[edit]: test for edit, test in killed.items()}
    plan.add(new, lost)
    return lost


def earlier_baseline(pool: Pool, earlier: Project, allow: Collection[str]) -> Baseline | None:
    """Run the tests of an earlier commit. Give None if they cannot run today."""
    try:
        return take_baseline(pool, earlier, Subject(earlier.sources), [], allow)
    except MachineProblem:
        raise
    except (Problem, SyntaxError):
        return None


def killers(
    baseline: Baseline, edits: list[Edit], tick: Ticker, may_batch: bool = True
) -> dict[Edit, str]:
    """Name a test for each of the edits that is killed."""
    results: dict[Trial, TrialResult] = {}
    trials = [Trial((edit,)) for edit in edits]
    baseline = judge(baseline, trials, results, tick, lambda _: may_batch)
    return {
        trial.edits[0]: baseline.name(result.failing[0])
        for trial, result in results.items()
        if result.failing
    }


def _changed_parts(earlier: Project, project: Project, change: BranchChange) -> set[_Part]:
    """List the parts of the earlier tests that have changed, and all that use one of those."""
    old_files, new_files = earlier.suite.staged.files, project.suite.staged.files
    old: dict[_Part, str] = {}
    for file in earlier.tests:
        old |= _parts(file, old_files[file])
    changed = {_Part(file, _WHOLE_FILE) for file in _lost_doctests(project, change)}
    for file in change.earlier.keys() & {*earlier.tests, *project.tests}:
        new = _parts(file, new_files[file]) if file in project.tests else {}
        kept = {_comparable(part, code, change) for part, code in new.items()}
        own = [part for part in old if part.file == file]
        changed |= {part for part in own if _comparable(part, old[part], change) not in kept}
        # A new definition may hide one that the old tests use, as a fixture of the same name does.
        added = new.keys() - old.keys()
        changed |= {part for part in added if not new[part].startswith(("import ", "from "))}

    data = [file for file in change.earlier if file in old_files and not file.endswith(".py")]
    for path in map(PurePosixPath, data):
        stem, folder = re.escape(path.stem), re.escape(path.parent.name or path.name)
        mention = rf"""['"/]({stem}[.'"]|{folder}['"/])"""
        changed |= {part for part, text in old.items() if re.search(mention, text)}
    if _pytest_settings(earlier) != _pytest_settings(project):
        changed.add(_Part("conftest.py", _WHOLE_FILE))
    return _with_users(changed, old)


def _comparable(part: _Part, code: str, change: BranchChange) -> str:
    """A test is the same under another name, and so is one that follows a renaming in the code."""
    if part.name.startswith("test_") and "fixture" not in code:
        code = code.replace(f"def {part.name}(", "def test(")
    return change.renamed(code)


def _lost_doctests(project: Project, change: BranchChange) -> list[str]:
    files = project.suite.staged.files

    def examples(data: bytes | None) -> set[str]:
        return set(_DOCTEST.findall(decode(data))) if data and b">>> " in data else set()

    return [f for f, data in change.earlier.items() if examples(data) - examples(files.get(f))]


def _pytest_settings(project: Project) -> list[str]:
    staged = project.suite.staged
    return " ".join(_PYTEST_SETTINGS.findall(decode(staged.files[staged.config]))).split()


def _parts(file: str, data: bytes) -> dict[_Part, str]:
    """Give the code of each part of a file, without its comments and its layout."""
    parts: dict[_Part, str] = defaultdict(str)
    for statement in parse(data).body:
        for name, code in _named_code(statement):
            acts_unasked = _READ_BY_PYTEST.fullmatch(name) or "autouse=True" in code
            parts[_Part(file, _WHOLE_FILE if acts_unasked else name)] += f"{code}\n"
    return dict(parts)


def _named_code(statement: ast.stmt) -> Iterator[tuple[str, str]]:
    match statement:
        case ast.Expr(ast.Constant()):
            pass
        case ast.Import(aliases) | ast.ImportFrom(names=aliases):
            for alias in aliases:
                statement.names = [alias]
                name = (alias.asname or alias.name).partition(".")[0]
                yield _WHOLE_FILE if name == "*" else name, ast.unparse(statement)
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            yield name, ast.unparse(statement)
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
            yield name, ast.unparse(statement)
        case ast.ClassDef(name, body=body):
            tests = [n for n in body if isinstance(n, FunctionNode) and n.name.startswith("test")]
            yield from ((test.name, f"# {name}\n{ast.unparse(test)}") for test in tests)
            statement.body = [node for node in body if node not in tests] or [ast.Pass()]
            yield name, ast.unparse(statement)
        case _:
            yield _WHOLE_FILE, ast.unparse(statement)


def _with_users(changed: set[_Part], parts: Mapping[_Part, str]) -> set[_Part]:
    """Add the parts that name a changed one in their own file, a conftest.py or an import."""
    users: dict[str, list[_Part]] = defaultdict(list)
    for part, code in parts.items():
        for word in set(_WORD.findall(code)):
            users[word].append(part)
    pending, found = list(changed), set(changed)
    while pending:
        file, name = pending.pop()
        module = PurePosixPath(file).stem
        importers = {part.file for part in users[module]}
        for user in users[module if name == _WHOLE_FILE else name]:
            is_in_reach = module == "conftest" or user.file == file or user.file in importers
            if is_in_reach and user not in found:
                found.add(user)
                pending.append(user)
    return {part for part in found if part in parts or part.name == _WHOLE_FILE}


def _rests_on(test_id: str, parts: set[_Part]) -> bool:
    """A test may be inherited from another file, so a name counts whatever its file."""
    file, *names = test_id.partition("[")[0].split("::")
    for part in parts:
        if part.name in names:
            return True
        is_around = PurePosixPath(part.file).name in ("conftest.py", PurePosixPath(file).name)
        if part.name == _WHOLE_FILE and is_around:
            return True
    return False


def _reached_lines(baseline: Baseline, project: Project, tests: set[str]) -> dict[str, set[int]]:
    """Give the lines that some tests run, with what runs on import in the modules that they use."""
    if not tests:
        return {}
    ids, lines = {key: baseline.tests[key].id for key in tests}, {}
    traces = [baseline.traces[key] for key in tests if key in baseline.traces]
    entered = {file for trace in traces for file in [*trace.arcs, *trace.shared_arcs]}
    names = {PurePosixPath(test.partition("::")[0]).name for test in ids.values()} | {"conftest.py"}
    users = [*entered, *(file for file in project.tests if PurePosixPath(file).name in names)]
    words = {word for file in users for word in _WORD.findall(project.python.get(file, ""))}
    for file, source in project.sources.items():
        every_line = range(1, source.count("\n") + 2)
        if tests & baseline.untraced:
            lines[file] = set(every_line)
        elif file in entered or project.suite.staged.modules[file].name.split(".")[-1] in words:
            coverage = measure(file, source, baseline.traces, ids)
            not_run = coverage.statements - coverage.run_by.keys()
            lines[file] = {n for n in every_line if coverage.statement_at(n) not in not_run}
    return lines


def _counterparts(old: Plan, new: Plan, change: BranchChange) -> dict[Edit, Edit]:
    """Find the mutant of today's code that each mutant of the earlier code has become."""
    found = {edit: edit for edit in new.edits if edit.file not in change.earlier}
    before, after = _by_function(old, change), _by_function(new, change)
    for function, olds in before.items():
        news = after.get(function, [])
        matcher = SequenceMatcher(None, [m.change for m in olds], [m.change for m in news], False)
        for _, *bounds in matcher.get_opcodes():
            earlier, later = olds[bounds[0] : bounds[1]], news[bounds[2] : bounds[3]]
            # They are of the same kinds, but not equal, where a local variable has a new name.
            if [m.edit.operator for m in earlier] == [m.edit.operator for m in later]:
                found |= {a.edit: b.edit for a, b in zip(earlier, later, strict=True)}
    selected = set(new.edits)
    return {edit: counterpart for edit, counterpart in found.items() if counterpart in selected}


class _Mutant(NamedTuple):
    edit: Edit
    change: str


def _by_function(plan: Plan, change: BranchChange) -> dict[str, list[_Mutant]]:
    """List the mutants of the changed files. A function keeps its name when it moves."""
    functions = defaultdict(list)
    for file in sorted(plan.files.keys() & change.earlier.keys()):
        source = plan.files[file].source
        for edit in plan.files[file].every:
            start, end, new = piece_of(edit, source.text)
            described = change.renamed(" ".join(f"{source.text[start:end]} to {new}".split()))
            name = change.renamed(source.name_at(source.line_at(start)))
            functions[name].append(_Mutant(edit, described))
    return functions
