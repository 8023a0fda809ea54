"""Whose work a lab holds, and which version of it is marked.

The learner's page, the instructor's table and `class` all ask here, so they agree.
"""

import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

from bugkata.classroom.course import Course
from bugkata.classroom.intake.archive import Entry
from bugkata.classroom.intake.download import Download, Submission
from bugkata.classroom.lab.duel import Duel
from bugkata.classroom.lab.store import Account, Store, Version, Work, new_secret
from bugkata.classroom.roster import Person, Roster
from bugkata.grade.runs import stage_files
from bugkata.isolate import clock
from bugkata.isolate.pool import Pool, Wrapper
from bugkata.kata.manifest import Kata
from bugkata.run.messages import Request
from bugkata.run.runner import Runner
from bugkata.source.hidden import undisguised
from bugkata.suite.staging import Suite
from bugkata.support.problem import Problem


def deadline(course: Course, learner_id: str = "") -> float:
    """Give the time from which a learner's work no longer counts. Seconds are rounded up."""
    if not course.lab.deadline or course.extension_for(learner_id):
        return math.inf
    return 60 * math.ceil(course.lab.deadline.timestamp() / 60)


def time_text(course: Course, seconds: float, pattern: str = "%H:%M:%S") -> str:
    """Write a time in the zone of the deadline, or else in the server's."""
    zone = course.lab.deadline.tzinfo if course.lab.deadline else None
    return datetime.fromtimestamp(seconds).astimezone(zone).strftime(f"%a %d %b, {pattern} %Z")


def deadline_text(course: Course, learner_id: str = "") -> str:
    time = deadline(course, learner_id)
    return time_text(course, time, "%H:%M") if math.isfinite(time) else ""


def marked_version(store: Store, work: Work, before: float) -> Version | None:
    """Give the last version saved before the deadline whose files load, or else just the last.

    The answer is final once the version's `loads` is known.
    """
    return store.last_unbroken(work, before) or store.last_saved(work, before)


def loads(kata: Kata, files: dict[str, str], sandbox: Wrapper | None) -> bool:
    """Tell whether pytest can collect a learner's tests, on their code and on the correct code."""
    try:
        with warnings.catch_warnings(action="ignore"):
            for name, text in files.items():
                compile(text, name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    own = {name: files.get(name, "") for name in kata.file_names}
    no_tests = [
        Request(undisguised(code), only=[], allowances={}) for code in (own, kata.split(kata.fixed))
    ]
    with Pool(1, sandbox=sandbox) as pool:
        runs = Runner(pool, suite_of(kata, files).staged).run(no_tests)
    is_broken = any(unrun.status == "broken" for run in runs for unrun in run.unrun.values())
    return not is_broken and not any(run.refusal for run in runs)


def suite_of(kata: Kata, files: dict[str, str]) -> Suite:
    return stage_files(kata, {name: text.encode() for name, text in files.items()})


def following(accounts: Sequence[Account], people: Sequence[Person]) -> list[Account]:
    """Give the accounts as a roster has them now. Those who have left it come last.

    A row keeps the account that has its id and its name. Failing that, a name that only one row
    and one account have shows a corrected id, and then an id shows a corrected name.
    """
    rows, free = {person.id: person.name or person.id for person in people}, list(accounts)
    matched: dict[str, Account] = {}

    def match(fits: Callable[[Account, str], bool]) -> None:
        unmatched = [row for row in rows if row not in matched]
        for row in unmatched:
            found = [account for account in free if fits(account, row)]
            if len(found) > 1:
                found = [account for account in found if account.is_enrolled]
            if len(found) == 1 and sum(fits(found[0], other) for other in unmatched) == 1:
                matched[row] = found[0]
                free.remove(found[0])

    match(lambda account, row: account.id == row and account.name == rows[row])
    match(lambda account, row: account.is_enrolled and account.name == rows[row])
    match(lambda account, row: account.id == row)
    enrolled, number = [], len(accounts)
    for row, name in rows.items():
        if row not in matched:
            number += 1
            matched[row] = Account(number, row, name, new_secret(), True)
        enrolled.append(matched[row]._replace(id=row, name=name, is_enrolled=True))
    return [*enrolled, *(account._replace(is_enrolled=False) for account in free)]


def chosen_kata(store: Store, name: str | None) -> str:
    """Without a name, take the one kata that the lab has work on."""
    if name:
        return name
    started = [kata for kata in store.settings().katas if store.works_in(kata)]
    if not started:
        raise Problem("Nobody has started a kata in this lab, so it holds no work.")
    if len(started) > 1:
        raise Problem(
            f"This lab has work on several katas: {', '.join(started)}. Take each with "
            "--kata NAME, into an --out folder of its own."
        )
    return started[0]


def as_roster(store: Store, folder: Path) -> Roster:
    """List those who have joined, so that each gets a row even if they have saved nothing."""
    accounts = [account for account in store.accounts() if account.is_enrolled]
    people = [Person(account.id, account.name, [account.name, account.id]) for account in accounts]
    return Roster(folder, "lab", ["Name", "ID"], people, {})


def as_download(
    store: Store, kata: Kata, course: Course, roster: Roster, sandbox: Wrapper | None
) -> Download:
    """Give each learner's marked version. The store must be a copy, since this writes to it."""
    submissions = []
    enrolled = {person.id for person in roster.people}
    for account in following(store.accounts(), roster.people):
        work, before = store.works(account.number).get(kata.name), deadline(course, account.id)
        if not work:
            continue
        while (version := marked_version(store, work, before)) and version.loads is None:
            with clock.fixed_at(course.marking_date):
                store.put_loads(version, loads(kata, version.files, sandbox))
        if version:
            submission = _submission(account, str(account.number), version.files)
            submission.deal = tuple(sorted(work.deal))
            submission.remarks += _later_work(store, work, version, course, account)
            if not account.is_enrolled and account.id in enrolled:
                submission.id = ""  # It has become another learner's.
            submissions.append(submission)
    if not submissions:
        raise Problem(
            f"Nobody saved work on {kata.name} in time, so there is nothing to mark. Check "
            "--kata, and the deadline in the course file."
        )
    return Download("lab", submissions, [])


def to_mine(store: Store, folder: Path, kata: Kata, sandbox: Wrapper | None) -> Download:
    """Give the duel's bugs that escaped a suite, the best first, or else the learners' programs."""
    duel, submissions = Duel(store, kata), []
    for rank, score in enumerate(duel.best(), 1):
        author = store.account(score.author)
        author = author._replace(name=f"{author.name} #{rank}")
        submissions.append(_submission(author, f"bug-{rank}", duel.bug(score.bug).changed))
    if submissions:
        return Download("lab", submissions, [], is_ranked=True)
    return as_download(store, kata, Course(), as_roster(store, folder), sandbox)


def _submission(account: Account, folder: str, files: dict[str, str]) -> Submission:
    entries = []
    for name, text in files.items():
        data = text.encode()
        entries.append(Entry(tuple(name.split("/")), "file", len(data), partial(io.BytesIO, data)))
    sources = {folder: Entry((folder,), "folder", 0, io.BytesIO)}
    return Submission(account.name, account.id, "lab", sources=sources, entries=entries)


def _later_work(
    store: Store, work: Work, marked: Version, course: Course, account: Account
) -> Iterator[str]:
    before, latest = deadline(course, account.id), store.latest(work)
    if latest.files == marked.files:
        return
    yield f"The version of {time_text(course, marked.saved)} was marked."
    if marked != store.last_saved(work, before):
        yield "The versions that followed it in time do not load."
    if latest.saved >= before:
        yield f"Work saved after the deadline, {deadline_text(course, account.id)}, was not marked."
