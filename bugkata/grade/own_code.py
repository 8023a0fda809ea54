"""Running a suite on a learner's own code. Nothing of the correct code is sent along."""

from bugkata.kata.manifest import Kata
from bugkata.run.messages import Request
from bugkata.run.runner import Run, Runner
from bugkata.source import conditions
from bugkata.source.edit import Edit, apply_all
from bugkata.source.hidden import undisguised
from bugkata.source.positions import SourceMap
from bugkata.source.subject import Variant


def run_on_source(runner: Runner, kata: Kata, source: str, like: Request | None = None) -> Run:
    """Give the outcomes of a plain run, with the lines and the calls of a second, watched one.

    `like` gives the limits and the tests to leave out.
    """
    files = kata.split(source)
    plain = (like or Request(Variant()))._replace(variant=undisguised(files), explain=True)
    edits = [edit for file, text in files.items() for edit in _instrumentation(file, text)]
    variant = undisguised(apply_all(files, edits)) if edits else plain.variant
    watched = plain._replace(variant=variant, explain=False, trace=True, record=True)
    run, observed = runner.run([plain, watched])
    run.traces, run.recordings = observed.traces, observed.recordings
    return run


def _instrumentation(file: str, source: str) -> list[Edit]:
    try:
        return conditions.instrumentation(file, conditions.conditions_in(SourceMap(source)))
    except (SyntaxError, ValueError, RecursionError):  # The run will say what is wrong with it.
        return []
