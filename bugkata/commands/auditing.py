"""`audit`."""

import sys
from pathlib import Path

import click

from bugkata.commands import options
from bugkata.support.problem import Problem


@click.command()
@click.argument("module", type=options.PATH, metavar="MODULE.py")
@click.argument("suite", type=options.PATH, required=False)
@click.option(
    "--format", "output_format", type=click.Choice(["text", "json", "stryker"]), default="text"
)
@click.option("--html", type=options.PATH, metavar="FILE", help="Also write a page to this file.")
@click.option("--mutmut-only", is_flag=True, help="Make only the mutants that mutmut makes.")
@options.min_score
@options.jobs
def audit(
    module: Path,
    suite: Path | None,
    output_format: str,
    html: Path | None,
    mutmut_only: bool,
    min_score: float,
    jobs: int | None,
) -> None:
    """Find what your own tests run but do not check.

    MODULE.py is any module of yours. SUITE is a file or a folder of tests.
    Without it, they are found as pytest would find them. Your files are not
    changed. The score is the share of mutants that the tests kill.
    """
    from bugkata.isolate.pool import Pool

    with Pool(options.job_count(jobs), at_home=True) as pool:
        from bugkata.audit import auditing, data, stryker, text
        from bugkata.suite import project
        from bugkata.support.terminal import Status

        try:
            if html and (html.suffix == ".py" or html.is_dir()):
                raise Problem(f"--html cannot replace {html}. Give it a name like audit.html.")
            staged = project.stage(module, suite)
            with Status() as status:
                result = auditing.audit(pool, staged, not mutmut_only, status.stage)
        except Problem as problem:
            if output_format == "json":
                options.print_json(data.error_data(module.as_posix(), str(problem)))
            raise
    report = data.audit_data(result)
    if output_format == "text":
        click.echo(text.audit_text(report))
    else:
        options.print_json(report if output_format == "json" else stryker.stryker_data(result))
    if html:
        from bugkata.report.data import source_lines
        from bugkata.report.html import render
        from bugkata.support import files

        source = source_lines(staged.source, result.coverage, result.states)
        page = render(
            "audit.html", title=staged.path, report=report, source=source, origins=data.ORIGINS
        )
        files.write(html, page)
        click.echo(f"\nThe whole report is in {html}", err=True)
    if report["mutation"] and (score := report["mutation"]["score"]) < min_score:
        click.echo(f"The mutation score {score:g} is below --min-score {min_score:g}.", err=True)
        sys.exit(1)
