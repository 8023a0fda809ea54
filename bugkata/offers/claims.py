"""In a child: from calls on which a survivor differs, to the best test that says so."""

import importlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from bugkata.calls import witness
from bugkata.calls.steps import ANY, Difference, Raised, Step, hangs, value_of
from bugkata.isolate.journal import Journal
from bugkata.offers import wording
from bugkata.offers.copies import Compiler, Copy, Replayed, Watch
from bugkata.offers.inputs import Interface, Varier
from bugkata.offers.literals import Vocabulary
from bugkata.offers.search import SearchedModule, SearchResult, Survivor, function_of, split
from bugkata.offers.wording import Claim
from bugkata.source.code import SourceFile
from bugkata.source.edit import Edit
from bugkata.support import limits

LINES_A_SURVIVOR = 40_000
_CLAIMS_TRIED = 8
_TRIES_TO_SHRINK = 80
_MOST_CALLS_STUDIED = 2000
_SECONDS_A_TRY = 3.0
_CRASHES = ("AttributeError", "NameError", "TypeError")


@dataclass
class Target:
    """A survivor, and how far the search for it has got."""

    survivor: Survivor
    reach: set[int] | None
    finding: SearchResult
    copy: Copy | None = None
    claim: Claim | None = None
    """The best test so far."""
    has_a_good_test: bool = False
    """A maintainer would keep it. The search goes on until then."""
    spent: int = 0
    has_varied: bool = False
    """Some calls that reach it give other answers each time, even on the module as it is."""

    @property
    def is_open(self) -> bool:
        return not self.has_a_good_test and self.spent < LINES_A_SURVIVOR

    @property
    def is_written_by_people(self) -> bool:
        """Any test that shows such a change is worth having, however odd it is."""
        return self.survivor.edit.origin in ("revert", "patch", "given")

    def is_reached(self, trace: Replayed) -> bool:
        return self.reach is None or not self.reach.isdisjoint(trace.lines)


class ModuleSearch:
    """What the searches in one module share."""

    def __init__(self, module: SearchedModule, root: Path, journal: Journal) -> None:
        self._journal = journal
        self.module, self.source = module, SourceFile(module.source)
        self.imported = _import(module, root)
        self.compiler = Compiler(self.source, str(root / module.file))
        self.reference = Copy(self.imported, self.compiler.unedited)
        self.on_import = self.reference.lines_run_on_import()
        self.scenarios = split(module.recordings)
        runs = [run for recording in self.scenarios for run in recording.runs]
        calls = list(dict.fromkeys(step.code for run in runs for step in run))[:_MOST_CALLS_STUDIED]
        self.interface = Interface(self.reference.module)
        self.varier = Varier(self.interface, self.source.tree, calls)
        self.vocabulary = Vocabulary(self.source.tree, calls)

    def begin_a_try(self, seconds: float = _SECONDS_A_TRY) -> None:
        """Tell the parent how long to wait, should code hang where Python cannot stop it."""
        self._journal.begin(seconds)

    def mutant(self, target: Target) -> Copy:
        self.begin_a_try()
        if target.copy is None:
            code = self.compiler.edited(target.survivor.edit)
            target.copy = Copy(self.imported, code)
        return target.copy

    def reach(self, edit: Edit) -> set[int] | None:
        """List the lines of which a call must run one to meet an edit, or None if any may do."""
        is_in_function = function_of(edit, self.source) is not None
        lines = self.source.reach_of(edit)
        return lines if is_in_function and lines and lines.isdisjoint(self.on_import) else None


def _import(module: SearchedModule, root: Path) -> ModuleType:
    """Import a module, and so its package. If that cannot be done, make an empty one."""
    try:
        if module.is_importable:
            return importlib.import_module(module.name)
    except (Exception, SystemExit):
        pass
    empty = sys.modules[module.name] = ModuleType(module.name)
    empty.__file__ = str(root / module.file)
    return empty


class Claims:
    """Makes the tests for the survivors in one function."""

    def __init__(self, subject: ModuleSearch) -> None:
        self._subject, self._reference = subject, subject.reference
        self._good: list[Claim] = []
        self._watches: dict[str, Watch | None] = {}
        """What each test was seen to do on the module as it is, or None if it fails there."""

    def follow_up(self, target: Target, steps: list[Step], difference: Difference) -> None:
        if not self._subject.mutant(target).is_loaded or hangs(difference.actual):
            target.finding.is_distinct = True  # But a test that hangs is no help.
        elif not self._borrow_a_test(target):
            self._make_a_test(target, steps, difference)

    def _borrow_a_test(self, target: Target) -> bool:
        """Look for a good test of another survivor that kills this one too. Fewer are better."""
        mutant = self._subject.mutant(target)
        for claim in self._good[-_CLAIMS_TRIED:]:
            if found := mutant.difference(claim.steps):
                self._consider(target, claim.steps, found)
                if target.has_a_good_test:
                    return True
        return False

    def _make_a_test(self, target: Target, steps: list[Step], difference: Difference) -> None:
        """Shrink some calls to the fewest and plainest that still show a difference."""
        reference, mutant = self._reference, self._subject.mutant(target)

        def differences(trials: Sequence[list[str]]) -> Iterator[Difference | None]:
            for trial in trials:
                self._subject.begin_a_try()
                yield mutant.difference(reference.record(trial))

        lines = [step.code for step in steps[: difference.step + 1]]
        fewer, _ = witness.shrink(
            lines,
            difference,
            differences,
            acceptable=lambda _, found: not hangs(found.actual),
            simpler=self._subject.vocabulary.simpler,
            tries=_TRIES_TO_SHRINK,
        )
        for trial in [fewer] if fewer == lines else [fewer, lines]:
            self._subject.begin_a_try(limits.IMPORT_SECONDS)
            steps = reference.record(trial)
            if (found := mutant.difference(steps)) and self._consider(target, steps, found):
                return

    def _consider(self, target: Target, steps: list[Step], difference: Difference) -> bool:
        """Keep a test if it is the best so far. Tell whether it is sound."""
        claim = Claim(steps[: difference.step + 1], [difference])
        self._subject.begin_a_try(limits.IMPORT_SECONDS)
        if not self._kills(claim, target):
            return False
        is_readable = self._subject.vocabulary.is_readable(step.code for step in claim.steps)
        if is_readable and not _only_shows_no_crash(difference):
            target.claim, target.has_a_good_test = claim, True
            if claim.steps not in [good.steps for good in self._good]:
                self._good.append(claim)
        target.claim = target.claim or claim
        return True

    def _kills(self, claim: Claim, target: Target) -> bool:
        """Tell whether a test asserts something, passes steadily, and fails on a fresh mutant."""
        body, errors = wording.body(claim, self._reference.visible), self._reference.errors
        if body not in self._watches:
            watch = Watch(self._subject.module.name.partition(".")[0])
            self._watches[body] = watch if self._reference.passes(body, errors, watch) else None
        passed = self._watches[body]
        if not passed:
            return False
        if self._subject.mutant(target).passes(body, errors, nullcontext()) is not False:
            return False  # It passes there too, or it hangs.
        target.finding.is_distinct = True
        expected = value_of(claim.checks[0].expected)
        is_ordered_text = isinstance(expected, str | list | tuple) and "'" in repr(expected)
        if passed.reads_outside or (is_ordered_text and passed.may_follow_a_set):
            return False
        if any(repr(text)[1:-1] in body for text in passed.local_texts):
            return False
        return "assert " in body or "pytest.raises(" in body

    def write_tests(self, targets: Sequence[Target]) -> None:
        """Write each survivor's test. Those that look at what the same calls leave become one."""
        groups: dict[tuple[object, ...], list[tuple[Target, Claim]]] = {}
        for target in targets:
            is_wanted = target.has_a_good_test or target.is_written_by_people
            if (claim := target.claim) and is_wanted:
                key = (bool(claim.checks[0].reading), *(step.code for step in claim.steps))
                groups.setdefault(key, []).append((target, claim))
        module, reference = self._subject.module, self._reference
        for group in groups.values():
            checks = {claim.checks[0].reading: claim.checks[0] for _, claim in group}
            claim = Claim(group[0][1].steps, list(checks.values()))
            test = wording.whole(
                wording.title(claim, self._subject.vocabulary.is_familiar),
                wording.body(claim, reference.visible),
                reference.visible | reference.errors,
                module.name,
                path="" if module.is_importable else module.file,
            )
            for target, _ in group:
                target.finding.test = test


def _only_shows_no_crash(difference: Difference) -> bool:
    """Such a test states no rule. One that a value at a limit is not refused does."""
    crashes = isinstance(difference.actual, Raised) and difference.actual.kinds[0] in _CRASHES
    return crashes and not difference.reading and difference.expected in ("None", ANY)
