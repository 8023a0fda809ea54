"""What a learner reads about a generated bug: its title, and its hints."""

import ast
import re

from bugkata.author.candidates import Candidate
from bugkata.kata.members import POINTER, Member, member_at, spoken
from bugkata.source.code import statements_in

_WHAT_TO_TRY = {
    "guard": "Try {} on a case that it must treat differently from the usual one.",
    "case": "Try {} once for each case that it must treat differently.",
    "condition": "Try {} on a case that meets one of its conditions, but not all of them.",
    "filter": "Try {} with some items that count, and some that do not.",
    "none": "Try {} with a zero or an empty value. That is not the same as None.",
    "conversion": "Try {} on text that has both capitals and small letters.",
    "rounding": "Try {} on numbers that do not come out even.",
    "limit": "Try {} on a case that goes well past a limit.",
    "tie-break": "Try {} on two items that tie, given in the wrong order.",
    "order": "Try {} on several items whose order matters, given out of order.",
    "copy": "Check that {} neither changes a collection that you give it, nor shares one with you.",
    "update": "Check everything that {} returns, changes or shows.",
    "total": "Try {} on a case in which several amounts must add up.",
    "early-update": "Try a call that {} must not carry out, and check that nothing has changed.",
    "iteration": "Try {} on cases in which the first and the last item each matter.",
    "early-exit": "Try {} on a case with several items or steps, where a later one matters.",
    "not-found": "Try {} on a case in which none of the items is the one that it looks for.",
    "empty": "Try {} on the smallest input that its rule allows, such as an empty one.",
    "shared-state": "Make two of them, change one, and check that the other stays as it was.",
    "variable": "Try {} with values that all differ, and check what becomes of each.",
    "error": "Try a call of {} that must raise an error.",
    "boundary": "Try {} exactly at a limit, and one step to each side of it.",
    "threshold": "Try {} exactly at a limit, and one step to each side of it.",
    "calendar": "Try {} on dates that cross the end of a month or of a year.",
    "number": "Work out a few results of {} by hand, for unlike cases, and compare them exactly.",
    "operator": "Work out a few results of {} by hand, for unlike cases, and compare them exactly.",
}
"""By the kind of bug. Only a test that does what is said here can fail on such a bug."""
_WHAT_TO_TRY_FOR = {
    r"leaves out `\.[lr]?strip": "Try {} on text with something at its ends that must come off.",
    "leaves out the default": "Try {} with a zero, an empty or a missing value.",
    "lets .* be negative": "Try {} on a case in which an amount or a difference is below zero.",
    "does not wrap around": "Try {} on a case that goes past the end, and must start again.",
    "takes all of": "Try {} on a case in which only a part of some text or list counts.",
    "uses one and the same list": "Change one row, and check that the others stay as they were.",
    "has `def ": "Try {} without the arguments that have a default value.",
    "has `[A-Z_]+(: \\w+)? = ": "Check a result of {} that rests on a constant's exact value.",
}
"""By the start of the description, for the bugs that the hint of their kind does not fit."""
_EXPECTS_ERROR = re.compile(r"raises|assertRaises\w*")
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


def hints(candidate: Candidate, member: Member, fixed: str, rule: str, witness: str) -> list[str]:
    """Point at the sentence of the rule that the bug breaks, and then say what to try."""
    statement = _statement_at(fixed, candidate.line)
    last = statement.body[-1] if isinstance(statement, ast.If) else statement
    error = last if isinstance(last, ast.Raise) and last.exc else None
    name, kind = f"`{spoken(member)}`", candidate.kind
    if error and kind in ("guard", "error") and _expects_error(witness):
        what = _when_refused(name, error, rule, member)
    elif error and kind == "condition" and _expects_error(witness):
        what = f"Try each case in which {name} must raise {_error_name(error)}, one at a time."
    elif kind == "guard" and isinstance(statement, ast.If):
        is_own = member_at(fixed, candidate.line) == member
        what = _for_guard(statement, witness, is_own).format(name)
    else:
        what = _for_kind(candidate).format(name)
    sentence = _sentence_with(_clues(candidate, error, fixed), rule)
    return [POINTER + sentence, what] if sentence else [what]


def _for_kind(candidate: Candidate) -> str:
    if candidate.kind == "boundary" and candidate.is_mistake:  # It is right at the limit itself.
        return "Try {} on each side of a limit, both near it and far from it."
    fitting = (
        hint for start, hint in _WHAT_TO_TRY_FOR.items() if re.match(start, candidate.description)
    )
    return next(fitting, _WHAT_TO_TRY[candidate.kind])


def _for_guard(guard: ast.If, witness: str, is_own: bool) -> str:
    """Only a guard in the function itself, and not in a helper, says what the function returns."""
    if _asks_if_empty(guard.test) and _passes_something_empty(witness):
        return "Try {} with an empty or a missing value."
    match guard.body[-1]:
        case ast.Return(ast.Constant(bool() | int() | None as answer)) if is_own:
            return f"Try {{}} on each kind of case for which it must return {answer}."
        case ast.Continue():
            return _WHAT_TO_TRY["filter"]
    return _WHAT_TO_TRY["guard"]


def _asks_if_empty(test: ast.expr) -> bool:
    match test:
        case ast.UnaryOp(ast.Not(), ast.Name()):
            return True
        case ast.Compare(ast.Call(ast.Name("len")), [ast.Eq()], [ast.Constant(0)]):
            return True
        case ast.Compare(_, [ast.Is() | ast.Eq()], [value]):
            return _is_empty(value)
    return False


def _is_empty(value: ast.expr) -> bool:
    return ast.unparse(value) in ("None", "''", "[]", "()", "{}", "set()")


def _calls(witness: str) -> list[ast.Call]:
    return [node for node in ast.walk(ast.parse(witness)) if isinstance(node, ast.Call)]


def _passes_something_empty(witness: str) -> bool:
    return any(_is_empty(argument) for call in _calls(witness) for argument in call.args)


def _expects_error(witness: str) -> bool:
    names = [ast.unparse(call.func).rpartition(".")[2] for call in _calls(witness)]
    return any(map(_EXPECTS_ERROR.fullmatch, names))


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
    constants = [word for word in re.findall(r"\w+", code) if word in values]
    return [*texts, *constants, *(f"{n} " for n in numbers if n.isdigit() and int(n) > 1)]


def _sentence_with(clues: list[str], rule: str) -> str:
    """Find the one sentence of several that has a clue. Give "" if there is no such one."""
    sentences = re.split(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?]) (?=[A-Z`])", rule)
    patterns = [re.compile(rf"\b{re.escape(clue)}", re.IGNORECASE) for clue in clues]
    found = [sentence for sentence in sentences if any(clue.search(sentence) for clue in patterns)]
    return found[0] if len(found) == 1 and len(sentences) > 1 else ""


def _statement_at(fixed: str, line: int) -> ast.stmt | None:
    """Find the outermost statement that starts on a line."""
    return next((node for node in statements_in(ast.parse(fixed)) if node.lineno == line), None)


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
