"""Grading each commit of a workspace, to tell whether a bug's test came before its fix."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bugkata.isolate.pool import MachineProblem, Pool, Ticker, Wrapper
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.suite.staging import stage
from bugkata.support import files
from bugkata.support.problem import Problem
from bugkata.tutor.assess import Assessor
from bugkata.tutor.git import Commit, Git

MOST_COMMITS = 500

Light = Literal["red", "green", "broken"]
Order = Literal["test-first", "together", "fix-first"]


@dataclass
class Moment:
    """A commit, graded. Bugs are named by their ids."""

    commit: Commit
    light: Light = "broken"
    trouble: str | None = None
    """Why it is broken."""
    tested: set[str] = field(default_factory=set)
    fixed: set[str] | None = None
    """None if the code could not be examined."""


@dataclass
class Story:
    """What became of one bug."""

    bug: Bug
    order: Order | None
    """None while the bug is open."""
    tested_in: str | None
    fixed_in: str | None


@dataclass
class History:
    moments: list[Moment]
    stories: list[Story]

    @property
    def is_cut_short(self) -> bool:
        """Tell whether there are earlier commits, which were not graded."""
        known = {moment.commit.id for moment in self.moments}
        return any(not known.issuperset(moment.commit.parents) for moment in self.moments)


def read(
    kata: Kata,
    git: Git,
    pool: Pool,
    sandbox: Wrapper | None = None,
    most: int = MOST_COMMITS,
    tick: Ticker | None = None,
) -> History:
    """Grade copies of the commits that lead to HEAD. Raise GitFailed if git cannot list them."""
    commits, moments = git.commits(most), list[Moment]()
    with Pool(1, warm=False, sandbox=sandbox) as code_pool:
        assessor = Assessor(kata, pool, code_pool, sandbox=sandbox)
        for commit in commits:
            if tick:
                tick(len(moments), len(commits))
            with tempfile.TemporaryDirectory(prefix="bugkata-") as name:
                moments.append(_grade(assessor, git, commit, Path(name).resolve() / "commit"))
    return History(moments, list(stories(moments, kata.inherited)))


def stories(moments: list[Moment], defects: list[Bug]) -> Iterator[Story]:
    """A test came first only if it is in an ancestor of the fix, not on a branch beside it.

    Of several fixes the last counts, for the others did not hold.
    """
    ancestors: dict[str, set[str]] = {}
    gone: dict[str, set[str]] = {}
    fixes: dict[str, str] = {}
    for moment in moments:
        commit, parents = moment.commit.id, moment.commit.parents
        ancestors[commit] = set(parents).union(*(ancestors.get(parent, ()) for parent in parents))
        before = set[str]().union(*(gone.get(parent, ()) for parent in parents))
        gone[commit] = before if moment.fixed is None else moment.fixed
        fixes |= dict.fromkeys(gone[commit] - before, commit)
    for bug in defects:
        tests = [moment.commit.id for moment in moments if bug.id in moment.tested]
        first, fix = next(iter(tests), None), fixes.get(bug.id)
        if not fix or bug.id not in gone[moments[-1].commit.id]:
            yield Story(bug, None, first, None)
        elif earlier := [test for test in tests if test in ancestors[fix]]:
            yield Story(bug, "test-first", earlier[0], fix)
        elif fix in tests:
            yield Story(bug, "together", fix, fix)
        else:
            yield Story(bug, "fix-first", first, fix)


def _grade(assessor: Assessor, git: Git, commit: Commit, folder: Path) -> Moment:
    moment, file = Moment(commit), f"{assessor.kata.module}.py"
    contents = git.files(commit.id)
    mains = [name for name in contents if name.rpartition("/")[2] == file]
    main = folder / min(mains, key=lambda name: name.count("/"), default=file)
    try:
        folder.mkdir()
        for name, data in contents.items():
            files.write(folder / name, data)
        suite = stage(folder, assessor.kata, ceiling=folder)
        graded = assessor.grade(suite)
    except MachineProblem:
        raise
    except Problem as problem:
        moment.trouble = str(problem).replace(str(folder), folder.name)
        checked = assessor.check(main)
    else:
        own = assessor.own_run(suite, main)
        moment.tested = {result.bug.id for result in graded.bugs if result.caught_by}
        if own.hangs:  # The check would hang too.
            moment.light = "red"
            return moment
        checked = assessor.check(main)
        unloaded = [f"{file} cannot be loaded: {why}" for file, why in own.unloaded.items()]
        moment.trouble = checked.message or next(iter(unloaded), None)
        if not moment.trouble:
            moment.light = "red" if own.failing else "green"
    if not checked.message:
        moment.fixed = {bug.id for bug in assessor.kata.inherited if bug not in checked.remaining}
    return moment
