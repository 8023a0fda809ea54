"""Proving a kata fair."""

from collections.abc import Iterator
from dataclasses import replace

from bugkata.author.examining import ask, results
from bugkata.calls.comparer import Finding
from bugkata.grade.board import Board, Unusable, stage_source
from bugkata.grade.grading import Grade, grade
from bugkata.grade.referee import Referee, stage_reference
from bugkata.isolate.pool import Pool
from bugkata.kata import mutants
from bugkata.kata.bugs import Bug, mended
from bugkata.kata.manifest import Kata, solution_files
from bugkata.source.positions import SourceMap
from bugkata.suite.staging import stage
from bugkata.support import files
from bugkata.support.lines import diff
from bugkata.support.problem import Problem


def verify(pool: Pool, kata: Kata) -> Iterator[tuple[str, list[str]]]:
    """Yield each claim, with the faults that speak against it."""
    try:
        if kata.scenarios:
            _faults(pool, kata, [kata.fixed])
    except Problem as problem:
        yield "the corrected module and scenarios.py run", [str(problem)]
        return
    checks = {
        "every rule is specified" + " and has a bug" * bool(kata.scenarios): _rules,
        **(
            {"the correct solutions agree": _solutions} if kata.solutions and kata.scenarios else {}
        ),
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
        if kata.scenarios and not any(bug.rule == rule for bug in kata.bugs):
            yield f"No bug breaks the rule '{rule}'. Add one, or drop the rule from kata.toml."


def _solutions(pool: Pool, kata: Kata) -> Iterator[str]:
    faults = _faults(pool, kata, kata.solutions)
    for path, fault in zip(solution_files(kata.folder), faults, strict=True):
        if fault:
            yield f"{path.name} in solutions/ differs from the corrected module. {fault}"


def _bugs(pool: Pool, kata: Kata) -> Iterator[str]:
    for bug in kata.bugs:
        try:
            compile(bug.source, "bug", "exec")
        except SyntaxError as error:
            field = "new" if bug.edit else "source"
            raise Problem(
                f"{bug.place}: the field '{field}' gives a syntax error: {error.msg}."
            ) from None
    witnesses, correct = [bug.witness for bug in kata.bugs], [kata.fixed, *kata.solutions]
    table = results(pool, kata, [*correct, *(b.source for b in kata.bugs)], witnesses)
    rows = table[len(correct) :]
    for number, bug in enumerate(kata.bugs):
        if not all(row[number] for row in table[: len(correct)]):
            yield f"{bug.place}: the field 'witness' fails on a correct solution. Correct it."
        elif rows[number][number]:
            [found] = ask(pool, kata, "proposal", str, [bug.source])
            calls = "scenario" if kata.scenarios else "call of the suite"
            offer = f"This one would do:\n{found}" if found else f"No {calls} shows it: write one."
            yield f"{bug.place}: the field 'witness' does not fail on the bug. {offer}"
    # Only bugs that no witness tells apart need the long comparison.
    close = [(bug, row) for bug, row in zip(kata.bugs, rows, strict=True) if rows.count(row) > 1]
    behaviours = ask(pool, kata, "behaviour", int, [bug.source for bug, _ in close])
    first: dict[str, Bug] = {}
    for (bug, row), behaviour in zip(close, behaviours, strict=True):
        if (twin := first.setdefault(f"{row} {behaviour}", bug)) is not bug:
            yield f"{bug.place} behaves just like {twin.id}. Remove one, or make them differ."


def _defects(pool: Pool, kata: Kata) -> Iterator[str]:
    defects = kata.inherited
    alone = [[each for each in defects if each is d or each.id in d.needs] for d in defects]
    others = [[each for each in defects if each is not d] for d in defects]
    sources = [mended(kata.buggy, chosen) for chosen in [*alone, *others, defects, []]]
    table = results(pool, kata, [*sources, kata.fixed, *kata.solutions], [d.probe for d in defects])
    for number, defect in enumerate(defects):
        passes = [row[number] for row in table]
        if defect.mend and not passes[number]:
            yield f"{defect.place}: its probe fails with its mend applied. List what it 'needs'."
        if passes[len(defects) + number] or passes[len(sources) - 1]:
            yield f"{defect.place}: its probe passes without its mend. Make the probe sharper."
        if not all(passes[len(sources) :]):
            yield f"{defect.place}: its probe fails on a correct solution. Correct it."
    can_be_mended = defects and all(defect.mend for defect in defects)
    if can_be_mended and (fault := _faults(pool, kata, [sources[-2]])[0]):
        yield f"With every mend applied, the buggy module is still wrong. {fault}"


def _suite(pool: Pool, kata: Kata) -> Iterator[str]:
    unproven = Finding(rule="", witness="", message="", symptom=None)
    equivalent: list[mutants.Mutant] = [
        {**mutant, "finding": unproven}
        for mutant in (mutants.load(kata, pool) if kata.scenarios else ())
        if not mutant["finding"]
    ]
    result = grade(pool, kata, stage_reference(kata), equivalent)
    yield from _invalid_tests(result)
    missed = [each for each in result.bugs if not each.caught_by]
    if kata.private_suite:
        private = replace(kata, bugs=[bug for bug in kata.bugs if bug.private])
        more = grade(pool, private, stage(kata.private_suite, private, kata.private_suite))
        yield from _invalid_tests(more, f"In {kata.private_suite}, ")
        caught = {each.bug.id for each in more.bugs if each.caught_by}
        missed = [each for each in missed if each.bug.id not in caught]
    for each in missed:
        place = "tests/ in the folder of your bugs" if each.bug.private else kata.suite
        yield f"{each.bug.place} escapes the suite ({each.miss}). Add a test to {place}."
    for mutant in equivalent:
        if mutant not in result.survivors:
            line = SourceMap(kata.fixed).first_line(mutant["source"])
            yield (
                f"The suite notices this change to line {line} of the corrected module, and "
                f"scenarios.py does not. Add a scenario.\n{diff(kata.fixed, mutant['source'])}"
            )


def _invalid_tests(result: Grade, where: str = "") -> Iterator[str]:
    for test in result.tests:
        if test.status == "invalid":
            yield f"{where}{test.id} is invalid. {test.reason}"


def _faults(pool: Pool, kata: Kata, sources: list[str]) -> list[str]:
    """Tell the first way in which each module is wrong, or give ""."""
    found: list[Finding | None] = []
    if kata.scenarios:
        found = ask(pool, kata, "first_finding", Finding | None, sources)  # type: ignore[arg-type]
    for source in () if kata.scenarios else sources:
        try:
            failures = Referee(pool, kata).failures(Board(pool, stage_source(source, kata)))
            found.append(failures[0].finding if failures else None)
        except Unusable as complaint:
            found.append(Finding(rule="", witness="", message=f"It {complaint}.", symptom=None))
    return [f"{each['message']}\n{each['witness']}" if each else "" for each in found]
