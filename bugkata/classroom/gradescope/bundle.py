"""Building the autograder's zip: this very package, and the kata as one file of data."""

import dataclasses
import io
import json
import zipfile
from importlib import metadata
from pathlib import Path

from bugkata.classroom.marking import FORMAT_VERSION, Rubric, Weights
from bugkata.isolate.pool import PACKAGE
from bugkata.kata.bugs import Bug, Edit
from bugkata.kata.manifest import Kata
from bugkata.suite.gather import walk

SCHEME = "scheme.json"
_SCRIPTS = ("setup.sh", "run_autograder")


def build(rubric: Rubric) -> bytes:
    bugs = [dataclasses.replace(bug, place="") for bug in rubric.kata.bugs]
    # No path of the instructor's machine goes along.
    kata = dataclasses.replace(rubric.kata, bugs=bugs, folder=Path(), suite=Path(), answers=[])
    stored = dataclasses.asdict(dataclasses.replace(rubric, kata=kata))
    needs = [line for line in metadata.requires("bugkata") or [] if "extra ==" not in line]
    contents = {
        **{name: Path(__file__).with_name(name).read_bytes() for name in _SCRIPTS},
        "requirements.txt": "".join(f"{line}\n" for line in needs).encode(),
        SCHEME: json.dumps({"format_version": FORMAT_VERSION, **stored}, default=str).encode(),
    }
    for path in walk(PACKAGE):
        if not path.is_relative_to(PACKAGE / "data"):
            contents[str(path.relative_to(PACKAGE.parent))] = path.read_bytes()
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in contents.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o100755 if name in _SCRIPTS else 0o100644) << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def read_rubric(source: Path) -> Rubric:
    stored = json.loads((source / SCHEME).read_bytes())
    bugs = [
        Bug(**bug | {"mend": [Edit(**edit) for edit in bug["mend"]]})
        for bug in stored["kata"]["bugs"]
    ]
    places = {"folder": source, "suite": source, "answers": [source.resolve()]}
    kata = Kata(**stored["kata"] | places | {"bugs": bugs})
    weights = Weights(*stored["weights"])
    return Rubric(kata, stored["mutants"], stored["feedback"], weights, stored["points"])
