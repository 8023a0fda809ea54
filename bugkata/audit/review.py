"""One run of `bugkata audit`, from the settings to the report, and what the options do with it."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from bugkata.audit import accepted, branch, lost_kills, old_gaps, patches, settings, verdicts
from bugkata.audit.kinds import Kinds
from bugkata.audit.plan import Plan, Selection, make_plan, plan_patches
from bugkata.audit.report import audit_result
from bugkata.audit.verdicts import Audit, JudgedMutant
from bugkata.grade.grading import Announcer
from bugkata.isolate.pool import Pool
from bugkata.results.gaps import gaps_in
from bugkata.results.model import AuditReport
from bugkata.source import testfile
from bugkata.source.edit import Edit
from bugkata.suite.project import Project, read_project
from bugkata.support import files
from bugkata.support.problem import Problem
from bugkata.support.terminal import count, plain, some

_PREFACE = """\
Tests that bugkata wrote, each for a change that no other test noticed.

They state what the code does today, which may be a bug. Read each before you keep it.
"""


class Request(NamedTuple):
    """What the command line asks for. It takes the place of the same thing in the settings."""

    path: Path | None = None
    function: str = ""
    mutants: Sequence[tuple[Path, str]] = ()
    """Each is named by its file and its id."""
    bugs: Sequence[Path] = ()
    """Patches, and folders of them, to try in the place of mutants."""
    tests: Sequence[str] = ()
    since: str | None = None
    shard: tuple[int, int] = (1, 1)
    extra: bool = True
    """Whether to make the mutants that mutmut does not make."""
    is_gate: bool = False
    written: Sequence[Path] = ()
    """The files that the reports will go to."""
    allow: Sequence[str] = ()
    uses_cache: bool = True


class Review:
    def __init__(self, pool: Pool, request: Request, announce: Announcer) -> None:
        project, self._accepted_file = _read(request)
        self._entries = accepted.read(self._accepted_file)

        announce("Making the mutants")
        self.plan, refused = _plan(request, project)
        earlier_killers = {}
        if self.plan.change and not request.mutants:
            earlier_killers = lost_kills.find(pool, project, self.plan, announce, request.allow)

        would_be_a_gap = self._gate(project)
        self.audit = Audit(project, [], {}, [], {})
        if self.plan.edits:
            self.audit = verdicts.audit(
                pool,
                project,
                self.plan.edits,
                announce,
                would_be_a_gap if request.is_gate else lambda _: False,
                files=self.plan.files,
                allow=request.allow,
                uses_cache=request.uses_cache and not request.bugs,
            )
        self.audit.refused |= refused
        if self.audit.refused and not (self.audit.mutants or self.audit.interrupted):
            raise Problem("\n".join(self.audit.refused.values()))
        self.audit.warnings += self._lost_kills(earlier_killers)
        if self.plan.change and not (request.mutants or self.audit.interrupted):
            alive = [mutant.edit for mutant in self.audit.mutants if not mutant.killed_by]
            gaps = [edit for edit in filter(would_be_a_gap, alive) if edit not in earlier_killers]
            self._leave_out(old_gaps.find(pool, project, self.plan, gaps, announce, request.allow))
        self.result = audit_result(self.audit, self.plan, self._entries)

    def _gate(self, project: Project) -> Callable[[Edit], bool]:
        """Give the test of whether a mutant would be a gap, should it survive."""
        kinds, passing = Kinds(project.python), {entry.key for entry in self._entries}

        def would_be_a_gap(edit: Edit) -> bool:
            is_accepted = accepted.key_of(edit, self.plan.files[edit.file].source) in passing
            return not is_accepted and kinds.of(edit) == "logic"

        return would_be_a_gap

    def _lost_kills(self, earlier_killers: dict[Edit, str]) -> list[str]:
        """Say why there are survivors on lines that have not changed."""
        lost: dict[str, list[JudgedMutant]] = {}
        for mutant in self.audit.mutants:
            if not mutant.killed_by and mutant.edit in earlier_killers:
                lost.setdefault(earlier_killers[mutant.edit], []).append(mutant)
        return [
            f"Before this change, {test} killed {count(len(mutants), 'mutant')} that no test kills "
            f"now, at {self._places(mutants)}."
            for test, mutants in lost.items()
        ]

    def _leave_out(self, old: set[Edit]) -> None:
        """Take the gaps that the branch has only moved out of the audit, and say where they are."""
        moved = [mutant for mutant in self.audit.mutants if mutant.edit in old]
        if moved:
            self.audit.mutants = [mutant for mutant in self.audit.mutants if mutant.edit not in old]
            self.audit.warnings.append(
                f"This change only moved the code of {count(len(moved), 'survivor')}, at "
                f"{self._places(moved)}. Those gaps were there before it, so they are not counted."
            )

    def _places(self, mutants: list[JudgedMutant]) -> str:
        places = [
            f"{self.audit.project.shown(mutant.edit.file)}:{mutant.line}" for mutant in mutants
        ]
        return some(list(dict.fromkeys(places)))

    @property
    def report(self) -> AuditReport:
        return self.result.report

    def accept(self) -> str:
        """Accept every gap, and say what was done."""
        file = self._shown(self._accepted_file)
        if self.audit.interrupted:
            return f"{file} was left as it is, because the audit was interrupted."
        survivors = [mutant.edit for mutant in self.audit.mutants if not mutant.killed_by]
        described = zip(survivors, self.report["survivors"], strict=True)
        in_logic = [edit for edit, entry in described if entry["kind"] == "logic"]
        added = len(gaps_in(self.report))
        entries = accepted.updated(self._entries, self.plan, in_logic, self.audit.project.root)
        dropped = len(self._entries) + added - len(entries)
        if added or dropped or not self._accepted_file.exists():
            accepted.write(self._accepted_file, entries)
        self._entries = entries
        self.result = audit_result(self.audit, self.plan, entries)
        return (
            f"{file} now holds {count(len(entries), 'survivor')}: {added} added, and {dropped} "
            "dropped as out of date. You can give each a reason there. Commit the file."
        )

    def write_tests(self, file: Path) -> str:
        tests = [gap["witness"] for gap in gaps_in(self.report) if gap["witness"]]
        if not tests:
            return f"There is no test to offer, so {self._shown(file)} was not written."
        files.write(file, testfile.joined(tests, _PREFACE))
        return (
            f"Wrote {count(len(set(tests)), 'test')} for {count(len(tests), 'gap')} to "
            f"{self._shown(file)}. They state what your code does today, so read them first."
        )

    def failures(self, fail_on_new: bool, min_score: float) -> list[str]:
        """Give the reasons for an exit status of 1."""
        assert self.report["mutation"]
        reasons = []
        if fail_on_new and (gaps := gaps_in(self.report)):
            reasons.append(
                f"--fail-on-new found {count(len(gaps), 'new gap')}. Add tests. To let a gap "
                "pass, run the same command with --accept, and commit the file that it writes."
            )
        if self.report["interrupted"]:
            return reasons  # The score of a part says nothing of the whole.
        if (score := self.report["mutation"]["score"]) < min_score:
            reasons.append(f"The mutation score {score:g} is below --min-score {min_score:g}.")
        return reasons

    def _shown(self, file: Path) -> str:
        return plain(self.audit.project.shown(str(file.absolute())))


def _read(request: Request) -> tuple[Project, Path]:
    """Read the project. Also give its file of accepted survivors."""
    named = [] if request.bugs else [file for file, _ in request.mutants]
    named = [request.path] if request.path else named
    start = named[0].resolve() if named else Path.cwd()
    configured = settings.find(start)
    project = read_project(
        named or configured.paths,
        request.tests or configured.tests,
        [] if start.is_file() else configured.exclude,
        _outputs(start, [*request.written, configured.accepted]),
        configured.most,
    )
    return project, configured.accepted or project.root / accepted.FILE_NAME


def _plan(request: Request, project: Project) -> tuple[Plan, dict[str, str]]:
    """Also say by name why some patches cannot be tried."""
    selection = _selection(request, project)
    if request.bugs:
        return _plan_bugs(request, project, selection)
    if request.since is not None:
        change = branch.read(project.root, request.since, project.sources, project.suite.names)
        return make_plan(project.sources, request.extra, selection, change), {}
    plan = make_plan(project.sources, request.extra, selection)
    if not (plan.edits or selection.shards > 1 or any(file.exempt for file in plan.files.values())):
        what = request.function or request.path or "The project"
        raise Problem(f"{what} holds nothing to change. Name a module with some logic.")
    return plan, {}


def _plan_bugs(
    request: Request, project: Project, selection: Selection
) -> tuple[Plan, dict[str, str]]:
    found = patches.find(request.bugs)
    names = sorted({name for _, name in selection.mutants}) or list(found)
    if unknown := [name for name in names if name not in found]:
        raise Problem(f"--bug gives no patch {unknown[0]}. Its patches are {some(list(found))}.")
    edits, refused = patches.read([found[name] for name in names], project)
    return plan_patches(project.sources, edits, selection), refused


def _outputs(start: Path, named: list[Path | None]) -> list[Path]:
    """List the files that an audit may write, which must not look like a change to the project."""
    redirected = [Path("/dev/stdout"), Path("/dev/stderr")]
    by_default = [folder / accepted.FILE_NAME for folder in (start, *start.parents)]
    return [file for file in [*named, *redirected, *by_default] if file]


def _selection(request: Request, project: Project) -> Selection:
    if request.function and not (request.path and request.path.is_file()):
        raise Problem(f"Name the module of the function, as in shop.py::{request.function}.")
    mutants = set()
    for path, name in request.mutants:
        file = Path(os.path.relpath(path.parent.resolve() / path.name, project.root)).as_posix()
        if file not in project.sources:
            raise Problem(f"{path} is not audited as part of {project.title}. Leave PATH out.")
        mutants.add((file, name))
    return Selection(request.function, frozenset(mutants), *request.shard)
