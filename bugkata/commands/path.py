"""`list` and `next`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bugkata.commands import options, wording
from bugkata.support.feedback import Feedback

if TYPE_CHECKING:
    from bugkata.tutor.workspace import Workspace


@click.command("list")
@options.kata
@options.bugs
@options.output_format
def list_katas(kata_name: str | None, bugs: Path | None, output_format: str) -> None:
    """Show the path of katas, and which of them you have done.

    Your workspaces are looked for in this folder, or beside the one that you are in.
    """
    from bugkata.results.path import path_data, path_text
    from bugkata.support.terminal import count, wrap
    from bugkata.tutor import path

    katas = path.katas(path.home())
    footer = "To go on: bugkata next\nTo pick one yourself: bugkata start KATA"
    if kata_name or bugs:
        kata = options.load_kata(kata_name, bugs)
        own = path.PathKata(kata.name, kata.title, kata.teaches, kata.minutes)
        katas = [next((entry for entry in katas if entry.name == kata.name), own)]
        lines, bugs_in_it = len(kata.buggy.splitlines()), len(kata.inherited)
        footer = (
            f"Its difficulty is {kata.difficulty}. It has {count(len(kata.rules), 'rule')} and "
            f"{count(len(kata.bugs), 'known bug')}. The learner's code has "
            f"{count(lines, 'line')} and {count(bugs_in_it, 'bug')}."
        )
    if output_format == "json":
        options.print_json(path_data(katas))
    else:
        click.echo(f"{path_text(path_data(katas))}\n\n{wrap(footer)}")


@click.command("next")
@options.jobs
def next_kata(jobs: int | None) -> None:
    """Start the next kata of the path, in a new folder."""
    from bugkata.kata import manifest
    from bugkata.support.terminal import some
    from bugkata.tutor import path, workspace

    here = workspace.find()
    if here and not here.handout and (goal := _unmet_goal(here, jobs)):
        click.echo(f"This kata is not finished yet. {goal}")
        click.echo(f"\nTo go on with it: {wording.command_name()} watch")
        click.echo(f"To pick another:  {wording.command_name()} list")
        return
    home = path.home()
    katas = path.katas(home)
    entry = path.upcoming(katas)
    if not entry:
        if left := [kata.name for kata in katas if not kata.done]:
            click.echo("You have finished the last kata of the path. Well done!")
            click.echo(f"Not done yet: {some(left)}. To take one: bugkata start {left[0]}")
        else:
            click.echo("You have finished every kata of the path. Well done!")
        click.echo("\nFor fresh bugs:        bugkata start mancala --deal 3")
        click.echo("To try your own tests: bugkata audit MODULE.py")
        return
    begun = workspace.at(entry.workspace) if entry.workspace else None
    if begun:
        click.echo(f"You have begun {entry.name}, and not finished it yet.")
        click.echo(wording.how_to_go_on(Path(os.path.relpath(begun.folder))))
        return
    kata = manifest.load(entry.name)
    folder = Path(os.path.relpath(workspace.free_folder(entry.name, home)))
    note = workspace.create(workspace.Workspace(folder, kata.name, None), kata)
    click.echo(wording.welcome(kata, folder, note))


def _unmet_goal(here: "Workspace", jobs: int | None) -> str | None:
    """Say how far a workspace is from its finish line, or give None if it has reached it."""
    from bugkata.engine.baseline import Ungradable
    from bugkata.isolate.pool import Pool
    from bugkata.results.progress import progress_data
    from bugkata.support.terminal import Status
    from bugkata.tutor import record
    from bugkata.tutor.progress import assess_workspace

    if record.read(here.folder / record.FILE).finished:
        return None
    kata = here.load_kata(None, None)
    with Pool(options.job_count(jobs)) as pool, Status() as status:
        try:
            progress = assess_workspace(here.folder, kata, pool, status.stage)
        except Ungradable:
            return "None of its tests can be run."
    goal = progress_data(progress, Feedback.RULES)["goal"]
    return None if progress.ending else f"{goal['text']}."
