"""Grouping a class's programs by what they do wrong, and making a bug of each large group."""

import re
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from bugkata.author import writing
from bugkata.author.examining import ask
from bugkata.calls.comparer import Finding
from bugkata.classroom.download import each_unpacked
from bugkata.classroom.intake.sorting import Download
from bugkata.classroom.mining.anonymous import anonymous, words
from bugkata.classroom.mining.behaviour import Behaviour, Judge
from bugkata.grade.board import Unusable
from bugkata.grade.grading import Announcer
from bugkata.isolate.pool import MachineProblem, Pool, Ticker, Wrapper
from bugkata.kata.bugs import Bug
from bugkata.kata.manifest import Kata
from bugkata.support import files

_SUITE = '"""Each test catches one mined bug. No learner\'s test may read this folder."""\n\n'


@dataclass
class Group:
    """Programs that go wrong in the same way."""

    source: str
    """The shortest of them."""
    behaviour: Behaviour
    learners: list[str] = field(default_factory=list)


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
        self._judge, self.result = Judge(pool, kata, sandbox), Yield()

    def mine(self, download: Download, most: int, announce: Announcer) -> Yield:
        programs = self._read(download)
        groups = self._group(programs, announce("Programs"))
        announce("Writing a witness for each bug")
        groups.sort(key=lambda group: (-len(group.learners), len(group.source), group.source))
        groups = self._without_known(groups)
        for group in groups:
            if len(self.result.bugs) == most:
                self.result.rarer += group.learners
            elif bug := self._bug(group):
                self.result.bugs.append((bug, len(group.learners)))
            else:
                self.result.unproven += group.learners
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
            source, identity = files.read_text(contents.board), teams[(*submission.sources,)]
            try:
                programs[anonymous(source, identity, kata.fixed, common)].append(submission.student)
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                self.result.unloaded.append(submission.student)
        return {source: programs[source] for source in sorted(programs, key=lambda s: (len(s), s))}

    def _group(self, programs: dict[str, list[str]], tick: Ticker) -> list[Group]:
        """The shortest programs come first, so each group keeps its shortest."""
        groups: dict[tuple[int, ...], Group] = {}
        faults: dict[Behaviour, tuple[int, ...] | None] = {}
        for done, (source, behaviour) in enumerate(self._behaviours(programs), 1):
            if behaviour and behaviour not in faults:
                faults[behaviour] = self._fault(source, behaviour)
            learners, fault = programs[source], behaviour and faults[behaviour]
            if not behaviour or fault is None:
                self.result.unloaded += learners
            elif not any(fault):
                self.result.faultless += learners
            elif behaviour.blatant:
                self.result.blatant += learners
            else:
                groups.setdefault((*fault,), Group(source, behaviour)).learners.extend(learners)
            tick(done, len(programs))
        return list(groups.values())

    def _behaviours(self, programs: dict[str, list[str]]) -> Iterator[tuple[str, Behaviour | None]]:
        def attempt(source: str) -> Behaviour | None:
            try:
                return self._judge.behaviour(source)
            except (Unusable, MachineProblem):  # It may have ended its own host.
                return None

        threads = ThreadPoolExecutor(self._jobs)
        try:
            yield from zip(programs, threads.map(attempt, programs), strict=True)
        finally:
            threads.shutdown(cancel_futures=True)

    def _fault(self, source: str, behaviour: Behaviour) -> tuple[int, ...] | None:
        try:
            return self._judge.fault(source, behaviour)
        except Unusable:
            return None

    def _without_known(self, groups: list[Group]) -> list[Group]:
        """Set aside the groups that behave just like a bug that the kata has."""
        bugs, marks = self._kata.bugs if groups else [], [[*g.behaviour.marks] for g in groups]
        twins = ask(self._pool, self._kata, "resembles", int, [bug.source for bug in bugs], marks)
        known = {twin: bug for bug, twin in zip(bugs, twins, strict=True) if twin >= 0}
        self.result.known = [(known[n], len(groups[n].learners)) for n in sorted(known)]
        return [group for number, group in enumerate(groups) if number not in known]

    def _bug(self, group: Group) -> Bug | None:
        try:
            found = self._judge.finding(group.source)
        except Unusable:
            return None
        return found and _as_bug(found, group.source, self._kata)


def _as_bug(found: Finding, source: str, kata: Kata) -> Bug:
    rule = found["rule"] if found["rule"] in kata.rules else next(iter(kata.rules))
    name = re.sub(r"[\W_]+", "-", f"mined-{rule}-{files.digest(source)[:6]}")
    return Bug(
        id=name,
        rule=rule,
        origin="mined",
        title=found["message"].partition("\n")[0],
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
