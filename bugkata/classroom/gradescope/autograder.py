"""What `run_autograder` runs: mark the one submission, and write results.json."""

import contextlib
import json
import math
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import TypedDict

import msgspec

from bugkata import __version__
from bugkata.classroom.flags.review import own_flags, reasons_to_look
from bugkata.classroom.gradescope import bundle
from bugkata.classroom.intake import archive
from bugkata.classroom.marking.deals import Dealer, Tickets
from bugkata.classroom.marking.marker import Marker
from bugkata.classroom.marking.result import Result, versions, versions_text
from bugkata.classroom.reports.feedback import as_text, feedback
from bugkata.isolate import sandbox
from bugkata.isolate.pool import Wrapper
from bugkata.support import files
from bugkata.support.problem import Problem
from bugkata.support.terminal import plain


class _Test(TypedDict):
    name: str
    status: str
    output: str
    output_format: str


class Results(TypedDict):
    score: float
    execution_time: int
    output: str
    output_format: str
    visibility: str
    stdout_visibility: str
    tests: list[_Test]
    extra_data: dict[str, object]


class _Dates(msgspec.Struct):
    due_date: datetime | None = None


class _User(msgspec.Struct):
    sid: str | int | None = None
    email: str | None = None
    assignment: _Dates | None = None
    """Their own dates, which hold any extension."""


class _Metadata(msgspec.Struct):
    created_at: datetime | None = None
    assignment: _Dates | None = None
    users: list[_User] = []

    def days_late(self) -> int:
        dates = [user.assignment or self.assignment for user in self.users] or [self.assignment]
        due = [own.due_date for own in dates if own and own.due_date]
        if not (self.created_at and due):
            return 0
        return max(math.ceil((self.created_at - max(due)) / timedelta(days=1)), 0)

    def ids(self) -> list[str]:
        return [str(name) for user in self.users for name in (user.sid, user.email) if name]


def results(root: Path) -> Results:
    """Raise if the machine fails, so that the result which run_autograder wrote first stands."""
    started, scheme, facts = time.monotonic(), bundle.read(root / "source"), _metadata(root)
    rubric, material = scheme.rubric, scheme.material
    today, wrapper = rubric.course.marking_date, _isolation(root)
    marker = Marker(rubric.kata, scheme.mutants, material.specification, wrapper, today)
    deal = Dealer(rubric.kata, rubric.course.deal).tickets(next(iter(facts.ids()), ""))
    result, notes = _mark(root, marker, deal)
    mark = rubric.mark(result, facts.days_late(), facts.ids())
    told = feedback(result, mark, rubric, notes)
    tests = [
        _test(f"{r.rule}: {r.caught} of {r.known} bugs caught", r.caught == r.known, r.sentence)
        for r in told.rules
    ]
    # These go to the log, which only staff see. A hidden test would hide the total from just
    # the flagged learners, and so tip them off.
    flags = list(own_flags(result, rubric, material))
    review = list(reasons_to_look(result, rubric, notes))
    for flag in flags:
        print(plain("\n  ".join([f"Flag {flag.kind}: {flag.summary}", *flag.evidence])))
    for reason in review:
        print(plain(f"To review: {reason}"))
    made_by = f"bugkata {__version__}, kata {rubric.kata.digest()[:12]}"
    return {
        "score": rubric.in_points(mark.score or 0),
        "execution_time": round(time.monotonic() - started),
        "output": f"{as_text(told)}\n\n{made_by}, {versions_text(versions())}",
        "output_format": "text",
        "visibility": "visible",
        "stdout_visibility": "hidden",
        "tests": tests,
        "extra_data": {
            "flags": [flag._asdict() for flag in flags],
            "review": review,
            "versions": versions(),
        },
    }


def _mark(root: Path, marker: Marker, deal: Tickets) -> tuple[Result, list[str]]:
    with tempfile.TemporaryDirectory(prefix="bugkata-") as temporary:
        folder, notes = Path(temporary, "submission").resolve(), list[str]()
        entries = list(archive.from_folder(root / "submission"))
        if refusal := archive.unpack(entries, folder, notes):
            return Result(refusal), notes
        *_, result = marker.stages(folder, deal=deal)
        return result, notes


def _metadata(root: Path) -> _Metadata:
    with contextlib.suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((root / "submission_metadata.json").read_bytes(), type=_Metadata)
    print("Warning: submission_metadata.json cannot be read: nobody is late or overridden.")
    return _Metadata()


def _isolation(root: Path) -> Wrapper | None:
    """Confine the tests as well as the container allows, and say in the log which way held."""
    with contextlib.suppress(Problem):
        sandboxed = sandbox.bubblewrap([root / "source", root / "results"])
        print("The tests run under bubblewrap, with no network.")
        return sandboxed
    if wrapper := sandbox.as_nobody():
        print("Bubblewrap does not work here. The tests run as the user nobody, with the network.")
    else:
        print("Warning: neither bubblewrap nor the user nobody works. Tests can read the bugs.")
    return wrapper


def _test(name: str, passed: bool, output: str) -> _Test:
    status = "passed" if passed else "failed"
    return {"name": name, "status": status, "output": plain(output), "output_format": "text"}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    files.write(folder / "results" / "results.json", json.dumps(results(folder), indent=1))
