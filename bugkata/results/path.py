"""The path of katas, as data and as text."""

from click import style

from bugkata.results.model import FORMAT_VERSION, PathReport
from bugkata.support.terminal import clip, plain, title
from bugkata.tutor.path import PathKata, upcoming


def path_data(katas: list[PathKata]) -> PathReport:
    following = upcoming(katas)
    return {
        "format_version": FORMAT_VERSION,
        "katas": [
            {
                "name": entry.name,
                "title": entry.title,
                "teaches": entry.teaches,
                "minutes": entry.minutes,
                "done": entry.done,
                "workspace": str(entry.workspace) if entry.workspace else None,
            }
            for entry in katas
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
