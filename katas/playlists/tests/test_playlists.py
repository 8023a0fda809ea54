"""The answers, and then every list that goes into the module or comes out of it."""

from playlists import Playlist, by_title, joined


def test_add_puts_a_song_at_the_end_even_if_it_is_there_already():
    playlist = Playlist(["Jolene", "Hello"])
    playlist.add("Jolene")
    assert playlist.songs() == ["Jolene", "Hello", "Jolene"]


def test_by_title_gives_alphabetical_order():
    assert by_title(["Jolene", "Angie", "Hello"]) == ["Angie", "Hello", "Jolene"]


def test_joined_gives_the_first_list_and_then_the_second():
    assert joined(["Jolene", "Hello"], ["Angie"]) == ["Jolene", "Hello", "Angie"]


def test_adding_to_a_playlist_leaves_the_callers_list_alone():
    songs = ["Jolene"]
    playlist = Playlist(songs)
    playlist.add("Hello")
    assert songs == ["Jolene"]


def test_changing_the_callers_list_leaves_the_playlist_alone():
    songs = ["Jolene"]
    playlist = Playlist(songs)
    songs.append("Hello")
    assert playlist.songs() == ["Jolene"]


def test_two_empty_playlists_share_nothing():
    playlist = Playlist()
    other = Playlist()
    playlist.add("Jolene")
    assert other.songs() == []


def test_changing_the_list_from_songs_leaves_the_playlist_alone():
    playlist = Playlist(["Jolene"])
    shown = playlist.songs()
    shown.append("Hello")
    assert playlist.songs() == ["Jolene"]


def test_by_title_leaves_its_argument_as_it_was():
    songs = ["Jolene", "Angie"]
    by_title(songs)
    assert songs == ["Jolene", "Angie"]


def test_joined_leaves_its_arguments_as_they_were():
    first = ["Jolene", "Hello"]
    second = ["Angie"]
    joined(first, second)
    assert first == ["Jolene", "Hello"]
    assert second == ["Angie"]
