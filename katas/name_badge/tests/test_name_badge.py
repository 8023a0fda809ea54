"""One test for each rule. Every expected answer comes from SPEC.md."""

from name_badge import full_name, initials, list_name, username


def test_full_name_has_a_space_between_the_names():
    assert full_name("Ada", "Lovelace") == "Ada Lovelace"


def test_each_initial_is_followed_by_a_dot():
    assert initials("Ada", "Lovelace") == "A.L."


def test_username_is_one_letter_and_the_last_name_in_lower_case():
    assert username("Ada", "Lovelace") == "alovelace"


def test_list_name_puts_the_last_name_first():
    assert list_name("Ada", "Lovelace") == "Lovelace, Ada"
