"""Proving a kata fair."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

from bugkata.grade.board import Unusable, stage_source
from bugkata.grade.examiner import examiner_for
from bugkata.grade.grading import Grade, grade
from bugkata.grade.subjects import stage_reference
from bugkata.grade.witnesses import objections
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
    graded = cache(partial(_grade_reference, pool, kata))
    checks: dict[str, Callable[[Pool, Kata], Iterator[str]]] = {
        "every rule is specified" + " and has a bug" * bool(kata.scenarios): _rules,
        **(
            {"the correct solutions agree": _solutions} if kata.solutions and kata.scenarios else {}
        ),
        f"each of {len(kata.bugs)} bugs has a true witness, and no two behave alike": partial(
            _bugs, graded
        ),
        f"the buggy module has exactly its {len(kata.inherited)} listed defects": _defects,
        "the suite is valid and catches every bug": partial(_suite, graded),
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


def _grade_reference(pool: Pool, kata: Kata) -> Grade:
    """Grade the kata's own suite, with the mutants that the scenarios call equivalent."""
    made = mutants.load(kata, pool) if kata.scenarios else []
    return grade(pool, kata, stage_reference(kata), [each for each in made if not each["finding"]])


def _bugs(graded: Callable[[], Grade], pool: Pool, kata: Kata) -> Iterator[str]:
    for bug in kata.bugs:
        try:
            for text in kata.split(bug.source).values():
                compile(text, "bug", "exec")
        except SyntaxError as error:
            field = "new" if bug.edit else "source"
            raise Problem(
                f"{bug.place}: the field '{field}' gives a syntax error: {error.msg}."
            ) from None
    correct = [kata.fixed, *kata.solutions]
    found = _objections(
        pool, kata, [(s, b.witness) for b in kata.bugs for s in [*correct, b.source]]
    )
    for bug in kata.bugs:
        if why := next(filter(None, (found[source, bug.witness] for source in correct)), None):
            yield f"{bug.place}: the field 'witness' fails on correct code. Correct it.\n{why}"
        elif not found[bug.source, bug.witness]:
            proposed = _proposal(pool, kata, bug)
            calls = "scenario" if kata.scenarios else "call of the suite"
            offer = (
                f"This one would do:\n{proposed}"
                if proposed
                else f"No {calls} shows it: write one."
            )
            yield f"{bug.place}: the field 'witness' does not fail on the bug. {offer}"
    yield from _twins(pool, kata, graded())


def _objections(
    pool: Pool, kata: Kata, pairs: list[tuple[str, str]]
) -> dict[tuple[str, str], str | None]:
    distinct = list(dict.fromkeys(pairs))
    return dict(zip(distinct, objections(pool, kata, distinct), strict=True))


def _proposal(pool: Pool, kata: Kata, bug: Bug) -> str:
    """Find a witness that passes on every correct solution and fails on a bug."""
    try:
        findings = examiner_for(kata).findings(pool, stage_source(bug.source, kata))
    except Unusable:
        return ""
    for witness in filter(None, (each["witness"] for each in findings)):
        sources = [bug.source, kata.fixed, *kata.solutions]
        on_bug, *on_correct = objections(pool, kata, [(source, witness) for source in sources])
        if on_bug and not any(on_correct):
            return witness
    return ""


def _twins(pool: Pool, kata: Kata, graded: Grade) -> Iterator[str]:
    """Only bugs that no test and no witness tells apart need the long comparison."""
    groups: dict[tuple[str, ...], list[Bug]] = {}
    for each in graded.bugs:
        groups.setdefault(tuple(each.caught_by), []).append(each.bug)
    alike = [bugs for bugs in groups.values() if len(bugs) > 1]
    found = _objections(pool, kata, [(a.source, b.witness) for g in alike for a in g for b in g])
    examiner = examiner_for(kata)
    for bugs in alike:
        rows = [[bool(found[bug.source, other.witness]) for other in bugs] for bug in bugs]
        first: dict[str, Bug] = {}
        for bug, row in zip(bugs, rows, strict=True):
            if rows.count(row) > 1:
                try:
                    marks = examiner.behaviour(pool, stage_source(bug.source, kata)).marks
                except Unusable:
                    continue
                if (twin := first.setdefault(f"{row} {marks}", bug)) is not bug:
                    advice = "Remove one, or make them differ."
                    yield f"{bug.place} behaves just like {twin.id}. {advice}"


def _defects(pool: Pool, kata: Kata) -> Iterator[str]:
    defects = kata.inherited
    correct, cases = [kata.fixed, *kata.solutions], []
    for defect in defects:
        alone = mended(kata.buggy, [d for d in defects if d is defect or d.id in defect.needs])
        others = mended(kata.buggy, [each for each in defects if each is not defect])
        cases.append((defect, alone, others))
    pairs = [(s, defect.probe) for defect, *own in cases for s in [*own, kata.buggy, *correct]]
    found = _objections(pool, kata, pairs)
    for defect, alone, others in cases:
        if defect.mend and found[alone, defect.probe]:
            yield f"{defect.place}: its probe fails with its mend applied. List what it 'needs'."
        if not (found[others, defect.probe] and found[kata.buggy, defect.probe]):
            yield f"{defect.place}: its probe passes without its mend. Make the probe sharper."
        if any(found[source, defect.probe] for source in correct):
            yield f"{defect.place}: its probe fails on a correct solution. Correct it."
    can_be_mended = defects and all(defect.mend for defect in defects)
    if can_be_mended and (fault := _faults(pool, kata, [mended(kata.buggy, defects)])[0]):
        yield f"With every mend applied, the buggy module is still wrong. {fault}"


def _suite(graded: Callable[[], Grade], pool: Pool, kata: Kata) -> Iterator[str]:
    result = graded()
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
    for mutant in result.not_equivalent:
        line = SourceMap(kata.fixed).first_line(mutant["source"])
        yield (
            f"The suite notices this change to line {line} of the correct code, and "
            f"scenarios.py does not. Add a scenario.\n{diff(kata.fixed, mutant['source'])}"
        )


def _invalid_tests(result: Grade, where: str = "") -> Iterator[str]:
    for test in result.tests:
        if test.status == "invalid":
            yield f"{where}{test.id} is invalid. {test.reason}"


def _faults(pool: Pool, kata: Kata, sources: list[str]) -> list[str]:
    """Tell the first way in which each module is wrong, or give ""."""
    examiner, faults = examiner_for(kata), []
    for source in sources:
        try:
            found = examiner.findings(pool, stage_source(source, kata))
            faults.append(f"{found[0]['message']}\n{found[0]['witness']}" if found else "")
        except Unusable as complaint:
            faults.append(f"It {complaint}.")
    return faults
