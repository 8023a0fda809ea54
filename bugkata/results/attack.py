"""One try of an attack, as text for a terminal."""

from collections.abc import Iterator

from bugkata.support.terminal import code, some, title, wrap
from bugkata.tutor.attack import Report

_MESSAGE_LINES = 8


def attack_text(report: Report) -> str:
    heading = title(f"Attack on {report.kata}: level {report.level} of {report.levels}")
    blocks = [heading, *_verdict(report), *map(wrap, report.notes)]
    if not report.won:
        blocks += _hints(report)
    return "\n\n".join(blocks)


def _verdict(report: Report) -> Iterator[str]:
    message = report.message or ""
    if report.verdict == "unchanged":
        yield wrap(report.challenge)
    yield wrap(report.explanation)
    match report.verdict:
        case "unchanged":
            copy = ", ".join(report.files)
            yield f"  Read  {report.rival}\n  Edit  {copy}\n  Try   bugkata attack"
            yield "Your finished work stays as it is."
        case "broken":
            yield wrap(message, "  ")
            yield wrap(f"To start again from your correct code, delete {some(report.files)}.")
        case "caught":
            yield code("\n".join(message.splitlines()[:_MESSAGE_LINES]))
        case "escaped":
            yield wrap(f"The rule: {report.rule_text}\nWhat goes wrong: {message}", "  ")
            if report.witness:
                yield code(report.witness)
            if report.ending:
                yield from _win(report)
            else:
                yield wrap(
                    "Your own tests miss this bug too. To win the level, add a test that catches "
                    "it to your own test file. Then run again: bugkata attack"
                )


def _win(report: Report) -> Iterator[str]:
    names = [test.rpartition("::")[2] for test in report.own_tests]
    yield wrap(f"Your own tests catch it, with {some(names)}. Level {report.level} is won.")
    yield wrap(report.ending or "")
    if report.level < report.levels:
        yield wrap(
            f"Your bug is kept in {report.folder}/bug_{report.level}.diff, and your copy is "
            "correct again. To meet a stronger rival: bugkata attack"
        )
    else:
        yield "You have beaten every rival of this kata. To go on: bugkata next"


def _hints(report: Report) -> Iterator[str]:
    total = len(report.hints) + report.hints_left
    for number, hint in enumerate(report.hints, 1):
        sentence, _, change = hint.partition(":\n")
        yield wrap(f"Hint {number} of {total}: {sentence}{':' if change else ''}")
        if change:
            yield code(change)
    if report.hints_left and report.verdict != "escaped":
        yield f"For {'another' if report.hints else 'a'} hint: bugkata attack --hint"
