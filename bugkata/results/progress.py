"""Where a learner stands, as data. The terminal and the pages are made from this."""

from bugkata.engine.coverage import Coverage
from bugkata.results.coverage import condition_share, covered_lines
from bugkata.results.model import (
    DefectEntry,
    DrawingEntry,
    EndingEntry,
    GoalEntry,
    HintEntry,
    OwnCoverage,
    OwnLine,
    ProgressEntry,
    StageEntry,
)
from bugkata.support.feedback import Feedback
from bugkata.support.terminal import count, percent
from bugkata.tutor.drawing import Picture
from bugkata.tutor.hints import Ladder
from bugkata.tutor.progress import Progress, most_specific_first
from bugkata.tutor.standing import TESTED, Standing

_SUSPECTS = 5


def progress_data(progress: Progress, feedback: Feedback) -> ProgressEntry:
    standing, advice, covered = progress.standing, progress.advice, progress.standing.coverage()
    kata, source = standing.kata, standing.own.source.split("\n")
    suspects = [
        suspect.line for suspect in advice.suspects[:_SUSPECTS] if suspect.line <= len(source)
    ]
    places = [kata.place(standing.own.source, line) for line in suspects]
    return {
        "finished": progress.ending is not None,
        "goal": _goal(progress),
        "stage": _stage(standing) if feedback.shows_rules else None,
        "ending": _ending(progress, feedback),
        "correct": standing.correct,
        "examined": standing.examined,
        "defects": _bugs(standing, feedback),
        "red": standing.red,
        "step": advice.kind,
        "next": advice.text,
        "test": advice.test,
        "evidence": list(filter(None, advice.evidence)),
        "example": advice.example or None,
        "drawings": list(map(_drawing, advice.pictures)),
        "hints": len(advice.ladder.hints) if advice.ladder else 0,
        "suspects": [line for _, line in places],
        "suspect_files": [file for file, _ in places],
        "suspect_lines": [source[line - 1].strip() for line in suspects],
        "coverage": _shares(covered) if covered else None,
    }


def hint_data(ladder: Ladder, number: int) -> HintEntry:
    hint = ladder.hints[number - 1]
    return {"number": number, "count": len(ladder.hints), "text": hint.text, "code": hint.code}


def model_sentence(ending: EndingEntry) -> str:
    """Introduce the test that the ending quotes."""
    caught = f"this bug: {ending['bug']}" if ending["bug"] else "a bug."
    if not ending["from_hint"]:
        return f"{'Your test' if ending['code'] else ending['test']} caught {caught}"
    return f"With a full hint, {'this test' if ending['code'] else ending['test']} caught {caught}"


def ending_sentences(ending: EndingEntry) -> list[str]:
    hints = "No hint gave you a whole test."
    if ending["full_hints"]:
        hints = f"You took {count(ending['full_hints'], 'full hint')}, with a whole test to copy."
    medal = "You have the medal too: your tests catch every known bug and every mutant."
    return [hints, medal] if ending["medal"] else [hints]


def own_code_data(progress: Progress) -> list[OwnLine]:
    """Give the learner's own code line by line, with its coverage and its suspects."""
    standing, suspects = progress.standing, progress.advice.suspects
    ranks = {suspect.line: rank for rank, suspect in enumerate(suspects[:_SUSPECTS], 1)}
    heat = {suspect.line: (suspect.score / suspects[0].score) ** 2 for suspect in suspects}
    lines = covered_lines(standing.kata, standing.own.source, progress.standing.coverage())
    return [
        {**line, "rank": ranks.get(number), "heat": round(heat.get(number, 0), 2)}
        for number, line in lines.items()
    ]


def _bugs(standing: Standing, feedback: Feedback) -> list[DefectEntry]:
    entries: list[DefectEntry] = []
    for result, state in standing.defects():
        is_named = feedback.shows_answers or (feedback.shows_rules and bool(result.caught_by))
        entries.append(
            {
                "id": result.bug.id if is_named else None,
                "rule": result.bug.rule if feedback.shows_rules else None,
                "state": state,
                "title": result.bug.title if is_named else None,
                "caught_by": most_specific_first(standing, result.caught_by),
            }
        )
    return entries


def _goal(progress: Progress) -> GoalEntry:
    standing = progress.standing
    states = [state for _, state in standing.defects()]
    fixed, total = states.count(TESTED), len(states)
    text = f"{fixed} of {count(total, 'bug')} fixed, with {'a test' if total == 1 else 'tests'}"
    if fixed == total and standing.correct and not standing.red and not progress.ending:
        if standing.flawed_tests:
            text += f", but {count(len(standing.flawed_tests), 'test')} must be mended first"
        elif standing.lacks_a_property:
            text += ", but no property catches one yet"
    elif fixed == total and not progress.ending:
        text = f"{text}, but your code is not right yet" if total else "Your code is not right yet"
    elif standing.code and any(map(standing.is_incomplete_fix, standing.code.findings)):
        text = f"{text}, but one fix is incomplete"
    elif not total:
        text = "Your code is correct"
        if not standing.kata.scenarios:
            text = "Your code passes the instructor's tests"
    return {"text": text, "fixed": fixed, "total": total}


def _stage(standing: Standing) -> StageEntry | None:
    """Give the first stage that has a bug left to fix or to test."""
    stages = standing.lesson.stages
    for number, stage in enumerate(stages, 1):
        states = [state for result, state in standing.defects() if result.bug.rule in stage.rules]
        fixed, total = states.count(TESTED), len(states)
        if fixed < total:
            text = f"Stage {number} of {len(stages)}, {stage.title}: {fixed} of {total}."
            if number > 1 and not fixed:
                text = f"Stage {number - 1} is done. {text}"
            return {
                "number": number,
                "count": len(stages),
                "title": stage.title,
                "rules": stage.rules,
                "text": text,
                "fixed": fixed,
                "total": total,
            }
    return None


def _ending(progress: Progress, feedback: Feedback) -> EndingEntry | None:
    ending, standing = progress.ending, progress.standing
    if not ending:
        return None
    kills_all = standing.suite is not None and standing.suite.survivors == []
    return {
        "idea": ending.idea,
        "bug": ending.bug if feedback.shows_rules else None,
        "test": ending.test,
        "code": ending.code,
        "from_hint": ending.from_hint,
        "full_hints": ending.full_hints,
        "medal": kills_all and all(result.caught_by for result in standing.bugs),
        "next_kata": ending.next_kata,
    }


def _drawing(picture: Picture) -> DrawingEntry:
    return {
        "label": picture.label,
        "rows": [
            [{"text": text, "marked": marked} for text, marked in row] for row in picture.rows
        ],
    }


def _shares(covered: Coverage) -> OwnCoverage:
    return {
        "line": percent(len(covered.run_by), len(covered.statements)),
        "branch": percent(len(covered.taken), len(covered.branches)) if covered.branches else None,
        "condition": condition_share(covered),
    }
