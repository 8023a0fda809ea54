"""The `bugkata` command."""

import errno
import gc
import importlib
import io
import pkgutil
import signal
import sys
import warnings

import click

from bugkata import __version__, commands
from bugkata.support.problem import Problem

_ENDINGS = ("SIGTERM", "SIGHUP", "SIGBREAK")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bugkata")
def bugkata() -> None:
    """Katas that score a test suite by the bugs it catches.

    \b
    To learn:  bugkata next
    To grade:  bugkata grade test_mancala.py
    """


for _module in pkgutil.iter_modules(commands.__path__, "bugkata.commands."):
    for _command in vars(importlib.import_module(_module.name)).values():
        if isinstance(_command, click.Command):
            bugkata.add_command(_command)


def main() -> None:
    gc.set_threshold(50_000)  # A command makes many objects that last, and few cycles.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    warnings.simplefilter("ignore", SyntaxWarning)  # They would be about a learner's files.
    try:
        for number in signal.Signals:  # Leave by way of every clean-up.
            if number.name in _ENDINGS and signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, lambda number, _: sys.exit(128 + number))
        bugkata(prog_name="bugkata", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(128 + signal.SIGINT)
    except (Problem, OSError) as problem:
        from bugkata.support.terminal import plain

        click.echo(f"{click.style('Error:', 'red')} {plain(_described(problem))}", err=True)
        sys.exit(2)


def _described(problem: Problem | OSError) -> str:
    if isinstance(problem, OSError):
        has_no_room = "No usable temporary directory" in str(problem)
        if has_no_room or problem.errno in (errno.ENOSPC, errno.EDQUOT):
            return f"The disk is full ({problem}). Free some space, then run the command again."
    return str(problem)
