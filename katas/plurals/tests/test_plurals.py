"""One test for each class of input, named after the class."""

from plurals import count_of, plural


def test_most_nouns_get_s():
    assert plural("book") == "books"


def test_a_noun_that_ends_in_s_gets_es():
    assert plural("bus") == "buses"


def test_a_noun_that_ends_in_x_gets_es():
    assert plural("box") == "boxes"


def test_a_noun_that_ends_in_ch_gets_es():
    assert plural("watch") == "watches"


def test_a_noun_that_ends_in_sh_gets_es():
    assert plural("dish") == "dishes"


def test_a_noun_that_ends_in_another_h_gets_s():
    assert plural("month") == "months"


def test_y_after_a_consonant_becomes_ies():
    assert plural("battery") == "batteries"


def test_y_after_a_vowel_gets_s():
    assert plural("day") == "days"


def test_each_irregular_noun_has_its_own_plural():
    assert plural("child") == "children"
    assert plural("person") == "people"
    assert plural("mouse") == "mice"


def test_no_things_are_plural():
    assert count_of(0, "book") == "0 books"


def test_one_thing_is_singular():
    assert count_of(1, "book") == "1 book"


def test_many_things_are_plural():
    assert count_of(3, "book") == "3 books"


def test_a_count_follows_the_rules_for_plurals():
    assert count_of(2, "box") == "2 boxes"
