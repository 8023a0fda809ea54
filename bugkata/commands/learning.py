"""`start`, `hint`, `watch` and `play`."""

import contextlib
import shlex
import shutil
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bugkata.commands import options
from bugkata.support.problem import Problem

if TYPE_CHECKING:
    from bugkata.learn.workspace import Workspace

_POLL_SECONDS = 0.3


def command_name() -> str:
    """Give the words that run this bugkata from any folder."""
    script = Path(sys.executable).with_name("bugkata")
    if shutil.which("bugkata"):
        return "bugkata"
    return shlex.join([str(script)] if script.exists() else [sys.executable, "-m", "bugkata"])


def _workspace() -> "Workspace":
    from bugkata.learn import workspace

    if here := workspace.find():
        return here
    raise Problem("This is not a workspace. Go into one, or make one: bugkata start mancala DIR")


@click.command()
@click.argument("names", nargs=-1, metavar="KATA DIR")
@options.kata
@options.bugs
def start(names: tuple[str, ...], kata_name: str | None, bugs: Path | None) -> None:
    """Make a workspace: the buggy module, its specification and a skeleton suite."""
    from bugkata.learn import workspace

    names = (kata_name, *names) if kata_name else names
    if len(names) != 2:
        raise click.UsageError("Name a kata and a new folder, as in: bugkata start mancala my-kata")
    kata, folder = options.load_kata(names[0], bugs), Path(names[1])
    note = workspace.create(folder, kata, bugs)
    click.echo(f"{folder} is ready. {kata.module}.py hides {len(kata.inherited)} defects.")
    click.echo(f"Read SPEC.md, then expose them one by one in test_{kata.module}.py.")
    if note:
        click.echo(note)
    click.echo(f"\nNext:\n  cd {shlex.quote(str(folder))}\n  {command_name()} watch")


@click.command()
@options.kata
@options.bugs
@options.jobs
def hint(kata_name: str | None, bugs: Path | None, jobs: int | None) -> None:
    """Get a hint for the next open bug. Each one gives away a little more."""
    from bugkata.isolate.pool import Pool
    from bugkata.learn import assess, hints, workspace
    from bugkata.suite.staging import stage
    from bugkata.support import cache, files

    def find_open() -> list[hints.Ladder]:
        with Pool(options.job_count(jobs)) as pool:
            suite = stage(here.folder, kata)
            for mutation in (False, True):
                _, progress = assess.grade_workspace(pool, kata, suite, mutation, here.board(kata))
                assert progress
                ladders = list(hints.ladders(progress))
                if any(ladder.blocks for ladder in ladders):
                    break
        return ladders

    here = _workspace()
    kata = options.load_kata(kata_name, bugs, here)
    inputs = files.digest(repr(kata), here.digest())
    found = cache.remembered(f"hints for {here.folder}", inputs, list[hints.Ladder], find_open)
    click.echo(hints.next_hint(found, here.folder / workspace.HINTS))


@click.command()
@options.kata
@options.bugs
@click.option("--mutation/--no-mutation", default=False, help="Run the mutants too. [default: off]")
@options.feedback
@options.jobs
def watch(
    kata_name: str | None, bugs: Path | None, mutation: bool, feedback: str | None, jobs: int | None
) -> None:
    """Grade the workspace again whenever a file is saved. Ctrl-C stops it."""
    from bugkata.isolate.pool import Pool
    from bugkata.learn import assess
    from bugkata.report import data, text
    from bugkata.suite.staging import stage
    from bugkata.support import terminal

    here = _workspace()
    kata, level = options.load_kata(kata_name, bugs, here), options.feedback_level(feedback, here)
    last_grade, seen = "", ""
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            # The hosts warm up while the learner types.
            with Pool(options.job_count(jobs)) as pool:
                seen = _next_change(here, seen)
                try:
                    suite = stage(here.folder, kata)
                    result, progress = assess.grade_workspace(
                        pool, kata, suite, mutation, here.board(kata)
                    )
                    screen = last_grade = text.grade_text(data.grade_data(result, level, progress))
                except (Problem, OSError) as problem:
                    trouble = click.style(terminal.wrap(f"Not graded: {problem}"), "yellow")
                    screen = f"{last_grade}\n\n{trouble}".lstrip()
            click.clear()
            click.echo(f"{screen}\n\nWatching for changes. Ctrl-C stops.")


def _next_change(here: "Workspace", seen: str) -> str:
    """Wait until the files differ and have settled. Polling their bytes needs no file events."""

    def look() -> str:
        try:
            return here.digest()
        except (OSError, Problem):  # An editor is swapping a file.
            return "unreadable"

    previous = look()
    while True:
        time.sleep(_POLL_SECONDS if previous == seen else _POLL_SECONDS / 6)
        if (current := look()) == previous != seen:
            return current
        previous = current


@click.command()
@click.argument("name", required=False, metavar="[KATA]")
@options.kata
@click.option("--buggy", is_flag=True, help="Play on the buggy board, to feel its bugs.")
def play(name: str | None, kata_name: str | None, buggy: bool) -> None:
    """Play a kata's game at the console. In a workspace it uses your own board."""
    from bugkata.calls.player import load
    from bugkata.calls.scenarios import compiled
    from bugkata.kata.manifest import data_root
    from bugkata.learn import workspace
    from bugkata.support import files

    here = workspace.find()
    kata = options.load_kata(name or kata_name, None, here)
    if not (kata.folder / "game.py").is_file():
        raise Problem(f"The kata {kata.name} has no game. Its author can add a game.py.")
    source = kata.buggy if buggy else kata.fixed
    if here and not buggy and here.board(kata).exists():
        source = files.read_text(here.board(kata))
        sys.path.append(str(here.folder))
    sys.path.insert(0, str(data_root()))
    try:
        module = load(kata.module, compiled(kata.module, source))
        getattr(module, kata.class_name)
    except Exception as error:
        raise Problem(f"{kata.module}.py cannot be used: {error}. Try: bugkata check") from error
    load("game", compiled("game", files.read_text(kata.folder / "game.py"))).main(module)
