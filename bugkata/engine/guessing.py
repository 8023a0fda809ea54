"""Guessing which tests will fail on a variant, and the quickest way to run them.

Nothing here needs to be right. A failure that a guess finds must still be confirmed, and a guess
that finds none is followed by a plain run.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from bugkata.engine.baseline import Baseline
from bugkata.engine.trial import Trial
from bugkata.run.messages import COLLECTION, Request, function_of
from bugkata.source.edit import Edit
from bugkata.source.subject import Variant

# A test with more steps than this is run last, and on a known bug only if its replay differs.
_MANY_STEPS = 500
# The steps of a user's own tests are not counted, so those are run last if they take this long.
_MANY_SECONDS = 0.1
# A suite within these limits is simply run whole, so no test misses one that it depends on.
_FEW_TESTS = 60
_FEW_STEPS = 20_000
_FEW_SECONDS = 0.3

Place = tuple[str, int]
"""A file and a line."""


class Guesser:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self._subject = baseline, baseline.subject
        self._tests_at: dict[Place, set[str]] = defaultdict(set)
        self._in_fixtures: set[Place] = set()
        for key, trace in baseline.traces.items():
            for file, arcs in trace.arcs.items():
                for line in {line for arc in arcs for line in arc}:
                    self._tests_at[file, line].add(key)
            for file, arcs in trace.shared_arcs.items():
                self._in_fixtures.update((file, line) for arc in arcs for line in arc)
        self._is_small = _is_small(baseline)
        self._has_long_tests = any(map(self._is_long, baseline.tests))
        self._case_numbers = {
            key: number
            for _, cases in groupby(baseline.tests, key=function_of)
            for number, key in enumerate(cases)
        }

    def requests(self, variants: dict[Trial, Variant]) -> dict[Trial, Request]:
        """Plan a run for each trial, but for those that no test seems to reach."""
        baseline, planned = self._baseline, {}
        selections = {trial: self._selection(trial, variants[trial]) for trial in variants}
        self._drop_long_tests(selections, variants)
        for trial, only in selections.items():
            swap = only is not None and self.can_swap(trial, variants[trial])
            request = baseline.request(variants[trial], only, swap=swap, is_guess=True)
            if not trial.is_bug:
                request = request._replace(
                    stop_on=frozenset(baseline.valid.intersection(only or baseline.valid))
                )
            if only != []:
                planned[trial] = request
        return planned

    def can_swap(self, trial: Trial, variant: Variant) -> bool:
        """Tell whether a variant differs in one function, which collection has not called."""
        collection = self._baseline.traces.get(COLLECTION)
        if not (variant.swap and collection):
            return False
        file, line = variant.swap.file, variant.swap.line
        if (file, line) in self._baseline.suspended:
            return False
        body = self._function_lines(trial.edits[0])
        return not any(
            start == -line and end in body for start, end in collection.arcs.get(file, ())
        )

    def reaching(self, file: str, lines: Iterable[int]) -> set[str]:
        """Give the tests that seem to depend on some lines."""
        places = {(file, line) for line in lines}
        if not self._in_fixtures.isdisjoint(places):
            return set(self._baseline.tests)
        found = set(self._baseline.untraced).union(*(self._tests_at.get(p, ()) for p in places))
        return found - {COLLECTION}

    def _selection(self, trial: Trial, variant: Variant) -> list[str] | None:
        """List the tests to try, or give None for the whole suite."""
        if not self.can_swap(trial, variant):
            return None
        baseline, edit = self._baseline, trial.edits[0]
        if trial.is_bug:
            # Every test that catches a bug is wanted, so only long tests are worth leaving out.
            if self._is_small or not self._has_long_tests:
                return None
            reaching = self.reaching(edit.file, self._function_lines(edit))
            wanted = reaching & (baseline.valid | baseline.wrong)
            return sorted(wanted, key=baseline.positions.__getitem__)
        reaching = self.reaching(edit.file, self._subject.map(edit.file).reach_of(edit))
        if reaching and self._is_small:
            return list(baseline.tests)
        return sorted(reaching & baseline.valid, key=self._cost)

    def _cost(self, key: str) -> tuple[bool, int, int]:
        """Cases of one function tend to pass together, so the first case of each goes first."""
        return self._is_long(key), self._case_numbers[key], self._baseline.positions[key]

    def _is_long(self, key: str) -> bool:
        test = self._baseline.tests[key]
        if self._baseline.suite.staged.is_kata:
            return test.steps > _MANY_STEPS
        return test.seconds > _MANY_SECONDS

    def _drop_long_tests(
        self, selections: dict[Trial, list[str] | None], variants: dict[Trial, Variant]
    ) -> None:
        """On a known bug, leave out the long tests whose recorded calls get the same answers."""
        baseline, long_tests = self._baseline, {}
        for trial, only in selections.items():
            keys: Sequence[str] = only if only and trial.is_bug else ()
            if keys := [key for key in keys if self._is_long(key) and not baseline.unrecorded(key)]:
                long_tests[trial] = keys
        replays = baseline.replay([(variants[trial], keys) for trial, keys in long_tests.items()])
        for (trial, keys), differing in zip(long_tests.items(), replays, strict=True):
            alike = set(keys) - set(differing)
            selections[trial] = [key for key in selections[trial] or () if key not in alike]

    def _function_lines(self, edit: Edit) -> range:
        source_map, function = self._subject.map(edit.file), self._subject.function_around(edit)
        assert function
        return range(source_map.line_at(function.start), source_map.line_at(function.end) + 1)


def _is_small(baseline: Baseline) -> bool:
    """A kata's tests are measured in steps, which are the same in every run."""
    tests = baseline.tests.values()
    if baseline.suite.staged.is_kata:
        is_quick = sum(test.steps for test in tests) <= _FEW_STEPS
    else:
        is_quick = sum(test.seconds for test in tests) <= _FEW_SECONDS
    return is_quick and len(tests) <= _FEW_TESTS
