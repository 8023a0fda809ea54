"""Your tests of name_badge.py. This skeleton is weak on purpose: it tests one rule of four."""

from name_badge import full_name, initials, list_name, username


# pytest runs each function whose name starts with test_.
def test_full_name_has_a_space_between_the_names():
    # The call is on the left. On the right is the answer that SPEC.md promises.
    assert full_name("Ada", "Lovelace") == "Ada Lovelace"


# Your turn: write a test like that one for initials, for username and for list_name.
