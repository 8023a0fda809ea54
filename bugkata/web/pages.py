"""The pages' templates. Every value in them is escaped."""

from functools import cache

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.responses import HTMLResponse

from bugkata.kata.manifest import Kata
from bugkata.results.html import templates_in
from bugkata.support import files
from bugkata.tutor.suite_source import short_name


@cache
def _environment() -> jinja2.Environment:
    environment = templates_in("bugkata.web")
    environment.globals.update(short_name=short_name)
    return environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def page(template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(render(template, **values), status)


def specification(kata: Kata) -> Markup:
    """Turn SPEC.md into HTML. Any HTML in it stays text."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    return Markup(markdown.render(files.read_text(kata.folder / "SPEC.md")))
