"""`class` and `gradescope`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bugkata.commands import options
from bugkata.support.problem import Problem

if TYPE_CHECKING:
    from bugkata.classroom.marking import Rubric


def _rubric_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that `_rubric` takes."""
    numbers = {
        "--weight-bugs": (1, "The weight of bugs caught in the score."),
        "--weight-mutation": (0, "The weight of the mutation score."),
        "--weight-defects": (0, "The weight of defects fixed in the learner's own code."),
        "--points": (100, "The points that a score of 100 earns."),
    }
    added = [options.kata, options.bugs, options.mutation, options.feedback] + [
        click.option(name, type=options.Number(0, 1e6), default=n, help=f"{about} [default: {n}]")
        for name, (n, about) in numbers.items()
    ]
    for option in reversed(added):
        command = option(command)
    return command


def _rubric(
    kata_name: str | None,
    bugs: Path | None,
    mutation: bool,
    feedback: str | None,
    weight_bugs: float,
    weight_mutation: float,
    weight_defects: float,
    points: float,
) -> "Rubric":
    from bugkata.classroom.marking import Rubric, Weights
    from bugkata.isolate.pool import Pool
    from bugkata.kata import mutants

    weights = Weights(weight_bugs, weight_mutation, weight_defects)
    if not any(weights):
        raise click.UsageError("Every weight is 0. Make at least one larger.")
    if weight_mutation and not mutation:
        raise click.UsageError("--weight-mutation needs the mutants. Leave out --no-mutation.")
    kata, made = options.load_kata(kata_name, bugs), None
    if mutation:
        with Pool(options.job_count(None), warm=False) as pool:
            made = mutants.load(kata, pool)
    return Rubric(kata, made, feedback or "rules", weights, points)


@click.command("class")
@click.argument("download", type=options.PATH, metavar="ZIP|DIR")
@click.option("--out", type=options.PATH, required=True, metavar="DIR", help="Where results go.")
@_rubric_options
@click.option("--assignment", metavar="NAME", help="The column for Canvas. [default: kata's title]")
@click.option("--no-sandbox", is_flag=True, help="Run learners' code with all your own rights.")
@options.min_score
@options.output_format
@click.option("--html", type=options.PATH, metavar="FILE", help="Also copy the class page here.")
@options.jobs
def grade_class(
    download: Path,
    out: Path,
    assignment: str | None,
    no_sandbox: bool,
    min_score: float,
    output_format: str,
    html: Path | None,
    jobs: int | None,
    **marking: Any,
) -> None:
    """Grade a course download, and write a gradebook, feedback and a class page.

    ZIP or DIR is Canvas's flat download, or holds one folder a learner. Run the
    command again to finish an interrupted run, or to regrade what has changed.
    """
    from bugkata.classroom import course
    from bugkata.classroom.marking import FORMAT_VERSION
    from bugkata.isolate.pool import cores
    from bugkata.isolate.sandbox import bubblewrap
    from bugkata.support import files
    from bugkata.support.terminal import count, plain

    with course.download(download, out) as submissions:
        rubric = _rubric(**marking)
        kata = rubric.kata
        # Before the sandbox is planned, because it can only hide what exists.
        (out / course.STORE).mkdir(parents=True, exist_ok=True)
        sandbox = None if no_sandbox else bubblewrap([download, out, kata.folder, *kata.answers])
        rows = course.grade_all(
            submissions, rubric, sandbox, out, jobs or cores(), assignment or kata.title
        )
    if html:
        files.write(html, files.read_bytes(out / "class.html"))
    statuses = [row["status"] for row in rows]
    if output_format == "json":
        options.print_json({"format_version": FORMAT_VERSION, "kata": kata.name, "rows": rows})
    else:
        flagged = sum(bool(row["review"]) for row in rows)
        click.echo(f"Graded {statuses.count('graded')} of {count(len(rows), 'submission')}.")
        for name, about in {
            "grades.csv": "every mark",
            "canvas.csv": "for Canvas to import",
            "review.txt": f"{count(flagged, 'submission')} for a person to look at",
            "class.html": "the class as a whole",
            "feedback": "a page for each learner",
        }.items():
            click.echo(plain(f"  {out}/{name:<12}{about}"))
    if "unfinished" in statuses:
        left = count(statuses.count("unfinished"), "submission")
        raise Problem(f"{left} could not be finished: see review.txt. Run the command again.")
    sys.exit(1 if any(row["score"] < min_score for row in rows) else 0)


@click.command()
@click.option(
    "--out", type=options.PATH, required=True, metavar="FILE.zip", help="The zip to write."
)
@_rubric_options
def gradescope(out: Path, **marking: Any) -> None:
    """Build an autograder to upload to Gradescope. It holds the answers: keep it private."""
    from bugkata.classroom.gradescope.bundle import build
    from bugkata.support import files

    if out.suffix.lower() != ".zip":
        raise click.UsageError(
            "Gradescope takes a zip file. Give --out a name like autograder.zip."
        )
    files.write(out, build(_rubric(**marking)))
    click.echo(f"Wrote {out}. Upload it on the assignment's Configure Autograder page.")
