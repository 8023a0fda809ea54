"""Proving a kata fair."""

from collections.abc import Iterator
from typing import TypeVar

from bugkata.calls.comparer import Finding
from bugkata.calls.scenarios import Reference
from bugkata.grade.grading import grade
from bugkata.isolate.pool import Pool
from bugkata.kata import mutants
from bugkata.kata.bugs import Bug, mended
from bugkata.kata.manifest import Kata
from bugkata.suite.staging import stage
from bugkata.support import files
from bugkata.support.problem import Problem

T = TypeVar("T")


def verify(pool: Pool, kata: Kata) -> Iterator[tuple[str, list[str]]]:
    """Yield each claim, with the faults that speak against it."""
    checks = {
        "every rule is specified and has a bug": _rules,
        "the correct solutions agree": _solutions,
        f"each of {len(kata.bugs)} bugs has a true witness, and no two behave alike": _bugs,
        f"the buggy module has exactly its {len(kata.inherited)} listed defects": _defects,
        "the suite is valid and catches every bug": _suite,
    }
    for claim, check in checks.items():
        try:
            yield claim, list(check(pool, kata))
        except Problem as problem:
            yield claim, [str(problem)]


def _rules(_: Pool, kata: Kata) -> Iterator[str]:
    specification = files.read_text(kata.folder / "SPEC.md")
    files.read_text(kata.folder / "skeleton.py")
    for rule in kata.rules:
        if rule not in specification:
            yield f"SPEC.md never mentions the rule '{rule}'. Describe it there."
        if not any(bug.rule == rule for bug in kata.bugs):
            yield f"No bug breaks the rule '{rule}'. Add one, or drop the rule from kata.toml."


def _solutions(pool: Pool, kata: Kata) -> Iterator[str]:
    for finding in _findings(pool, kata, kata.solutions):
        if finding:
            yield f"A file in solutions/ differs from the corrected module. {_told(finding)}"


def _bugs(pool: Pool, kata: Kata) -> Iterator[str]:
    for bug in kata.bugs:
        try:
            compile(bug.source, "bug", "exec")
        except SyntaxError as error:
            raise Problem(
                f"{bug.place}: the field 'new' gives a syntax error: {error.msg}."
            ) from None
    witnesses, correct = [bug.witness for bug in kata.bugs], [kata.fixed, *kata.solutions]
    table = _results(pool, kata, [*correct, *(b.source for b in kata.bugs)], witnesses)
    rows = table[len(correct) :]
    for number, bug in enumerate(kata.bugs):
        if not all(row[number] for row in table[: len(correct)]):
            yield f"{bug.place}: the field 'witness' fails on a correct solution. Correct it."
        elif rows[number][number]:
            [found] = _findings(pool, kata, [bug.source])
            offer = f"This one would do:\n{found['witness']}" if found else "Is it a bug at all?"
            yield f"{bug.place}: the field 'witness' does not fail on the bug. {offer}"
    # Only bugs that no witness tells apart need the long comparison.
    close = [(bug, row) for bug, row in zip(kata.bugs, rows, strict=True) if rows.count(row) > 1]
    behaviours = _ask(pool, "behaviour", int, kata.reference, [bug.source for bug, _ in close])
    first: dict[str, Bug] = {}
    for (bug, row), behaviour in zip(close, behaviours, strict=True):
        if (twin := first.setdefault(f"{row} {behaviour}", bug)) is not bug:
            yield f"{bug.place} behaves just like {twin.id}. Remove one, or make them differ."


def _defects(pool: Pool, kata: Kata) -> Iterator[str]:
    defects = kata.inherited
    alone = [[each for each in defects if each is d or each.id in d.needs] for d in defects]
    others = [[each for each in defects if each is not d] for d in defects]
    sources = [mended(kata.buggy, chosen) for chosen in [*alone, *others, defects, []]]
    table = _results(pool, kata, [*sources, *kata.solutions], [d.probe for d in defects])
    for number, defect in enumerate(defects):
        passes = [row[number] for row in table]
        if not passes[number]:
            yield f"{defect.place}: its probe fails with its mend applied. List what it 'needs'."
        if passes[len(defects) + number] or passes[len(sources) - 1]:
            yield f"{defect.place}: its probe passes without its mend. Make the probe sharper."
        if not all(passes[len(sources) :]):
            yield f"{defect.place}: its probe fails on a correct solution. Correct it."
    if finding := _findings(pool, kata, [sources[-2]])[0]:
        yield f"With every mend applied, the buggy module is still wrong. {_told(finding)}"


def _suite(pool: Pool, kata: Kata) -> Iterator[str]:
    unproven = Finding(rule="", witness="", message="", symptom=None)
    equivalent: list[mutants.Mutant] = [
        {**mutant, "finding": unproven}
        for mutant in mutants.load(kata, pool)
        if not mutant["finding"]
    ]
    result = grade(pool, kata, stage(kata.suite, kata), equivalent)
    for test in result.tests:
        if test.status == "invalid":
            yield f"{test.id} is invalid. {test.reason}"
    for each in result.bugs:
        if not each.caught_by:
            yield f"{each.bug.place} escapes the suite ({each.miss}). Add a test to {kata.suite}."
    for mutant in equivalent:
        if mutant not in result.survivors:
            yield f"The suite kills {mutant['name']}, but scenarios.py misses it. Add a scenario."


def _told(finding: Finding) -> str:
    return f"{finding['message']}\n{finding['witness']}"


def _findings(pool: Pool, kata: Kata, sources: list[str]) -> list[Finding | None]:
    """Find the first place at which each module differs from the corrected one."""
    return _ask(pool, "first_finding", Finding | None, kata.reference, sources)  # type: ignore[arg-type]


def _results(pool: Pool, kata: Kata, sources: list[str], bodies: list[str]) -> list[list[bool]]:
    """Tell for each module whether each test passes on it."""
    return _ask(pool, "results", list[bool], kata.reference, sources, bodies)


def _ask(
    pool: Pool,
    question: str,
    kind: type[T],
    reference: Reference,
    sources: list[str],
    *more: object,
) -> list[T]:
    """Put one of the questions of `examining` about each source, spread over the pool."""
    shares = [share for start in range(len(pool)) if (share := sources[start :: len(pool)])]
    tasks = [(question, reference, share, more) for share in shares]
    answers = []
    for attempt in pool.call("bugkata.author.examining:answer", tasks):
        answers.append(attempt.events(kind))
        if stop := attempt.stop:
            raise Problem(
                f"Running the kata's modules with scenarios.py {stop.text}. Correct that."
            )
    return [answers[number % len(pool)][number // len(pool)] for number in range(len(sources))]
