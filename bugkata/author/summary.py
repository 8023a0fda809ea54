"""What `new --from` tells an author about the kata that it has made."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from bugkata.author.making import Draft
from bugkata.author.writing import docstring
from bugkata.kata.outline import members
from bugkata.support.terminal import code, count, some, wrap

_GAPS_SHOWN = 2


def text(draft: Draft, folder: Path, gaps: Sequence[tuple[str, str]], gap_file: str) -> str:
    """Each gap is a test and the reason for it."""
    kata = draft.kata
    killed = sum(each.exposure is not None for each in draft.tried)
    parts = [
        wrap(
            f"{folder} holds a kata about {kata.module}.py: {count(len(kata.rules), 'rule')} and "
            f"{count(len(kata.bugs), 'known bug')}, {len(kata.inherited)} of them in buggy.py. "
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
    if not kata.solutions:
        yield (
            "There is no other solution, so a learner's test that relies on a quirk of yours, such "
            "as an error's wording or an order that you left open, counts as valid. To have such "
            "tests refused, put other accepted solutions in solutions/, or give --correct DIR."
        )
    public = members(kata.fixed)
    if names := [each.title for each in public if each.rule in kata.rules and not docstring(each)]:
        yield f"With no docstring, SPEC.md says nothing yet of {some(names)}. Describe each there."
    bare = kata.rules.keys() - {bug.rule for bug in kata.bugs}
    if names := [each.title for each in public if each.rule in bare]:
        yield f"No known bug lies in {some(names)}: your tests kill no subtle mutant there."
    if draft.left_out:
        yield (
            f"tests/conftest.py leaves out {some(draft.left_out)}. A test in a kata may not use a "
            "private name, or vary from run to run."
        )
    if kata.given:
        yield f"Learners are given the files that the solution imports: {some([*kata.given])}."
