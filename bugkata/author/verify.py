"""Proving a kata fair, and measuring whether its bugs are enough to give marks for."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from bugkata.author.candidates import candidates
from bugkata.author.rewrites import excessive_demands
from bugkata.author.witnesses import WitnessRuns, proposal, twins
from bugkata.grade.check import examiner_for
from bugkata.grade.grading import Grade, grade
from bugkata.grade.remote_code import Unusable, stage_source
from bugkata.grade.rivals import hinted_bug, rivals_of, try_bug
from bugkata.grade.runs import results_on, stage_reference, without_checks
from bugkata.isolate.pool import Pool
from bugkata.kata import mutants
from bugkata.kata.bugs import Bug, mended
from bugkata.kata.manifest import Kata, solution_files, suite_files
from bugkata.kata.witnesses import needs_pytest
from bugkata.source.code import SourceFile
from bugkata.source.mutants import generate
from bugkata.suite.staging import stage
from bugkata.support import files
from bugkata.support.lines import diff
from bugkata.support.problem import Problem
from bugkata.support.terminal import count

_FEWEST_BUGS = 8
_HIGHEST_UNCHECKED_SCORE = 10
_MISSES_SHOWN = 5


class Claim(NamedTuple):
    text: str
    faults: list[str]
    """What speaks against it."""
    figures: str = ""
    warning: str = ""
    """The word for it if it does not hold, where the kata is fair even so."""


def verify(pool: Pool, kata: Kata) -> Iterator[Claim]:
    try:
        if kata.scenarios:
            _faults(pool, kata, [kata.fixed])
    except Problem as problem:
        yield Claim("the correct code and scenarios.py run", [str(problem)])
        return
    graded = cache(partial(_grade_reference, pool, kata))
    checks: dict[str, Callable[[Pool, Kata], Iterator[str]]] = {}
    checks["every rule is specified" + (" and has a bug" if kata.scenarios else "")] = _rules
    if kata.solutions and kata.scenarios:
        checks["the correct solutions agree"] = _solutions
    about_bugs = f"each of {len(kata.bugs)} bugs has a true witness, and no two behave alike"
    checks[about_bugs] = partial(_bugs, graded)
    checks[f"the buggy module has exactly its {len(kata.inherited)} listed defects"] = _defects
    checks["the suite is valid and catches every bug"] = partial(_suite, graded)
    is_fair = True
    for text, check in checks.items():
        try:
            faults = list(check(pool, kata))
        except Problem as problem:
            faults = [str(problem)]
        is_fair &= not faults
        yield Claim(text, faults)
    if is_fair:
        yield _attack(pool, kata)
        yield _for_marks(pool, kata, graded())
    if is_fair and not kata.scenarios:  # Then its suite is the standard for tests and for code.
        yield full_marks(kata, graded())
        yield _style(kata, graded())


def _attack(pool: Pool, kata: Kata) -> Claim:
    """Play each level with the bug that its hints lead to. It must count, and it must escape."""
    rivals, faults = rivals_of(pool, kata), []
    if not rivals:
        advice = "No rival could be made that runs every line and misses a bug. Add a subtler bug."
        return Claim("it has no attack for learners who have finished", [advice], warning="NOTE")
    for level, rival in enumerate(rivals, 1):
        bug = hinted_bug(rivals, level)
        verdict = try_bug(pool, kata, rival, stage_source(bug.source, kata)).verdict
        if verdict != "escaped":
            faults.append(
                f"The hints of level {level} lead to this bug, whose verdict is '{verdict}': "
                f"{bug.title} Make it a bug that `check` finds in code that runs."
            )
    return Claim(f"each level of the attack can be won: it has {len(rivals)}", faults)


def _for_marks(pool: Pool, kata: Kata, graded: Grade) -> Claim:
    """`graded` is the grade of the kata's own suite."""
    bugs, warnings = len(kata.bugs), []
    if bugs < _FEWEST_BUGS:
        warnings.append(
            f"It has {count(bugs, 'bug')}, so one more or less moves a mark a long way."
        )
    suite = kata.tests or suite_files(kata.suite)
    unchecked = without_checks(pool, kata, suite, [bug.source for bug in kata.bugs])
    crashes = sum(bool(result.failing) for result in unchecked or [])
    score = 100 * crashes / bugs
    if score >= _HIGHEST_UNCHECKED_SCORE:
        warnings.append(f"A suite that checks nothing can catch {crashes} of the bugs by a crash.")
    catches = Counter(test for outcome in graded.bugs for test in outcome.caught_by)
    [(best_test, most)] = catches.most_common(1) or [("", 0)]
    if 2 * most > bugs:
        warnings.append(f"One test, {best_test}, catches more than half of the bugs.")
    outcome = "cannot be run" if unchecked is None else f"scores {score:.0f}"
    figures = (
        f"Without its assertions the suite {outcome}. Its best test "
        f"catches {most} of {count(bugs, 'bug')}."
    )
    if not warnings:
        return Claim("it has enough subtle bugs for marks", [], figures)
    warnings.append("For marks, add tests of further cases, and bugs that only those catch.")
    return Claim("it will do for practice, but is too thin for marks", warnings, figures, "THIN")


def full_marks(kata: Kata, graded: Grade) -> Claim:
    """Take the fewest reference tests that score 100, and see what only the whole suite catches."""
    baseline = graded.baseline
    assert baseline
    enough = fewest_tests([outcome.caught_by for outcome in graded.bugs])
    spare = [key for key in baseline.valid if baseline.verdicts[key].id not in enough]
    changes = [candidate.source for candidate in candidates(kata)]
    changes += [edit.apply(kata.fixed) for edit in generate(kata.fixed)]
    changes = list(dict.fromkeys(changes))
    on_fewest = results_on(baseline.without(dict.fromkeys(spare, "")), kata, changes)
    passed = [source for source, run in zip(changes, on_fewest, strict=True) if not run.failing]
    missed = [
        f"It takes {baseline.verdicts[run.failing[0]].id} to catch:\n{diff(kata.fixed, source)}"
        for source, run in zip(passed, results_on(baseline, kata, passed), strict=True)
        if run.failing
    ]
    figures = (
        f"{len(enough)} of its {count(len(baseline.valid), 'test')} score 100. Of "
        f"{count(len(changes), 'change')} to the code, they miss {len(missed) or 'none'} "
        "that the whole suite catches."
    )
    if not missed:
        return Claim("a score of 100 needs a suite as strong as the kata's own", [], figures)
    advice = "To ask for such a test, add its change to bugs/, or make the kata again."
    text = "a suite that is weaker than the kata's own can score 100"
    return Claim(text, [*missed[:_MISSES_SHOWN], advice], figures, "THIN")


def fewest_tests(catchers: Sequence[Sequence[str]]) -> set[str]:
    """Given each bug's tests, pick tests that catch every bug, and of which none can be spared."""
    chosen: list[str] = []
    left = [tests for tests in catchers if tests]
    while left:
        [(best, _)] = Counter(test for tests in left for test in tests).most_common(1)
        chosen.append(best)
        left = [tests for tests in left if best not in tests]
    kept = set(chosen)
    for test in chosen:
        if all((kept - {test}).intersection(tests) for tests in catchers if tests):
            kept.remove(test)
    return kept


def _style(kata: Kata, graded: Grade) -> Claim:
    assert graded.baseline
    demands = excessive_demands(graded.baseline, kata)
    verb = "fails" if demands else "passes"
    return Claim(f"the suite {verb} on harmless rewrites of the solution", demands, warning="STYLE")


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
            yield f"{path.name} in solutions/ differs from the correct code. {fault}"


def _grade_reference(pool: Pool, kata: Kata) -> Grade:
    """Grade the kata's own suite, with the mutants that the scenarios call equivalent."""
    made = mutants.load(kata, pool) if kata.scenarios else []
    return grade(
        pool, kata, stage_reference(kata), [mutant for mutant in made if not mutant["finding"]]
    )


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
    runs, correct = WitnessRuns(pool, kata), [kata.fixed, *kata.solutions]
    found = runs.objections([(s, b.witness) for b in kata.bugs for s in [*correct, b.source]])
    for bug in kata.bugs:
        if why := next(filter(None, (found[source, bug.witness] for source in correct)), None):
            yield f"{bug.place}: the field 'witness' fails on correct code. Correct it.\n{why}"
        elif not found[bug.source, bug.witness]:
            yield _about_a_useless_witness(pool, kata, bug)
        if kata.scenarios and needs_pytest(bug.witness or bug.probe):
            yield (
                f"{bug.place}: in a kata with scenarios.py, a witness is the body of a test, and "
                "has no fixtures. Write it as plain calls."
            )
    caught = [(outcome.bug, outcome.caught_by) for outcome in graded().bugs]
    for bug, twin in twins(runs, caught):
        yield f"{bug.place} behaves just like {twin.id}. Remove one, or make them differ."


def _about_a_useless_witness(pool: Pool, kata: Kata, bug: Bug) -> str:
    fault = f"{bug.place}: the field 'witness' does not fail on the bug."
    if not (proposed := proposal(pool, kata, bug)):
        return f"{fault} No {'scenario' if kata.scenarios else 'test'} shows it: write one."
    if not bug.witness:
        fault += " It is empty, and --fill-witnesses would write one."
    return f"{fault} This one would do:\n{proposed}"


def _defects(pool: Pool, kata: Kata) -> Iterator[str]:
    defects = kata.inherited
    correct, cases = [kata.fixed, *kata.solutions], []
    for defect in defects:
        alone = mended(kata.buggy, [d for d in defects if d is defect or d.id in defect.needs])
        others = mended(kata.buggy, [other for other in defects if other is not defect])
        cases.append((defect, alone, others))
    pairs = [(s, defect.probe) for defect, *own in cases for s in [*own, kata.buggy, *correct]]
    found = WitnessRuns(pool, kata).objections(pairs)
    for defect, alone, others in cases:
        if defect.mend and found[alone, defect.probe]:
            yield f"{defect.place}: its probe fails with its mend applied. List what it 'needs'."
        if not (found[others, defect.probe] and found[kata.buggy, defect.probe]):
            yield f"{defect.place}: its probe passes without its mend. Make the probe sharper."
        if why := next(filter(None, (found[source, defect.probe] for source in correct)), None):
            yield f"{defect.place}: its probe fails on a correct solution. Correct it.\n{why}"
    can_be_mended = defects and all(defect.mend for defect in defects)
    if can_be_mended and (fault := _faults(pool, kata, [mended(kata.buggy, defects)])[0]):
        yield f"With every mend applied, the buggy module is still wrong. {fault}"


def _suite(graded: Callable[[], Grade], pool: Pool, kata: Kata) -> Iterator[str]:
    result = graded()
    yield from _invalid_tests(result)
    missed = [outcome for outcome in result.bugs if not outcome.caught_by]
    if kata.private_suite:
        private = replace(kata, bugs=[bug for bug in kata.bugs if bug.private])
        more = grade(pool, private, stage(kata.private_suite, private, kata.private_suite))
        yield from _invalid_tests(more, f"In {kata.private_suite}, ")
        caught = {outcome.bug.id for outcome in more.bugs if outcome.caught_by}
        missed = [outcome for outcome in missed if outcome.bug.id not in caught]
    for outcome in missed:
        place = "tests/ in the folder of your bugs" if outcome.bug.private else kata.suite
        yield f"{outcome.bug.place} escapes the suite ({outcome.miss}). Add a test to {place}."
    for mutant in result.not_equivalent:
        line = SourceFile(kata.fixed).first_line(mutant["source"])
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
