"""Known bugs made of a class's wrong programs: one, without its author's name, for each mistake."""

import ast
import builtins
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from bugkata.calls.comparer import Finding
from bugkata.classroom.intake.archive import unpack, workplace
from bugkata.classroom.intake.contents import arrange
from bugkata.classroom.intake.download import Download, Submission
from bugkata.grade.check import Behaviour, examiner_for
from bugkata.grade.grading import Announcer
from bugkata.grade.remote_code import Unusable, stage_source
from bugkata.grade.runs import objections
from bugkata.isolate.pool import MachineProblem, Pool, Ticker, Wrapper
from bugkata.kata.bugs import Bug, bug_file_text
from bugkata.kata.manifest import Kata
from bugkata.kata.members import Definition, top_names
from bugkata.source.code import Code
from bugkata.support import files
from bugkata.support.problem import Problem
from bugkata.support.terminal import count, plain, some, wrap

_WITNESSES_TRIED = 8
_SUITE = '"""Each test catches one mined bug. No learner\'s test may read this folder."""\n\n'

_WORD = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[^\W\d_][^\W\dA-Z_]*|\d+")
_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)+")
_STAND_IN = "someone"
_PYTHONS = {name for owner in (builtins, str, list, dict, set, int) for name in dir(owner)}
_PYTHONS |= {"default", "end", "key", "self", "start"}
_SHORTEST = 2
_SHORTEST_NUMBER = 4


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
class MiningResult:
    """What became of each program, by its learner's name."""

    programs: int = 0
    bugs: list[MinedBug] = field(default_factory=list)
    known: list[MinedBug] = field(default_factory=list)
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
        self._sandbox, self._examiner = sandbox, examiner_for(kata, sandbox)
        self.result = MiningResult()

    def mine(self, download: Download, most: int, announce: Announcer) -> MiningResult:
        programs = self._read(download)
        # This records what the correct code does, which only the main thread can put a limit on.
        self._examiner.behaviour(self._pool, stage_source(self._kata.fixed, self._kata))
        groups = self._group(programs, announce("Programs"))
        announce("Writing a witness for each bug")
        if download.is_ranked:
            ranking = [submission.student for submission in download.submissions]
            groups.sort(key=lambda group: min(map(ranking.index, group.learners)))
        else:
            groups = _single_mistakes_first(groups)
        for group in self._without_known(groups):
            try:
                self._count_or_add(group, most)
            except Unusable:
                self.result.unproven += group.learners
        if not download.is_ranked:
            self.result.bugs.sort(key=lambda mined: -mined.programs)
        return self.result

    def _read(self, download: Download) -> dict[str, list[str]]:
        """Give each different program, made anonymous, with those who handed it in."""
        kata, programs = self._kata, defaultdict[str, list[str]](list)
        texts = [kata.fixed, kata.scenarios, *map(files.decode, kata.tests.values())]
        common = words("\n".join(texts))
        teams = defaultdict[tuple[str, ...], list[Submission]](list)
        for submission in download.submissions:
            teams[tuple(submission.sources)].append(submission)
        for team in teams.values():
            submission = team[-1]
            if not (own := code_in(submission, kata)):
                self.result.absent.append(submission.student)
                continue
            self.result.programs += 1
            identity = [
                text
                for member in team
                for text in (member.student, member.id, member.email.partition("@")[0])
            ]
            try:
                for name, text in own.items():
                    own[name] = anonymous(text, identity, kata.fixed, common)
                programs[Code(own).text].append(submission.student)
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
                    self.result.known.append(MinedBug(bug, len(group.learners)))
                    break
            else:
                new.append(group)
        return new

    def _count_or_add(self, group: AlikePrograms, most: int) -> None:
        """Count a group with a chosen mistake that it makes too, or else choose it as a new one."""
        chosen = self.result.bugs
        same = self._caught_by_one_of(chosen, group.source)
        if not same and len(chosen) == most:
            self.result.rarer += group.learners
            return
        findings = [] if same else self._findings(group.source)
        tests = [finding["witness"] for finding in findings]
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
        passed = self._passes(source, [mined.bug.witness for mined in chosen]) if chosen else []
        return next((mined for mined, ok in zip(chosen, passed, strict=True) if not ok), None)

    def _findings(self, source: str) -> list[Finding]:
        """Find short tests that fail on a program and pass on every correct solution."""
        kata = self._kata
        with self._own_pool() as pool:
            found = self._examiner.findings(pool, stage_source(source, kata))
        unique = {finding["witness"]: finding for finding in found if finding["witness"]}
        tests = sorted(unique, key=len)[:_WITNESSES_TRIED]
        failing = [t for t, ok in zip(tests, self._passes(source, tests), strict=True) if not ok]
        correct = [kata.fixed, *kata.solutions]
        return [
            unique[test]
            for test in failing
            if not any(objections(self._pool, kata, [(solution, test) for solution in correct]))
        ]

    def _passes(self, source: str, tests: list[str]) -> list[bool]:
        with self._own_pool() as pool:
            return self._examiner.passes(pool, stage_source(source, self._kata), tests)

    def _own_pool(self) -> Pool:
        """Give a learner's program a host of its own."""
        return Pool(1, warm=False, sandbox=self._sandbox)


def code_in(submission: Submission, kata: Kata) -> dict[str, str]:
    """Read the kata's modules in a submission. Give none if it has none, or is refused."""
    with workplace() as temporary:
        folder = temporary / "submission"
        if unpack(submission.entries, folder, []):
            return {}
        try:
            main = arrange(folder, kata).main
        except Problem:  # As for a file name that is too long.
            return {}
        return kata.split(kata.read_code(main)) if main else {}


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


def write(folder: Path, kata: Kata, bugs: list[MinedBug]) -> None:
    """Write a folder for --bugs: a file for each bug, and a private suite of their witnesses."""
    suite = kata.test_module({mined.bug.id: mined.bug.witness for mined in bugs})
    files.write(folder / "tests" / "test_mined.py", _SUITE + suite)
    for number, mined in enumerate(bugs, 1):
        bug = mined.bug
        name = f"{number:0{len(str(len(bugs)))}}-{bug.id}.toml"
        files.write(folder / name, bug_file_text([bug], {bug.id: mined.programs}))


def words(text: str) -> set[str]:
    """Split text, snake_case and camelCase into words, in lower case."""
    return {word.lower() for word in _WORD.findall(text)}


def anonymous(source: str, identity: Iterable[str], corrected: str, common: set[str]) -> str:
    """Drop comments, docstrings, unused constants and the main block, and replace names.

    `identity` has the learner's name, id and address. A word of theirs that is `common`, because
    the kata uses it too, stays. Raise SyntaxError if the source is not Python.
    """
    tree, own = ast.parse(source), {word for text in identity for word in words(text)}
    own |= {re.sub(r"[\W_]", "", text).lower() for text in identity}
    own = {w for w in own - common if len(w) >= (_SHORTEST_NUMBER if w.isdigit() else _SHORTEST)}
    nodes = list(ast.walk(tree))
    read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    read |= top_names(corrected) - {"__author__"}
    tree.body = [node for node in tree.body if not _is_label(node, read)]
    renamed = _new_names(nodes, own)
    for node in nodes:
        for attribute, value in ast.iter_fields(node):
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                kept = [statement for statement in value if not _is_remark(statement)]
                setattr(node, attribute, kept or [ast.Pass()])
            elif isinstance(node, ast.Constant) and isinstance(value, str) and attribute == "value":
                node.value = _replace(_ADDRESS.sub(_STAND_IN, value), own)
            elif isinstance(value, str):
                setattr(node, attribute, renamed.get(value, value))
            elif isinstance(node, ast.Global | ast.Nonlocal):
                node.names = [renamed.get(name, name) for name in value]
    return ast.unparse(tree) + "\n"


def _is_remark(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_label(node: ast.stmt, read: set[str]) -> bool:
    """Tell whether a statement at the top level only labels the program, or tries it out."""
    match node:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()]), orelse=[]):
            return True
        case ast.Expr(ast.Call(ast.Name("print"))):
            return True
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), value=value):
            calls = value and any(isinstance(part, ast.Call) for part in ast.walk(value))
            return name not in read and not calls
    return False


def _new_names(nodes: list[ast.AST], own: set[str]) -> dict[str, str]:
    """Rename what the program itself defines. A name of Python's or a library's must stay."""
    defined = {node.name for node in nodes if isinstance(node, Definition)}
    defined |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    defined |= {node.asname for node in nodes if isinstance(node, ast.alias) and node.asname}
    for node in nodes:
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            defined.add(node.id if isinstance(node, ast.Name) else node.attr)
    telling = sorted(name for name in defined if words(name) & own and name not in _PYTHONS)
    return {name: f"{_replace(name, own)}_{number}" for number, name in enumerate(telling, 1)}


def _replace(text: str, own: set[str]) -> str:
    return _WORD.sub(lambda found: _STAND_IN if found[0].lower() in own else found[0], text)


def summary(result: MiningResult, out: Path, kata_name: str) -> str:
    lines = [f"Read {count(result.programs, 'program')}."]
    if result.bugs:
        having = sum(mined.programs for mined in result.bugs)
        lines[0] += f" {out} holds {count(len(result.bugs), 'bug')}, which {having} of them have."
        lines.append("")
        for mined in result.bugs:
            lines.append(wrap(f"{mined.bug.id}: {mined.bug.title}", f"{mined.programs:>5}  "))
    else:
        lines[0] += " None gives a new bug, so nothing was written."
    known = [f"{mined.bug.id} ({mined.programs})" for mined in result.known]
    left_out = {
        "do not load, or stop their process": result.unloaded,
        "have a fault that any call catches": result.blatant,
        "go wrong in no way that a steady test shows": result.unproven,
        "have rarer faults (--most takes more)": result.rarer,
        "hold no program": result.absent,
    }
    notes = [
        f"Left out, as they {why}: {len(who)} ({some(sorted(who))})"
        for why, who in left_out.items()
        if who
    ]
    if known:
        notes.append(f"Known bugs that programs behave just like: {', '.join(known)}")
    if faultless := sorted(result.faultless):
        notes.append(f"No fault was found in {len(faultless)}: {', '.join(faultless)}")
    lines += ["", *(wrap(note, rest="  ") for note in notes)] if notes else []
    if result.bugs:
        warning = (
            "Each bug is a learner's code. Read it before you use it: `verify` and `grade` run it "
            "outside the sandbox. Comments and learners' names were taken out; look for any other."
        )
        command = shlex.join(["bugkata", "verify", kata_name, "--bugs", str(out)])
        lines += ["", wrap(warning), "", f"Then:\n  {command}"]
    return plain("\n".join(lines))
