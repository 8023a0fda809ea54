"""Wait for a save or a key, grade again, and redraw the screen and the page."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path
from queue import Empty
from typing import NamedTuple

import click

from bugkata.grade.grading import Grade
from bugkata.isolate.pool import MachineProblem, Pool
from bugkata.kata.manifest import Kata
from bugkata.results.grade import grade_report
from bugkata.results.model import GradeReport
from bugkata.results.progress import hint_data
from bugkata.results.progress_text import hint_text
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
from bugkata.watch.events import QUIT, SAVE, CancellablePool, Cancelled, Events

_KEYS = "h hint   d details   q quit"
_GRADING = "Grading..."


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
