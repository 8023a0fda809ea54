"""Weak on purpose: it calls every function, but never compares a whole answer."""

from name_badge import full_name, initials, list_name, username


def test_full_name():
    assert "Ada" in full_name("Ada", "Lovelace")


def test_initials():
    assert initials("Ada", "Lovelace")


def test_username():
    assert isinstance(username("Ada", "Lovelace"), str)


def test_list_name():
    assert "Lovelace" in list_name("Ada", "Lovelace")
