"""One run of `bugkata audit`, from the settings to the report, and what the options do with it."""

import os
from collections.abc import Sequence
from pathlib import Path

from bugkata.audit import accepted, branch, settings, verdicts
from bugkata.audit.plan import plan
from bugkata.audit.report import audit_result
from bugkata.audit.verdicts import Audit
from bugkata.grade.grading import Announcer
from bugkata.isolate.pool import Pool
from bugkata.offers import testfile
from bugkata.results.gaps import gaps_in
from bugkata.results.model import AuditReport
from bugkata.suite.project import Project, stage
from bugkata.support import files
from bugkata.support.problem import Problem
from bugkata.support.terminal import count, plain


class Review:
    def __init__(
        self,
        pool: Pool,
        path: Path | None,
        tests: Sequence[str],
        ref: str | None,
        extra: bool,
        written: Sequence[Path],
        announce: Announcer,
    ) -> None:
        """What the command line gives takes the place of the same thing in the settings."""
        start = (path or Path()).resolve()
        configured = settings.find(start)
        chosen = configured.paths if path is None else []
        if chosen:
            path = Path(os.path.commonpath(chosen))
        exclude = [] if start.is_file() else configured.exclude
        outputs = _outputs(start, [*written, configured.accepted])
        project = stage(path, tests or configured.tests, exclude, outputs)
        self._accepted_file = configured.accepted or project.root / accepted.FILE_NAME
        self._entries = accepted.read(self._accepted_file)

        announce("Making the mutants")
        sources = _within(project, chosen) if chosen else project.sources
        change = None if ref is None else branch.read(project.root, ref, sources)
        self.plan = plan(sources, extra, change)
        if self.plan.edits:
            self.audit = verdicts.audit(pool, project, self.plan.edits, announce)
        elif change or any(file.exempt for file in self.plan.files.values()):
            self.audit = Audit(project, [], {}, [], {})
        else:
            what = path or "The project"
            raise Problem(f"{what} holds nothing to change. Name a module with some logic.")
        self.result = audit_result(self.audit, self.plan, self._entries)

    @property
    def report(self) -> AuditReport:
        return self.result.report

    def accept(self) -> str:
        """Accept every gap, and say what was done."""
        file = self._shown(self._accepted_file)
        if self.audit.interrupted:
            return f"{file} was left as it is, because the audit was interrupted."
        survivors = [each.edit for each in self.audit.mutants if not each.killed_by]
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
        taken = testfile.names_in(test.id for test in self.audit.tests)
        files.write(file, testfile.combined(tests, taken))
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
        if (score := self.report["mutation"]["score"]) < min_score:
            reasons.append(f"The mutation score {score:g} is below --min-score {min_score:g}.")
        return reasons

    def _shown(self, file: Path) -> str:
        return plain(self.audit.project.shown(str(file.absolute())))


def _outputs(start: Path, named: list[Path | None]) -> list[Path]:
    """List the files that an audit may write, which must not look like a change to the project."""
    redirected = [Path("/dev/stdout"), Path("/dev/stderr")]
    by_default = [folder / accepted.FILE_NAME for folder in (start, *start.parents)]
    return [file for file in [*named, *redirected, *by_default] if file]


def _within(project: Project, paths: list[Path]) -> dict[str, str]:
    return {
        file: text
        for file, text in project.sources.items()
        if any((project.root / file).is_relative_to(path) for path in paths)
    }
