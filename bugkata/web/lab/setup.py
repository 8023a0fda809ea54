"""A lab as its instructor has set it up: the katas, the course's rules and the learners."""

import contextlib
import math
import os
import secrets
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from bugkata.classroom.course import Course, read_course, require_known
from bugkata.classroom.reports.gradebook import as_csv, cell
from bugkata.classroom.roster import read_roster
from bugkata.isolate.pool import Wrapper
from bugkata.isolate.sandbox import bubblewrap
from bugkata.kata import manifest
from bugkata.kata.manifest import Kata
from bugkata.support import cache, files
from bugkata.support.problem import Problem
from bugkata.tutor import deal
from bugkata.web import handins, limits
from bugkata.web.lab.store import Account, Settings, Store
from bugkata.web.limits import Denied

LINKS = "links.csv"
# A join code is read off a projector, so it has no characters that look alike.
_CODE_CHARACTERS = "abcdefghjkmnpqrstuvwxyz23456789"
_CODE_LENGTH = 10
_SEEDS_TO_TRY = 20


@dataclass
class Lab:
    folder: Path
    store: Store
    settings: Settings
    katas: dict[str, Kata]
    course: Course
    sandbox: Wrapper
    address: str = ""
    """Where learners reach the server. It ends with a slash."""

    def link(self, secret: str) -> str:
        return f"{self.address}{secret}/"

    @property
    def join_code(self) -> str:
        """With a roster there is none, since anyone could then join under another's name."""
        return "" if self.course.roster else self.settings.join_code

    def write_links(self) -> None:
        learners = self.store.learners()
        rows = [[cell(each.name), cell(each.id), self.link(each.secret)] for each in learners]
        files.write(self.folder / LINKS, as_csv([["student", "id", "link"], *rows]))

    def join(self, code: str, name: str, learner_id: str) -> Account:
        typed = _bare(code).encode()
        if not (self.join_code and secrets.compare_digest(typed, _bare(self.join_code).encode())):
            raise Denied(403, "That is not this lab's join code. Check it, and try again.")
        name, learner_id = " ".join(name.split()), learner_id.strip()
        if not name or not (name + learner_id).isprintable():
            raise Denied(400, "Type your name as your instructor knows it.")
        if max(len(name), len(learner_id)) > limits.NAME_CHARACTERS:
            raise Denied(400, f"A name or an id has at most {limits.NAME_CHARACTERS} characters.")
        taken = {learner.id.casefold() for learner in self.store.learners()}
        if (learner_id or name).casefold() in taken:
            raise Denied(
                409,
                f"{learner_id or name} has joined already. If that was you, ask your instructor "
                "for your link. If not, give your own student id.",
            )
        if len(taken) >= limits.LEARNERS:
            raise Denied(403, f"The lab is full: it holds {limits.LEARNERS} learners.")
        learner = self.store.enrol(learner_id or name, name)
        self.write_links()
        return learner

    def deadline(self, learner: Account) -> float | None:
        time = handins.deadline(self.course, learner.id)
        return time if math.isfinite(time) else None

    def deal(self, kata: Kata, learner: Account) -> list[str]:
        return _deal(kata, self.course.lab.deal, f"{self.settings.seed} {learner.id}")


def open_lab(folder: Path, names: tuple[str, ...], bugs: Path | None, course: Path | None) -> Lab:
    """Start a lab, or go on with one. What is not given stays as it was last time."""
    is_new = not handins.is_lab(folder)
    if is_new:
        files.require_empty(folder)
    settings = Settings() if is_new else handins.settings(folder)
    settings.join_code = settings.join_code or _new_join_code()
    katas = _load_katas(settings, names, bugs)
    settings.course = str(course.resolve()) if course else settings.course
    course_rules = _read_course(settings.course, list(katas.values()))
    people = read_roster(Path(course_rules.roster)).people if course_rules.roster else []
    if len(people) > limits.LEARNERS:
        raise Problem(f"A lab holds {limits.LEARNERS} learners. Run one lab for each section.")
    if people:
        extended = [str(each.id) for each in course_rules.extension]
        require_known("An extension", extended, "learner's id", [each.id for each in people])
    for kata in katas.values():
        _deal(kata, course_rules.lab.deal, settings.seed)  # Fail now, not in front of the class.
    _sandbox([])  # Likewise, before anything is written.

    folder.mkdir(parents=True, exist_ok=True)
    sandbox = _sandbox([folder, *_secrets(settings, course_rules, list(katas.values()))])
    folder.chmod(0o700)  # It holds everyone's link.
    _claim(folder)
    lab = Lab(folder, Store(folder), settings, katas, course_rules, sandbox)
    for person in people:
        lab.store.enrol(person.id, person.name or person.id)
    return lab


def _deal(kata: Kata, number: int, seed: str) -> list[str]:
    """Pick a learner's bugs. With some seeds too few fit together, so try several."""
    if not number:
        return []
    for attempt in range(_SEEDS_TO_TRY):
        with contextlib.suppress(Problem):
            return [deal.ticket(bug) for bug in deal.choose(kata, number, f"{seed} {attempt}")]
    raise Problem(
        f"{number} of {kata.name}'s known bugs do not fit into its code without hiding each "
        "other. Make `deal` smaller in the course file."
    )


def _load_katas(settings: Settings, names: tuple[str, ...], bugs: Path | None) -> dict[str, Kata]:
    """Load the katas, and note in the settings where they and their private bugs lie."""
    built_in = manifest.built_in()
    if names or not settings.katas:
        chosen = [manifest.load(name) for name in names or built_in]
        if not names:
            chosen.sort(key=lambda kata: kata.position)
        settings.katas = {
            kata.name: kata.name if built_in.get(kata.name) == kata.folder else str(kata.folder)
            for kata in chosen
        }
        if len(settings.katas) < len(chosen):
            raise Problem("Two of the katas have the same name. Leave one out, or rename it.")
    if bugs:
        settings.bugs = _bug_folders(bugs.resolve(), list(settings.katas))
    private = {name: Path(folder) for name, folder in settings.bugs.items()}
    return {name: manifest.load(kata, private.get(name)) for name, kata in settings.katas.items()}


def _bug_folders(bugs: Path, names: list[str]) -> dict[str, str]:
    found = {name: str(bugs / name) for name in names if (bugs / name).is_dir()}
    if not found and len(names) > 1:
        raise Problem(
            f"This lab has several katas, so {bugs} needs a folder for each one that has private "
            f"bugs, such as {bugs / names[0]}. Or choose one kata with --kata."
        )
    return found or {names[0]: str(bugs)}


def _read_course(path: str | None, katas: list[Kata]) -> Course:
    """The file may name the bugs and rules of any of the lab's katas."""
    if path is None:
        return Course()
    every_bug = [bug for kata in katas for bug in kata.bugs]
    every_rule = {rule: text for kata in katas for rule, text in kata.rules.items()}
    return read_course(Path(path), replace(katas[0], bugs=every_bug, rules=every_rule))


def _secrets(settings: Settings, course: Course, katas: list[Kata]) -> list[Path]:
    named = [*settings.bugs.values(), settings.course, course.roster]
    answers = [path for kata in katas for path in (kata.folder, *kata.answers)]
    return [*(Path(name) for name in named if name), *answers, cache.folder()]


def _sandbox(hidden: list[Path]) -> Wrapper:
    return bubblewrap(hidden, way_out="A lab does not start without the sandbox.")


def _claim(folder: Path) -> None:
    """Lock the folder for as long as this process lives."""
    assert sys.platform == "linux"
    import fcntl

    try:
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise Problem(f"Another `bugkata serve` is running {folder}. Stop that first.") from None


def _new_join_code() -> str:
    code = "".join(secrets.choice(_CODE_CHARACTERS) for _ in range(_CODE_LENGTH))
    return f"{code[:5]}-{code[5:]}"


def _bare(code: str) -> str:
    return "".join(filter(str.isalnum, code)).lower()
