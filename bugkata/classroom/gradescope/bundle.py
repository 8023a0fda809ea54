"""Building the autograder's zip: this very package, and the kata as one file of data."""

import dataclasses
import io
import json
import zipfile
from importlib import metadata
from pathlib import Path

from bugkata.bugs import Bug, Edit
from bugkata.classroom.marking import FORMAT_VERSION, Scheme, Weights
from bugkata.kata import Kata
from bugkata.run.pool import PACKAGE
from bugkata.suite.gather import walk

SCHEME = "scheme.json"
_SCRIPTS = ("setup.sh", "run_autograder")


def build(scheme: Scheme) -> bytes:
    bugs = [dataclasses.replace(bug, place="") for bug in scheme.kata.bugs]
    # No path of the instructor's machine goes along.
    kata = dataclasses.replace(scheme.kata, bugs=bugs, folder=Path(), suite=Path(), answers=[])
    stored = dataclasses.asdict(dataclasses.replace(scheme, kata=kata))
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


def read_scheme(source: Path) -> Scheme:
    stored = json.loads((source / SCHEME).read_bytes())
    bugs = [
        Bug(**bug | {"mend": [Edit(**edit) for edit in bug["mend"]]})
        for bug in stored["kata"]["bugs"]
    ]
    places = {"folder": source, "suite": source, "answers": [source.resolve()]}
    kata = Kata(**stored["kata"] | places | {"bugs": bugs})
    weights = Weights(*stored["weights"])
    return Scheme(kata, stored["mutants"], stored["feedback"], weights, stored["points"])
