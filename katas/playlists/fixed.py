"""A music player's lists of songs. A song is its title."""


class Playlist:
    def __init__(self, songs: list[str] | None = None) -> None:
        if songs is None:
            songs = []
        self._songs = list(songs)

    def add(self, song: str) -> None:
        self._songs.append(song)

    def songs(self) -> list[str]:
        return list(self._songs)


def by_title(songs: list[str]) -> list[str]:
    return sorted(songs)


def joined(first: list[str], second: list[str]) -> list[str]:
    return first + second
