"""`start`, `hint`, `watch`, `history` and `play`."""

import os
import shlex
import sys
from pathlib import Path

import click

from bugkata.commands import options, wording
from bugkata.support.feedback import Feedback
from bugkata.support.problem import Problem


@click.command()
@click.argument("names", nargs=-1, metavar="KATA [DIR]")
@options.kata
@options.bugs
@click.option(
    "--deal", type=click.IntRange(1), metavar="N", help="Build fresh code with N known bugs."
)
@click.option("--seed", metavar="TEXT", help="The same seed deals the same bugs. [default: random]")
@click.option("--handout", is_flag=True, help="Leave out every way to the answers, for a class.")
def start(
    names: tuple[str, ...],
    kata_name: str | None,
    bugs: Path | None,
    deal: int | None,
    seed: str | None,
    handout: bool,
) -> None:
    """Make a workspace: code with bugs, its specification and a first test."""
    from bugkata.support.terminal import count, plain
    from bugkata.tutor import deal as dealing
    from bugkata.tutor import workspace

    names = (kata_name, *names) if kata_name else names
    if len(names) not in (1, 2):
        raise click.UsageError("Name a kata, as in: bugkata start mancala. Or run: bugkata next")
    if seed is not None and not deal:
        raise click.UsageError("--seed picks the bugs of a deal. Give --deal N too.")
    kata, tickets = options.load_kata(names[0], bugs), []
    folder = Path(names[1]) if names[1:] else workspace.free_folder(kata.name)
    if deal:
        seed = os.urandom(3).hex() if seed is None else seed
        tickets = list(map(dealing.ticket, dealing.choose(kata, deal, seed)))
        kata = dealing.dealt(kata, tickets)
    here = workspace.Workspace(folder, kata.name, bugs, tickets, kata.module if handout else "")
    note = workspace.create(here, kata)
    if handout:
        click.echo(f"{folder} is ready. Its code has {count(len(kata.inherited), 'bug')}.")
        click.echo("It holds no answers and no way to them. Give the folder to your learners.")
    else:
        click.echo(wording.welcome(kata, folder, note))
    if seed is not None:
        click.echo(
            f"\nTo deal the same bugs again: --deal {deal} --seed {plain(shlex.quote(seed))}"
        )


@click.command()
@options.kata
@options.bugs
@options.jobs
def hint(kata_name: str | None, bugs: Path | None, jobs: int | None) -> None:
    """Get help with the next step. Each hint gives away a little more."""
    from bugkata.isolate.pool import Pool
    from bugkata.results.model import ProgressEntry
    from bugkata.results.progress import hint_data, progress_data
    from bugkata.results.progress_text import ending_lines, goal_lines, hint_text, step_lines
    from bugkata.support import cache, files
    from bugkata.support.terminal import Status
    from bugkata.tutor import hints, record
    from bugkata.tutor.progress import assess_workspace

    def find() -> tuple[ProgressEntry, hints.Ladder | None]:
        with Pool(options.job_count(jobs)) as pool, Status() as status:
            progress = assess_workspace(here.folder, kata, pool, status.stage, for_medal=True)
        return progress_data(progress, Feedback.RULES), progress.advice.ladder

    here = options.workspace()
    kata = options.load_kata(kata_name, bugs, here)
    # A commit changes the advice on a red test, and moves the time of git's index.
    index = here.folder / ".git" / "index"
    committed = str(index.stat().st_mtime_ns) if index.is_file() else ""
    inputs = files.digest(repr(kata), here.digest(), committed)
    step, ladder = cache.remembered(
        f"next step in {here.folder}", inputs, tuple[ProgressEntry, hints.Ladder | None], find
    )
    if ending := step["ending"]:
        click.echo("\n".join(goal_lines(step)))
        if step["step"] == "done":
            click.echo("\n".join([*ending_lines(ending), "No hints are left."]))
            return
        click.echo("You may go on to the next kata: bugkata next\n")
    click.echo("\n".join(step_lines(step)))
    if ladder and ladder.hints:
        number = hints.take(ladder, here.folder / record.FILE)
        click.echo(f"\n{hint_text(hint_data(ladder, number))}")
        if number < len(ladder.hints):
            click.echo("\nFor more, ask again: bugkata hint")


@click.command()
@options.kata
@options.bugs
@click.option("--mutation/--no-mutation", default=False, help="Run the mutants too. [default: off]")
@options.feedback
@click.option("--html", type=options.PATH, metavar="FILE", help="Keep a page in this file current.")
@options.jobs
def watch(
    kata_name: str | None,
    bugs: Path | None,
    mutation: bool,
    feedback: str | None,
    html: Path | None,
    jobs: int | None,
) -> None:
    """Grade the workspace again whenever a file is saved.

    Press h for a hint, d for the details, and q to quit.
    """
    from bugkata.watch.watcher import Watcher

    options.require_page_name(html)
    here = options.workspace()
    kata, level = options.load_kata(kata_name, bugs, here), options.feedback_level(feedback, here)
    Watcher(here, kata, options.job_count(jobs), mutation, level, html).run()


@click.command()
@options.kata
@options.bugs
@options.output_format
@options.jobs
def history(kata_name: str | None, bugs: Path | None, output_format: str, jobs: int | None) -> None:
    """Grade each commit, and show whether each bug's test came before its fix."""
    from bugkata.isolate.pool import Pool
    from bugkata.results.history import history_data, history_text
    from bugkata.support.terminal import Status, some
    from bugkata.tutor.git import Git, GitFailed
    from bugkata.tutor.history import MOST_COMMITS, read

    here = options.workspace()
    kata, git, notes = options.load_kata(kata_name, bugs, here), Git(here.folder), []
    with Pool(options.job_count(jobs)) as pool, Status() as status:
        try:
            found = read(kata, git, pool, tick=status.stage("Grading the commits"))
            branches = git.unmerged()
        except GitFailed as failure:
            raise Problem(
                f"There is no history to read: {failure}. To begin one, run `git init`, "
                "`git add --all` and `git commit` in the workspace."
            ) from failure
    if branches:
        notes.append(f"Branches that are not merged are left out: {some(branches)}.")
    if found.is_cut_short:
        notes.append(f"Only the latest {MOST_COMMITS} commits are graded.")
    report = history_data(found, kata, notes)
    if output_format == "json":
        options.print_json(report)
    else:
        click.echo(history_text(report))


@click.command()
@click.argument("name", required=False, metavar="[KATA]")
@options.kata
@click.option("--buggy", is_flag=True, help="Play on the buggy code, to feel its bugs.")
def play(name: str | None, kata_name: str | None, buggy: bool) -> None:
    """Play a kata's game at the console. In a workspace it uses your own code."""
    from bugkata.calls.player import load, provide
    from bugkata.calls.scenarios import compiled
    from bugkata.kata.manifest import data_root
    from bugkata.support import files
    from bugkata.tutor import workspace

    here = workspace.find()
    kata = options.load_kata(name or kata_name, None, here)
    if not (kata.folder / "game.py").is_file():
        raise Problem(f"The kata {kata.name} has no game. Its author can add a game.py.")
    source = kata.buggy if buggy else kata.fixed
    if here and not buggy and here.main_module(kata).exists():
        source = files.read_text(here.main_module(kata))
        sys.path.append(str(here.folder))
    sys.path.insert(0, str(data_root()))
    provide(kata.given.items())
    try:
        module = load(kata.module, compiled(kata.module, source))
        if kata.class_name:
            getattr(module, kata.class_name)
    except Exception as error:
        raise Problem(f"{kata.module}.py cannot be used: {error}. Try: bugkata check") from error
    load("game", compiled("game", files.read_text(kata.folder / "game.py"))).main(module)
