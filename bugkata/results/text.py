"""A grade, for the terminal."""

from collections import Counter
from collections.abc import Iterator

from click import style

from bugkata.grade.grading import MISSES
from bugkata.results.grade import by_rule
from bugkata.results.model import GradeReport, ProgressEntry, TestEntry
from bugkata.results.progress_text import (
    ending_lines,
    goal_lines,
    medal_line,
    paragraphs,
    step_lines,
    tests_line,
)
from bugkata.support.terminal import bar, code, count, plain, some, title, wrap
from bugkata.tutor.suite_source import short_name

_PLURALS = {"line": "lines", "branch": "branches", "condition": "conditions"}


def grade_text(data: GradeReport) -> str:
    if progress := data["progress"]:
        return _workspace_text(data, progress)
    return paragraphs(
        *_details(data), invalid_tests(data["tests"]), warning_lines(data["warnings"])
    )


def _details(data: GradeReport) -> list[Iterator[str]]:
    return [_headline(data), _bugs(data), _survivors(data), _advice(data)]


def _workspace_text(data: GradeReport, progress: ProgressEntry) -> str:
    """Lead with the learner's own goal. What the next step tells is not told twice."""
    status, ending = list(goal_lines(progress)), progress["ending"]
    if progress["examined"]:
        statuses = [test["status"] for test in data["tests"]]
        status.append(tests_line(statuses, {**progress, "coverage": None}))
    if own := progress["coverage"]:
        shares = [
            f"{share:g}% of {_PLURALS[kind]}" for kind, share in own.items() if share is not None
        ]
        status.append(f"Coverage of your code: {', '.join(shares)}")
    if red := [test for test in progress["red"] if test != progress["test"]]:
        status.append(wrap(f"Also red: {some(list(map(short_name, red)))}", "", "  "))
    step = list(step_lines(progress)) if progress["step"] != "done" or not data["mutation"] else []
    if progress["hints"]:
        step.append("If you are stuck: bugkata hint")
    medal = [medal_line(data)] if not (ending and ending["medal"]) else []
    return paragraphs(
        status,
        ending_lines(ending) if ending else [],
        *(_details(data) if data["feedback"].shows_answers else []),
        invalid_tests([test for test in data["tests"] if test["id"] != progress["test"]]),
        warning_lines([text for text in data["warnings"] if progress["next"] not in text]),
        medal,
        _bugs(data) if ending and medal and not data["feedback"].shows_answers else [],
        step,
    )


def gauge(label: str, value: float, detail: str) -> str:
    colour = "green" if value == 100 else "yellow" if value >= 50 else "red"
    return f"  {label:<19}{value:>5g}%  {style(bar(value / 100), colour)}  {detail}".rstrip()


def tally_of_tests(tests: list[TestEntry]) -> str:
    statuses = Counter(test["status"] for test in tests)
    return ", ".join(f"{statuses[s]} {s}" for s in ("valid", "invalid", "skipped") if statuses[s])


def _headline(data: GradeReport) -> Iterator[str]:
    tests = tally_of_tests(data["tests"])
    yield title(f"Score {data['score']:g}%") + f" on {data['kata']} (tests: {tests})"
    yield gauge("Bugs caught", data["score"], f"{data['caught']} of {data['known']}")
    if mutation := data["mutation"]:
        real = mutation["killed"] + mutation["survived"]
        detail = f"{mutation['killed']} of {real} ({mutation['equivalent']} more are equivalent)"
        yield gauge(
            "Mutation score", mutation["score"], detail if real else "no mutant counts in this kata"
        )
    yield gauge("Line coverage", data["coverage"]["line"], "of the correct code")
    if data["asserted_coverage"] is not None:
        yield gauge("Asserted coverage", data["asserted_coverage"], "its lines that are checked")
    yield gauge("Branch coverage", data["coverage"]["branch"], "of the correct code")
    if data["condition_coverage"] is not None:
        yield gauge("Condition coverage", data["condition_coverage"], "of the correct code")


def _bugs(data: GradeReport) -> Iterator[str]:
    rules = by_rule(data["bugs"])
    if not rules:
        return
    yield title("Bugs caught, by rule")
    width, complete = max(map(len, rules)), []
    for rule, bugs in rules.items():
        tally, misses = f"{sum(bug['caught'] for bug in bugs)}/{len(bugs)}", []
        for miss in MISSES:
            if ids := [bug["id"] for bug in bugs if bug["miss"] == miss]:
                named = ", ".join(filter(None, ids))
                misses.append(f"{miss}: {named}" if all(ids) else f"{len(ids)} {miss}")
        if misses:
            yield wrap("; ".join(misses), f"  {plain(rule):<{width}} {tally:>5}  ")
        else:
            complete.append(f"{rule}\xa0{tally}")
    if complete:
        yield style(wrap(", ".join(complete), "  all caught: ").replace("\xa0", " "), "green")
    for miss, meaning in MISSES.items():
        if any(bug["miss"] == miss for bug in data["bugs"]):
            yield style(f"  {miss} = {meaning}", dim=True)


def _survivors(data: GradeReport) -> Iterator[str]:
    if not (survivors := data["survivors"]):
        return
    yield title("Surviving mutants, by rule")
    tally = Counter(mutant["rule"] or "other" for mutant in survivors)
    yield wrap(", ".join(f"{rule} ({number})" for rule, number in tally.most_common()), "  ")
    if example := next((mutant for mutant in survivors if mutant["witness"]), None):
        yield f"  For example, every test still passes after this change to line {example['line']}:"
        yield code(
            "\n".join(f"{s[0]} {s[1:].strip()}" for s in (example["edit"] or "").splitlines())
        )
        yield "  This test catches it. --html and --format json give one for each survivor."
        yield code((example["witness"] or "").replace("\n\n\n", "\n"))


def _advice(data: GradeReport) -> Iterator[str]:
    def short(tests: list[str]) -> str:
        return some([test.partition("::")[2] for test in tests])

    advice = data["advice"]
    if not advice or not any(advice.values()):
        return
    yield title("Advice")
    if idle := advice["catch_nothing"]:
        yield wrap(f"Tests that catch no known bug: {short(idle)}", "  ", "    ")
    if groups := advice["catch_the_same"]:
        others = f" ({count(len(groups), 'such group')})" if len(groups) > 1 else ""
        yield wrap(f"Tests that catch the same bugs: {short(groups[0])}{others}", "  ", "    ")
    if once := list(advice["caught_once"]):
        yield wrap(f"Bugs that only one test catches: {some(once)}", "  ", "    ")


def invalid_tests(
    tests: list[TestEntry], heading: str = "Tests that do not count", reasons: int | None = None
) -> Iterator[str]:
    """With `reasons`, only that many tests say why they are invalid."""
    if invalid := [test for test in tests if test["status"] == "invalid"]:
        yield title(heading)
    for number, test in enumerate(invalid):
        yield style(f"  {plain(test['id'])}", "yellow")
        if reasons is None or number < reasons:
            yield wrap(test["reason"] or "", "    ")


def warning_lines(warnings: list[str]) -> Iterator[str]:
    if warnings:
        yield title("Warnings")
    for warning in warnings:
        yield wrap(warning, "  ", "    ")
