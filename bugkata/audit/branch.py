"""What a branch has changed, for `--since`: which files it moved, and which names it replaced."""

import ast
import io
import re
import tokenize
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path

from bugkata.source.code import FunctionNode, parse
from bugkata.support.files import decode
from bugkata.support.lines import changes, lines_of
from bugkata.support.problem import Problem
from bugkata.tutor.git import Git, GitFailed

_FETCH_ALL = "In CI, fetch the whole history, as with `fetch-depth: 0`."
_PLAIN_FILE = "100"  # So begins git's mode for a file that is no link and no submodule.
_LEAST_SIMILARITY = 0.5  # For a moved file, as in git.
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class BranchChange:
    ref: str
    commit: str
    """Where the branch left `ref`. What has happened on `ref` since is not part of the change."""
    before: dict[str, str]
    """The earlier text of each changed source, with today's names. That of a new one is empty."""
    deleted: dict[str, str] = field(default_factory=dict)
    """The same for the Python files that are gone. Their functions may have moved to others."""
    renames: dict[str, str] = field(default_factory=dict)
    """The new name of each module, function, class, variable or attribute that was renamed."""
    earlier: dict[str, bytes | None] = field(default_factory=dict)
    """Every changed file just as it was, under its path of that time. None if it is new."""

    def renamed(self, text: str) -> str:
        return _renamed(text, self.renames)


def read(root: Path, ref: str, sources: Mapping[str, str], files: Collection[str]) -> BranchChange:
    """Compare the `files` of a project as they are now, committed or not, with an earlier commit.

    `sources` are those among them that are audited.
    """
    git = Git(root, may_fetch=True)
    commit = _fork_point(git, ref)
    earlier = {
        file: git("cat-file", "blob", blob) if blob else None
        for file, blob in _changed_files(git, commit).items()
        if file in files or not (root / file).exists()
    }
    before = {file: decode(data or b"") for file, data in earlier.items() if file in sources}
    deleted = {
        file: decode(data)
        for file, data in earlier.items()
        if data and file.endswith(".py") and file not in files
    }
    modules = {}
    for file in [file for file in before if earlier[file] is None]:
        if origin := _most_similar(sources[file], deleted):
            before[file] = deleted.pop(origin)
            modules[Path(origin).stem] = Path(file).stem
    before = {file: text for file, text in before.items() if text != sources[file]}

    renames = _renames(before, sources)
    before = {file: _with_names(text, renames) for file, text in before.items()}
    deleted = {file: _with_names(text, renames) for file, text in deleted.items()}
    return BranchChange(ref, commit, before, deleted, modules | renames, earlier)


def _fork_point(git: Git, ref: str) -> str:
    try:
        git("rev-parse", "--git-dir")
    except GitFailed as error:
        raise Problem(
            f"--since needs a git repository, but {error}. Run it in one, or leave --since out."
        ) from error
    try:
        named = git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except GitFailed as error:
        raise Problem(
            f"git knows no commit '{ref}'. Name a branch, a tag or a commit, such as origin/main. "
            + _FETCH_ALL
        ) from error
    try:
        return git("merge-base", named.decode().strip(), "HEAD").decode().strip()
    except GitFailed as error:
        raise Problem(f"'{ref}' and HEAD have no commit in common. {_FETCH_ALL}") from error


def _changed_files(git: Git, commit: str) -> dict[str, str | None]:
    """Give the id of each changed file's earlier content, or None if it is new."""

    def words(*arguments: str) -> list[str]:
        return git(*arguments).decode(errors="replace").split("\0")[:-1]

    comparison = ("--no-renames", "--relative", commit, "--")
    try:
        git("diff", "--shortstat", *comparison)  # A partial clone fetches what it lacks, in one go.
    except GitFailed as error:
        raise Problem(
            f"--since cannot read the files of commit {commit[:12]}, because {error}. A partial "
            "clone must be able to reach its remote. Otherwise, clone without --filter."
        ) from error
    untracked = words("ls-files", "-z", "--others", "--exclude-standard")
    files: dict[str, str | None] = dict.fromkeys(untracked)
    listed = words("diff", "-z", "--raw", "--no-abbrev", *comparison)
    for details, file in zip(listed[::2], listed[1::2], strict=True):
        mode, _, blob, _, _ = details.removeprefix(":").split()
        files[file] = blob if mode.startswith(_PLAIN_FILE) else None
    return files


def _most_similar(text: str, candidates: Mapping[str, str]) -> str | None:
    """Find the file that a new one was moved from. git sees a move only once it is staged."""

    def similarity(file: str) -> float:
        return SequenceMatcher(None, candidates[file].split(), text.split()).quick_ratio()

    best = max(candidates, key=similarity, default=None)
    return best if best and similarity(best) >= _LEAST_SIMILARITY else None


def _renames(before: Mapping[str, str], sources: Mapping[str, str]) -> dict[str, str]:
    """Find the names that are no longer defined, and in whose places one new name now stands.

    To go from `min` to `max` is no renaming, because the project defines neither.
    """
    old = [node for text in before.values() for node in ast.walk(parse(text.encode()))]
    new = [node for file in before for node in ast.walk(parse(sources[file].encode()))]
    lost, gained = _defined(old) - names_used(new), _defined(new) - names_used(old)
    pairs = {
        (earlier, later)
        for file, text in before.items()
        for earlier, later in _replaced_words(text, sources[file])
        if earlier in lost and later in gained
    }
    if not pairs:
        return {}
    names = [name for pair in pairs for name in pair]
    elsewhere = set(_WORD.findall("\n".join(sources[f] for f in sources if f not in before)))
    is_clear = {name: names.count(name) == 1 and name not in elsewhere for name in names}
    return {earlier: later for earlier, later in pairs if is_clear[earlier] and is_clear[later]}


def _defined(nodes: list[ast.AST]) -> set[str]:
    names = set()
    for node in nodes:
        match node:
            case ast.Name(name, ast.Store()) | ast.Attribute(ast.Name("self"), name, ast.Store()):
                names.add(name)
            case ast.arg(name):
                names.add(name)
            case _ if isinstance(node, FunctionNode | ast.ClassDef):
                names.add(node.name)
    return {name for name in names if not name.endswith("__")}


def names_used(nodes: Iterable[ast.AST]) -> set[str]:
    fields = ("id", "attr", "name", "asname", "arg")
    values = (getattr(node, field, None) for node in nodes for field in fields)
    return {value for value in values if isinstance(value, str)}


def _replaced_words(before: str, after: str) -> Iterator[tuple[str, str]]:
    old_lines, new_lines = lines_of(before), lines_of(after)
    for change in changes(before, after):
        old = _WORD.findall(" ".join(old_lines[number] for number in change.old))
        new = _WORD.findall(" ".join(new_lines[number] for number in change.new))
        for kind, *bounds in SequenceMatcher(None, old, new).get_opcodes():
            taken_out, put_in = old[bounds[0] : bounds[1]], new[bounds[2] : bounds[3]]
            if kind == "replace" and len(taken_out) == len(put_in):
                yield from zip(taken_out, put_in, strict=True)


def _renamed(text: str, renames: Mapping[str, str]) -> str:
    return _WORD.sub(lambda word: renames.get(word[0], word[0]), text)


def _with_names(source: str, renames: Mapping[str, str]) -> str:
    """Rename in the code, but not in its strings, since a change to those is a real one."""
    if not renames or not parse(source.encode()).body:
        return source

    starts = [0, *(line_end.end() for line_end in re.finditer("\n", source))]
    pieces, done = [], 0
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        text = token.string
        if token.type == tokenize.NAME:
            text = renames.get(text, text)
        elif token.type == tokenize.STRING and re.match("(?i)r?f", text):  # Before Python 3.12.
            text = re.sub(r"\{[^{}'\"]*", lambda field: _renamed(field[0], renames), text)
        if text != token.string:
            start = starts[token.start[0] - 1] + token.start[1]
            pieces += [source[done:start], text]
            done = start + len(token.string)
    return "".join([*pieces, source[done:]])
