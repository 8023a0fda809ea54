"""`grade` and `check`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bugkata.commands import options
from bugkata.support.problem import Problem

if TYPE_CHECKING:
    from bugkata.kata.manifest import Kata
    from bugkata.suite.staging import Suite


@click.command()
@click.argument("suite", type=options.PATH, required=False)
@options.kata
@options.bugs
@options.mutation
@options.min_score
@options.feedback
@options.output_format
@click.option("--html", type=options.PATH, metavar="FILE", help="Also write a page to this file.")
@options.jobs
def grade(
    suite: Path | None,
    kata_name: str | None,
    bugs: Path | None,
    mutation: bool,
    min_score: float,
    feedback: str | None,
    output_format: str,
    html: Path | None,
    jobs: int | None,
) -> None:
    """Score a test suite by the known bugs that it catches.

    SUITE is a file or a folder. Without it, the workspace's tests are graded,
    or outside a workspace the kata's own suite.
    """
    from bugkata.isolate.pool import Pool

    with Pool(options.job_count(jobs)) as pool:
        from bugkata.kata import manifest
        from bugkata.learn import assess, workspace
        from bugkata.report import data, text

        name = kata_name or manifest.DEFAULT
        try:
            if html and html.suffix == ".py":
                raise Problem(
                    f"--html would overwrite {html}. Give the page a name like grade.html."
                )
            here = workspace.find()
            chosen = options.load_kata(kata_name, bugs, here)
            name, path = chosen.name, suite or (here.folder if here else chosen.suite)
            chosen, staged = _stage_with_its_kata(
                path, chosen, free=not (kata_name or here or bugs)
            )
            name = chosen.name
            own = here and path.resolve().is_relative_to(here.folder)
            board = here.board(chosen) if here and own else None
            result, progress = assess.grade_workspace(pool, chosen, staged, mutation, board)
        except Problem as problem:
            if output_format == "json":
                options.print_json(data.error_data(name, str(problem)))
            raise
    level = options.feedback_level(feedback, here)
    report = data.grade_data(result, level, progress)
    if output_format == "json":
        options.print_json(report)
    else:
        click.echo(text.grade_text(report))
    if html:
        from bugkata.report.html import grade_page
        from bugkata.support import files

        title = path.resolve().name
        files.write(html, grade_page(title, report, data.source_data(result, level)))
        click.echo(f"\nThe whole report is in {html}", err=True)
    if report["score"] < min_score:
        click.echo(f"The score {report['score']:g} is below --min-score {min_score:g}.", err=True)
        sys.exit(1)


def _stage_with_its_kata(path: Path, chosen: "Kata", free: bool) -> "tuple[Kata, Suite]":
    """Stage a suite. Switch to the kata that it imports, unless the user chose one."""
    from bugkata.kata import manifest
    from bugkata.suite.staging import stage

    suite = stage(path, chosen)
    others = [name for name, folder in manifest.built_in().items() if folder.name in suite.mentions]
    if chosen.module in suite.mentions or not others:
        return chosen, suite
    if not free:
        raise Problem(f"The suite is for {others[0]}, not {chosen.name}. Give --kata {others[0]}.")
    chosen = manifest.load(others[0])
    return chosen, stage(path, chosen)


@click.command()
@click.argument("board", type=options.PATH, required=False)
@options.kata
@options.bugs
@options.feedback
@options.output_format
def check(
    board: Path | None,
    kata_name: str | None,
    bugs: Path | None,
    feedback: str | None,
    output_format: str,
) -> None:
    """Judge a board: which inherited defects remain, and what else is wrong.

    BOARD is the module's file. Without it, the workspace's is checked.
    """
    from bugkata.grade import check
    from bugkata.kata import manifest
    from bugkata.learn import workspace
    from bugkata.report.checking import check_data, check_text

    here = workspace.find()
    if board and not kata_name and not here and board.stem.replace("_", "-") in manifest.built_in():
        kata_name = board.stem
    chosen = options.load_kata(kata_name, bugs, here)
    if board is None or board.is_dir():
        board = (board or (here.folder if here else Path())) / f"{chosen.module}.py"
    result = check.check(chosen, board)
    report = check_data(result, chosen, options.feedback_level(feedback, here))
    if output_format == "json":
        options.print_json(report)
    else:
        click.echo(check_text(report))
    sys.exit(0 if result.correct else 1)
