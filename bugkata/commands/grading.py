"""`grade` and `check`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bugkata.commands import options
from bugkata.support.feedback import Feedback
from bugkata.support.problem import Problem

if TYPE_CHECKING:
    from bugkata.grade.grading import Grade
    from bugkata.isolate.pool import Pool
    from bugkata.kata.manifest import Kata
    from bugkata.suite.staging import Suite
    from bugkata.tutor.progress import Progress

_BUILT_IN_SUITE = (
    "Grading the built-in suite of {0}, since this is no workspace and you named no tests.\n"
    "To write your own: bugkata start {0}\n"
)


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
        from bugkata.results import text
        from bugkata.results.grade import grade_report, ungraded_report
        from bugkata.tutor import workspace

        name, is_text = kata_name or manifest.DEFAULT, output_format == "text"
        try:
            options.require_page_name(html)
            here = workspace.find(suite)
            chosen = options.load_kata(kata_name, bugs, here)
            name, path = chosen.name, suite or (here.folder if here else chosen.suite)
            if not (suite or here):
                click.echo(_BUILT_IN_SUITE.format(name), err=not is_text)
            chosen, staged = _stage_with_its_kata(
                path, chosen, free=not (kata_name or here or bugs)
            )
            name, level = chosen.name, options.feedback_level(feedback, here)
            own = here and path.resolve().is_relative_to(here.folder)
            main = here.main_module(chosen) if here and own else None
            result, progress = _assess(pool, chosen, staged, main, mutation, level)
        except Problem as problem:
            if not is_text:
                options.print_json(ungraded_report(name, str(problem)))
            raise
    report = grade_report(result, level, progress)
    if any(notice.kind == "never-imports" for notice in result.warnings):
        click.echo(f"{_not_for_this_kata(chosen)}\n", err=not is_text)
    if is_text:
        click.echo(text.grade_text(report))
    else:
        options.print_json(report)
    if html:
        from bugkata.results.page import grade_page
        from bugkata.support import files

        files.write(html, grade_page(path.resolve().name, report, result, progress))
        click.echo(f"\nThe whole report is in {html}", err=True)
    if report["score"] < min_score:
        click.echo(f"The score {report['score']:g} is below --min-score {min_score:g}.", err=True)
        sys.exit(1)


def _assess(
    pool: "Pool", kata: "Kata", suite: "Suite", main: Path | None, mutation: bool, level: Feedback
) -> "tuple[Grade, Progress | None]":
    from bugkata.engine.baseline import Ungradable
    from bugkata.isolate.pool import Pool
    from bugkata.support.terminal import Status
    from bugkata.tutor.assess import Assessor
    from bugkata.tutor.progress import assess

    with Pool(1 if main else 0, warm=False) as code_pool, Status() as status:
        try:
            assessor = Assessor(kata, pool, code_pool, status.stage)
            return assess(assessor, suite, main, mutation, level)
        except Ungradable as problem:
            if main or kata.module in suite.mentions or not suite.mentions:
                raise
            raise Problem(f"{_not_for_this_kata(kata)}\n{problem}") from problem


def _not_for_this_kata(kata: "Kata") -> str:
    return (
        f"This suite never imports {kata.module}, so it cannot catch the bugs of the kata "
        f"{kata.name}.\nTo judge the tests of your own code, run: bugkata audit MODULE.py"
    )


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
@click.argument("main", type=options.PATH, required=False, metavar="[FILE|FOLDER]")
@options.kata
@options.bugs
@options.feedback
@options.output_format
def check(
    main: Path | None,
    kata_name: str | None,
    bugs: Path | None,
    feedback: str | None,
    output_format: str,
) -> None:
    """Say whether your code is correct, and if not, which rules it breaks.

    Name the module's file, or the folder that holds it. Without either, the
    workspace's code is checked.
    """
    from bugkata.grade import check
    from bugkata.results.check import check_report, check_text
    from bugkata.tutor import workspace

    here = workspace.find(main)
    if main and not (kata_name or here):
        kata_name = _kata_named_like(main)
    chosen = options.load_kata(kata_name, bugs, here)
    main = main or (here.folder if here else Path())
    if main.is_dir():
        main = main / chosen.file_names[0]
    elif main.is_file() and main.name in chosen.file_names:
        main = main.with_name(chosen.file_names[0])
    result = check.check(chosen, main)
    report = check_report(result, chosen, options.feedback_level(feedback, here))
    if output_format == "json":
        options.print_json(report)
    else:
        click.echo(check_text(report, chosen))
    sys.exit(0 if result.correct else 1)


def _kata_named_like(path: Path) -> str | None:
    """Find the built-in kata whose module is a file, or is the only one in a folder."""
    from bugkata.kata import manifest

    stems = [file.stem for file in path.glob("*.py")] if path.is_dir() else [path.stem]
    names = [name for name, folder in manifest.built_in().items() if folder.name in stems]
    return names[0] if len(names) == 1 else None
