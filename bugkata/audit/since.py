"""What `--since REF` asks of git: which files have changed, and what they held before."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bugkata.support.files import decode
from bugkata.support.lines import changes
from bugkata.support.problem import Problem
from bugkata.tutor.git import Git, GitFailed

_FETCH_ALL = "In CI, fetch the whole history, as with `fetch-depth: 0`."


@dataclass(frozen=True)
class BranchChange:
    ref: str
    commit: str
    """Where the branch left `ref`. What has happened on `ref` since is not part of the change."""
    before: dict[str, str]
    """The earlier text of each changed file. That of a new file is empty."""


def read(root: Path, ref: str, sources: Mapping[str, str]) -> BranchChange:
    """Compare the files as they are now, committed or not."""
    git = Git(root)
    commit = _fork_point(git, ref)
    before = {}
    for file, old_name in _changed_files(git, commit).items():
        if file in sources:
            old = decode(git("cat-file", "blob", f"{commit}:./{old_name}")) if old_name else ""
            if old != sources[file]:
                before[file] = old
    return BranchChange(ref, commit, before)


def changed_lines(before: str, after: str) -> set[int]:
    return {index + 1 for change in changes(before, after) for index in change.new}


def repository_of(folder: Path) -> Path | None:
    try:
        top = Git(folder)("rev-parse", "--show-toplevel")
    except GitFailed:
        return None
    return Path(decode(top).removesuffix("\n"))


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
    """Give each changed file's earlier name, or None if it is new."""

    def words(*arguments: str) -> list[str]:
        return git(*arguments).decode(errors="replace").split("\0")[:-1]

    untracked = words("ls-files", "-z", "--others", "--exclude-standard")
    files: dict[str, str | None] = dict.fromkeys(untracked)
    listed = iter(
        words("diff", "-z", "--name-status", "--find-renames", "--relative", commit, "--")
    )
    for status in listed:
        old_name = next(listed)
        name = next(listed) if status.startswith("R") else old_name
        files[name] = None if status == "A" else old_name
    return files
