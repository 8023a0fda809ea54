"""A lab's state, in one SQLite file. Each change is written before the server says that it is."""

import secrets
import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

import msgspec

from bugkata.support.problem import Problem

FILE = "lab.sqlite"
FORMAT_VERSION = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE settings (json BLOB NOT NULL);
CREATE TABLE learners (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL,
    secret TEXT NOT NULL UNIQUE
);
CREATE TABLE work (learner INTEGER, kata TEXT, json BLOB NOT NULL, PRIMARY KEY (learner, kata));
CREATE TABLE answers (learner INTEGER, kata TEXT, json BLOB NOT NULL, PRIMARY KEY (learner, kata));
CREATE TABLE versions (
    learner INTEGER, kata TEXT, name TEXT, minute INTEGER, saved REAL NOT NULL, text TEXT NOT NULL,
    PRIMARY KEY (learner, kata, name, minute)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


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


class Account(NamedTuple):
    number: int
    id: str
    name: str
    secret: str


class Work(msgspec.Struct):
    """What is known of one learner in one kata, besides their files."""

    deal: list[str]
    active_at: float
    progressed_at: float
    """When the learner began, or last fixed or caught more bugs than ever before."""
    best: int = 0
    graded_runs: int = 0
    hints: dict[str, int] = {}
    """How many were taken of each ladder."""
    step: str = ""
    headline: str = ""
    finished: bool = False
    missed: list[str] | None = None
    """The known bugs that the last graded run missed."""
    misread: set[str] = set()
    """The rules that a wrong test has misread, at any time."""
    tampering: bool = False


class Store:
    def __init__(self, folder: Path) -> None:
        """Open a lab's file, or make it."""
        path = folder / FILE
        try:
            self._db = sqlite3.connect(path)
            [found] = self._db.execute("PRAGMA user_version").fetchone()
            if found not in (0, FORMAT_VERSION):
                raise Problem(
                    f"{path} has format {found}, and this bugkata reads {FORMAT_VERSION}. "
                    "It was left as it is. Upgrade bugkata."
                )
            if not found:
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.executescript(_SCHEMA)
            # A commit then survives a kill without waiting for the disk.
            self._db.execute("PRAGMA synchronous = NORMAL")
        except sqlite3.Error as error:
            raise Problem(
                f"{path} cannot be opened: {error}. Check its permissions, or restore a copy."
            ) from error

    def close(self) -> None:
        self._db.close()

    def settings(self) -> Settings:
        row = self._db.execute("SELECT json FROM settings").fetchone()
        return msgspec.json.decode(row[0], type=Settings) if row else Settings()

    def put_settings(self, settings: Settings) -> None:
        with self._db:
            self._db.execute(
                "REPLACE INTO settings (rowid, json) VALUES (1, ?)", [msgspec.json.encode(settings)]
            )

    def learners(self) -> list[Account]:
        return [Account(*row) for row in self._db.execute("SELECT * FROM learners ORDER BY number")]

    def learner(self, secret: str) -> Account | None:
        row = self._db.execute("SELECT * FROM learners WHERE secret = ?", [secret]).fetchone()
        return Account(*row) if row else None

    def enrol(self, learner_id: str, name: str) -> Account:
        """Add a learner. One whose id is known keeps their link, and takes the name."""
        with self._db:
            self._db.execute(
                "INSERT INTO learners (id, name, secret) VALUES (?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET name = excluded.name",
                [learner_id, name, new_secret()],
            )
        row = self._db.execute("SELECT * FROM learners WHERE id = ?", [learner_id]).fetchone()
        return Account(*row)

    def works(self, learner: int) -> dict[str, Work]:
        """Give a learner's work in each kata that they have started."""
        rows = self._db.execute("SELECT kata, json FROM work WHERE learner = ?", [learner])
        return {kata: msgspec.json.decode(json, type=Work) for kata, json in rows}

    def begin(self, learner: int, kata: str, work: Work, files: dict[str, str]) -> None:
        """The files that a learner starts from count as older than any deadline."""
        with self._db:
            self._put_work(learner, kata, work)
            for name, text in files.items():
                self._put_version(learner, kata, name, 0, 0, text)

    def put_work(self, learner: int, kata: str, work: Work, answer: bytes | None = None) -> None:
        with self._db:
            self._put_work(learner, kata, work)
            if answer:
                self._db.execute("REPLACE INTO answers VALUES (?, ?, ?)", [learner, kata, answer])

    def answer(self, learner: int, kata: str) -> bytes | None:
        query = "SELECT json FROM answers WHERE learner = ? AND kata = ?"
        row = self._db.execute(query, [learner, kata]).fetchone()
        return row[0] if row else None

    def save(self, learner: int, kata: str, name: str, text: str) -> None:
        """Keep the last version of each minute, so that a deadline can be moved afterwards."""
        now = time.time()
        with self._db:
            self._put_version(learner, kata, name, int(now // 60), now, text)

    def files(self, learner: int, kata: str, before: float = float("inf")) -> dict[str, str]:
        """Give a learner's files as they were last saved before a whole minute."""
        # SQLite takes `text` from the row that has the maximum.
        rows = self._db.execute(
            "SELECT name, text, max(saved) FROM versions "
            "WHERE learner = ? AND kata = ? AND saved < ? GROUP BY name",
            [learner, kata, before],
        )
        return {name: text for name, text, _ in rows}

    def _put_work(self, learner: int, kata: str, work: Work) -> None:
        row = [learner, kata, msgspec.json.encode(work)]
        self._db.execute("REPLACE INTO work VALUES (?, ?, ?)", row)

    def _put_version(
        self, learner: int, kata: str, name: str, minute: int, saved: float, text: str
    ) -> None:
        row = [learner, kata, name, minute, saved, text]
        self._db.execute("REPLACE INTO versions VALUES (?, ?, ?, ?, ?, ?)", row)
