"""One learner's katas, files and runs, as the page sees them.

They lie either in a folder of workspaces, or in a lab's store.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

from bugkata.kata.manifest import Kata
from bugkata.support import files
from bugkata.tutor.hints import Hint
from bugkata.tutor.path import PathKata
from bugkata.web import limits
from bugkata.web.limits import Denied
from bugkata.web.view import Answer

Role = Literal["tests", "code", "given", "rival"]

_TOO_LARGE = f"This file has more than {limits.FILE_BYTES:,} bytes. Open it in your own editor."


class File(Struct):
    name: str
    role: Role
    text: str
    locked: str = ""
    """Why it cannot be changed in the page."""

    @classmethod
    def given(cls, name: str, text: str) -> "File":
        return cls(name, "given", text, "This file comes with the kata, and has no bugs.")


class Rules(Struct):
    """What a learner may still do in a kata. A count of None has no limit."""

    graded_runs: int | None = None
    hints: int | None = None
    deadline: str = ""
    is_over: bool = False


@dataclass
class AttackJob:
    workspace: Path
    kata: Kata
    tests: dict[str, str]
    """The learner's own."""
    finished_work: dict[str, str] = field(default_factory=dict)
    """What to write into the workspace first. A lab gives this, and vouches that it is finished."""


class Learner(Protocol):
    key: str
    """Names the learner in the queue, and their unsaved typing in the browser. It is no secret."""
    name: str
    read_only: bool
    game: str
    """The title of the game in which they edit a copy of their code, if they are in one."""

    def path(self) -> list[PathKata]:
        """A kata that was started has a `workspace`."""

    def deadline(self) -> str:
        """Say when the deadline is or was, if there is one."""

    def start(self, name: str) -> None:
        """Give the learner a kata's files, unless they have them."""

    def kata(self, name: str) -> Kata:
        """Give a kata that was started. Raise Denied for any other name."""

    def files(self, name: str) -> list[File]: ...

    def write(self, name: str, file: str, text: str) -> None: ...

    def rules(self, name: str) -> Rules: ...

    def job(self, name: str, graded: bool) -> object:
        """Describe a run of the files as they are now, for a worker."""

    def attack_job(self, name: str) -> AttackJob | None:
        """Describe a try of the kata's attack, if the learner may make one."""

    def keep(self, name: str, answer: Answer) -> None: ...

    def answer(self, name: str) -> Answer | None:
        """Give the latest that was kept."""

    def hints(self, name: str) -> list[Hint]:
        """Give the hints that were taken for the present step."""

    def take_hint(self, name: str) -> None: ...

    def lab_panel(self, name: str) -> Struct | None:
        """Give what a lab adds to the results, such as the mark."""


def read_file(folder: Path, name: str, role: Role) -> File | None:
    """Give None if the file is gone, as it is for a moment while some editors save."""
    try:
        if (folder / name).stat().st_size > limits.FILE_BYTES:
            return File(name, role, "", _TOO_LARGE)
        return File(name, role, files.decode((folder / name).read_bytes()))
    except OSError:
        return None


def not_started() -> Denied:
    return Denied(404, "You have started no kata of that name. Choose one on your home page.")


def no_more_hints() -> Denied:
    return Denied(404, "There is no further hint for this step.")
