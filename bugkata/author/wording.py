"""What a learner reads about a generated bug: its title, and its hints."""

import ast
import re

from bugkata.author.candidates import Candidate
from bugkata.kata.members import POINTER, Member, member_at, spoken

_WHAT_TO_TRY = {
    "guard": "Try {} on a case that needs special care, such as an empty or a missing value.",
    "case": "Try {} once for each case that its rule names.",
    "condition": "Try {} on a case that meets one of its conditions, but not all of them.",
    "filter": "Try {} with some items that count, and some that do not.",
    "none": "Try {} with a zero or an empty value. That is not the same as None.",
    "conversion": "Try {} on text that has capitals, small letters and spaces around it.",
    "rounding": "Try {} on numbers that do not come out even.",
    "limit": "Try {} on a case that goes well past a limit.",
    "tie-break": "Try {} on two items that tie, given in the wrong order.",
    "order": "Try {} on several items whose order matters, given out of order.",
    "copy": "Check that {} neither changes a list that you give it, nor shares one with you.",
    "update": "After you use {}, check everything that should have changed or been shown.",
    "total": "Use {} more than once, and check that the effects add up.",
    "early-update": "Make {} refuse a call, and then check that nothing has changed.",
    "iteration": "Try {} on a case in which the first and the last item matter.",
    "early-exit": "Try {} on several items, where a later one matters.",
    "not-found": "Try {} on a case in which none of the items is the one that it looks for.",
    "empty": "Try {} on the smallest input that its rule allows, such as an empty one.",
    "shared-state": "Make two of them, change one, and check that the other stays as it was.",
    "variable": "Try {} with values that all differ, so that none can stand in for another.",
    "error": "Try a call of {} that must raise an error.",
    "boundary": "Try {} exactly at a limit, and one step to each side of it.",
    "number": "Work out by hand what {} must give at and beside each number in its rule.",
    "operator": "Work out a few results of {} by hand, for unlike cases, and compare.",
}
_TOPICS = {
    "tie-break": ["tie ", "ties "],
    "order": ["order", "sort"],
    "empty": ["empty"],
    "copy": ["copy", "copie", "not changed", "unchanged"],
    "shared-state": ["share", "independent"],
    "early-update": ["changes nothing", "unchanged"],
}
"""How a rule speaks of some kinds of bug."""


def title(candidate: Candidate, member: Member, fixed: str) -> str:
    name = f"`{spoken(member)}`"
    if member_at(fixed, candidate.line) != member:
        name = f"Code that {name} relies on"
    return f"{name} {candidate.description}."


def hints(candidate: Candidate, member: Member, fixed: str, rule: str) -> list[str]:
    """Point at the sentence of the rule that the bug breaks, and then say what to try."""
    name, kind = f"`{spoken(member)}`", candidate.kind
    error = _raise_at(fixed, candidate.line)
    what = _WHAT_TO_TRY[kind].format(name)
    if error and kind in ("guard", "error"):
        what = _when_refused(name, error, rule, member)
    elif error and kind == "condition":
        what = f"Try each case in which {name} must raise {_error_name(error)}, one at a time."
    sentence = _sentence_with(_clues(candidate, error, fixed), rule)
    return [POINTER + sentence, what] if sentence else [what]


def _clues(candidate: Candidate, error: ast.Raise | None, fixed: str) -> list[str]:
    """List words that only a sentence about this bug would use. A variable's name proves little."""
    if candidate.kind in _TOPICS:
        return _TOPICS[candidate.kind]
    if error:
        return [_error_name(error)]
    pieces = re.findall(r"`(.*?)`", candidate.description)
    if candidate.kind == "conversion":
        return [pieces[0].strip(".()")]
    code = " ".join(pieces[-1:])
    values = dict(re.findall(r"(?m)^([A-Z_]+) = (\d+)$", fixed))
    numbers = [values.get(word, word) for word in re.findall(r"\w+", code)]
    texts = [text.strip() for _, text in re.findall(r"""(["'])([^"'{]{4,})""", code)]
    return [*texts, *(f"{each} " for each in numbers if each.isdigit() and int(each) > 1)]


def _sentence_with(clues: list[str], rule: str) -> str:
    """Find the one sentence of several that has a clue. Give "" if there is no such one."""
    sentences = re.split(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?]) (?=[A-Z`])", rule)
    patterns = [re.compile(rf"\b{re.escape(clue)}", re.IGNORECASE) for clue in clues]
    found = [each for each in sentences if any(clue.search(each) for clue in patterns)]
    return found[0] if len(found) == 1 and len(sentences) > 1 else ""


def _raise_at(fixed: str, line: int) -> ast.Raise | None:
    """Find the `raise` that is on a line, or that the `if` on that line leads to."""
    for node in ast.walk(ast.parse(fixed)):
        if isinstance(node, ast.If | ast.Raise) and node.lineno == line:
            last = node.body[-1] if isinstance(node, ast.If) else node
            return last if isinstance(last, ast.Raise) and last.exc else None
    return None


def _error_name(error: ast.Raise) -> str:
    return ast.unparse(error).removeprefix("raise ").partition("(")[0]


def _when_refused(name: str, error: ast.Raise, rule: str, member: Member) -> str:
    """Say which call must be refused, in the rule's own words or in those of the error."""
    kind = _error_name(error)
    parts = [part for node in member.nodes for part in ast.walk(node)]
    alike = [part for part in parts if isinstance(part, ast.Raise) and _error_name(part) == kind]
    clause = re.search(rf"\b{re.escape(kind)}`? (?:if|when) (.+?)(?:, and |[.;](?: |$))", rule)
    if clause and len(alike) <= 1:
        return f"Try {name} when {clause[1]}."
    if reason := _message(error):
        return f'Try a call that {name} must refuse for this reason: "{reason}".'
    return f"Try a call of {name} that must raise {kind}."


def _message(error: ast.Raise) -> str:
    """Give an error's message, with "..." for what is filled in."""
    for argument in error.exc.args if isinstance(error.exc, ast.Call) else ():
        if isinstance(argument, ast.Constant) and isinstance(argument.value, str):
            return argument.value
        if isinstance(argument, ast.JoinedStr):
            parts = argument.values
            return "".join(str(p.value) if isinstance(p, ast.Constant) else "..." for p in parts)
    return ""
