"""An instructor's suite for shop.py. It leaves gaps on purpose."""

from fractions import Fraction

import pytest
from shop import (
    FREE_POSTAGE,
    Money,
    OutOfStock,
    Shelf,
    Size,
    batches,
    cheapest,
    discounted,
    drop_sold,
    share,
    size_of,
)


def test_postage():
    assert FREE_POSTAGE == 50


def test_money():
    assert Money(2) + Money(0) == Money(2)
    assert Money(2) + Money(3) == Money(5)
    assert Money(1) < Money(2)
    assert not Money(2) < Money(2)


def test_shelf():
    shelf = Shelf(4)
    assert not shelf.is_low
    assert shelf.take(1) == 3
    assert not shelf.is_low
    assert shelf.take(3) == 0
    assert shelf.is_low


def test_too_many():
    with pytest.raises(OutOfStock, match=r"^only 2 left$"):
        Shelf(2).take(3)


@pytest.mark.parametrize(("weight", "size"), [(1, "SMALL"), (10, "SMALL"), (11, "LARGE")])
def test_size(weight, size):
    assert size_of(weight) is Size[size]


def test_share():
    assert [share(10, people) for people in (4, 1, 0)] == [Fraction(5, 2), 10, 0]


def test_discount():
    assert discounted(200, 10) == 180


def test_batches():
    assert list(batches([1, 2, 3], 2)) == [[1, 2], [3]]


def test_cheapest():
    assert sorted(cheapest(["abcde", "abcd", "a"], lambda item: len(item))) == ["a", "abcd"]


def test_drop_sold():
    counts = [2, 0, 1]
    drop_sold(counts)
    assert counts == [2, 1]
