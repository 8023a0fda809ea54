"""Reasons for a person to look at a submission. None changes a mark.

A flag comes with evidence, as of copying. The other reasons accuse nobody.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from bugkata.classroom.flags.cases import Case, bits
from bugkata.classroom.flags.copies import Classmates, Material, copied, fingerprints_of
from bugkata.classroom.marking.batch import Job
from bugkata.classroom.marking.result import Result, ResultStore
from bugkata.classroom.rubric import Rubric
from bugkata.results.model import TestEntry
from bugkata.support.terminal import count, some

_EXAMPLES = 12
_NAMED = 5

_MOST_NOTES = 5

_LEAST_TESTS = 3
_LEAST_SHARE = 0.25
"""Two tests are enough if they are this share of the suite."""
_LEAST_LOSS = 10
"""What the missed bugs must be worth, out of 100."""

_PLACE = re.compile(r".+, line \d+: ")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|<[^>]*>""")


class Flag(NamedTuple):
    kind: Literal["copied", "similar", "tampering", "unconfirmed", "over-budget"]
    summary: str
    evidence: list[str]


def own_flags(result: Result, rubric: Rubric, material: Material) -> Iterator[Flag]:
    """Yield the flags that need no other submission."""
    for title, source in material.sources.items():
        if shared := copied(result.cases, source, material.given):
            tally, evidence = _in_common(result.cases, source, shared)
            yield Flag("copied", f"{tally} are in {title}.", evidence)
    if result.pasted:
        said = "It holds the code of one of the kata's solutions."
        if result.dealt is None:
            said += " Dealt code looks the same: if you dealt it, give --deal and --seed."
        yield Flag("copied", said, result.pasted)
    if result.tampering:
        yield Flag("tampering", "It reaches into the interpreter or the runner.", result.tampering)
    unconfirmed = [
        f"{bug.id}, caught by {', '.join(result.bugs[bug.id].caught_by[:3])}"
        for bug in rubric.bugs
        if result.caught(bug.id) and result.bugs[bug.id].unconfirmed
    ]
    if unconfirmed:
        said = f"Calls that could not be recorded caught {count(len(unconfirmed), 'bug')}."
        yield Flag("unconfirmed", said, unconfirmed)
    if result.over_budget:
        said = f"Marking was stopped after {result.over_budget:g} s. A larger --budget tries again."
        yield Flag("over-budget", said, [f"Not marked: {', '.join(result.unmarked)}"])


def _explained(result: Result, material: Material) -> frozenset[int]:
    """Give the fingerprints copied from the kata. Two who share those did not copy each other."""
    taken = [s for s in material.sources.values() if copied(result.cases, s, material.given)]
    return fingerprints_of(case for source in taken for case in source)


def _similar(own: Result, theirs: Result, shared: Collection[int], names: list[str]) -> Flag:
    """`theirs` is the result of the first who is named."""
    tally, evidence = _in_common(own.cases, theirs.cases, shared)
    more = " and others" if len(names) > _NAMED else ""
    also = f" It is also like that of {'; '.join(names[1:_NAMED])}{more}." if names[1:] else ""
    return Flag("similar", f"{tally} are rare, and in the suite of {names[0]}.{also}", evidence)


def _in_common(
    own: list[Case], other: list[Case], shared: Collection[int]
) -> tuple[str, list[str]]:
    """Count the shared cases, and show the least likely ones."""
    tests = {
        fingerprint: case.test
        for case in other
        for fingerprint in case.fingerprints
        if fingerprint in shared
    }
    found = []
    for case in own:
        if same := [fingerprint for fingerprint in case.fingerprints if fingerprint in tests]:
            found.append((max(reversed(same), key=bits), case))
    found.sort(key=lambda pair: -bits(pair[0]))
    evidence = []
    for fingerprint, case in found[:_EXAMPLES]:
        likeness = "matches" if fingerprint == case.fingerprints[-1] else "starts like"
        evidence.append(f"{_short(case.test)} {likeness} {_short(tests[fingerprint])}: {case.text}")
    return f"{len(found)} of its {count(len(own), 'case')}", evidence


def _short(test: str) -> str:
    return (test.partition("::")[2] or test)[:100]


class Comparison:
    def __init__(self, jobs: list[Job], store: ResultStore, material: Material) -> None:
        self._store = store
        classmates = Classmates[Job](material.given)
        for job in jobs:
            result = job.result(store)
            classmates.add(job, result.cases, _explained(result, material))
        self._matches = classmates.matches()

    def flags(self, job: Job, result: Result) -> Iterator[Flag]:
        if matches := self._matches.get(job):
            names = [f"{m.other.submission.student} ({m.other.submission.id})" for m in matches]
            theirs = matches[0].other.result(self._store)
            yield _similar(result, theirs, matches[0].shared, names)


def reasons_to_look(result: Result, rubric: Rubric, left_out: list[str]) -> Iterator[str]:
    """`left_out` says what was not unpacked."""
    yield from [*result.notes, *left_out][:_MOST_NOTES]
    if "bugs" not in result.unmarked:
        yield from _about_tests(result, rubric)
        yield from _about_code(result, rubric)


def _about_tests(result: Result, rubric: Rubric) -> Iterator[str]:
    if result.message:
        yield result.message.replace("\n", " ")
        return
    if not any(test["status"] == "valid" for test in result.tests):
        yield "None of its tests is valid."
    if slip := repeated_slip(result, rubric):
        yield slip


def _about_code(result: Result, rubric: Rubric) -> Iterator[str]:
    code, weights = result.code, rubric.course.weights
    if code and code.message:
        yield code.message
    if not (code or result.unmarked) and (weights.defects or weights.correct):
        yield f"It has no {rubric.kata.file_names[0]}, so it earns nothing for its code."
    if result.orders is None and not result.unmarked and weights.test_first:
        yield "It has no git history that can be read, so no bug counts as tested first."
    new = [broken.rule for broken in code.broken if broken.is_new] if code else []
    fixed = int(rubric.fixed(result).earned)
    if new and fixed and not weights.correct:
        yield (
            f"Its code fixes {count(fixed, 'bug')}, but has new ones in: {', '.join(new)}. "
            "They cost nothing unless `correct` has a weight."
        )


def repeated_slip(result: Result, rubric: Rubric) -> str | None:
    """Describe the commonest cause of invalid tests, if it may have cost many marks."""
    by_cause: dict[str, dict[str, TestEntry]] = defaultdict(dict)
    for test in result.tests:
        if test["status"] == "invalid":
            by_cause[_shape(_error(test))].setdefault(_function(test), test)
        if test["misreads"]:
            by_cause[f"misreads {test['misreads']}"].setdefault(_function(test), test)
    alike = max(by_cause.values(), key=len, default={})
    written = len({_function(test) for test in result.tests})
    is_repeated = len(alike) >= _LEAST_TESTS or len(alike) >= max(2, _LEAST_SHARE * written)
    missed = [bug for bug in rubric.bugs if not result.caught(bug.id)]
    if not is_repeated or sum(map(rubric.worth, missed)) < _LEAST_LOSS:
        return None
    names = some([name.rpartition("::")[2] for name in alike])
    return (
        f"One slip seems to make {len(alike)} of its {count(written, 'test')} invalid ({names}), "
        f"and it misses {count(len(missed), 'bug')}: {_error(next(iter(alike.values())))[:200]}"
    )


def _function(test: TestEntry) -> str:
    """The cases of one parametrized test count as one."""
    return test["id"].partition("[")[0]


def _error(test: TestEntry) -> str:
    """Give the first line of what went wrong. It follows the test's own line, if that is quoted."""
    lines = (test["reason"] or "").splitlines() or [""]
    for number, line in enumerate(lines[:-1]):
        if _PLACE.match(line):
            return lines[number + 1]
    return lines[0]


def _shape(error: str) -> str:
    """Blank out quoted text, so that two wrong wordings look alike. Numbers stay."""
    return _QUOTED.sub("''", error)
