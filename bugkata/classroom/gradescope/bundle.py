"""Building the autograder's zip: this very package, and the kata as data."""

import dataclasses
import io
import zipfile
from importlib import metadata
from pathlib import Path

import msgspec

from bugkata.classroom.flags.copies import Material
from bugkata.classroom.rubric import Rubric
from bugkata.isolate.launch import PACKAGE
from bugkata.kata.mutants import Mutant
from bugkata.suite.folder import walk
from bugkata.tutor import drawing, lesson

SCHEME = "scheme.json"
FORMAT_VERSION = 3
_SCRIPTS = ("setup.sh", "run_autograder")
_READ_BY_THE_TUTOR = ("SPEC.md", "skeleton.py", lesson.FILE, drawing.FILE)


class Scheme(msgspec.Struct):
    format_version: int
    rubric: Rubric
    mutants: list[Mutant] | None
    material: Material


def build(
    rubric: Rubric, mutants: list[Mutant] | None, material: Material, time_limit: int
) -> bytes:
    scheme = Scheme(FORMAT_VERSION, _without_paths(rubric), mutants, material)
    contents = {
        **{name: _script(name, time_limit) for name in _SCRIPTS},
        "requirements.txt": _requirements().encode(),
        SCHEME: msgspec.json.encode(scheme, enc_hook=lambda path: ""),
    }
    for name in _READ_BY_THE_TUTOR:
        if (rubric.kata.folder / name).is_file():
            contents[name] = (rubric.kata.folder / name).read_bytes()
    for path in walk(PACKAGE):
        if not path.is_relative_to(PACKAGE / "data"):
            contents[path.relative_to(PACKAGE.parent).as_posix()] = path.read_bytes()
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in contents.items():
            info = zipfile.ZipInfo(name)
            info.create_system = 3  # Unix, so that the modes count wherever the zip is built.
            info.external_attr = (0o100755 if name in _SCRIPTS else 0o100644) << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def read(source: Path) -> Scheme:
    """Every path in the kata becomes the folder that the zip was unpacked into."""
    text = (source / SCHEME).read_bytes()
    return msgspec.json.decode(text, type=Scheme, dec_hook=lambda *_: source.resolve())


def _requirements() -> str:
    """List the dependencies, and then the exact versions of those that a mark depends on."""
    needs = [line for line in metadata.requires("bugkata") or [] if "extra ==" not in line]
    exact = (PACKAGE / "constraints.txt").read_text(encoding="utf-8")
    return "".join(f"{line}\n" for line in needs) + exact


def _script(name: str, time_limit: int) -> bytes:
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return text.replace("@TIME_LIMIT@", str(time_limit)).encode()


def _without_paths(rubric: Rubric) -> Rubric:
    """Clear the text that holds a path of the instructor's machine."""
    bugs = [dataclasses.replace(bug, place="") for bug in rubric.kata.bugs]
    course = msgspec.structs.replace(rubric.course, roster=None)
    return dataclasses.replace(
        rubric, kata=dataclasses.replace(rubric.kata, bugs=bugs, private_suite=None), course=course
    )
