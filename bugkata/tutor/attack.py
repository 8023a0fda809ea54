"""The attack: a learner who has finished a kata slips bugs past ever stronger rival suites.

All of it lies in one folder of the workspace, which nothing that grades ever reads. The learner's
own files are only read.
"""

import contextlib
import difflib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from bugkata.engine.baseline import Baseline, Ungradable
from bugkata.grade.grading import quietly
from bugkata.grade.remote_code import stage_code
from bugkata.grade.rivals import (
    Escape,
    Figure,
    Result,
    Rival,
    Verdict,
    data_files,
    hinted_bug,
    rivals_of,
    try_bug,
)
from bugkata.grade.runs import baseline_of, results_on
from bugkata.isolate.pool import Pool, Wrapper
from bugkata.kata.manifest import Kata
from bugkata.source.code import Code
from bugkata.suite.folder import ATTACK_FOLDER
from bugkata.suite.staging import Suite, stage
from bugkata.support import files
from bugkata.support.lines import diff
from bugkata.support.problem import Problem
from bugkata.support.terminal import count, some
from bugkata.tutor.progress import assess_workspace
from bugkata.tutor.suite_source import short_name

FORMAT_VERSION = 1
STATE = ".attack.json"

_Count = Annotated[int, msgspec.Meta(ge=0)]
_WHAT_IT_TELLS: dict[Figure, str] = {
    "lines": "it says that each line ran, not that it ran on the input that goes wrong",
    "branches": "it says that each decision went both ways, not that every kind of input was tried",
    "mutants": "mutants are small automatic changes, and people make other mistakes than those",
}


class State(msgspec.Struct):
    format_version: int
    finished_code: dict[str, str]
    """The learner's correct code, by file, as it was when the attack began."""
    levels_won: _Count = 0
    hints_taken: _Count = 0
    """In the level that is under way."""


class Report(msgspec.Struct, kw_only=True):
    """One try. docs/attack.md describes each field. Paths count from the workspace."""

    format_version: int = FORMAT_VERSION
    kata: str
    folder: str
    files: list[str]
    rival: str
    level: int
    levels: int
    challenge: str
    coverage: dict[str, float | None]
    verdict: Verdict
    explanation: str
    message: str | None
    caught_by: list[str]
    rule: str | None
    rule_text: str | None
    witness: str | None
    own_tests: list[str] = []
    won: bool = False
    ending: str | None = None
    hints: list[str]
    hints_left: int
    notes: list[str] = []


@dataclass
class Attack:
    workspace: Path
    kata: Kata
    rivals: list[Rival]
    state: State

    @property
    def folder(self) -> Path:
        return self.workspace / ATTACK_FOLDER

    @property
    def level(self) -> int:
        """The level that is under way, from 1. The last one stays open once it is won."""
        return min(self.state.levels_won + 1, len(self.rivals))

    @property
    def rival(self) -> Rival:
        return self.rivals[self.level - 1]

    @property
    def rival_file(self) -> Path:
        """Its name is not that of a test file, so that pytest in the workspace passes it over."""
        return self.folder / f"rival_{self.level}.py"

    def take_hint(self) -> None:
        self.state.hints_taken = min(self.state.hints_taken + 1, len(self.hint_ladder()))
        self.save()

    def reset(self) -> None:
        """Make the copy correct again."""
        for name, text in self.state.finished_code.items():
            files.write(self.folder / name, text)

    def play(self, pool: Pool, sandbox: Wrapper | None = None) -> Report:
        """Try the copy of the code as it is now. After a win, set up the next level."""
        kata, main = self.kata, self.kata.file_names[0]
        changed = kata.read_code(self.folder / main)
        finished = Code(self.state.finished_code).text
        if changed == finished:
            return self._report(Result("unchanged"))
        # The copy takes the place of the finished code, among any modules that the learner added.
        code = stage_code((self.workspace / main).resolve(), kata)
        home = Path(code.path).parent
        edited = {
            (home / name).as_posix(): text.encode() for name, text in kata.split(changed).items()
        }
        code = code._replace(files=code.files | edited)
        report = self._report(try_bug(pool, kata, self.rival, code, sandbox))
        if report.verdict == "escaped":
            baseline = _own_baseline(pool, kata, stage(self.workspace, kata))
            report.own_tests = _catching(baseline, kata, finished, changed)
            if not report.own_tests:
                report.notes += _tests_that_do_not_count(baseline)
        if report.own_tests:
            report.won, report.ending = True, ending(self.rival, report.rule or "")
            self._win(kata.split(changed))
        return report

    def save(self) -> None:
        """Store the state, and write each file of the level that is not there."""
        files.write(self.folder / STATE, msgspec.json.format(msgspec.json.encode(self.state)))
        contents: dict[str, str | bytes] = {".gitignore": "*\n", **data_files(self.kata)}
        contents |= self.kata.given | self.state.finished_code
        contents[self.rival_file.name] = self.rival.text
        for name, content in contents.items():
            if not (self.folder / name).exists():
                files.write(self.folder / name, content)

    def _win(self, changed: dict[str, str]) -> None:
        """Keep the bug as a patch, and give the next level a fresh copy of the code."""
        level, finished = self.level, self.state.finished_code
        self.state.levels_won = max(self.state.levels_won, level)
        if level < len(self.rivals):
            patches = [_patch(name, finished[name], changed[name]) for name in finished]
            files.write(self.folder / f"bug_{level}.diff", "".join(patches))
            self.reset()
            self.state.hints_taken = 0
        self.save()

    def hint_ladder(self) -> list[str]:
        return hints(self.kata, hinted_bug(self.rivals, self.level))

    def _report(self, result: Result) -> Report:
        rival, ladder, taken = self.rival, self.hint_ladder(), self.state.hints_taken
        rival_path = f"{ATTACK_FOLDER}/{self.rival_file.name}"
        report = Report(
            kata=self.kata.name,
            folder=ATTACK_FOLDER,
            files=[f"{ATTACK_FOLDER}/{name}" for name in self.kata.file_names],
            rival=rival_path,
            level=self.level,
            levels=len(self.rivals),
            challenge=challenge(rival),
            coverage={"line": rival.line, "branch": rival.branch, "condition": rival.condition},
            verdict=result.verdict,
            explanation=explanation(result),
            message=result.message or None,
            caught_by=result.caught_by,
            rule=result.rule or None,
            rule_text=self.kata.rules.get(result.rule),
            witness=result.witness or None,
            won=self.state.levels_won >= self.level,
            hints=ladder[:taken],
            hints_left=len(ladder[taken:]),
        )
        if files.read_text(self.rival_file) != rival.text:
            report.notes = [
                f"{rival_path} has been changed, and the changes do not count. "
                "Delete it to get the rival back."
            ]
        return report


def has_begun(workspace: Path) -> bool:
    return (workspace / ATTACK_FOLDER / STATE).is_file()


def require_finished(pool: Pool, workspace: Path, kata: Kata) -> None:
    with contextlib.suppress(Ungradable):
        if assess_workspace(workspace, kata, pool, quietly).ending:
            return
    raise Problem(
        "An attack begins with your own correct code, so finish the kata first. "
        "To see what is left: bugkata grade"
    )


def open_attack(pool: Pool, workspace: Path, kata: Kata) -> Attack:
    """Go on with a workspace's attack, or begin one. To begin, the kata must be finished."""
    if has_begun(workspace):
        state = read_state(workspace, kata)
    else:
        files.require_empty(workspace / ATTACK_FOLDER)
        state = State(FORMAT_VERSION, kata.split(kata.read_code(workspace / kata.file_names[0])))
    rivals = rivals_of(pool, kata)
    if not rivals:
        raise Problem(
            f"The kata {kata.name} has no attack: no rival could be made from its tests that runs "
            "every line and yet misses a known bug. Try another kata: bugkata next"
        )
    attack = Attack(workspace, kata, rivals, state)
    attack.save()
    return attack


def _own_baseline(pool: Pool, kata: Kata, suite: Suite) -> Baseline:
    try:
        return baseline_of(pool, kata, suite)
    except Ungradable as problem:
        raise Problem(
            f"Your bug escaped the rival, but your own tests do not run. {problem}"
        ) from problem


def _catching(baseline: Baseline, kata: Kata, finished: str, changed: str) -> list[str]:
    """Name the valid tests of a learner's suite that pass on their code and fail on their bug."""
    before, after = results_on(baseline, kata, [finished, changed], every_test=True)
    return [baseline.verdicts[key].id for key in after.failing if key not in before.failing]


def _tests_that_do_not_count(baseline: Baseline) -> list[str]:
    """Explain why a test that the learner has just added may have caught nothing."""
    notes = []
    for verdict in baseline.listed_tests():
        if verdict.status == "invalid":
            why = (verdict.reason or "").partition("\n")[0]
            notes.append(f"Your {short_name(verdict.id)} does not count. {why}")
    return notes + [notice.text for notice in baseline.suite.warnings]


def challenge(rival: Rival) -> str:
    *first, last = _figures(rival)
    figures = f"{', '.join(first)} and {last}" if first else last
    return f"The rival has {count(rival.tests, 'test')}. On the correct code it has {figures}."


def explanation(result: Result) -> str:
    """Say what a verdict means, and what to try next."""
    match result.verdict:
        case "unchanged":
            return "Break a rule in your copy of the code, so that the rival stays green."
        case "broken":
            return "That does not count yet, since a bug must leave code that runs."
        case "caught":
            return (
                f"The rival caught it, with {some(result.caught_by)}. Look for an input that the "
                "rival never tries, and go wrong only there."
            )
        case "no-difference":
            return (
                "The rival stays green, but this is no bug: the kata's check finds no call on "
                "which your change breaks a rule. It may give the same answers as before, change "
                "only what the rules leave open, or go wrong for one odd value that nobody would "
                "try. Make a mistake that a person could make."
            )
        case "escaped":
            return f"It escaped! The rival is green, and you broke the rule '{result.rule}'."


def ending(rival: Rival, rule: str) -> str:
    """Say in one sentence what a rival's figure had hidden."""
    figure = _figures(rival)[-1]
    return (
        f"{figure[0].upper()}{figure[1:]} hid that the rule '{rule}' could be broken unseen: "
        f"{_WHAT_IT_TELLS[rival.figure]}."
    )


def hints(kata: Kata, bug: Escape) -> list[str]:
    return [
        f"The rival does not check all of the rule '{bug.rule}': {kata.rules[bug.rule]} "
        "Which inputs does it never try?",
        f"This bug would get past it: {bug.title}",
        "In the kata's own code, which may differ from yours, this change makes that bug:\n"
        + diff(kata.fixed, bug.source),
    ]


def _figures(rival: Rival) -> list[str]:
    figures = [f"{rival.line:g}% line coverage"]
    if rival.figure != "lines":
        shares = {"branch": rival.branch, "condition": rival.condition}
        known = {kind: share for kind, share in shares.items() if share is not None}
        if len(set(known.values())) == 1:
            figures.append(f"{max(known.values()):g}% {' and '.join(known)} coverage")
        else:
            figures += [f"{share:g}% {kind} coverage" for kind, share in known.items()]
    if rival.mutation is not None:
        figures.append(f"a mutation score of {rival.mutation:g}%")
    return figures


def _patch(name: str, before: str, after: str) -> str:
    old, new = ([f"{line}\n" for line in text.splitlines()] for text in (before, after))
    return "".join(difflib.unified_diff(old, new, f"a/{name}", f"b/{name}"))


def read_state(workspace: Path, kata: Kata) -> State:
    path = workspace / ATTACK_FOLDER / STATE
    with contextlib.suppress(ValueError, TypeError, KeyError, msgspec.MsgspecError):
        stored = json.loads(files.read_text(path))
        if stored["format_version"] > FORMAT_VERSION:
            raise Problem(f"A later bugkata wrote {path}. Upgrade to go on with this attack.")
        state = msgspec.convert(stored, State)
        if list(state.finished_code) == kata.file_names:
            return state
    raise Problem(f"{path} is damaged. To start again, rename or delete the folder {path.parent}.")
