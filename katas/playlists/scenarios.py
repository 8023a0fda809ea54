"""The calls on which two versions are compared, and the rule that a difference breaks."""

from collections.abc import Iterator
from random import Random
from types import ModuleType
from typing import Any

RESULT_LEFT_OPEN = {"add"}

LISTS = ['["Jolene", "Hello"]', '["Roar", "Angie", "Roar", "Help"]', '["Angie"]', "[]"]


def observe(playlist: Any) -> list[str]:
    return ["songs()"]


def scenarios(module: ModuleType, rng: Random) -> Iterator[list[str]]:
    yield ["playlist = Playlist()", 'playlist.add("Roar")', 'playlist.add("Roar")']
    yield ["playlist = Playlist()", 'playlist.add("Roar")', "other = Playlist()"]
    for songs in LISTS:
        given, made = f"songs = {songs}", f"playlist = Playlist({songs})"
        yield [made, 'playlist.add("Help")']
        yield [given, "playlist = Playlist(songs)", 'songs.append("Help")']
        yield [given, "playlist = Playlist(songs)", 'playlist.add("Help")']
        yield [made, "shown = playlist.songs()", 'shown.append("Help")']
        yield [given, "ordered = by_title(songs)", 'ordered.append("Help")']
        for more in LISTS:
            yield [given, f"more = {more}", "both = joined(songs, more)", 'both.append("Help")']


def rule(call: str, args: tuple[Any, ...], before: Any, wrong: list[str]) -> str:
    if call in ("add", "by_title", "joined"):
        return call.replace("_", "-")
    return "no-sharing"
