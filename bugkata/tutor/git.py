"""The little that is asked of git: a first commit, and the commits and files of a history."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from bugkata.suite.folder import is_litter_name
from bugkata.support import files, limits
from bugkata.support.problem import Problem

_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_FILE_MODES = (b"100644", b"100755")
_SECONDS = 60


class GitFailed(Problem):
    """git is missing, or has refused."""


class GitTooOld(GitFailed):
    """A later git made the repository, in a format that this one cannot read."""


class Commit(NamedTuple):
    id: str
    parents: list[str]
    subject: str


@dataclass(frozen=True)
class Git:
    folder: Path
    """Where it runs. Only the files below this folder are read from a commit."""
    command: Sequence[str] = ("git",)
    """The words that start git, after those of a sandbox if there is one."""
    may_fetch: bool = False
    """A partial clone may ask its remote for what it lacks."""

    def __call__(self, *arguments: str, typed: str = "") -> bytes:
        environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
        environment |= {"GIT_NO_LAZY_FETCH": "0" if self.may_fetch else "1", "LC_ALL": "C"}
        try:
            done = subprocess.run(
                [*self.command, *arguments],
                cwd=self.folder,
                env=environment,
                input=typed.encode(),
                capture_output=True,
                timeout=_SECONDS,
            )
        except OSError as error:
            raise GitFailed("git is not installed") from error
        except subprocess.TimeoutExpired as error:
            raise GitFailed(f"git gives no answer in {_SECONDS} s") from error
        if done.returncode:
            lines = done.stderr.decode(errors="replace").strip().split("\n")
            # A warning from git or from the sandbox may come before the cause.
            said = next((line for line in lines if line.startswith("fatal: ")), lines[0])
            if "unknown repository extension" in said:
                raise GitTooOld("this git is too old for the repository. Install git 2.45 or later")
            raise GitFailed(f"git says: {said.removeprefix('fatal: ').rstrip('.')}")
        return done.stdout

    def commits(self, most: int) -> list[Commit]:
        """List the latest commits that lead to HEAD, each after its parents."""
        order = ("--topo-order", "--reverse", f"--max-count={most}")
        text = self("rev-list", *order, "--format=%P%x00%s", "HEAD", "--").decode(errors="replace")
        lines = text.split("\n")
        return [
            Commit(head.removeprefix("commit "), parents.split(), subject)
            for head, body in zip(lines[::2], lines[1::2], strict=False)
            for parents, _, subject in [body.partition("\0")]
        ]

    def unmerged(self) -> list[str]:
        """List the branches that hold commits which do not lead to HEAD."""
        names = self("for-each-ref", "--no-merged=HEAD", "--format=%(refname:short)", "refs/heads")
        return names.decode(errors="replace").split()

    def files(self, commit: str) -> dict[str, bytes]:
        """Read a commit's plain files, Python first, as far as a suite's limits allow."""
        listed = []
        for entry in filter(None, self("ls-tree", "-r", "-l", "-z", commit).split(b"\0")):
            details, _, path = entry.partition(b"\t")
            mode, _, blob, size = details.split()
            name = path.decode(errors="replace")
            if mode in _FILE_MODES and size.isdigit() and _is_wanted(name):
                listed.append((not name.endswith(".py"), name, blob.decode(), int(size)))
        chosen, room = {}, limits.SUITE_BYTES
        for _, name, blob_id, length in sorted(listed)[: limits.SUITE_FILES]:
            if length <= room:
                chosen[name], room = (blob_id, length), room - length
        wanted = "".join(f"{blob_id}\n" for blob_id, _ in chosen.values())
        data, contents, end = self("cat-file", "--batch", typed=wanted), {}, -1
        for name, (_, length) in chosen.items():
            start = data.find(b"\n", end + 1) + 1
            contents[name] = data[start : (end := start + length)]
        return contents


def _is_wanted(name: str) -> bool:
    """Leave out litter, and any path that could lead out of the folder."""
    *folders, file = name.split("/")
    is_odd = "\\" in name or any(PureWindowsPath(part).drive for part in [*folders, file])
    is_plain = all(folders) and file.strip(". ") != "" and file.lower() != ".git"
    return is_plain and not is_odd and not any(map(is_litter_name, folders))


def is_committed(folder: Path, text: str) -> bool:
    """Tell whether the last commit has a file with this text, or there is nowhere to commit it."""
    try:
        committed = Git(folder).files("HEAD") if (folder / ".git").exists() else None
    except GitFailed:
        return True
    return committed is None or text in map(files.decode, committed.values())


def first_commit(folder: Path, message: str) -> str | None:
    """Make a repository of a folder. Say what is left for the learner to do, if anything."""

    def works(*arguments: str) -> bool:
        try:
            Git(folder)(*arguments)
        except GitFailed:
            return False
        return True

    if not works("--version"):
        return "git is not installed, so there is no repository. The kata works without one."
    if not (works("init", "--initial-branch=main") or works("init")) or not works("add", "--all"):
        return "git could not make a repository here. The kata works without one."
    commit = ("-c", "commit.gpgsign=false", "commit", "--no-verify", "-m", message)
    if works(*commit):
        return None
    if works("-c", "user.name=bugkata", "-c", "user.email=bugkata@localhost", *commit):
        return "Before your own first commit, set user.name and user.email with git config."
    return "git could not make the first commit. Try it yourself: git commit -m Start"
