"""The work saved in a lab, in the form of a download."""

import io
from collections.abc import Mapping, Sequence
from functools import partial

from bugkata.classroom.intake.archive import Entry
from bugkata.classroom.intake.download import Submission


def submission(
    student: str, learner_id: str, files: Mapping[str, str], deal: Sequence[str]
) -> Submission:
    """`deal` has the tickets of the bugs that the lab dealt to this learner."""
    entries = []
    for name, text in files.items():
        data = text.encode(errors="replace")
        entries.append(Entry(tuple(name.split("/")), "file", len(data), partial(io.BytesIO, data)))
    folder = Entry((learner_id,), "folder", 0, io.BytesIO)
    return Submission(
        student,
        learner_id,
        "lab",
        sources={learner_id: folder},
        entries=entries,
        deal=tuple(sorted(deal)),
    )
