"""A kata in the pipeline's terms. Its sources are listings, and the pipeline works on files."""

import tempfile
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from bugkata.engine import coverage
from bugkata.engine.baseline import Baseline
from bugkata.engine.coverage import Arc, Coverage
from bugkata.engine.trial import Trial
from bugkata.engine.validity import establish
from bugkata.isolate.pool import Pool
from bugkata.kata import listing
from bugkata.kata.manifest import Kata
from bugkata.run.messages import Trace
from bugkata.source.hidden import HiddenSubject
from bugkata.suite.staging import Suite, stage
from bugkata.support import files
from bugkata.support.lines import lines_of


def subject_of(kata: Kata) -> HiddenSubject:
    neighbours = tuple(text for name, text in kata.given.items() if name.endswith(".py"))
    return _subject(tuple(kata.split(kata.fixed).items()), neighbours)


@lru_cache(maxsize=4)
def _subject(sources: tuple[tuple[str, str], ...], neighbours: tuple[str, ...]) -> HiddenSubject:
    return HiddenSubject(dict(sources), neighbours)


def trial_of(kata: Kata, source: str, is_bug: bool = False) -> Trial:
    """Make a trial of another version of the kata's code."""
    return Trial(tuple(subject_of(kata).edits_to(kata.split(source))), is_bug)


def baseline_of(pool: Pool, kata: Kata, suite: Suite) -> Baseline:
    """Run a suite on the kata's correct solutions. Raise Ungradable if it gives no test."""
    subject = subject_of(kata)
    solutions = [subject.variant(trial_of(kata, source).edits) for source in kata.solutions]
    baseline = establish(pool, suite, subject, solutions)
    baseline.require_tests()
    return baseline


def stage_files(kata: Kata, contents: Mapping[str, bytes], target: str = "") -> Suite:
    """Stage a suite that is in memory. The `target` is the file to run, if not all of them."""
    with tempfile.TemporaryDirectory(prefix="bugkata-") as name:
        folder = Path(name).resolve() / "suite"
        for file, data in contents.items():
            files.write(folder / file, data)
        return stage(folder / target, kata, ceiling=folder)


def stage_reference(kata: Kata) -> Suite:
    """Stage the kata's own suite. Without scenarios, the kata holds its files itself."""
    if not kata.tests:
        return stage(kata.suite, kata)
    return stage_files(kata, kata.tests, min(kata.tests) if len(kata.tests) == 1 else "")


def listing_arcs(kata: Kata, source: str, arcs: Mapping[str, Sequence[Arc]]) -> list[Arc]:
    """Number the arcs of several files as the lines of their listing."""
    offsets = listing.offsets(source, kata.file_names)
    return [_moved(arc, offsets[file]) for file in offsets for arc in arcs.get(file, ())]


def listing_coverage(
    kata: Kata, source: str, traces: Mapping[str, Trace], ids: Mapping[str, str]
) -> Coverage:
    """Measure each file of a listing, and number the lines as the listing does."""
    whole, offsets = Coverage(set(), set(), {}, set(), {}), listing.offsets(source, kata.file_names)
    for file, text in kata.split(source).items():
        part, down = coverage.measure(file, text, traces, ids), offsets[file]
        whole.statements |= {line + down for line in part.statements}
        whole.branches |= {_moved(arc, down) for arc in part.branches}
        whole.taken |= {_moved(arc, down) for arc in part.taken}
        whole.run_by |= {line + down: tests for line, tests in part.run_by.items()}
        whole.first_lines |= dict(_moved(pair, down) for pair in part.first_lines.items())
        along = sum(len(line) + 1 for line in lines_of(source)[:down])
        whole.conditions += [
            each._replace(line=each.line + down, start=each.start + along, end=each.end + along)
            for each in part.conditions
        ]
    return whole


def _moved(arc: Arc, down: int) -> Arc:
    start, end = (line + down if line > 0 else line - down for line in arc)
    return start, end
