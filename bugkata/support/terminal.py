"""Writing to a terminal: users' text stays text, and progress stays out of the results."""

import re
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Mapping
from typing import Self

from click import style

_SHOWN = 3
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Spell out control characters, so that none can move the cursor or recolour the screen."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def width() -> int:
    return min(max(shutil.get_terminal_size((100, 24)).columns, 60), 110)


def clip(text: str, used: int = 0) -> str:
    """Fit a line into what is left of the screen's width."""
    text, room = plain(text).expandtabs(4), width() - used
    return text if len(text) <= room else f"{text[: room - 3]}..."


def tally(names: Mapping[str, int], first: str) -> str:
    """List names after a prefix, each with its number if that is more than 1."""
    listed = ", ".join(name if n == 1 else f"{name}\xa0({n})" for name, n in names.items())
    return wrap(listed, first).replace("\xa0", " ") if listed else first.rstrip()


def wrap(text: str, first: str = "", rest: str | None = None) -> str:
    """Fit each line of a text to the screen, after a prefix."""
    rest = " " * len(first) if rest is None else rest
    return "\n".join(
        textwrap.fill(
            line,
            width(),
            initial_indent=rest if number else first,
            subsequent_indent=rest,
            break_on_hyphens=False,
            break_long_words=False,
        )
        for number, line in enumerate(plain(text).split("\n"))
    )


def bar(share: float, cells: int = 20) -> str:
    filled = int(share * cells)
    return "[" + "#" * filled + "." * (cells - filled) + "]"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def code(text: str) -> str:
    return textwrap.indent(plain(text).rstrip(), "    ")


def title(text: str) -> str:
    return style(text, bold=True)


def some(names: list[str]) -> str:
    more = f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
    return ", ".join(names[:_SHOWN]) + more


class Status:
    """One line of progress on standard error: redrawn on a terminal, sparse in a log."""

    def __init__(self, time_left: bool = False) -> None:
        self._live = sys.stderr.isatty()
        self._time_left = time_left

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._show("")

    def stage(self, title: str) -> Callable[[int, int], None]:
        started = shown = time.monotonic()
        self._show(f"{title}...")

        def report(done: int, total: int) -> None:
            nonlocal shown
            now = time.monotonic()
            if now - shown < (0.08 if self._live else 10):
                return
            shown, line = now, f"{title} {bar(done / total)} {done}/{total}"
            if self._time_left and done:
                minutes, seconds = divmod(round((now - started) * (total - done) / done), 60)
                line += f", {minutes}:{seconds:02} left"
            self._show(line)

        return report

    def _show(self, line: str) -> None:
        sys.stderr.write(f"\r{line}\x1b[K" if self._live else f"{line}\n")
        sys.stderr.flush()


def percent(part: float, whole: float) -> float:
    """Round to one decimal, but never up to 100."""
    return min(round(100 * part / whole, 1), 99.9) if part < whole else 100.0
