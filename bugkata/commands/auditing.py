"""`audit`."""

import json
import re
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bugkata.commands import options
from bugkata.support.problem import Problem

if TYPE_CHECKING:
    from bugkata.results.model import AuditResult

_FORMATS = ["text", "json", "stryker", "markdown", "github", "lcov"]
_FILE_FORMATS = [*_FORMATS, "html"]


@click.command()
@click.argument("place", metavar="[PATH[::FUNCTION]]", required=False)
@click.argument("suite", required=False)
@click.option(
    "--tests", multiple=True, metavar="PATH", help="A test file, folder or id. It may be repeated."
)
@click.option(
    "--since",
    metavar="REF",
    help="Audit only what changed since this branch or commit, and undo each change.",
)
@click.option(
    "--mutant",
    "mutants",
    multiple=True,
    metavar="FILE::ID",
    help="Try only this mutant. It may be repeated.",
)
@click.option(
    "--bug",
    "bugs",
    type=options.PATH,
    multiple=True,
    metavar="PATCH|DIR",
    help="Try known bugs, given as patches, in the place of mutants. It may be repeated.",
)
@click.option("--shard", metavar="K/N", help="Try only the Kth of N shares of the mutants.")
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
@click.option(
    "--allow",
    type=click.Choice(["network", "processes"]),
    multiple=True,
    help="Let the tests, and so the mutants, reach outside servers or start unconfined processes.",
)
@click.option("--no-cache", is_flag=True, help="Reuse no earlier verdict, and keep none.")
@options.min_score
@options.jobs
def audit(
    place: str | None,
    suite: str | None,
    tests: tuple[str, ...],
    since: str | None,
    mutants: tuple[str, ...],
    bugs: tuple[Path, ...],
    shard: str | None,
    fail_on_new: bool,
    accept: bool,
    write_tests: Path | None,
    output_format: str,
    outputs: tuple[str, ...],
    html: Path | None,
    everything: bool,
    mutmut_only: bool,
    allow: tuple[str, ...],
    no_cache: bool,
    min_score: float,
    jobs: int | None,
) -> None:
    """Find what your own tests run but do not check.

    PATH is a module or a folder, or one function, as in shop.py::postage.
    Without it, the whole project is audited.

    SUITE is one test file, folder or id. Without it or --tests, the tests are
    found as pytest would find them. Settings go in pyproject.toml, under
    [tool.bugkata].

    The tests run on small changes to a copy of your code, called mutants. A
    change to the logic that no test notices is a gap. A mutant may change no
    file outside that copy, and reach no server but the tests' own. If the
    tests need more, the audit stops and names the --allow that permits it.
    """
    name, _, function = (place or "").partition("::")
    named = [suite, *tests] if suite else tests
    places = [Path(text.partition("::")[0]) for text in [name, *named, *mutants]]
    again = _as_options(tests=named, since=[since] if since else [], bug=bugs, allow=allow)
    formats: dict[Path, str] = {}
    try:
        formats = _formats_by_file(outputs, html)
        _check_test_file(write_tests)
        if bugs and (since is not None or function):
            raise Problem("--bug tries each patch whole. Leave out --since and ::FUNCTION.")
        from bugkata.audit import settings
        from bugkata.audit.confinement import open_pool

        first = name or next(iter(mutants), "").partition("::")[0]
        allow += tuple(settings.find(Path(first)).allow)
        with open_pool(options.job_count(jobs), places, allow) as pool:
            from bugkata.audit.review import Request, Review
            from bugkata.support.terminal import Status

            request = Request(
                path=Path(name) if name else None,
                function=function.replace("::", "."),
                mutants=list(map(_read_mutant, mutants)),
                bugs=bugs,
                tests=named,
                since=since,
                shard=_read_shard(shard),
                extra=not mutmut_only,
                is_gate=fail_on_new,
                written=list(formats),
                allow=allow,
                uses_cache=not no_cache,
            )
            try:
                with Status(time_left=True) as status:
                    review = Review(pool, request, status.stage)
            finally:
                _finish_undisturbed()
    except KeyboardInterrupt:
        _finish_undisturbed()
        from bugkata.audit.report import early_interruption

        _show(early_interruption(Path(name).as_posix()), output_format, formats, everything)
        sys.exit(128 + signal.SIGINT)
    except Problem as problem:
        _show_refusal(Path(name).as_posix(), problem, output_format, formats)
        raise

    messages = [review.accept()] if accept else []
    messages += _show(review.result._replace(options=again), output_format, formats, everything)
    if write_tests:
        messages.append(review.write_tests(write_tests))
    failures = review.failures(fail_on_new, min_score)
    if messages or failures:
        click.echo("\n".join(["", *messages, *failures]), err=True)
    if review.report["interrupted"]:
        sys.exit(128 + signal.SIGINT)
    if refused := review.report["refused"]:
        raise Problem("\n".join(patch["reason"] for patch in refused))
    if failures:
        sys.exit(1)


def _as_options(**values: Sequence[object]) -> tuple[str, ...]:
    pairs = [(f"--{name}", str(value)) for name in values for value in values[name]]
    return tuple(word for pair in pairs for word in pair)


def _finish_undisturbed() -> None:
    """All that is left is to clear up and to report, which Ctrl-C must not cut short."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _show(
    result: "AuditResult", output_format: str, formats: dict[Path, str], everything: bool
) -> list[str]:
    """Print the report and write its files. Give a sentence for each file."""
    from bugkata.results.formats import render
    from bugkata.support import files
    from bugkata.support.terminal import plain

    printed = render(result, output_format, everything)
    click.echo(printed if output_format == "text" else printed.encode())
    messages = []
    for file, name in formats.items():
        files.write(file, click.unstyle(render(result, name, everything)) + "\n")
        what = "whole report" if name == "html" else f"report as {name}"
        messages.append(f"The {what} is in {plain(str(file))}")
    return messages


def _show_refusal(
    module: str, problem: Problem, output_format: str, formats: dict[Path, str]
) -> None:
    from bugkata.audit.report import unaudited_report
    from bugkata.support import files

    report = unaudited_report(module, str(problem))
    if output_format == "json":
        options.print_json(report)
    for file in [file for file, name in formats.items() if name == "json"]:
        files.write(file, json.dumps(report, indent=1))  # No earlier report may stay.


def _read_mutant(text: str) -> tuple[Path, str]:
    file, _, name = text.partition("::")
    if not (file.endswith(".py") and name):
        raise Problem(
            f"--mutant takes FILE::ID, as in shop.py::x_postage__mutmut_1, and not '{text}'. "
            "The report shows the command for each gap."
        )
    return Path(file), name


def _read_shard(text: str | None) -> tuple[int, int]:
    numbers = re.fullmatch(r"(\d{1,6})/(\d{1,6})", "1/1" if text is None else text.strip())
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise Problem(f"--shard takes K/N, with K from 1 to N, as in 2/4, and not '{text}'.")
    return int(numbers[1]), int(numbers[2])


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
