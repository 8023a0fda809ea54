"""The pages' templates. Every value in them is escaped."""

from functools import cache

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.responses import HTMLResponse

from bugkata.kata.manifest import Kata
from bugkata.learn.suite_source import short_name
from bugkata.report.progress import ending_sentences
from bugkata.support import files
from bugkata.support.terminal import count, plain


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bugkata.web"),
        autoescape=True,
        finalize=lambda value: plain(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        count=count, short_name=short_name, ending_sentences=ending_sentences
    )
    return environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def page(template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(render(template, **values), status)


def specification(kata: Kata) -> Markup:
    """Turn SPEC.md into HTML. Any HTML in it stays text."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    return Markup(markdown.render(files.read_text(kata.folder / "SPEC.md")))
