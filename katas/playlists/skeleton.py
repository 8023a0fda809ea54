"""Your tests of playlists.py. This skeleton is weak on purpose: it tests one function."""

from playlists import Playlist, by_title, joined


def test_joined_leaves_its_arguments_as_they_were():
    # Keep the arguments in variables,
    first = ["Jolene", "Hello"]
    second = ["Angie"]
    # make the call,
    joined(first, second)
    # and compare them with lists that are written out again.
    assert first == ["Jolene", "Hello"]
    assert second == ["Angie"]


# Your turn: find each other list that goes into the module or comes out of it, and test that too.
