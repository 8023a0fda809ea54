"""Your tests of plurals.py. This skeleton is weak on purpose: it tries three classes of input."""

from plurals import count_of, plural


# One test for each class of input. Its name says which class, so a failure tells you what broke.
def test_most_nouns_get_s():
    assert plural("book") == "books"


def test_a_noun_that_ends_in_x_gets_es():
    assert plural("box") == "boxes"


def test_many_things_are_plural():
    assert count_of(3, "book") == "3 books"


# Your turn: list the other classes in SPEC.md, and test one example of each.
