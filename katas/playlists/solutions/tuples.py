"""A second correct solution. It keeps a tuple, and differs in all that is left open."""

from collections.abc import Iterable


class Playlist:
    def __init__(self, songs: Iterable[str] = ()) -> None:
        self._titles = tuple(songs)

    def add(self, song: str) -> int:
        self._titles = (*self._titles, song)
        return len(self._titles)

    def songs(self) -> list[str]:
        return [*self._titles]


def by_title(songs: list[str]) -> list[str]:
    return sorted(songs, key=str.casefold)


def joined(first: list[str], second: list[str]) -> list[str]:
    return [*first, *second]
