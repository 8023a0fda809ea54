"""Grouping a class's programs by what they do wrong, and making one bug of each common mistake."""

import re
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from bugkata.author import writing
from bugkata.calls.comparer import Finding
from bugkata.classroom.download import each_unpacked
from bugkata.classroom.intake.sorting import Download
from bugkata.classroom.mining.anonymous import anonymous, words
from bugkata.grade.board import Unusable, stage_source
from bugkata.grade.examiner import Behaviour, examiner_for
from bugkata.grade.grading import Announcer
from bugkata.grade.witnesses import objections
from bugkata.isolate.pool import MachineProblem, Pool, Ticker, Wrapper
from bugkata.kata import listing
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.support import files

_WITNESSES_TRIED = 8
_SUITE = '"""Each test catches one mined bug. No learner\'s test may read this folder."""\n\n'


@dataclass
class AlikePrograms:
    """Programs that go wrong in the same way."""

    source: str
    """The shortest of them."""
    behaviour: Behaviour
    learners: list[str] = field(default_factory=list)


@dataclass
class MinedBug:
    bug: Bug
    programs: int
    """How many programs make it, among others perhaps."""


@dataclass
class Yield:
    """What became of each program, by its learner's name."""

    programs: int = 0
    bugs: list[tuple[Bug, int]] = field(default_factory=list)
    """Each with the number of programs that have it."""
    known: list[tuple[Bug, int]] = field(default_factory=list)
    """The kata's own bugs that some programs behave just like."""
    faultless: list[str] = field(default_factory=list)
    unloaded: list[str] = field(default_factory=list)
    blatant: list[str] = field(default_factory=list)
    unproven: list[str] = field(default_factory=list)
    """No steady test was found that fails on them alone."""
    rarer: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    """These submissions hold no program."""


class Miner:
    def __init__(self, pool: Pool, kata: Kata, sandbox: Wrapper | None, jobs: int) -> None:
        self._pool, self._kata, self._jobs = pool, kata, jobs
        self._sandbox, self._examiner, self.result = sandbox, examiner_for(kata, sandbox), Yield()

    def mine(self, download: Download, most: int, announce: Announcer) -> Yield:
        programs = self._read(download)
        # This records what the correct code does, which only the main thread can put a limit on.
        self._examiner.behaviour(self._pool, stage_source(self._kata.fixed, self._kata))
        groups = self._group(programs, announce("Programs"))
        announce("Writing a witness for each bug")
        groups = self._without_known(_single_mistakes_first(groups))
        chosen: list[MinedBug] = []
        for group in groups:
            try:
                self._place(group, chosen, most)
            except Unusable:
                self.result.unproven += group.learners
        chosen.sort(key=lambda mistake: -mistake.programs)
        self.result.bugs = [(mistake.bug, mistake.programs) for mistake in chosen]
        return self.result

    def _read(self, download: Download) -> dict[str, list[str]]:
        """Give each different program, made anonymous, with those who handed it in."""
        kata, programs = self._kata, defaultdict[str, list[str]](list)
        texts = [kata.fixed, kata.scenarios, *map(files.decode, kata.tests.values())]
        common, teams = words("\n".join(texts)), defaultdict[tuple[str, ...], list[str]](list)
        for each in download.submissions:
            teams[(*each.sources,)] += [each.student, each.id, each.email.partition("@")[0]]
        for submission, contents in each_unpacked(download, kata):
            if not contents.board:
                self.result.absent.append(submission.student)
                continue
            self.result.programs += 1
            own, identity = (
                kata.split(kata.read_code(contents.board)),
                teams[(*submission.sources,)],
            )
            try:
                texts = [anonymous(text, identity, kata.fixed, common) for text in own.values()]
                source = listing.join(dict(zip(own, texts, strict=True)))
                programs[source].append(submission.student)
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                self.result.unloaded.append(submission.student)
        return {source: programs[source] for source in sorted(programs, key=lambda s: (len(s), s))}

    def _group(self, programs: dict[str, list[str]], tick: Ticker) -> list[AlikePrograms]:
        """The shortest programs come first, so each group keeps its shortest."""
        groups: dict[tuple[int, ...], AlikePrograms] = {}
        for done, (source, behaviour) in enumerate(self._behaviours(programs), 1):
            learners = programs[source]
            if not behaviour:
                self.result.unloaded += learners
            elif not any(behaviour.marks):
                self.result.faultless += learners
            elif behaviour.blatant:
                self.result.blatant += learners
            else:
                groups.setdefault(
                    behaviour.marks, AlikePrograms(source, behaviour)
                ).learners += learners
            tick(done, len(programs))
        return list(groups.values())

    def _behaviours(self, programs: dict[str, list[str]]) -> Iterator[tuple[str, Behaviour | None]]:
        def attempt(source: str) -> Behaviour | None:
            try:
                with self._own_pool() as pool:
                    return self._examiner.behaviour(pool, stage_source(source, self._kata))
            except (Unusable, MachineProblem):  # It may have ended its own host.
                return None

        threads = ThreadPoolExecutor(self._jobs)
        try:
            yield from zip(programs, threads.map(attempt, programs), strict=True)
        finally:
            threads.shutdown(cancel_futures=True)

    def _without_known(self, groups: list[AlikePrograms]) -> list[AlikePrograms]:
        """Set aside the groups that behave just like a bug that the kata has."""
        bugs, new = self._kata.bugs, []
        marks: dict[str, tuple[int, ...]] = {}
        for group in groups:
            with self._own_pool() as pool:
                code = stage_source(group.source, self._kata)
                passes = self._examiner.passes(pool, code, [bug.witness for bug in bugs])
            suspects = [b for b, ok in zip(bugs, passes, strict=True) if not (ok and b.witness)]
            for bug in suspects:
                if bug.id not in marks:
                    known = stage_source(bug.source, self._kata)
                    marks[bug.id] = self._examiner.behaviour(self._pool, known).marks
                if marks[bug.id] == group.behaviour.marks:
                    self.result.known.append((bug, len(group.learners)))
                    break
            else:
                new.append(group)
        return new

    def _place(self, group: AlikePrograms, chosen: list[MinedBug], most: int) -> None:
        """Count a group with a chosen mistake that it makes too, or else choose it as a new one."""
        same = self._caught_by_one_of(chosen, group.source)
        if not same and len(chosen) == most:
            self.result.rarer += group.learners
            return
        findings = [] if same else self._findings(group.source)
        tests = [each["witness"] for each in findings]
        for earlier in chosen if findings else ():
            # A test that catches both programs may catch a mistake that they share.
            if not all(self._passes(earlier.bug.source, tests)):
                same = same or earlier
        if same:
            same.programs += len(group.learners)
        elif findings:
            bug = _as_bug(findings[0], group.source, self._kata)
            chosen.append(MinedBug(bug, len(group.learners)))
        else:
            self.result.unproven += group.learners

    def _caught_by_one_of(self, chosen: list[MinedBug], source: str) -> MinedBug | None:
        passed = self._passes(source, [each.bug.witness for each in chosen]) if chosen else []
        return next((each for each, ok in zip(chosen, passed, strict=True) if not ok), None)

    def _findings(self, source: str) -> list[Finding]:
        """Find short tests that fail on a program and pass on every correct solution."""
        kata = self._kata
        with self._own_pool() as pool:
            found = self._examiner.findings(pool, stage_source(source, kata))
        unique = {each["witness"]: each for each in found if each["witness"]}
        tests = sorted(unique, key=len)[:_WITNESSES_TRIED]
        failing = [t for t, ok in zip(tests, self._passes(source, tests), strict=True) if not ok]
        correct = [kata.fixed, *kata.solutions]
        return [
            unique[test]
            for test in failing
            if not any(objections(self._pool, kata, [(each, test) for each in correct]))
        ]

    def _passes(self, source: str, tests: list[str]) -> list[bool]:
        with self._own_pool() as pool:
            return self._examiner.passes(pool, stage_source(source, self._kata), tests)

    def _own_pool(self) -> Pool:
        """Give a learner's program a host of its own."""
        return Pool(1, warm=False, sandbox=self._sandbox)


def _single_mistakes_first(groups: list[AlikePrograms]) -> list[AlikePrograms]:
    """Put the commonest first, but after them all any whose failures are just those of others."""
    failures = [{pair for pair in enumerate(g.behaviour.marks) if pair[1]} for g in groups]

    def rank(number: int) -> tuple[bool, int, int, int]:
        own, group = failures[number], groups[number]
        is_several = own == set().union(*(other for other in failures if other < own))
        return is_several, -len(group.learners), len(own), len(group.source)

    return [groups[number] for number in sorted(range(len(groups)), key=rank)]


def _as_bug(found: Finding, source: str, kata: Kata) -> Bug:
    rule = found["rule"] if found["rule"] in kata.rules else next(iter(kata.rules))
    name = re.sub(r"[\W_]+", "-", f"mined-{rule}-{files.digest(source)[:6]}")
    return Bug(
        id=name,
        rule=rule,
        origin="mined",
        title=found["message"].splitlines()[-1] if found["message"] else f"It breaks '{rule}'.",
        source=source,
        hints=["Earlier learners got this rule wrong. Try the cases at its edges."],
        witness=found["witness"],
        mend=[],
        probe=found["witness"],
        needs=[],
        place=name,
    )


def write(folder: Path, kata: Kata, bugs: list[tuple[Bug, int]]) -> None:
    """Write a folder for --bugs: a file for each bug, and a private suite of their witnesses."""
    suite = kata.test_module({bug.id: bug.witness for bug, _ in bugs})
    files.write(folder / "tests" / "test_mined.py", _SUITE + suite)
    for number, (bug, count) in enumerate(bugs, 1):
        name = f"{number:0{len(str(len(bugs)))}}-{bug.id}.toml"
        files.write(folder / name, writing.bug_file([bug], {bug.id: count}))
