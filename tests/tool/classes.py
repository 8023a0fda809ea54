"""What the tests of `class` share. Every learner in them is made up."""

import csv
import io
import zipfile

from .commands import ROOT, run

QUICK = ["--kata=move-counter", "--no-mutation"]
BUGGY, FIXED = ((ROOT / part / "move_counter.py").read_text() for part in ("buggy", "fixed"))
IDLE = "import move_counter\ndef test_idle(): assert move_counter"
PRIVATE_BUG = """
format_version = 1
[[bug]]
id = "secret-redo"
rule = "redo"
origin = "private"
title = "A redo says nothing."
old = "self._counts[self._movers[self.count()]] += 1\\n        return True"
new = "self._counts[self._movers[self.count()]] += 1\\n        return 1"
hints = ["Look at what redo() returns."]
witness = "hush = MoveCounter(); hush.record(0); hush.take_back(); assert hush.redo() is True"
"""
WORKSHEET_HEADER = (
    "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,"
    "Last modified (submission),Last modified (grade),Feedback comments\n"
)


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def table(path):
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def mark(folder, download, *flags, **options):
    """Give the rows by student, and what the command printed."""
    done = run("class", folder / download, "--out", folder / "out", *QUICK, *flags, **options)
    return {row["student"]: row for row in table(folder / "out" / "grades.csv")}, done
