"""A lab as its instructor has set it up: the katas, the course's rules and the learners."""

import contextlib
import os
import secrets
import sys
import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from bugkata.classroom.course import Course, read_course, require_known
from bugkata.classroom.lab import handins
from bugkata.classroom.lab.store import Account, Settings, Store, Work, is_lab, new_secret
from bugkata.classroom.marking.marker import Marker
from bugkata.classroom.reports.gradebook import as_csv, cell
from bugkata.classroom.roster import Person, read_roster
from bugkata.isolate.pool import Wrapper
from bugkata.isolate.sandbox import bubblewrap
from bugkata.kata import manifest
from bugkata.kata.manifest import Kata
from bugkata.support import cache, files
from bugkata.support.problem import Problem
from bugkata.tutor import deal
from bugkata.web import limits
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
    sandbox: Wrapper
    address: str = ""
    """Where learners reach the server. It ends with a slash."""
    course: Course = field(default_factory=Course)
    people: dict[str, Person] = field(default_factory=dict)
    """The roster's rows, by id."""
    course_problem: str = ""
    """Why the last change to the course file or the roster was not taken up."""
    corrections: list[str] = field(default_factory=list)
    """A sentence for each id that the roster has corrected since the server started."""
    unmarked: dict[tuple[int, str], float] = field(default_factory=dict)
    """When to look again at the mark of a learner in a kata, by the monotonic clock."""
    unmarkable: set[tuple[int, str, int]] = field(default_factory=set)
    """The versions on which marking has failed."""
    duel_has_news: bool = True
    """A bug or a suite may have come in that has not been tried."""
    duel_has_new_bug: bool = False
    """A bug is being tried on suites that it has not met before."""
    _course_stamp: object = None

    def link(self, secret: str) -> str:
        return f"{self.address}{secret}/"

    @property
    def join_code(self) -> str:
        """With a roster there is none, since anyone could then join under another's name."""
        return "" if self.course.roster else self.settings.join_code

    @property
    def enrolled(self) -> list[Account]:
        return [account for account in self.store.accounts() if account.is_enrolled]

    @cached_property
    def marker_digests(self) -> dict[str, str]:
        """By kata, a hash of what its results depend on."""
        return {name: Marker(kata, None, "", None).digest() for name, kata in self.katas.items()}

    def follow_course(self) -> None:
        """Take up any change to the course file or the roster. After a bad one, go on as before."""
        stamp = [_stamp(path) for path in (self.settings.course, self.course.roster)]
        if stamp == self._course_stamp:
            return
        self._course_stamp = stamp
        try:
            course, people = _read_course(self.settings, self.katas, self.store.accounts())
            if course.lab.deal != self.course.lab.deal:
                _check_deal(self.settings, self.katas, course)
        except Problem as problem:
            self.course_problem = str(problem)
            return
        self.course, self.course_problem = course, ""
        self.people = {person.id: person for person in people}
        if people:
            self._follow_roster(people)
        self.write_links()
        self.unmarkable.clear()
        self.duel_has_news = True
        for name in self.katas:
            for work in self.store.works_in(name):
                self.mark_soon(work)

    def _follow_roster(self, people: list[Person]) -> None:
        earlier = self.store.accounts()
        accounts, ids = handins.following(earlier, people), {a.number: a.id for a in earlier}
        for account in accounts:
            if (old_id := ids.get(account.number, account.id)) != account.id:
                self.corrections.append(
                    f"{account.name} had the id {old_id}, and now has {account.id}, with the "
                    "same link and work."
                )
        self.store.put_accounts(accounts)

    def write_links(self) -> None:
        rows = [
            [cell(account.name), cell(account.id), self.link(account.secret)]
            for account in self.enrolled
        ]
        files.write(self.folder / LINKS, as_csv([["student", "id", "link"], *rows]))

    def replace_link(self, account: Account) -> None:
        self.store.put_accounts([account._replace(secret=new_secret())])
        self.write_links()

    def join(self, code: str, name: str, learner_id: str, form_token: str = "") -> Account:
        """Each form has a token of its own. One that is sent twice gives the same account."""
        typed = _bare(code).encode()
        if not (self.join_code and secrets.compare_digest(typed, _bare(self.join_code).encode())):
            raise Denied(403, "That is not this lab's join code. Check it, and try again.")
        name, learner_id = " ".join(name.split()), learner_id.strip()
        if not name or not (name + learner_id).isprintable():
            raise Denied(400, "Type your name as your instructor knows it.")
        if max(len(name), len(learner_id)) > limits.NAME_CHARACTERS:
            raise Denied(400, f"A name or an id has at most {limits.NAME_CHARACTERS} characters.")
        secret = files.digest(self.settings.seed, form_token or new_secret(), name, learner_id)[:36]
        if account := self.store.opened_by(secret):
            return account
        accounts = self.store.accounts()
        if any(_may_be(account, name, learner_id) for account in accounts):
            raise Denied(
                409,
                "Someone with that id or name has joined already. If that was you, ask your "
                "instructor for your link. If not, give your whole name and your own student id.",
            )
        if len(accounts) >= limits.LEARNERS:
            raise Denied(403, f"The lab is full: it holds {limits.LEARNERS} learners.")
        account = Account(len(accounts) + 1, learner_id or name, name, secret, True)
        self.store.put_accounts([account])
        self.write_links()
        return account

    def deadline(self, account: Account) -> float:
        return handins.deadline(self.course, account.id)

    def is_over(self, account: Account) -> bool:
        return time.time() >= self.deadline(account)

    @property
    def offers_attack(self) -> bool:
        """A rival shows reference tests, so it waits until nobody can still earn a mark."""
        if self.course.lab.attack is not None:
            return self.course.lab.attack
        return time.time() >= handins.deadline(self.course) and not self.course.extension

    def deal(self, kata: Kata, account: Account) -> list[str]:
        return _deal(kata, self.course.lab.deal, f"{self.settings.seed} {account.id}")

    def kata_of(self, work: Work) -> Kata:
        """Give a kata with the learner's own bugs, and with no other bug that was dropped."""
        kata = self.katas[work.kata]
        if work.deal:
            kata = deal.dealt(kata, work.deal)
        kept = [bug for bug in kata.bugs if bug.inherited or bug.id not in self.course.drop]
        return replace(kata, bugs=kept)

    def mark_soon(self, work: Work, seconds: float = 0) -> None:
        key, due = (work.learner, work.kata), time.monotonic() + seconds
        self.unmarked[key] = min(due, self.unmarked.get(key, due))


def open_lab(folder: Path, names: tuple[str, ...], bugs: Path | None, course: Path | None) -> Lab:
    """Start a lab, or go on with one. What is not given stays as it was last time.

    All that can be wrong is found before anything is written, and not in front of the class.
    """
    if is_lab(folder):
        _claim(folder)
        store = Store(folder)
    else:
        files.require_empty(folder)
        store = None
    settings = store.settings() if store else Settings()
    settings.join_code = settings.join_code or _new_join_code()
    settings.course = str(course.resolve()) if course else settings.course
    katas = _load_katas(settings, names, bugs)
    rules, _ = _read_course(settings, katas, store.accounts() if store else [])
    _check_deal(settings, katas, rules)
    if not store:
        _sandbox([])
        folder.mkdir(parents=True, exist_ok=True)
        _claim(folder)
    folder.chmod(0o700)  # It holds everyone's link.
    sandbox = _sandbox([folder, *_secrets(settings, rules, list(katas.values()))])
    return Lab(folder, store or Store(folder), settings, katas, sandbox, course=rules)


def _may_be(account: Account, name: str, learner_id: str) -> bool:
    """Two learners may share a name, but only if both give an id."""
    if account.id.casefold() == (learner_id or name).casefold():
        return True
    both_have_ids = learner_id and account.id != account.name
    return account.name.casefold() == name.casefold() and not both_have_ids


def _stamp(path: str | None) -> tuple[int, int] | None:
    try:
        status = Path(path).stat() if path else None
    except OSError:
        return None
    return (status.st_mtime_ns, status.st_size) if status else None


def _read_course(
    settings: Settings, katas: dict[str, Kata], accounts: list[Account]
) -> tuple[Course, list[Person]]:
    """Read the course file and its roster."""
    course = read_course(Path(settings.course), *katas.values()) if settings.course else Course()
    people = read_roster(Path(course.roster)).people if course.roster else []
    if len(people) > limits.LEARNERS:
        raise Problem(f"A lab holds {limits.LEARNERS} learners. Run one lab for each section.")
    if people:
        extended = [str(extension.id) for extension in course.extension]
        ids = [account.id for account in handins.following(accounts, people)]
        require_known("An extension", extended, "learner's id", ids)
    return course, people


def _check_deal(settings: Settings, katas: dict[str, Kata], course: Course) -> None:
    for kata in katas.values():
        _deal(kata, course.lab.deal, settings.seed)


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
    return {name: settings.load(name) for name in settings.katas}


def _bug_folders(bugs: Path, names: list[str]) -> dict[str, str]:
    found = {name: str(bugs / name) for name in names if (bugs / name).is_dir()}
    if not found and len(names) > 1:
        raise Problem(
            f"This lab has several katas, so {bugs} needs a folder for each one that has private "
            f"bugs, such as {bugs / names[0]}. Or choose one kata with --kata."
        )
    return found or {names[0]: str(bugs)}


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
