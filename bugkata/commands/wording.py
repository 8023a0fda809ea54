"""What `start` and `next` tell a learner about a new workspace."""

import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bugkata.kata.manifest import Kata


def welcome(kata: "Kata", folder: Path, note: str | None) -> str:
    """`note` says what kept the workspace from getting its first commit, if anything did."""
    from bugkata.support.terminal import count, wrap
    from bugkata.tutor import lesson

    lines = [f"{folder} is ready."]
    if kata.teaches:
        lines.append(f"It teaches {kata.teaches.rstrip('.')}.")
    bugs = count(len(kata.inherited), "bug") if kata.inherited else "bugs"
    stages = lesson.load(kata).stages
    in_stages = f", which you will hunt in {count(len(stages), 'stage')}" if stages else ""
    if kata.buggy == kata.fixed:
        bugs = "no bug. For the medal, your tests must catch those that it could have"
    lines.append(f"Your code, in {', '.join(kata.file_names)}, has {bugs}{in_stages}.")
    lines.append(f"Read SPEC.md. Then write your tests in test_{kata.module}.py.")
    if note:
        lines.append(note)
    return wrap("\n".join(lines)) + "\n" + how_to_go_on(folder)


def how_to_go_on(folder: Path) -> str:
    return f"\nNext:\n  cd {_quoted([str(folder)])}\n  {command_name()} watch"


def command_name() -> str:
    """Give the words that run this bugkata from any folder."""
    if shutil.which("bugkata"):
        return "bugkata"
    script = shutil.which("bugkata", path=Path(sys.executable).parent)
    return _quoted([script] if script else [sys.executable, "-m", "bugkata"])


def _quoted(words: list[str]) -> str:
    """Quote words so that the shells of Windows take them too, wherever that can be done."""

    def quote(word: str) -> str:
        if re.fullmatch(r"([A-Z]:[\w\\.-]*|[\w/.-]+)", word):
            return word
        return (
            f'"{word}"'
            if re.fullmatch(r"([A-Z]:[\w\\. -]*|[\w/. -]+)", word)
            else shlex.quote(word)
        )

    return " ".join(map(quote, words))
