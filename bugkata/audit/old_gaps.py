"""The gaps that a branch has only moved, as it does when it extracts or inlines a helper.

Reading the code only narrows the search. A gap is old once the same change to the same expression
has been seen to survive the tests of the earlier commit, in the code of that commit.
"""

import ast
import copy
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from bugkata.audit.branch import names_used
from bugkata.audit.lost_kills import earlier_baseline, killers
from bugkata.audit.plan import Plan, make_plan
from bugkata.audit.reverts import Normalizer, local_names
from bugkata.grade.grading import Announcer
from bugkata.isolate.pool import Pool
from bugkata.source.code import deep_recursion, parse, statements_in
from bugkata.source.edit import Edit
from bugkata.source.subject import Subject
from bugkata.suite.project import Project


class _Mutant(NamedTuple):
    edit: Edit
    function: str
    change: str
    """The expression before and after the edit, with a number for each local variable."""
    variables: list[str]


@deep_recursion()
def find(
    pool: Pool,
    project: Project,
    plan: Plan,
    gaps: Sequence[Edit],
    announce: Announcer,
    allow: Collection[str],
) -> set[Edit]:
    """Choose those of a branch's gaps that were there before it."""
    change = plan.change
    assert change
    if not gaps:
        return set()
    earlier = project.with_files(change.earlier)
    changed = {file: text for file, text in earlier.sources.items() if file in change.earlier}
    old_plan = make_plan({file: text for file, text in changed.items() if parse(text).body}, True)
    old, new = _Version(old_plan, change.renames), _Version(plan, {})
    forerunners = {gap: found for gap in gaps if (found := _forerunners(gap, old, new))}
    if not forerunners:
        return set()

    tick = announce(f"Trying the mutants of moved code at {change.ref}")
    baseline = earlier_baseline(pool, earlier, allow)
    if baseline is None:
        return set()
    edits = list(dict.fromkeys(edit for found in forerunners.values() for edit in found))
    killed = killers(baseline, edits, tick, may_batch=False)
    return {gap for gap, found in forerunners.items() if killed.keys().isdisjoint(found)}


class _Version:
    """The changed files, before or after the change. All names are those of today."""

    def __init__(self, plan: Plan, renames: Mapping[str, str]) -> None:
        self._renames = renames
        self._subject = Subject({file: planned.source.text for file, planned in plan.files.items()})
        self.uses: dict[str, set[str]] = defaultdict(set)
        """The names that each function uses."""
        self._edits: dict[str, list[Edit]] = defaultdict(list)
        self._mutants: dict[Edit, _Mutant | None] = {}
        for planned in plan.files.values():
            for function in planned.source.functions:
                names = names_used(ast.walk(function.node))
                self.uses[self._renamed(function.name)].update(map(self._renamed, names))
            for edit in planned.every:
                if around := self._subject.function_around(edit):
                    self._edits[self._renamed(around.name)].append(edit)

    def mutants(self, functions: Iterable[str]) -> list[_Mutant]:
        edits = [edit for function in functions for edit in self._edits[function]]
        return list(filter(None, map(self.mutant, edits)))

    def mutant(self, edit: Edit) -> _Mutant | None:
        """Describe an edit, if it changes what one statement of a function computes."""
        if edit not in self._mutants:
            self._mutants[edit] = self._described(edit)
        return self._mutants[edit]

    def _described(self, edit: Edit) -> _Mutant | None:
        function, edited = self._subject.function_around(edit), self._subject.edited_function(edit)
        if function is None or edited is None:
            return None
        line = edit.line(self._subject.files[edit.file])
        before, after = (_value_at(line, tree) for tree in (function.node, edited))
        if ast.dump(before) == ast.dump(after):
            return None
        pair = Normalizer().visit(ast.Tuple([copy.deepcopy(before), after]))
        own, variables = local_names(function.node), list[str]()
        for node in [*ast.walk(pair.elts[0]), *ast.walk(pair.elts[1])]:
            if isinstance(node, ast.Attribute):
                node.attr = self._renamed(node.attr)
            elif isinstance(node, ast.Name) and node.id in own:
                variables.append(self._renamed(node.id))
                node.id = f"_{variables.index(variables[-1])}"
            elif isinstance(node, ast.Name):
                node.id = self._renamed(node.id)
        return _Mutant(edit, self._renamed(function.name), ast.unparse(pair), variables)

    def _renamed(self, name: str) -> str:
        return ".".join(self._renames.get(part, part) for part in name.split("."))


def _forerunners(gap: Edit, old: _Version, new: _Version) -> list[Edit]:
    """List the mutants that a gap was: in its function, in a caller, or in what that called."""
    mutant = new.mutant(gap)
    if mutant is None:
        return []
    home = mutant.function
    callers = [name for name, used in new.uses.items() if _last(home) in used]
    callees = [name for name in old.uses if _last(name) in old.uses.get(home, ())]
    near = sorted({home, *callers, *callees})

    def is_alike(other: _Mutant) -> bool:
        """Within one function, to use other variables is a real change."""
        has_moved = other.function != home
        return other.change == mutant.change and (has_moved or other.variables == mutant.variables)

    before, now = (list(filter(is_alike, version.mutants(near))) for version in (old, new))
    is_copied = len(now) > len(before)
    return [] if is_copied else [forerunner.edit for forerunner in before]


def _value_at(line: int, tree: ast.AST) -> ast.expr:
    """Give what the innermost statement on a line computes. That is None if it computes nothing."""
    begun = [statement for statement in statements_in(tree) if statement.lineno <= line]
    match begun[-1]:
        case ast.AugAssign(target, operator, value):
            return ast.BinOp(target, operator, value)
        case ast.Assign(value=found) | ast.Return(ast.expr() as found) | ast.Expr(found):
            return found
        case ast.AnnAssign(value=ast.expr() as found) | ast.Raise(ast.expr() as found):
            return found
        case ast.If(found) | ast.While(found) | ast.Assert(found) | ast.For(iter=found):
            return found
    return ast.Constant(None)


def _last(name: str) -> str:
    return name.rpartition(".")[2]
