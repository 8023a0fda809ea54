"""Weak on purpose: it checks every answer, and never looks at a list again."""

from playlists import Playlist, by_title, joined


def test_a_new_playlist_is_empty():
    assert Playlist().songs() == []


def test_add():
    playlist = Playlist(["Jolene", "Hello"])
    playlist.add("Jolene")
    assert playlist.songs() == ["Jolene", "Hello", "Jolene"]


def test_by_title():
    assert by_title(["Jolene", "Angie", "Hello"]) == ["Angie", "Hello", "Jolene"]


def test_joined():
    assert joined(["Jolene"], ["Angie"]) == ["Jolene", "Angie"]
