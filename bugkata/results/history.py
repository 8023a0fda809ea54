"""A workspace's history, as data and as text."""

from collections import Counter
from collections.abc import Iterator
from typing import TypedDict

from click import style

from bugkata.kata.manifest import Kata
from bugkata.results.model import FORMAT_VERSION
from bugkata.support.terminal import clip, count, tally, title, wrap
from bugkata.tutor.history import History, Light, Order

_COLOURS = {"red": "red", "green": "green", "broken": "yellow"}
_ORDERS: dict[Order | None, str] = {
    "test-first": "test first",
    "together": "test with the fix",
    "fix-first": "fix first",
    None: "still open",
}


class CommitEntry(TypedDict):
    commit: str
    parents: list[str]
    subject: str
    light: Light
    message: str | None


class StoryEntry(TypedDict):
    id: str | None
    rule: str
    order: Order | None
    tested_in: str | None
    fixed_in: str | None


class HistoryReport(TypedDict):
    format_version: int
    kata: str
    commits: list[CommitEntry]
    defects: list[StoryEntry]
    notes: list[str]


def history_data(history: History, kata: Kata, notes: list[str]) -> HistoryReport:
    return {
        "format_version": FORMAT_VERSION,
        "kata": kata.name,
        "commits": [
            {
                "commit": moment.commit.id,
                "parents": moment.commit.parents,
                "subject": moment.commit.subject,
                "light": moment.light,
                "message": moment.trouble,
            }
            for moment in history.moments
        ],
        "defects": [
            {
                "id": story.bug.id if story.tested_in else None,
                "rule": story.bug.rule,
                "order": story.order,
                "tested_in": story.tested_in,
                "fixed_in": story.fixed_in,
            }
            for story in history.stories
        ],
        "notes": notes,
    }


def history_text(data: HistoryReport) -> str:
    sections = [_timeline(data), _orders(data), map(wrap, data["notes"])]
    return "\n\n".join(text for section in sections if (text := "\n".join(section)))


def _timeline(data: HistoryReport) -> Iterator[str]:
    yield title(f"{count(len(data['commits']), 'commit')}, the oldest first")
    for commit in data["commits"]:
        light = style(f"{commit['light']:<6}", _COLOURS[commit["light"]])
        yield f"  {commit['commit'][:7]} {light} {clip(commit['subject'], 17)}"
        if commit["message"]:
            yield " " * 17 + clip(" ".join(commit["message"].split()), 17)
        defects = data["defects"]
        tests = [_name(defect) for defect in defects if defect["tested_in"] == commit["commit"]]
        fixes = [_name(defect) for defect in defects if defect["fixed_in"] == commit["commit"]]
        for verb, names in (("tests", tests), ("fixes", fixes)):
            if names:
                yield style(tally(Counter(names), f"{'':17}{verb} "), dim=True)


def _orders(data: HistoryReport) -> Iterator[str]:
    yield title("Which came first")
    for order, label in _ORDERS.items():
        names = [_name(defect) for defect in data["defects"] if defect["order"] == order]
        yield tally(Counter(names), f"  {len(names):>2} {label:<18} ")


def _name(defect: StoryEntry) -> str:
    return defect["id"] or defect["rule"]
