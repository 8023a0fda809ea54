"""The path of katas, as data and as text."""

from click import style

from bugkata.results.model import FORMAT_VERSION, PathReport
from bugkata.support.terminal import clip, plain, title
from bugkata.tutor.path import PathKata, upcoming


def path_data(stops: list[PathKata]) -> PathReport:
    following = upcoming(stops)
    return {
        "format_version": FORMAT_VERSION,
        "katas": [
            {
                "name": stop.name,
                "title": stop.title,
                "teaches": stop.teaches,
                "minutes": stop.minutes,
                "done": stop.done,
                "workspace": str(stop.workspace) if stop.workspace else None,
            }
            for stop in stops
        ],
        "next": following.name if following else None,
    }


def path_text(data: PathReport) -> str:
    width = max(len(kata["name"]) for kata in data["katas"])
    lines = [title(f"{'':9}{'kata':<{width}} minutes  teaches")]
    for number, kata in enumerate(data["katas"], 1):
        mark = "begun" if kata["workspace"] else ""
        mark = "done" if kata["done"] else "next" if kata["name"] == data["next"] else mark
        start = plain(f"{mark:<6}{number:>2} {kata['name']:<{width}} {kata['minutes'] or '':>7}  ")
        line = start + clip(kata["teaches"], len(start))
        lines.append(style(line, "green" if kata["done"] else None, bold=mark == "next"))
    return "\n".join(lines)
