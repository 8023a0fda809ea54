"""Running witnesses and probes with pytest, each alone and on a fresh import."""

from collections.abc import Mapping, Sequence

from bugkata.grade.subjects import stage_files
from bugkata.isolate.pool import Pool
from bugkata.isolate.scratch import Patch
from bugkata.kata.manifest import Kata
from bugkata.run.messages import Request
from bugkata.run.runner import Run, Runner
from bugkata.source.hidden import undisguised
from bugkata.source.subject import Variant

_FILE = "test_bugkata_witness.py"


def objections(
    pool: Pool,
    kata: Kata,
    pairs: Sequence[tuple[str, str]],
    beside: Mapping[str, bytes] | None = None,
) -> list[str | None]:
    """For each source and witness, say why the witness fails on it, or give None if it passes.

    The reference suite's helpers and data are there, and so are any files `beside` the code.
    """
    contents = {**(beside or {}), **kata.tests, _FILE: b""}
    runner = Runner(pool, stage_files(kata, contents, _FILE).staged)
    compiled = {source: undisguised(kata.split(source)) for source, _ in dict.fromkeys(pairs)}
    requests = []
    for source, witness in pairs:
        test = Patch(_FILE, 0, 0, kata.test_file("it", witness or "pass").encode(errors="replace"))
        requests.append(Request(Variant((*compiled[source].patches, test)), explain=True))
    return list(map(_objection, runner.run(requests)))


def _objection(run: Run) -> str | None:
    reasons = [run.refusal, *(each.reason for each in run.unrun.values())]
    reasons += [each.reason or "it fails" for each in run.tests.values() if each.status != "passed"]
    return next(filter(None, reasons), None if run.tests else "it holds no test")
