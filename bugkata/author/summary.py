"""What `new --from` tells an author about the kata that it has made."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from bugkata.author import rewording
from bugkata.author.making import Draft
from bugkata.author.specification import docstring
from bugkata.kata.members import members, rule_of
from bugkata.support.terminal import code, count, some, wrap

_GAPS_SHOWN = 2


def text(draft: Draft, folder: Path, gaps: Sequence[tuple[str, str]], gap_file: str) -> str:
    """Each gap is a test and the reason for it."""
    kata = draft.kata
    killed = sum(each.finding is not None for each in draft.tried)
    parts = [
        wrap(
            f"{folder} holds a kata about {', '.join(kata.file_names)}. It has "
            f"{count(len(kata.rules), 'rule')} and {count(len(kata.bugs), 'known bug')}, "
            f"{len(kata.inherited)} of them in the learner's copy. "
            f"Your tests kill {killed} of {count(len(draft.tried), 'mutant')}."
        ),
        "\n".join(wrap(note, "- ") for note in _notes(draft)),
    ]
    if gaps:
        parts.append(
            wrap(
                f"Your suite has {count(len(gaps), 'gap')}, as tests in {folder / gap_file}. "
                "No learner is asked for one until you accept it, by adding it to tests/."
            )
        )
    for test, why in gaps[:_GAPS_SHOWN]:
        parts += [code(why), code(test[test.index("def test_") :])]
    return "\n\n".join(filter(None, parts))


def _notes(draft: Draft) -> Iterator[str]:
    kata = draft.kata
    if rewording.NAME in draft.solution_names:
        yield "The wording of errors is left open, except where your tests check it. See SPEC.md."
    if not set(draft.solution_names) - {rewording.NAME}:
        yield (
            "There is no other solution, so a learner's test that relies on a quirk of yours, such "
            "as an order that you left open, counts as valid. To have such tests refused, put "
            "other accepted solutions in solutions/, or give --correct DIR."
        )
    public = {rule: m for m in members(kata.fixed) if (rule := rule_of(m, kata.rules))}
    if names := [each.title for each in public.values() if not docstring(each)]:
        yield f"With no docstring, SPEC.md says nothing yet of {some(names)}. Describe each there."
    broken = {bug.rule for bug in kata.bugs}
    if names := [each.title for rule, each in public.items() if rule not in broken]:
        yield f"No known bug lies in {some(names)}: no mistake there needs an assertion of its own."
    if draft.left_out:
        yield (
            f"tests/conftest.py leaves out {some(draft.left_out)}. A test in a kata may not use a "
            "private name, or vary from run to run."
        )
    if modules := [name for name in kata.given if name.endswith(".py")]:
        advice = "" if kata.further_modules else " For bugs there too, give --from their folder."
        yield f"Learners are given {some(modules)}, which the solution imports.{advice}"
    if data := [name for name in kata.given if name not in [*modules, *draft.test_data]]:
        yield f"Learners are given the data in {some(data)}."
    if draft.test_data:
        yield f"Learners are given {some(draft.test_data)} from your tests, since a hint needs it."
