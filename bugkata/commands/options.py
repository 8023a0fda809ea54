"""Options that several commands share, and what they resolve to."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bugkata.support.feedback import Feedback
from bugkata.support.problem import Problem

if TYPE_CHECKING:
    from bugkata.kata.manifest import Kata
    from bugkata.tutor.workspace import Workspace

# More hosts than this cost a single suite more in start-up than they save.
_MOST_JOBS = 8

PATH = click.Path(path_type=Path, readable=False)


class Number(click.FloatRange):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


kata = click.option(
    "--kata",
    "kata_name",
    metavar="NAME|DIR",
    help="The kata. [default: the workspace's, or mancala]",
)
bugs = click.option("--bugs", type=PATH, metavar="DIR", help="A folder of further known bugs.")
mutation = click.option(
    "--mutation/--no-mutation", default=True, help="Run mutmut's mutants too. [default: on]"
)
min_score = click.option(
    "--min-score", type=Number(0, 100), default=0, metavar="N", help="Exit with 1 below this score."
)
feedback = click.option(
    "--feedback",
    type=click.Choice(["score", "rules", "full"]),
    help="How much to give away. [default: rules for a workspace or a class, else full]",
)
output_format = click.option(
    "--format", "output_format", type=click.Choice(["text", "json"]), default="text"
)
jobs = click.option(
    "--jobs", type=click.IntRange(1, 256), metavar="N", help="Processes to use. [default: by cores]"
)


def job_count(jobs: int | None) -> int:
    from bugkata.isolate.system import cores

    return jobs or min(cores(), _MOST_JOBS)


def load_kata(name: str | None, bugs: Path | None, here: "Workspace | None" = None) -> "Kata":
    from bugkata.kata import manifest

    return here.load_kata(name, bugs) if here else manifest.load(name or manifest.DEFAULT, bugs)


def workspace() -> "Workspace":
    from bugkata.tutor.workspace import find

    if here := find():
        return here
    raise Problem("This is not a workspace. Go into one, or make one: bugkata next")


def require_page_name(path: Path | None) -> None:
    if path and path.suffix == ".py":
        raise Problem(f"--html would overwrite {path}. Give the page a name like grade.html.")


def feedback_level(chosen: str | None, here: "Workspace | None") -> Feedback:
    return Feedback(chosen or (Feedback.RULES if here else Feedback.FULL))


def print_json(data: object) -> None:
    click.echo(json.dumps(data, indent=1))
