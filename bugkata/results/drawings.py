"""Pictures of state for the terminal: side by side, with a ^ under each difference."""

from itertools import zip_longest

from click import style, unstyle

from bugkata.results.model import DrawingEntry, SpanEntry
from bugkata.support.terminal import plain, width

_INDENT = "  "
_GAP = "   "


def drawings_text(drawings: list[DrawingEntry]) -> str:
    """If the screen is too narrow for all the pictures, put them one under another."""
    together = _side_by_side(drawings)
    if max(map(len, unstyle(together).split("\n"))) <= width():
        return together
    return "\n".join(_side_by_side([drawing]) for drawing in drawings)


def _side_by_side(drawings: list[DrawingEntry]) -> str:
    table = [[plain(drawing["label"]) for drawing in drawings]]
    for rows in zip_longest(
        *(drawing["rows"] for drawing in drawings), fillvalue=list[SpanEntry]()
    ):
        table.append(["".join(map(_coloured, row)) for row in rows])
        if any(span["marked"] for row in rows for span in row):
            table.append(["".join(map(_underline, row)) for row in rows])
    widths = [max(len(unstyle(cell)) for cell in column) for column in zip(*table, strict=True)]
    lines = []
    for cells in table:
        padded = (c + " " * (w - len(unstyle(c))) for c, w in zip(cells, widths, strict=True))
        lines.append((_INDENT + _GAP.join(padded)).rstrip())
    return "\n".join(lines)


def _coloured(span: SpanEntry) -> str:
    return style(plain(span["text"]), reverse=True) if span["marked"] else plain(span["text"])


def _underline(span: SpanEntry) -> str:
    return ("^" if span["marked"] else " ") * len(plain(span["text"]))
