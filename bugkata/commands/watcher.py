"""`watch`: wait for a save or a key, grade again, and redraw the screen and the page."""

import contextlib
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import NamedTuple

import click
from click.termui import raw_terminal

from bugkata.grade.grading import Grade
from bugkata.isolate.journal import Attempt
from bugkata.isolate.pool import MachineProblem, Pool, Service, Ticker
from bugkata.kata.manifest import Kata
from bugkata.results.grade import grade_report
from bugkata.results.model import GradeReport
from bugkata.results.progress import hint_data
from bugkata.results.progress_text import (
    hint_text,
)
from bugkata.results.text import grade_text
from bugkata.results.watch import fitted, summary, tests_summary
from bugkata.suite.staging import stage
from bugkata.support import files
from bugkata.support.feedback import Feedback
from bugkata.support.problem import Problem
from bugkata.support.terminal import title, wrap
from bugkata.tutor import hints, record
from bugkata.tutor.assess import Assessor
from bugkata.tutor.progress import Progress, assess, assess_tests
from bugkata.tutor.workspace import Workspace

_KEYS = "h hint   d details   q quit"
_GRADING = "Grading..."
SAVE, QUIT = "save", "q"

_POLL_SECONDS = 0.04
_SETTLE_SECONDS = 0.015
# Reading a large folder may take up this share of a core.
_SHARE = 0.05


class _Graded(NamedTuple):
    report: GradeReport
    grade: Grade
    progress: Progress


class Watcher:
    def __init__(
        self,
        here: Workspace,
        kata: Kata,
        jobs: int,
        mutation: bool,
        level: Feedback,
        page: Path | None,
    ) -> None:
        self._here, self._kata, self._jobs = here, kata, jobs
        self._mutation, self._level, self._page = mutation, level, page
        self._events, self._assessor = Events(here), Assessor(kata, Pool(0), Pool(0))
        self._result: _Graded | None = None
        self._trouble = ""
        """Why the latest save could not be graded."""
        self._detailed = False

    def run(self) -> None:
        try:
            with contextlib.suppress(KeyboardInterrupt), self._events.listening():
                while not self._serve():
                    pass
        finally:
            self._write_page(live=False)
        click.echo()

    def _serve(self) -> bool:
        """Answer events with one set of warm processes. Tell whether the user has quit."""
        assessor, is_stale = self._assessor, self._events.stale.is_set
        try:
            with (
                CancellablePool(self._jobs, True, is_stale) as assessor.pool,
                CancellablePool(1, False, is_stale) as assessor.code_pool,
            ):
                for events in self._batches():
                    if QUIT in events:
                        return True
                    self._answer(events)
        except Cancelled:
            self._events.queue.put(SAVE)
        except MachineProblem as problem:
            self._trouble = str(problem)
            self._draw()
        return False

    def _batches(self) -> Iterator[list[str]]:
        """Wait for events. The waits are short, since on Windows nothing can interrupt one."""
        queue = self._events.queue
        while True:
            with contextlib.suppress(Empty):
                events = [queue.get(timeout=0.5)]
                self._events.stale.clear()
                yield events + [queue.get() for _ in range(queue.qsize())]

    def _answer(self, events: list[str]) -> None:
        if SAVE in events:
            self._grade()
            self._draw()
            self._write_page(live=True)
        for key in events:
            if key == "d":
                self._detailed = not self._detailed
                self._draw()
            elif key == "h":
                self._show(self._hint())

    def _grade(self) -> None:
        if self._events.has_keys:
            click.echo(f"\r{_GRADING}".ljust(len(self._footer()) + 1), nl=False)
        try:
            suite, main = stage(self._here.folder, self._kata), self._here.main_module(self._kata)
            if not self._detailed and (
                early := assess_tests(self._assessor, suite, main, self._level)
            ):
                self._show(self._fitted(tests_summary(early, self._level)), _GRADING)
            grade, progress = assess(self._assessor, suite, main, self._mutation, self._level)
        except MachineProblem:
            raise
        except (Problem, OSError) as problem:
            self._trouble = str(problem)
        else:
            assert progress
            self._result = _Graded(grade_report(grade, self._level, progress), grade, progress)
            self._trouble = ""

    def _hint(self) -> str:
        if self._trouble or not self._result:
            return self._summary()
        advice = self._result.progress.advice
        step = title(wrap(advice.text, "Next: "))
        if not (advice.ladder and advice.ladder.hints):
            return f"{self._summary()}\n\nThere is no further hint for this step."
        try:
            number = hints.take(advice.ladder, self._here.folder / record.FILE)
        except Problem as problem:
            return wrap(str(problem))
        return f"{step}\n\n{hint_text(hint_data(advice.ladder, number))}"

    def _summary(self) -> str:
        parts = [summary(self._result.report)] if self._result else []
        if self._trouble:  # The last grade's figures stay, but its next step is out of date.
            trouble = click.style(wrap(self._trouble, "Not graded: ", "  "), "yellow")
            parts = [*(part.partition("\n\n")[0] for part in parts), trouble]
        return "\n\n".join(parts)

    def _draw(self) -> None:
        if self._detailed and self._result and not self._trouble:
            self._show(grade_text(self._result.report))
        else:
            self._show(self._fitted(self._summary()))

    def _fitted(self, text: str) -> str:
        rows = shutil.get_terminal_size().lines - 2
        return fitted(text, rows) if self._events.has_keys else text

    def _show(self, text: str, footer: str = "") -> None:
        """While keys are read, a terminal needs to be told to return to the left edge."""
        has_keys, text = self._events.has_keys, f"{text}\n\n{footer or self._footer()}"
        click.clear()
        click.echo(text.replace("\n", "\r\n") if has_keys else text, nl=not has_keys)

    def _footer(self) -> str:
        keys = _KEYS.replace("details", "summary") if self._detailed else _KEYS
        return f"Watching for changes. {f'  {keys}' if self._events.has_keys else 'Ctrl-C stops.'}"

    def _write_page(self, live: bool) -> None:
        if self._page and self._result:
            from bugkata.results.page import grade_page

            name = self._here.folder.name
            files.write(self._page, grade_page(name, *self._result, live, self._trouble))


class Cancelled(BaseException):
    """The run under way is of no more use. No `except Exception` may swallow this."""


class Events:
    def __init__(self, here: Workspace) -> None:
        self._here = here
        self.queue: SimpleQueue[str] = SimpleQueue()
        """Holds SAVE, or the key that was pressed."""
        self.stale = Event()
        """Is set by a save, and by the key that quits."""
        self.has_keys = sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        """Put the terminal back at the end, even if the thread is still waiting for a key."""
        with raw_terminal() if self.has_keys else contextlib.nullcontext():
            Thread(target=self._poll, daemon=True).start()
            if self.has_keys:
                Thread(target=self._read_keys, daemon=True).start()
            yield

    def _poll(self) -> None:
        """Post a save once the files have changed, and two readings in a row agree."""
        seen = previous = ""
        while True:
            started = time.thread_time()
            try:
                current = self._here.digest()
            except (OSError, Problem):  # An editor is swapping a file.
                current = "unreadable"
            if current == previous != seen:
                seen = current
                self._post(SAVE)
            rest = max(_POLL_SECONDS, (time.thread_time() - started) / _SHARE)
            time.sleep(min(rest, 2) if current == seen else _SETTLE_SECONDS)
            previous = current

    def _read_keys(self) -> None:
        with contextlib.suppress(KeyboardInterrupt, EOFError, OSError):
            while (keys := click.getchar().lower()) and QUIT not in keys and "\x03" not in keys:
                for key in keys if keys.isalpha() else ():
                    self.queue.put(key)
        self._post(QUIT)

    def _post(self, event: str) -> None:
        self.stale.set()
        self.queue.put(event)


class CancellablePool(Pool):
    """A pool that raises Cancelled as soon as its work is stale. It must then be closed."""

    def __init__(self, jobs: int, warm: bool, is_stale: Callable[[], bool]) -> None:
        super().__init__(jobs, warm)
        self._is_stale = is_stale

    def serve(
        self, service: Service, arguments: Sequence[object], tick: Ticker | None = None
    ) -> list[Attempt]:
        def tick_or_cancel(done: int, total: int) -> None:
            if self._is_stale():
                raise Cancelled
            if tick:
                tick(done, total)

        return super().serve(service, arguments, tick_or_cancel)
