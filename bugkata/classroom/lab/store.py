"""A lab's state, in one SQLite file. Each change is written before the server says that it is."""

import contextlib
import math
import secrets
import sqlite3
import time
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from bugkata.classroom.marking.result import Result, encode
from bugkata.kata import manifest
from bugkata.kata.manifest import Kata
from bugkata.support.files import digest
from bugkata.support.problem import Problem
from bugkata.tutor.hints import Hint

FILE = "lab.sqlite"
FORMAT_VERSION = 2

_TABLES = {
    "settings": "json BLOB NOT NULL",
    "learners": """
        number INTEGER PRIMARY KEY, id TEXT NOT NULL, name TEXT NOT NULL,
        secret TEXT NOT NULL UNIQUE, is_enrolled INTEGER NOT NULL DEFAULT 1""",
    "work": "learner INTEGER, kata TEXT, json BLOB NOT NULL, PRIMARY KEY (learner, kata)",
    "answers": "learner INTEGER, kata TEXT, json BLOB NOT NULL, PRIMARY KEY (learner, kata)",
    "versions": """
        learner INTEGER, kata TEXT, number INTEGER, saved REAL NOT NULL, loads INTEGER,
        result_key TEXT, result BLOB, files BLOB NOT NULL, PRIMARY KEY (learner, kata, number)""",
    "duel_bugs": "number INTEGER PRIMARY KEY, learner INTEGER, kata TEXT, rule TEXT, json BLOB",
    "duel_suites": """
        learner INTEGER, kata TEXT, version INTEGER, digest TEXT, PRIMARY KEY (kata, learner)""",
    "duel_results": """
        bug INTEGER, learner INTEGER, digest TEXT, escaped INTEGER, PRIMARY KEY (bug, learner)""",
}


def is_lab(path: Path) -> bool:
    return (path / FILE).is_file()


def new_secret() -> str:
    return secrets.token_urlsafe(18)


class Settings(msgspec.Struct):
    """How the lab was started. A restart and `class` go on from these."""

    katas: dict[str, str] = {}
    """What to give `manifest.load`, by the kata's name."""
    bugs: dict[str, str] = {}
    """The folder of private bugs of each kata that has one."""
    course: str | None = None
    host: str = "127.0.0.1"
    port: int = 0
    url: str | None = None
    instructor: str = msgspec.field(default_factory=new_secret)
    projector: str = msgspec.field(default_factory=new_secret)
    seed: str = msgspec.field(default_factory=new_secret)
    join_code: str = ""

    def load(self, name: str) -> Kata:
        return manifest.load(self.katas[name], Path(self.bugs[name]) if name in self.bugs else None)


class Account(NamedTuple):
    number: int
    id: str
    name: str
    secret: str
    is_enrolled: bool
    """False once the learner has left the roster. Their link then opens nothing."""


class Work(msgspec.Struct):
    """What is known of one learner in one kata, besides their files."""

    learner: int
    kata: str
    deal: list[str]
    active_at: float
    progressed_at: float
    """When the learner began, or last fixed or caught more bugs than ever before."""
    best: int = 0
    graded_runs: int = 0
    graded_version: int | None = None
    """The number of the version that was graded last."""
    hints: dict[str, int] = {}
    """How many were taken of each ladder."""
    free_hints: int = 0
    """How many of those do not count towards the limit."""
    earlier_hints: list[Hint] = []
    step: str = ""
    rule: str = ""
    """The rule that the step is about, if it is about one."""
    headline: str = ""
    finished: bool = False
    """At any time."""
    finished_last_grade: bool = False
    missed: list[str] | None = None
    """The known bugs that the last graded run missed."""
    misread: set[str] = set()
    """The rules that its wrong tests misread."""
    tampering: bool = False

    @property
    def hints_used(self) -> int:
        return sum(self.hints.values()) - self.free_hints


class Version(NamedTuple):
    """A learner's files after one save. Number 0 is what they were given."""

    learner: int
    kata: str
    number: int
    saved: float
    loads: bool | None
    """None until that has been tried."""
    files: dict[str, str]


class Store:
    def __init__(self, folder: Path, as_copy: bool = False) -> None:
        """Open a lab's file, or make it. A copy is of one moment, and leaves the file as it is."""
        path = folder / FILE
        try:
            self.db = sqlite3.connect(path)
            [found] = self.db.execute("PRAGMA user_version").fetchone()
            if found > FORMAT_VERSION:
                raise Problem(
                    f"{path} has format {found}, and this bugkata reads up to {FORMAT_VERSION}. "
                    "It was left as it is. Upgrade bugkata."
                )
            if as_copy:
                with contextlib.closing(self.db) as original:
                    self.db = sqlite3.connect("")  # SQLite deletes a file that has no name.
                    original.backup(self.db)
            else:
                # A commit then survives a kill without waiting for the disk.
                self.db.execute("PRAGMA journal_mode = WAL")
                self.db.execute("PRAGMA synchronous = NORMAL")
            if found < FORMAT_VERSION:
                self._upgrade(found)
        except sqlite3.Error as error:
            raise Problem(
                f"{path} cannot be opened: {error}. Check its permissions, or restore a copy."
            ) from error

    def close(self) -> None:
        self.db.close()

    def settings(self) -> Settings:
        row = self.db.execute("SELECT json FROM settings").fetchone()
        return msgspec.json.decode(row[0], type=Settings) if row else Settings()

    def put_settings(self, settings: Settings) -> None:
        with self.db:
            self.db.execute(
                "REPLACE INTO settings (rowid, json) VALUES (1, ?)", [msgspec.json.encode(settings)]
            )

    def accounts(self) -> list[Account]:
        return [Account(*row) for row in self.db.execute("SELECT * FROM learners ORDER BY number")]

    def account(self, number: int) -> Account:
        query = "SELECT * FROM learners WHERE number = ?"
        return Account(*self.db.execute(query, [number]).fetchone())

    def opened_by(self, secret: str) -> Account | None:
        query = "SELECT * FROM learners WHERE secret = ? AND is_enrolled"
        row = self.db.execute(query, [secret]).fetchone()
        return Account(*row) if row else None

    def put_accounts(self, accounts: Iterable[Account]) -> None:
        with self.db:
            self.db.executemany("REPLACE INTO learners VALUES (?, ?, ?, ?, ?)", accounts)

    def works(self, learner: int) -> dict[str, Work]:
        """Give a learner's work in each kata that they have started."""
        rows = self.db.execute("SELECT kata, json FROM work WHERE learner = ?", [learner])
        return {kata: msgspec.json.decode(json, type=Work) for kata, json in rows}

    def works_in(self, kata: str) -> list[Work]:
        rows = self.db.execute("SELECT json FROM work WHERE kata = ? ORDER BY learner", [kata])
        return [msgspec.json.decode(json, type=Work) for [json] in rows]

    def put_work(self, work: Work, answer: bytes | None = None) -> None:
        with self.db:
            self._put_work(work)
            if answer:
                row = [work.learner, work.kata, answer]
                self.db.execute("REPLACE INTO answers VALUES (?, ?, ?)", row)

    def answer(self, work: Work) -> bytes | None:
        query = "SELECT json FROM answers WHERE learner = ? AND kata = ?"
        row = self.db.execute(query, [work.learner, work.kata]).fetchone()
        return row[0] if row else None

    def save(self, work: Work, files: dict[str, str]) -> None:
        """Add a version. None is ever overwritten, so a deadline can be moved afterwards."""
        with self.db:
            self._put_work(work)
            self._add_version(work.learner, work.kata, time.time(), files)

    def version(self, work: Work, number: int) -> Version:
        found = self._last_version(work, "number = ?", number)
        assert found
        return found

    def latest(self, work: Work) -> Version:
        found = self._last_version(work, "number >= ?", 0)
        assert found
        return found

    def last_graded(self, work: Work) -> Version | None:
        return self._last_version(work, "number = ?", work.graded_version)

    def last_saved(self, work: Work, before: float = math.inf) -> Version | None:
        """Give the last version that the learner saved before a time."""
        return self._last_version(work, "number > 0 AND saved < ?", before)

    def last_unbroken(self, work: Work, before: float) -> Version | None:
        """Give the same, but pass over those that are known not to load."""
        return self._last_version(work, "number > 0 AND saved < ? AND loads IS NOT 0", before)

    def last_marked(self, work: Work, before: float, key: str) -> Version | None:
        return self._last_version(work, "saved < ? AND loads AND result_key = ?", before, key)

    def put_loads(self, version: Version, loads: bool) -> None:
        self._update(version, "loads = ?", loads)

    def result(self, version: Version, key: str) -> Result | None:
        """`key` stands for all else that the result depends on."""
        row = self.db.execute(
            "SELECT result FROM versions "
            "WHERE learner = ? AND kata = ? AND number = ? AND result_key = ?",
            [version.learner, version.kata, version.number, key],
        ).fetchone()
        return msgspec.json.decode(zlib.decompress(row[0]), type=Result) if row else None

    def put_result(self, version: Version, key: str, result: Result) -> None:
        self._update(version, "result_key = ?, result = ?", key, zlib.compress(encode(result)))

    def _last_version(self, work: Work, condition: str, *values: object) -> Version | None:
        row = self.db.execute(
            "SELECT number, saved, loads, files FROM versions "
            f"WHERE learner = ? AND kata = ? AND {condition} ORDER BY number DESC LIMIT 1",
            [work.learner, work.kata, *values],
        ).fetchone()
        if not row:
            return None
        number, saved, loads, packed = row
        files = msgspec.json.decode(zlib.decompress(packed), type=dict[str, str])
        is_loading = None if loads is None else bool(loads)
        return Version(work.learner, work.kata, number, saved, is_loading, files)

    def _update(self, version: Version, columns: str, *values: object) -> None:
        with self.db:
            self.db.execute(
                f"UPDATE versions SET {columns} WHERE learner = ? AND kata = ? AND number = ?",
                [*values, version.learner, version.kata, version.number],
            )

    def _put_work(self, work: Work) -> None:
        row = [work.learner, work.kata, msgspec.json.encode(work)]
        self.db.execute("REPLACE INTO work VALUES (?, ?, ?)", row)

    def _add_version(self, learner: int, kata: str, saved: float, files: dict[str, str]) -> None:
        self.db.execute(
            "INSERT INTO versions (learner, kata, number, saved, files) "
            "SELECT ?1, ?2, ifnull(max(number) + 1, 0), ?3, ?4 FROM versions "
            "WHERE learner = ?1 AND kata = ?2",
            (learner, kata, saved, zlib.compress(msgspec.json.encode(files))),
        )

    def _upgrade(self, found: int) -> None:
        """Make the tables of a new lab, or of one in format 1. It happens whole, or not at all."""
        with self.db:
            self.db.execute("BEGIN")
            if found:
                self.db.execute("ALTER TABLE learners RENAME TO old_learners")
                self.db.execute("ALTER TABLE versions RENAME TO old_versions")
            for table, columns in _TABLES.items():
                self.db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
            if found:
                self._copy_format_1()
                self.db.execute("DROP TABLE old_learners")
                self.db.execute("DROP TABLE old_versions")
            self.db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _copy_format_1(self) -> None:
        """Format 1 had a row for each file in each minute. The given files had the time 0."""
        self.db.execute("INSERT INTO learners SELECT *, 1 FROM old_learners")
        for learner, kata, json in self.db.execute("SELECT * FROM work").fetchall():
            fields = {**msgspec.json.decode(json), "learner": learner, "kata": kata}
            work = msgspec.convert(fields, Work)
            saves = self.db.execute(
                "SELECT saved, name, text FROM old_versions WHERE learner = ? AND kata = ? "
                "ORDER BY saved",
                [learner, kata],
            ).fetchall()
            files = {name: text for saved, name, text in saves if not saved}
            self._add_version(learner, kata, 0, files)
            for saved, name, text in saves:
                if saved:
                    files[name] = text
                    self._add_version(learner, kata, saved, files)
            if work.graded_runs:
                self._note_last_grade(work)
            self._put_work(work)

    def _note_last_grade(self, work: Work) -> None:
        """Format 1 did not say which version was graded. Its last run may show it."""
        latest, run = self.latest(work), msgspec.json.decode(self.answer(work) or b"{}")
        hashes = {name: digest(text)[:16] for name, text in latest.files.items()}
        if run.get("was_graded") and run["view"]["versions"] == hashes:
            work.graded_version = latest.number
        work.finished_last_grade = work.finished
        suite = [work.learner, work.kata, latest.number, ""]
        self.db.execute("INSERT INTO duel_suites VALUES (?, ?, ?, ?)", suite)
