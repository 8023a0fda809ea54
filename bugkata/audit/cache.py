"""Reusing the verdicts of earlier audits, while all that they rest on is unchanged.

The baseline is taken anew each time. Every verdict rests on what its collection used. A kill also
rests on what was used in the run that showed it, and a survivor on what was used in any run.
A seal is one digest of the values of some such inputs. No value itself is stored.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import cache, cached_property

import msgspec

from bugkata.audit.input_values import InputValues, interpreter
from bugkata.engine.baseline import Baseline
from bugkata.engine.misses import Miss
from bugkata.engine.trial import LastRun, Trial, TrialResult
from bugkata.run import inputs
from bugkata.run.messages import COLLECTION, function_of
from bugkata.source.edit import Edit
from bugkata.suite.project import Project
from bugkata.support import cache as store
from bugkata.support.files import digest


class Explanation(msgspec.Struct, array_like=True):
    miss: Miss | None
    witness: str | None
    is_distinct: bool = False


class _Entry(msgspec.Struct, array_like=True):
    result: TrialResult
    inputs: list[int] | None
    """Places in the list of all names. None stands for those of all runs."""
    seal: str
    explanation: Explanation | None = None
    explanation_seal: str = ""


class _Stored(msgspec.Struct):
    common_seal: str = ""
    names: list[str] = []
    of_all_runs: list[int] = []
    entries: dict[str, _Entry] = {}
    seal_of_all_runs: str = ""
    test_seals: dict[str, str] = {}


class Cache:
    """Without `is_used` it gives nothing, and keeps nothing."""

    def __init__(self, project: Project, baseline: Baseline, is_used: bool) -> None:
        self._baseline, self._is_used = baseline, is_used
        self._name = f"audit of {project.root} {project.path} {project.suite.staged.targets}"
        stored = store.load(self._name, "", _Stored) if is_used else None
        self._stored = stored or _Stored()
        self._values = InputValues(project, baseline)
        self._key = cache(self._make_key)
        self._of_all_runs = {self._stored.names[place] for place in self._stored.of_all_runs}
        self._earlier_seal = self._seal_of_all_runs() if self._stored.entries else ""
        if self._earlier_seal not in (entry.seal for entry in self._stored.entries.values()):
            self._of_all_runs = set()
        # The entries for other mutants stay, unless none of them can hold again.
        is_of_use = self._stored.common_seal == self._common_seal if stored else False
        self._kept = dict(self._stored.entries) if is_of_use else {}
        self._places = {name: n for n, name in enumerate(self._stored.names if is_of_use else [])}
        self._saved: dict[Trial, TrialResult] = {}
        """The verdicts that are in `_kept` already."""
        self._last_seal = self._earlier_seal

    def results(self, trials: Iterable[Trial]) -> dict[Trial, TrialResult]:
        """Give the verdicts that still hold."""
        self._saved = {t: e.result for t, e in self._entries(trials).items() if self._holds(e)}
        return dict(self._saved)

    def last_runs(self, trials: Iterable[Trial]) -> dict[Trial, LastRun]:
        """Give each mutant's last killer, or else the unchanged tests that it has survived."""
        stored, found = self._stored, {}
        same = {
            test for test, seal in stored.test_seals.items() if self._test_seals.get(test) == seal
        }
        unchanged = frozenset(key for key in self._baseline.tests if function_of(key) in same)
        for trial, entry in self._entries(trials).items():
            if entry.result.failing:
                found[trial] = LastRun(killer=entry.result.failing[0])
            elif entry.seal == stored.seal_of_all_runs:  # It was tried on those very tests.
                found[trial] = LastRun(passed=unchanged)
        return found

    def explanations(self, survivors: Iterable[Trial]) -> dict[Trial, Explanation]:
        """Give what was found about the survivors whose tests, and all they run, are the same."""
        return {
            trial: entry.explanation
            for trial, entry in self._entries(survivors).items()
            if entry.explanation and entry.explanation_seal == self._explanation_seal(trial)
        }

    def keep(
        self,
        results: Mapping[Trial, TrialResult],
        explanations: Mapping[Trial, Explanation] | None = None,
    ) -> None:
        """Store these verdicts, beside those on other mutants that may still hold."""
        if not self._is_used:
            return
        self._of_all_runs |= self._baseline.runner.inputs - self._common_inputs
        seal = self._seal_of_all_runs()
        for key, entry in self._kept.items():
            if entry.seal == self._last_seal:
                self._kept[key] = msgspec.structs.replace(entry, seal=seal)
        self._last_seal = seal
        for trial in self._saved.keys() - results.keys():  # The judge has taken it back.
            del self._saved[trial]
            self._kept.pop(self._key(trial), None)
        for trial, result in results.items():
            if self._saved.get(trial) is not result:
                self._kept[self._key(trial)] = self._entry(result)
                self._saved[trial] = result
        for trial, explanation in (explanations or {}).items():
            entry = self._kept[self._key(trial)]
            entry.explanation, entry.explanation_seal = explanation, self._explanation_seal(trial)
        of_all_runs = self._numbered(self._of_all_runs)
        names = list(self._places)
        stored = _Stored(self._common_seal, names, of_all_runs, self._kept, seal, self._test_seals)
        store.store(self._name, "", stored)

    def _entry(self, result: TrialResult) -> _Entry:
        short = TrialResult(result.failing[:1], result.timed_out, in_batch=result.in_batch)
        if result.inputs is None:  # What the confinement stops depends on the machine's servers.
            return _Entry(short, None, "never" if result.blocked else self._last_seal)
        names = sorted(result.inputs)
        return _Entry(short, self._numbered(names), self._seal(names))

    def _numbered(self, names: Iterable[str]) -> list[int]:
        return [self._places.setdefault(name, len(self._places)) for name in names]

    def _entries(self, trials: Iterable[Trial]) -> dict[Trial, _Entry]:
        entries = self._stored.entries
        return {t: entries[self._key(t)] for t in trials if entries and self._key(t) in entries}

    def _holds(self, entry: _Entry) -> bool:
        baseline = self._baseline
        for killer in entry.result.failing:
            if killer in baseline.ignored or killer not in baseline.positions:
                return False
        if entry.inputs is None:
            return entry.seal == self._earlier_seal
        return entry.seal == self._seal(self._stored.names[place] for place in entry.inputs)

    def _seal(self, names: Iterable[str]) -> str:
        return digest(self._common_seal, *map(self._values.of, names))

    @cached_property
    def _common_inputs(self) -> set[str]:
        """Give what the collection used. Only its calls of the code under audit were traced."""
        return {*self._baseline.reference.collection_inputs, *self._values.entered(COLLECTION)}

    @cached_property
    def _common_seal(self) -> str:
        staged = self._baseline.suite.staged
        confinement = staged.confinement and staged.confinement[:3]
        settings = repr((staged.path, staged.config, staged.limits, confinement))
        support = self._values.functions(self._values.modules - set(self._baseline.subject.files))
        values = map(self._values.of, sorted(self._common_inputs))
        return digest(interpreter(), settings, support, *filter(None, values))

    def _seal_of_all_runs(self) -> str:
        baseline = self._baseline
        tests = repr([(key, verdict.status) for key, verdict in baseline.verdicts.items()])
        names = {*self._of_all_runs, *baseline.reference.inputs, inputs.ALL_FUNCTIONS}
        names.update(_named("test", baseline.tests))
        return digest(tests, repr(sorted(baseline.ignored)), self._seal(sorted(names)))

    def _explanation_seal(self, trial: Trial) -> str:
        baseline, edit = self._baseline, trial.edits[0]
        source = baseline.subject.file(edit.file)
        function = source.definition_at(source.line_at(edit.start))
        if not function or f"function {edit.file}::{function.name}" in self._common_inputs:
            return self._code_seal
        return self._seal_of_tests(baseline.reaching(edit.file, function.lines) & baseline.valid)

    def _seal_of_tests(self, tests: Collection[str]) -> str:
        """Cover some tests, with the data and all that they run on the correct code."""
        names = [*_named("test", tests), *_named("calls", tests)]
        return digest(self._data_seal, self._seal(names))

    @cached_property
    def _test_seals(self) -> dict[str, str]:
        """Give a seal for each valid test function. Any one of its cases stands for it."""
        cases = {function_of(key): key for key in self._baseline.valid}
        return {test: self._seal_of_tests([key])[:16] for test, key in cases.items()}

    @cached_property
    def _code_seal(self) -> str:
        tests = _named("test", self._baseline.tests)
        return digest(self._data_seal, self._seal([inputs.ALL_FUNCTIONS, *tests]))

    @cached_property
    def _data_seal(self) -> str:
        """Cover the files and the variables that any test uses."""
        return self._seal(sorted(self._baseline.reference.inputs - self._common_inputs))

    def _make_key(self, trial: Trial) -> str:
        return digest(*map(self._place, trial.edits))[:32]

    def _place(self, edit: Edit) -> str:
        """Name an edit so that a change to another function does not rename it."""
        source = self._baseline.subject.file(edit.file)
        function = source.definition_at(source.line_at(edit.start))
        name, start, end = "", 0, len(source.text)
        if function and edit.end <= function.end:
            namesakes = [other.line for other in source.definitions if other.name == function.name]
            name = f"{function.name} {namesakes.index(function.line)}"
            start, end = source.line_start(function.line), function.end
        offsets = f"{edit.start - start} {edit.end - start}"
        return digest(edit.file, name, source.text[start:end], offsets, edit.new)


def _named(kind: str, tests: Iterable[str]) -> list[str]:
    """Name some tests as inputs. All cases of a test share one name."""
    return sorted({f"{kind} {function_of(key)}" for key in tests})
