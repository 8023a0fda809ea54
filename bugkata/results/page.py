"""Self-contained pages. They hold no script, and every value in them is escaped."""

from functools import cache
from typing import Any

import jinja2

from bugkata import __version__
from bugkata.grade.grading import MISSES, Grade
from bugkata.results.grade import by_rule, source_data
from bugkata.results.model import GradeReport
from bugkata.results.progress import ending_sentences, model_sentence, own_code_data
from bugkata.support.terminal import count, plain
from bugkata.tutor.progress import Progress


def templates_in(package: str) -> jinja2.Environment:
    """Load a package's templates, so that every value in them is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        finalize=lambda value: plain(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        count=count, ending_sentences=ending_sentences, model_sentence=model_sentence
    )
    return environment


@cache
def _environment() -> jinja2.Environment:
    environment = templates_in("bugkata.results")
    environment.globals.update(version=__version__, misses=MISSES)
    environment.filters["percent"] = "{:g}%".format
    return environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def grade_page(
    title: str,
    report: GradeReport,
    grade: Grade,
    progress: Progress | None,
    live: bool = False,
    trouble: str = "",
) -> str:
    """A `live` page reloads itself. `trouble` says why the latest save could not be graded."""
    bugs: list[Any] = []
    for number, bug in enumerate(report["bugs"], 1):
        cells = dict.fromkeys(bug["overlooked_by"], "○") | dict.fromkeys(bug["caught_by"], "●")
        bugs.append({**bug, "number": number, "cells": cells})
    return render(
        "grade.html",
        title=title,
        report=report,
        by_rule=by_rule(bugs),
        bugs=bugs,
        source=source_data(grade, report["feedback"]),
        board=own_code_data(progress) if progress else [],
        live=live,
        trouble=trouble,
    )
