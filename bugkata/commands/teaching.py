"""`class` and `gradescope`."""

import dataclasses
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bugkata.commands import options
from bugkata.support.feedback import Feedback
from bugkata.support.problem import Problem

if TYPE_CHECKING:
    from bugkata.classroom.intake.download import Download
    from bugkata.classroom.intake.platforms import Platform
    from bugkata.classroom.reports.summary import ClassSummary
    from bugkata.classroom.rubric import Rubric
    from bugkata.kata.manifest import Kata
    from bugkata.kata.mutants import Mutant

_PLATFORMS = ["canvas", "moodle", "gradescope", "blackboard", "brightspace", "folder"]


def _rubric_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that `_rubric` takes."""
    numbers = {
        "--weight-bugs": "The weight of bugs caught in the score. [default: 1]",
        "--weight-mutation": "The weight of the mutation score. [default: 0]",
        "--weight-defects": "The weight of bugs fixed in the learner's own code. [default: 0]",
        "--weight-correct": "The weight of the rules that their code keeps. [default: 0]",
        "--points": "The points that a score of 100 earns. [default: the roster's, or 100]",
    }
    course = click.option(
        "--course",
        "course_file",
        type=options.PATH,
        metavar="FILE",
        help="A course file: roster, dropped bugs, weights, late penalty and so on.",
    )
    deal = click.option(
        "--deal", type=click.IntRange(1), metavar="N", help="The --deal that made the handout."
    )
    seed = click.option(
        "--seed", metavar="TEXT", help="Its --seed. {id} stands for each learner's id."
    )
    added = [options.kata, options.bugs, course, deal, seed, options.mutation, options.feedback] + [
        click.option(name, type=options.Number(0, 1e6), help=about)
        for name, about in numbers.items()
    ]
    for option in reversed(added):
        command = option(command)
    return command


def _rubric(
    kata_name: str | None,
    bugs: Path | None,
    course_file: Path | None,
    deal: int | None,
    seed: str | None,
    mutation: bool,
    feedback: str | None,
    points: float | None,
    other_katas: "Sequence[Kata]" = (),
    **weights: float | None,
) -> "Rubric":
    """A weight or a deal on the command line wins over the course file's."""
    from msgspec.structs import replace

    from bugkata.classroom.course import Course, Deal, read_course
    from bugkata.classroom.rubric import Rubric

    kata = options.load_kata(kata_name, bugs)
    course = read_course(course_file, kata, *other_katas) if course_file else Course()
    given = {name.removeprefix("weight_"): n for name, n in weights.items() if n is not None}
    course = replace(course, weights=replace(course.weights, **given))
    if deal and seed is not None:
        course = replace(course, deal=Deal(deal, seed))
    elif deal or seed is not None:
        raise click.UsageError("Give both --deal and --seed, as `start` printed them.")
    if not course.weights.by_part():
        raise click.UsageError("Every weight is 0. Make at least one larger.")
    if course.weights.mutation and not mutation:
        raise click.UsageError("A weight on mutation needs the mutants. Leave out --no-mutation.")
    rubric = Rubric(kata, course, Feedback(feedback or "rules"), 100 if points is None else points)
    rubric.validate()
    return rubric


def _mutants(kata: "Kata", wanted: bool) -> "list[Mutant] | None":
    from bugkata.grade.mutation import mutants_of
    from bugkata.isolate.pool import Pool

    if not wanted:
        return None
    with Pool(options.job_count(None), warm=False) as pool:
        return mutants_of(kata, pool)


@click.command("class")
@click.argument("path", type=options.PATH, metavar="ZIP|DIR")
@click.option("--out", type=options.PATH, required=True, metavar="DIR", help="Where results go.")
@_rubric_options
@click.option("--assignment", metavar="NAME", help="The column for Canvas. [default: kata's title]")
@click.option(
    "--platform", type=click.Choice(_PLATFORMS), help="The download's shape. [default: found out]"
)
@click.option(
    "--budget",
    type=options.Number(1, 1e6),
    default=120,
    metavar="SECONDS",
    help="The most time for one submission. [default: 120]",
)
@click.option("--no-sandbox", is_flag=True, help="Run learners' code with all your own rights.")
@options.min_score
@options.output_format
@click.option("--html", type=options.PATH, metavar="FILE", help="Also copy the class page here.")
@options.jobs
def grade_class(
    path: Path,
    out: Path,
    assignment: str | None,
    platform: "Platform | None",
    budget: float,
    no_sandbox: bool,
    min_score: float,
    output_format: str,
    html: Path | None,
    jobs: int | None,
    **marking: Any,
) -> None:
    """Grade a course download, and write a gradebook, feedback and a class page.

    ZIP or DIR is a download from Canvas, Moodle, Gradescope, Blackboard or
    Brightspace, or holds one folder or file a learner, or is the folder of a
    lab. Run the command again to finish an interrupted run, or to regrade what
    has changed.
    """
    from bugkata.classroom.flags.copies import load_material
    from bugkata.classroom.intake import download
    from bugkata.classroom.lab import handins
    from bugkata.classroom.lab.store import Store, is_lab
    from bugkata.classroom.marking.marker import Marker
    from bugkata.classroom.roster import read_roster
    from bugkata.classroom.run import ClassRun
    from bugkata.isolate.sandbox import bubblewrap
    from bugkata.isolate.system import cores
    from bugkata.support import files

    if out.resolve() == path.resolve():
        raise Problem(f"The results cannot go into {out}. Give --out a new folder.")
    if is_lab(path):
        marking |= _lab_options(path, marking)
    rubric = _rubric(**marking)
    if is_lab(path) and not marking["feedback"]:
        rubric = dataclasses.replace(rubric, feedback=Feedback(rubric.course.lab.feedback))
    kata, assignment = rubric.kata, assignment or rubric.kata.title
    people = read_roster(Path(rubric.course.roster)) if rubric.course.roster else None
    if people and marking["points"] is None:
        rubric = dataclasses.replace(rubric, points=people.most(assignment) or rubric.points)
    named = [marking["course_file"], marking["bugs"], people.path if people else None]
    inputs = [path, *filter(None, named)]
    enrolled = {person.id for person in people.people} if people else set()
    sandbox = None if no_sandbox else bubblewrap([out, *inputs, kata.folder, *kata.answers])
    source: AbstractContextManager[Download]
    if is_lab(path):
        with closing(Store(path, as_copy=True)) as store:
            people = people or handins.as_roster(store, path)
            source = nullcontext(handins.as_download(store, kata, rubric.course, people, sandbox))
    else:
        source = download.opened(path, [out, *inputs, *filter(None, [html])], platform, enrolled)
    with source as found:
        run = ClassRun(found, people, rubric, assignment, out, inputs)
        known = load_material(kata)
        mutants, today = _mutants(kata, marking["mutation"]), rubric.course.marking_date
        marker = Marker(kata, mutants, known.specification, sandbox, today)
        summary = run.grade(marker, known, jobs or cores(), budget)
    if html:
        files.write(html, files.read_bytes(out / "class.html"))
    if output_format == "json":
        options.print_json(summary.as_data())
    else:
        click.echo(summary.as_text(out))
    _exit(summary, min_score)


def _lab_options(path: Path, given: dict[str, Any]) -> dict[str, Any]:
    """Give the kata, private bugs and course file of a lab, unless options name others."""
    from bugkata.classroom.lab.handins import chosen_kata
    from bugkata.classroom.lab.store import Store

    if given["deal"]:
        raise click.UsageError("A lab knows what it dealt. Leave out --deal and --seed.")
    with closing(Store(path, as_copy=True)) as store:
        settings, kata = store.settings(), chosen_kata(store, given["kata_name"])
    name = kata if kata in settings.katas else options.load_kata(kata, None).name
    bugs, course = settings.bugs.get(name), settings.course
    # One course file serves all of a lab's katas, so it may name the bugs of the others too.
    others = [other for other in settings.katas if course and other != name]
    return {
        "kata_name": settings.katas.get(kata, kata),
        "bugs": given["bugs"] or (Path(bugs) if bugs else None),
        "course_file": given["course_file"] or (Path(course) if course else None),
        "other_katas": list(map(settings.load, others)),
    }


def _exit(summary: "ClassSummary", min_score: float) -> None:
    from bugkata.support.terminal import count

    if unfinished := sum(r.status == "unfinished" and not r.mark.override for r in summary.rows):
        left = count(unfinished, "submission")
        raise Problem(f"{left} could not be finished: see review.txt. Run the command again.")
    sys.exit(1 if any((row.mark.score or 0) < min_score for row in summary.rows) else 0)


@click.command()
@click.option(
    "--out", type=options.PATH, required=True, metavar="FILE.zip", help="The zip to write."
)
@_rubric_options
@click.option(
    "--time-limit",
    type=click.IntRange(1),
    default=560,
    metavar="SECONDS",
    help="When to stop. Keep it below the assignment's own timeout. [default: 560]",
)
def gradescope(out: Path, time_limit: int, **marking: Any) -> None:
    """Build an autograder to upload to Gradescope. It holds the answers: keep it private."""
    from bugkata.classroom.flags.copies import load_material
    from bugkata.classroom.gradescope.bundle import build
    from bugkata.classroom.marking.deals import Dealer
    from bugkata.support import files

    if out.suffix.lower() != ".zip":
        raise click.UsageError(
            "Gradescope takes a zip file. Give --out a name like autograder.zip."
        )
    rubric = _rubric(**marking)
    if rubric.course.weights.test_first:
        raise Problem("The autograder reads no git history. Make the weight 'test_first' 0.")
    Dealer(rubric.kata, rubric.course.deal).tickets("")  # Refuse here what cannot be dealt.
    mutants = _mutants(rubric.kata, marking["mutation"])
    files.write(out, build(rubric, mutants, load_material(rubric.kata), time_limit))
    click.echo(f"Wrote {out}. Upload it on the assignment's Configure Autograder page.")
