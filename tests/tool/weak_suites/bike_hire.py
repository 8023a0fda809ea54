"""Weak on purpose: it has a typical case of each rule, and its coverage was never read."""

from bike_hire import deposit, late_fee, price


def test_price():
    assert [price(bike, 2) for bike in ["city", "cargo", "electric"]] == [20, 40, 50]


def test_late_fee():
    assert late_fee(2) == 9


def test_deposit():
    assert [deposit("electric", 19), deposit("city", 40)] == [100, 40]
