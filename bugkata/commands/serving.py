"""`serve`."""

import importlib.metadata
import importlib.util
import os
import sys
from pathlib import Path

import click

from bugkata.commands import options
from bugkata.support.problem import Problem

_LIBRARIES = ("starlette", "uvicorn", "markdown_it", "nicegui")


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="0 takes any. [default: 8642]"
)
@click.option("--lab", type=options.PATH, metavar="DIR", help="Run a lab, and keep its state here.")
@click.option(
    "--kata",
    "katas",
    multiple=True,
    metavar="NAME|DIR",
    help="A kata of the lab. Repeat it for more. [default: the whole path]",
)
@click.option("--bugs", type=options.PATH, metavar="DIR", help="The lab's private bugs.")
@click.option(
    "--course", type=options.PATH, metavar="FILE", help="The lab's roster, deadline and limits."
)
@click.option("--host", metavar="H", help="Where the lab listens. [default: 127.0.0.1]")
@click.option("--url", metavar="URL", help="The lab's address, if a proxy stands in front of it.")
@options.jobs
def serve(
    port: int | None,
    lab: Path | None,
    katas: tuple[str, ...],
    bugs: Path | None,
    course: Path | None,
    host: str | None,
    url: str | None,
    jobs: int | None,
) -> None:
    """Work the katas in a browser, alone or as a class.

    Alone, run it in a workspace, or in the folder that holds your workspaces.
    With --lab, the answers stay on this machine and each learner gets a link.
    """
    for_labs = {"--kata": katas, "--bugs": bugs, "--course": course, "--host": host, "--url": url}
    for option, value in for_labs.items():
        if value and not lab:
            raise click.UsageError(f"{option} is for a lab. Give --lab DIR too, or leave it out.")
    if url and not url.startswith(("https://", "http://")):
        raise click.UsageError("--url takes a whole address, such as https://lab.example.edu/")
    if not all(map(importlib.util.find_spec, _LIBRARIES)):
        raise Problem(f"`serve` needs the web libraries. Install them with:\n{_install_command()}")
    if lab:
        from bugkata.isolate.system import cores
        from bugkata.web.lab import site
        from bugkata.web.lab.lab import open_lab

        opened = open_lab(lab, katas, bugs, course)
        site.serve(opened, host, port, url, jobs or cores(), click.echo)
    else:
        from bugkata.web.solo import site as own_site

        own_site.serve(port, options.job_count(jobs), _show_address)


def _install_command() -> str:
    """Name the libraries of the extra `web`, since bugkata's own source may not be at hand."""
    libraries = []
    for requirement in importlib.metadata.requires("bugkata") or []:
        library, _, marker = requirement.partition(";")
        if "web" in marker:
            libraries.append(f'"{library.strip()}"')
    environment = Path(sys.prefix)
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    if (environment / "pipx_metadata.json").is_file():
        installer = f"pipx inject {environment.name}"
    elif importlib.util.find_spec("pip"):
        installer = f"{python} -m pip install"
    else:
        installer = f"uv pip install --python {python}"
    return " ".join([installer, *libraries])


def _show_address(address: str) -> None:
    click.echo(address)
    click.echo(
        "Open that address in your browser, and keep it to yourself. Ctrl-C stops.", err=True
    )
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if has_screen and sys.stdout.isatty():
        click.launch(address)
