"""All that marking finds out about one submission. It holds answers, so no learner may see it.

Each result is kept in a file, so that a later run marks only what is new.
"""

import contextlib
import json
import platform
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import msgspec

from bugkata.classroom.course import Part
from bugkata.classroom.flags.cases import Case
from bugkata.results.model import MutationEntry, SurvivorEntry, TestEntry
from bugkata.support import files
from bugkata.tutor.git import Git, GitFailed

FORMAT_VERSION = 3
MOST_STEPS = 3

_LIBRARIES = ("pytest", "coverage", "hypothesis", "mutmut")


class BugOutcome(msgspec.Struct, omit_defaults=True):
    caught_by: list[str] = []
    miss: str | None = None
    overlooked_by: list[str] = []
    unconfirmed: bool = False


class BrokenRule(msgspec.Struct):
    rule: str
    message: str | None = None
    """What goes wrong, with the call that shows it."""
    symptom: str | None = None
    """What the feedback level `rules` may say of it."""
    witness: str | None = None
    is_new: bool = False
    """The code that was handed out did not have this mistake."""


class CheckedCode(msgspec.Struct):
    """What `check` says of the learner's own code."""

    message: str | None = None
    """Why it could not be examined to the end."""
    remaining: list[str] = []
    """The ids of the bugs that it was handed out with, and still has."""
    broken: list[BrokenRule] = []
    kept: list[str] = []
    """The rules that it keeps."""
    hidden: list[str] = []
    """The rules that cannot be seen to work, because so much else is wrong."""
    unchecked: list[str] = []
    """The rules that nothing checks. They count neither for it nor against it."""
    unexamined: list[str] = []
    """The functions that nothing checked."""

    @property
    def correct(self) -> bool:
        return not (self.message or self.remaining or self.broken)


class NextStep(msgspec.Struct):
    kind: str
    text: str
    rule: str | None
    """The rule that it asks for a test of."""


class Result(msgspec.Struct):
    message: str | None = None
    """Why the suite could not be graded."""
    over_budget: float | None = None
    """The budget, in seconds, at which marking was stopped."""
    unmarked: list[Part] = []
    """The parts that marking did not finish, or could not decide."""
    versions: dict[str, str] = {}
    """The versions of Python and of the libraries that ran the tests."""
    tests: list[TestEntry] = []
    bugs: dict[str, BugOutcome] = {}
    line_coverage: float = 0
    branch_coverage: float = 0
    lines_not_run: list[int] = []
    mutation: MutationEntry | None = None
    survivors: list[SurvivorEntry] = []
    code: CheckedCode | None = None
    dealt: list[str] | None = None
    """The ids of the bugs that the learner was dealt. None if they got the kata's buggy code."""
    orders: dict[str, str | None] | None = None
    """For each bug handed out, whether its test came before its fix. None without a repository."""
    warnings: list[str] = []
    notes: list[str] = []
    """Why a person should look at it."""
    beliefs: dict[str, str] = {}
    """A wrong test's failure, by the rule that it misreads, or by "" if there is none."""
    tampering: list[str] = []
    pasted: list[str] = []
    """The files that hold the code of one of the kata's solutions."""
    cases: list[Case] = []
    steps: dict[str, list[NextStep]] = {}
    """What the tutor says to do next, by the level of feedback."""

    def caught(self, bug: str) -> bool:
        return bug in self.bugs and bool(self.bugs[bug].caught_by)


class _Sealed(msgspec.Struct):
    format_version: int
    seal: str
    result: msgspec.Raw


class StoreKey(NamedTuple):
    digest: str = ""
    """The hash of the submission's files."""
    context: str = ""
    """What else this one result depends on: its deal, and the git that reads its history."""


class ResultStore:
    def __init__(self, folder: Path, salt: str) -> None:
        """`salt` is the hash of all that a result depends on, apart from its submission."""
        self.folder, self._salt = folder, salt

    def get(self, key: StoreKey) -> Result | None:
        """Give nothing if the file is absent, damaged, or from another version or kata."""
        with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
            sealed = msgspec.json.decode(self._path(key).read_bytes(), type=_Sealed)
            whole = sealed.seal == self._seal(key, bytes(sealed.result))
            if whole and sealed.format_version == FORMAT_VERSION:
                return msgspec.json.decode(sealed.result, type=Result)
        return None

    def put(self, key: StoreKey, result: Result) -> None:
        body = encode(result)
        sealed = _Sealed(FORMAT_VERSION, self._seal(key, body), msgspec.Raw(body))
        files.write(self._path(key), msgspec.json.encode(sealed))

    def _seal(self, key: StoreKey, body: bytes) -> str:
        return files.digest(self._salt, *key, body)

    def _path(self, key: StoreKey) -> Path:
        return self.folder / f"{key.digest[:16]}-{files.digest(self._salt, key.context)[:16]}.json"


def encode(value: object) -> bytes:
    """Give JSON. Half a surrogate pair, which a learner's text may hold, becomes a ?."""
    return json.dumps(msgspec.to_builtins(value), ensure_ascii=False).encode(errors="replace")


@cache
def versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {"python": platform.python_version(), **libraries}


@cache
def git_version() -> str:
    try:
        return Git(Path.cwd())("--version").decode(errors="replace")
    except GitFailed:
        return ""


def versions_text(installed: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in installed.items())
