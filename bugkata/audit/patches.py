"""Known bugs that a maintainer brings as patches, which git applies to a scratch copy."""

import contextlib
import os
import re
import tempfile
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

import click
from msgspec.structs import replace

from bugkata.audit.offering import import_runner
from bugkata.engine.baseline import Baseline
from bugkata.run.messages import Request
from bugkata.run.runner import Run
from bugkata.source.edit import Edit
from bugkata.suite.project import Project
from bugkata.support import files
from bugkata.support.problem import Problem
from bugkata.tutor.git import Git, GitFailed

_SUFFIXES = (".patch", ".diff")
_MOST_BYTES = 1_000_000
_HEADING = re.compile(r"(?m)^--- (?:\./)?(.+)\n\+\+\+ (?!/dev/null).+\n(?=@@)")
_APPLY = ("--git-dir=none", "apply", "--whitespace=nowarn", "--unidiff-zero")
"""The scratch copy may lie in some repository, which git must not take it for a part of."""


class _Refused(Exception):
    """Its text goes on from the patch's name."""


class _Unreadable(_Refused):
    pass


def find(places: Sequence[Path]) -> dict[str, Path]:
    """List the patches by their file names, which are their ids."""
    found: dict[str, Path] = {}
    for place in places:
        if not place.exists():
            raise Problem(f"There is no {place}. Name a patch, or a folder of patches.")
        paths = [place]
        if place.is_dir():
            paths = [path for path in sorted(place.iterdir()) if _is_a_patch(path)]
        if not paths:
            raise Problem(f"{place} holds no patch. Give each a name that ends in .patch or .diff.")
        for path in paths:
            if found.setdefault(path.name, path).resolve() != path.resolve():
                raise Problem(f"{found[path.name]} and {path} have the same name. Rename one.")
    return found


def _is_a_patch(path: Path) -> bool:
    """A hidden file is an editor's or a system's, whatever its name ends in."""
    return path.suffix.lower() in _SUFFIXES and path.is_file() and not path.name.startswith(".")


def read(paths: Collection[Path], project: Project) -> tuple[list[Edit], dict[str, str]]:
    """Give an edit for each patch that can be tried, and by name why each of the others cannot."""
    edits, refused = [], {}
    for path in paths:
        try:
            first, *more = _edits(path, project)
            edits.append(replace(first, more=tuple(more)))
        except _Refused as refusal:
            refused[path.name] = f"{path.name} {refusal}"
    return edits, refused


def _edits(path: Path, project: Project) -> list[Edit]:
    if path.stat().st_size > _MOST_BYTES:
        raise _Refused("is larger than 1 MB. Keep only the change that is the bug.")
    edits = []
    for file, text in _patched_files(files.read_text(path), project).items():
        try:
            compile(text, file, "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError) as error:
            raise _Refused(f"stops {file} from importing: {error}. Correct the patch.") from error
        if text != project.sources[file]:
            edit = Edit.between(file, project.sources[file], text)
            edits.append(replace(edit, name=path.name, origin="patch", operator="patch"))
    if not edits:
        raise _Refused("changes nothing. Make it again, from the code with the bug in it.")
    return edits


def _patched_files(patch: str, project: Project) -> dict[str, str]:
    """Give the text of each file that a patch names, after the patch."""
    # The sources are read without their byte order marks, which a patch may quote.
    patch = click.unstyle(patch).replace("\N{BYTE ORDER MARK}", "").removesuffix("\n") + "\n"
    try:
        return _recounted(patch, project)
    except _Refused as refusal:
        # Of `diff -u shop.py broken.py`, git takes the second name, but the first is meant.
        with contextlib.suppress(_Refused):
            if "diff --git " not in patch:
                relative = patch.replace(f"--- {project.root}/", "--- ")
                return _recounted(_HEADING.sub(r"--- \1\n+++ \1\n", relative), project)
        raise refusal from None


def _recounted(patch: str, project: Project) -> dict[str, str]:
    """People and assistants miscount a hunk's lines, so git counts them anew.

    That cannot be done where one file's hunk runs straight into the next file's heading.
    """
    try:
        return _applied(patch, project, "--recount")
    except _Refused as refusal:
        try:
            return _applied(patch, project)
        except _Unreadable:
            raise refusal from None


def _applied(patch: str, project: Project, *options: str) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        apply = partial(Git(Path(scratch)), *_APPLY, *options, typed=patch)
        prefix, sources = _files_named(apply, project)
        for name, file in sources.items():
            files.write(Path(scratch, name), project.sources[file])
        try:
            apply(prefix)
        except GitFailed as error:
            advice = "Make it again from today's code."
            raise _Refused(f"does not apply ({error}). {advice}") from error
        patched = {}
        for name, file in sources.items():
            if (path := Path(scratch, name)).is_symlink() or not path.is_file():
                raise _Refused(f"removes {name}. A known bug may only change files.")
            patched[file] = files.read_text(path)
        return patched


def _files_named(apply: Callable[..., bytes], project: Project) -> tuple[str, dict[str, str]]:
    """Give the option with which git reads a patch's paths, and the source file for each path.

    They may begin with git's a/ and b/ or not, and count from the project or from its repository.
    """
    repository = next((up for up in project.root.parents if (up / ".git").exists()), project.root)
    readings, failure = [], ""
    for prefix in ("-p1", "-p0"):
        try:
            rows = os.fsdecode(apply(prefix, "--numstat", "-z")).split("\0")
        except GitFailed as error:
            failure = str(error).partition(" (allow with")[0]  # That option is git's, not ours.
            continue
        names = [row.split("\t", 2)[-1] for row in rows if row]
        readings += [(prefix, folder, names) for folder in (project.root, repository, Path.cwd())]
    if not readings:
        raise _Unreadable(f"cannot be read ({failure}). Make it with `git diff` or `diff -u`.")

    def files_found(reading: tuple[str, Path, list[str]]) -> int:
        _, folder, names = reading
        return sum((folder / name).is_file() for name in names)

    prefix, folder, names = max(readings, key=files_found)
    return prefix, {name: _source_file(name, folder, project) for name in names}


def _source_file(name: str, folder: Path, project: Project) -> str:
    path = Path(os.path.normpath(folder / name))
    if Path(name).anchor or ".." in Path(name).parts or not path.is_relative_to(project.root):
        raise _Refused(f"leaves the project, for {name}. Its paths must count from the project.")
    file = path.relative_to(project.root).as_posix()
    if file in project.sources:
        return file
    if file in project.tests:
        raise _Refused(f"touches a test, in {name}. Keep only its changes to the code.")
    if not path.is_file():
        raise _Refused(f"does not apply, as there is no {name}. It may only change files.")
    raise _Refused(f"changes {name}, which is not among the audited code. Leave that change out.")


def unimportable(baseline: Baseline, edits: Sequence[Edit]) -> dict[str, str]:
    """Say by name which patches break an import. Any suite would seem to catch those."""
    if not edits:
        return {}
    subject, modules = baseline.subject, baseline.suite.staged.modules
    imported = {file for trace in baseline.traces.values() for file in trace.arcs}
    changed = {part.file for edit in edits for part in edit.parts}
    runner = import_runner(baseline, sorted((imported | changed) & modules.keys()))
    variants = [subject.reference, *(subject.variant(edit.parts) for edit in edits)]
    requests = [Request(variant._replace(swaps=()), explain=True) for variant in variants]
    usual, *runs = runner.run(requests)
    refused = {}
    for edit, run in zip(edits, runs, strict=True):
        if reason := _import_error(run, usual):
            cause = reason.strip().rpartition("\n")[2].rstrip(".")
            advice = "Correct the patch."
            refused[edit.name] = f"{edit.name} stops the code from importing: {cause}. {advice}"
    return refused


def _import_error(run: Run, usual: Run) -> str | None:
    passing = [key for key in usual.tests if usual.objection(key) is None]
    objections = [run.objection(key) for key in passing]
    return next((reason or "it fails" for reason in objections if reason is not None), None)
