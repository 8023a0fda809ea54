"""`audit`."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bugkata.commands import options
from bugkata.support.problem import Problem

if TYPE_CHECKING:
    from bugkata.audit.review import Review

_FORMATS = ["text", "json", "stryker", "markdown", "github", "lcov"]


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
        from bugkata.audit import data
        from bugkata.audit.review import Review
        from bugkata.support.terminal import Status

        try:
            _check_outputs(html, write_tests)
            with Status(time_left=True) as status:
                review = Review(pool, path, named, since, not mutmut_only, html, status.stage)
        except Problem as problem:
            if output_format == "json":
                options.print_json(data.error_data((path or Path()).as_posix(), str(problem)))
            raise

    messages = [review.accept()] if accept else []
    _print(review, output_format, everything)
    if write_tests:
        messages.append(review.write_tests(write_tests))
    if html:
        messages.append(review.write_page(html))
    failures = review.failures(fail_on_new, min_score)
    if messages or failures:
        click.echo("\n".join(["", *messages, *failures]), err=True)
    if review.report["interrupted"]:
        sys.exit(128 + signal.SIGINT)
    if failures:
        sys.exit(1)


def _check_outputs(html: Path | None, tests: Path | None) -> None:
    """Refuse a bad name before the long part of the work."""
    if html and (html.suffix == ".py" or html.is_dir()):
        raise Problem(f"--html cannot replace {html}. Give it a name like audit.html.")
    if tests and tests.exists():
        raise Problem(f"{tests} is already there and was left as it is. Name a new file.")
    if tests and tests.suffix != ".py":
        raise Problem(f"pytest would not run {tests}. Give it a name like tests/test_gaps.py.")


def _print(review: "Review", output_format: str, everything: bool) -> None:
    from bugkata.audit import branch, github, lcov, markdown, stryker, text

    report = review.report
    match output_format:
        case "text":
            click.echo(text.audit_text(report, everything))
        case "json":
            options.print_json(report)
        case "stryker":
            options.print_json(stryker.stryker_data(review.audit, review.plan))
        case "markdown":
            click.echo(markdown.audit_markdown(report).encode())
        case "github":
            root = review.audit.project.root
            lines = github.annotations(report, branch.repository_of(root) or root)
            click.echo("\n".join(lines).encode())
        case "lcov":
            click.echo("\n".join(lcov.trace_file(report, review.audit)))
