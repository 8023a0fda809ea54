"""`audit`."""

import json
import signal
import sys
from pathlib import Path

import click

from bugkata.commands import options
from bugkata.support.problem import Problem

_FORMATS = ["text", "json", "stryker", "markdown", "github", "lcov"]
_FILE_FORMATS = [*_FORMATS, "html"]


@click.command()
@click.argument("path", type=options.PATH, required=False)
@click.argument("suite", required=False)
@click.option(
    "--tests", multiple=True, metavar="PATH", help="A test file, folder or id. It may be repeated."
)
@click.option(
    "--since",
    metavar="REF",
    help="Audit only what changed since this branch or commit, and undo each changed function.",
)
@click.option("--fail-on-new", is_flag=True, help="Exit with 1 if a gap has not been accepted.")
@click.option("--accept", is_flag=True, help="Write today's gaps to bugkata-accepted.toml.")
@click.option(
    "--write-tests",
    type=options.PATH,
    metavar="FILE",
    help="Write the offered tests to a new file.",
)
@click.option("--format", "output_format", type=click.Choice(_FORMATS), default="text")
@click.option(
    "--output",
    "outputs",
    multiple=True,
    metavar="FORMAT=FILE",
    help="Also write a format, or html, to a file. It may be repeated.",
)
@click.option("--html", type=options.PATH, metavar="FILE", help="Also write a page to this file.")
@click.option("--all", "everything", is_flag=True, help="List every survivor in the text.")
@click.option("--mutmut-only", is_flag=True, help="Make only the mutants that mutmut makes.")
@options.min_score
@options.jobs
def audit(
    path: Path | None,
    suite: str | None,
    tests: tuple[str, ...],
    since: str | None,
    fail_on_new: bool,
    accept: bool,
    write_tests: Path | None,
    output_format: str,
    outputs: tuple[str, ...],
    html: Path | None,
    everything: bool,
    mutmut_only: bool,
    min_score: float,
    jobs: int | None,
) -> None:
    """Find what your own tests run but do not check.

    PATH is a module or a folder. Without it, the whole project is audited.
    SUITE is one test file, folder or id. Without it or --tests, the tests are
    found as pytest would find them. Settings go in pyproject.toml, under
    [tool.bugkata].

    The tests run on small changes to a copy of your code, called mutants. A
    change to the logic that no test notices is a gap. Under bubblewrap a
    mutant can change no file outside that copy. Without it, only Python's own
    calls are stopped. The report says which held.
    """
    from bugkata.audit.verdicts import open_pool

    named = [suite, *tests] if suite else tests
    places = [path or Path(), *(Path(test.partition("::")[0]) for test in named)]
    with open_pool(options.job_count(jobs), places) as pool:
        from bugkata.audit.report import unaudited_report
        from bugkata.audit.review import Review
        from bugkata.results.formats import render
        from bugkata.support import files
        from bugkata.support.terminal import Status, plain

        formats: dict[Path, str] = {}
        try:
            formats = _formats_by_file(outputs, html)
            _check_test_file(write_tests)
            with Status(time_left=True) as status:
                review = Review(
                    pool, path, named, since, not mutmut_only, list(formats), status.stage
                )
        except Problem as problem:
            report = unaudited_report((path or Path()).as_posix(), str(problem))
            if output_format == "json":
                options.print_json(report)
            for file in [file for file, name in formats.items() if name == "json"]:
                files.write(file, json.dumps(report, indent=1))  # No earlier report may stay.
            raise

    messages = [review.accept()] if accept else []
    printed = render(review.result, output_format, everything)
    click.echo(printed if output_format == "text" else printed.encode())
    if write_tests:
        messages.append(review.write_tests(write_tests))
    for file, name in formats.items():
        files.write(file, click.unstyle(render(review.result, name, everything)) + "\n")
        what = "whole report" if name == "html" else f"report as {name}"
        messages.append(f"The {what} is in {plain(str(file))}")
    failures = review.failures(fail_on_new, min_score)
    if messages or failures:
        click.echo("\n".join(["", *messages, *failures]), err=True)
    if review.report["interrupted"]:
        sys.exit(128 + signal.SIGINT)
    if failures:
        sys.exit(1)


def _formats_by_file(outputs: tuple[str, ...], html: Path | None) -> dict[Path, str]:
    """Read each FORMAT=FILE, and refuse a bad one before the long part of the work."""
    formats: dict[Path, str] = {}
    for output in [*outputs, f"html={html}"] if html else outputs:
        name, _, given = output.partition("=")
        if name not in _FILE_FORMATS or not given:
            raise Problem(
                f"--output takes FORMAT=FILE, as in json=audit.json, and not '{output}'. "
                f"The formats are {', '.join(_FILE_FORMATS)}."
            )
        file = Path(given).expanduser()  # No shell expands a ~ that follows the sign.
        if file.suffix in (".py", ".toml") or file.is_dir():
            raise Problem(f"A report cannot replace {file}. Give it a name like audit.{name}.")
        if any(file.resolve() == other.resolve() for other in formats):
            raise Problem(f"{file} is named twice. Give each format a file of its own.")
        formats[file] = name
    return formats


def _check_test_file(tests: Path | None) -> None:
    if tests and tests.exists():
        raise Problem(f"{tests} is already there and was left as it is. Name a new file.")
    if tests and tests.suffix != ".py":
        raise Problem(f"pytest would not run {tests}. Give it a name like tests/test_gaps.py.")
