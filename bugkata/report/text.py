"""A grade, for the terminal."""

from collections import Counter
from collections.abc import Iterator

from click import style

from bugkata.grade.grading import MISSES
from bugkata.report.data import by_rule
from bugkata.report.progress import is_busy, progress_lines
from bugkata.report.shapes import GradeReport, TestEntry
from bugkata.support.terminal import bar, code, count, plain, some, title, wrap


def grade_text(data: GradeReport) -> str:
    """In a workspace, the defects take the place of the detail until they are all fixed."""
    progress = data["progress"]
    busy = progress and is_busy(progress)
    brief = busy and data["feedback"] != "full"
    details = [] if brief else [_bugs(data), _survivors(data), _advice(data)]
    sections = [
        _headline(data),
        *details,
        _tests(data),
        warning_lines(data["warnings"]),
        progress_lines(progress),
    ]
    return "\n\n".join(text for section in sections if (text := "\n".join(section)))


def gauge(label: str, value: float, detail: str) -> str:
    colour = "green" if value == 100 else "yellow" if value >= 50 else "red"
    return f"  {label:<18}{value:>5g}%  {style(bar(value / 100), colour)}  {detail}".rstrip()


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
    yield gauge("Line coverage", data["coverage"]["line"], "of the corrected module")
    if data["asserted_coverage"] is not None:
        yield gauge("Asserted coverage", data["asserted_coverage"], "its lines that are checked")
    yield gauge("Branch coverage", data["coverage"]["branch"], "of the corrected module")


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


def _tests(data: GradeReport) -> Iterator[str]:
    if invalid := [test for test in data["tests"] if test["status"] == "invalid"]:
        yield title("Invalid tests, which earn nothing")
    for test in invalid:
        yield style(f"  {plain(test['id'])}", "yellow")
        yield wrap(test["reason"] or "", "    ")


def warning_lines(warnings: list[str]) -> Iterator[str]:
    if warnings:
        yield title("Warnings")
    for warning in warnings:
        yield wrap(warning, "  ", "    ")
