"""What a branch has changed, and the edits that undo it, for `--since`."""

import ast
import symtable
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bugkata.source.code import Function, FunctionNode, SourceFile, first_line
from bugkata.source.edit import Edit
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


def reverts(file: str, before: str, now: SourceFile) -> list[Edit]:
    """A function that is new, or changed only in comments, docstrings or layout, gets none."""
    try:
        compile(before, file, "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return []
    old = SourceFile(before)
    edits, counts = [], Counter[str]()
    for earlier, current in _changed_pairs(old, now):
        start, end = now.line_start(current.lines[0]), now.span(current.node)[1]
        new = _text_of(old, earlier.node, _indentation(now, current.node))
        if helpers := _lost_helpers(old, earlier, now):
            top = next(each for each in now.tree.body if (each.end_lineno or 0) >= current.lines[0])
            top_start = now.line_start(first_line(top))
            start, new = top_start, helpers + now.text[top_start:start] + new
        counts[current.name] += 1
        name = f"{current.name}__revert_{counts[current.name]}"
        edits.append(Edit(name, "revert", "revert", start, end, new, file))
    return edits


def undone_by(revert: Edit, source: SourceFile) -> Function:
    """A revert may begin above its function, to bring back an import. It always ends with it."""
    function = source.definition_at(source.line_at(revert.end - 1))
    assert function
    return function


def _fingerprint(function: FunctionNode) -> str:
    """Write down what a function does, which leaves out its comments, docstrings and layout."""
    copy = ast.parse(ast.unparse(function))
    for node in ast.walk(copy):
        if isinstance(node, FunctionNode | ast.ClassDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(copy)


def _changed_pairs(old: SourceFile, now: SourceFile) -> Iterator[tuple[Function, Function]]:
    """Pair each changed function with its earlier version."""
    earlier, current = _by_name(old), _by_name(now)
    for name in [name for name in current if name in earlier]:
        before = {_fingerprint(each.node): each for each in earlier[name]}
        after = {_fingerprint(each.node): each for each in current[name]}
        gone = [before[key] for key in before if key not in after]
        for definition in [after[key] for key in after if key not in before]:
            candidates = gone
            if len(before) > 1 or len(after) > 1:
                # A getter and its setter, or a function and its overloads, share a name.
                candidates = [each for each in gone if _decorators(each) == _decorators(definition)]
            if candidates:
                yield candidates[0], definition
                gone.remove(candidates[0])


def _by_name(source: SourceFile) -> dict[str, list[Function]]:
    named: dict[str, list[Function]] = {}
    for definition in source.definitions:
        named.setdefault(definition.name, []).append(definition)
    return named


def _decorators(definition: Function) -> list[str]:
    return [ast.dump(decorator) for decorator in definition.node.decorator_list]


def _indentation(source: SourceFile, statement: ast.stmt) -> str:
    return source.lines[statement.lineno - 1][: statement.col_offset]


def _text_of(source: SourceFile, statement: ast.stmt, indentation: str) -> str:
    """Give a statement as it was written, unless it has to be indented differently."""
    if indentation != _indentation(source, statement):
        return textwrap.indent(ast.unparse(statement), indentation)
    return source.text[source.line_start(first_line(statement)) : source.span(statement)[1]]


def _lost_helpers(old: SourceFile, function: Function, now: SourceFile) -> str:
    """Give the imports, constants and functions that the old function needs and the change removed.

    Without them any test would fail on a NameError, and seem to be a test of the change.
    """
    present = _bound_names(now.text)
    lost = _bound_names(old.text) - present
    wanted = _names_read(function.node) & lost
    if not wanted:
        return ""
    binders = {each: _bound_names(ast.unparse(each)) & lost for each in old.tree.body}
    chosen: set[ast.stmt] = set()
    while more := [each for each in binders if binders[each] & wanted and each not in chosen]:
        chosen.update(more)
        wanted.update(*map(_names_read, more))
    return "".join(f"{ast.unparse(each)}\n" for each in old.tree.body if each in chosen)


def _bound_names(source: str) -> set[str]:
    symbols = symtable.symtable(source, "the module", "exec").get_symbols()
    return {each.get_name() for each in symbols if each.is_assigned() or each.is_imported()}


def _names_read(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
