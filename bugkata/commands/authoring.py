"""`new`, `verify` and `mine`."""

import shlex
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bugkata.commands import options
from bugkata.support.problem import Problem

if TYPE_CHECKING:
    from bugkata.isolate.pool import Pool


@click.command()
@click.argument("folder", type=options.PATH, metavar="DIR")
@click.option(
    "--from",
    "solution",
    type=options.PATH,
    metavar="FILE|FOLDER",
    help="Your solution: a module, or a folder of them.",
)
@click.option("--tests", type=options.PATH, metavar="SUITE", help="Its test file or folder.")
@click.option("--correct", type=options.PATH, metavar="DIR", help="Other accepted solutions.")
@options.jobs
def new(
    folder: Path, solution: Path | None, tests: Path | None, correct: Path | None, jobs: int | None
) -> None:
    """Make a kata of a solution and its tests, or write a small one to edit."""
    from bugkata.support import files

    files.require_empty(folder)
    if solution and solution.is_dir() and not tests:
        tests = solution / "tests" if (solution / "tests").is_dir() else solution
    if solution and tests:
        _make(folder, solution, tests, correct, jobs)
    elif solution or tests or correct:
        raise click.UsageError("Give both --from FILE|FOLDER and --tests SUITE, or neither.")
    else:
        _copy_template(folder)
    place = shlex.quote(f"./{folder}" if len(folder.parts) == 1 else str(folder))
    click.echo(f"\nNext:\n  bugkata verify {place}\n  bugkata start {place} try-it")


def _make(
    folder: Path, solution: Path, tests: Path, correct: Path | None, jobs: int | None
) -> None:
    from bugkata.isolate.pool import Pool

    with Pool(options.job_count(jobs)) as pool:
        from bugkata.author.draft import make, summary, write
        from bugkata.support.terminal import Status

        with Status() as status:
            draft = make(pool, folder, solution, tests, correct, status.stage)
    write(draft)
    click.echo(summary(draft, folder))


def _copy_template(folder: Path) -> None:
    from bugkata.kata.manifest import data_root, name_for
    from bugkata.suite.folder import walk
    from bugkata.support import files

    template, name = data_root() / "katas" / "_new" / "template", name_for(folder)
    for path in walk(template):
        text = files.read_text(path).replace('name = "turnstile"', f'name = "{name}"')
        files.write(folder / path.relative_to(template), text)
    click.echo(f"{folder} holds a working kata. Its README.md says what to change.")


@click.command()
@click.argument("name", required=False, metavar="[KATA|DIR]")
@options.kata
@options.bugs
@click.option(
    "--fill-witnesses", "fill", is_flag=True, help="Write a test for each bug without one."
)
@options.jobs
def verify(
    name: str | None, kata_name: str | None, bugs: Path | None, fill: bool, jobs: int | None
) -> None:
    """Prove a kata, or a folder of further bugs, fair. Without a name, every built-in kata."""
    from bugkata.isolate.pool import Pool
    from bugkata.kata import manifest
    from bugkata.support.terminal import plain

    if name and name not in manifest.built_in() and not bugs:
        held = [path.name for path in Path(name).glob("*.toml")]
        if held and manifest.MANIFEST not in held:  # A folder of bugs alone.
            bugs, name = Path(name), None
    names = (
        [name or kata_name or manifest.DEFAULT]
        if name or kata_name or bugs
        else manifest.built_in()
    )
    faulty = False
    for kata in names:
        manifest.locate(kata)
        click.secho(plain(kata), bold=True)
        with Pool(options.job_count(jobs)) as pool:
            faulty |= _verify(pool, kata, bugs, fill)
    sys.exit(1 if faulty else 0)


def _verify(pool: "Pool", name: str, bugs: Path | None, fill: bool) -> bool:
    """Print what can be said of one kata, and tell whether it has a fault."""
    from bugkata.author.verify import Claim, verify
    from bugkata.author.witnesses import fill_witnesses
    from bugkata.kata import manifest
    from bugkata.support.terminal import plain

    try:
        if fill:
            kata = manifest.load(name, bugs)
            for bug, path in fill_witnesses(
                pool, kata, [kata.folder / "bugs", *filter(None, [bugs])]
            ):
                click.echo(plain(f"  Wrote a witness of {bug.id} into {path}."))
        claims = verify(pool, manifest.load(name, bugs))
    except Problem as problem:
        claims = iter([Claim("its files can be read, and every edit applies", [str(problem)])])
    faulty = False
    for claim in claims:
        mark = click.style("ok   ", "green")
        if claim.faults and claim.warning:
            mark = click.style(claim.warning.ljust(5), "yellow")
        elif claim.faults:
            mark, faulty = click.style("FAULT", "red"), True
        click.echo(f"  {mark} {claim.text}")
        for line in "\n".join(filter(None, [claim.figures, *claim.faults])).splitlines():
            click.echo(f"        {plain(line)}")
    return faulty


@click.command()
@click.argument("path", type=options.PATH, metavar="ZIP|DIR")
@click.option("--out", type=options.PATH, required=True, metavar="DIR", help="A new folder.")
@options.kata
@click.option(
    "--most", type=click.IntRange(1), default=10, metavar="N", help="Bugs to keep. [default: 10]"
)
@click.option("--no-sandbox", is_flag=True, help="Run learners' code with all your own rights.")
@options.jobs
def mine(
    path: Path, out: Path, kata_name: str | None, most: int, no_sandbox: bool, jobs: int | None
) -> None:
    """Turn a class's commonest mistakes into a folder of known bugs, for --bugs.

    ZIP or DIR is whatever `class` reads. Of a lab with a duel, the bugs that
    escaped the most suites are kept.
    """
    from bugkata.classroom import mining
    from bugkata.classroom.intake import download
    from bugkata.classroom.lab import handins
    from bugkata.classroom.lab.store import Store, is_lab
    from bugkata.isolate.pool import Pool
    from bugkata.isolate.sandbox import bubblewrap
    from bugkata.kata.manifest import DEFAULT
    from bugkata.support import files
    from bugkata.support.terminal import Status

    files.require_empty(out)
    with ExitStack() as stack:
        lab = stack.enter_context(closing(Store(path, as_copy=True))) if is_lab(path) else None
        if lab:
            chosen = handins.chosen_kata(lab, kata_name)
            kata_name = lab.settings().katas.get(chosen, chosen)
        kata, count = options.load_kata(kata_name, None), options.job_count(jobs)
        sandbox = None if no_sandbox else bubblewrap([path, kata.folder, *kata.answers])
        if lab:
            found = handins.to_mine(lab, path, kata, sandbox)
        else:
            found = stack.enter_context(download.opened(path, [out]))
        with Pool(count, sandbox=sandbox) as pool, Status(time_left=True) as status:
            result = mining.Miner(pool, kata, sandbox, count).mine(found, most, status.stage)
    if not result.programs:
        raise Problem(
            f"No submission in {path} holds a {kata.module}.py, or a file that defines the same "
            "names. If they are for another kata, name it with --kata."
        )
    if result.bugs:
        mining.write(out, kata, result.bugs)
    click.echo(mining.summary(result, out, kata_name or DEFAULT))
