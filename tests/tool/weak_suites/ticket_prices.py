"""Weak on purpose: it tries the middle of every class of input, and no boundary."""

from ticket_prices import discount, is_open, price


def test_price():
    assert [price(age) for age in [1, 10, 40, 80]] == [0, 6, 12, 8]


def test_discount():
    assert [discount(people) for people in [4, 15, 40]] == [0, 10, 20]


def test_is_open():
    assert [is_open(hour) for hour in [6, 12, 21]] == [False, True, False]
